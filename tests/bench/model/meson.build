benchmarks += {'model': files('model.c')}
