support_sources += files('modules.c')
unit_tests += {
  'names-files': files('files.c'),
  'names-lines': files('lines.c'),
  'names-lookup': files('lookup_x86_64.c'),
  'names-perf-map': files('perf_map.c'),
  'names-symbols': files('symbols.c'),
}
