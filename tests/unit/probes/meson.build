unit_tests += {
  'histogram': files('histogram.c'),
  'probe-requests': files('requests.c'),
  'probe-sites': files('sites.c', '../../targets/probes/shapes_x86_64.c'),
  'tracker': files('tracker.c'),
}
