targets += {
  'deep': {'sources': files('deep.c')},
  'deny-perf': {'sources': files('deny_perf.c')},
  'gaps': {'sources': files('gaps.c')},
  'shares': {'sources': files('shares.c')},
  'threads': {'sources': files('threads.c')},
}
