benchmarks += {'probes': files('probes.c')}
