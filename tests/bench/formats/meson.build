benchmarks += {'files': files('files.c')}
