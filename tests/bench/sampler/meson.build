benchmarks += {
  'peers': files('peers.c'),
  'programs': files('programs.c'),
  'scale': files('scale.c'),
  'soak': files('soak.c'),
}
