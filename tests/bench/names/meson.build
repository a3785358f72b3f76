benchmarks += {'names': files('names.c')}
