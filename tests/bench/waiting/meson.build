benchmarks += {'waiting': files('waiting.c')}
