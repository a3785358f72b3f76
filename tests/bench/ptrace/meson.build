benchmarks += {'ptrace-stops': files('stops.c')}
