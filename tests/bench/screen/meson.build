benchmarks += {'screen': files('screen.c')}
