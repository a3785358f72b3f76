benchmarks += {'peers': files('peers.c'), 'scale': files('scale.c')}
