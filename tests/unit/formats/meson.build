support_sources += files('profiles.c')
unit_tests += {
  'folded': files('folded.c'),
  'snapshot': files('snapshot.c'),
  'pprof': [files('pprof.c'), pprof_messages[1]],
  'files': files('files.c'),
}
