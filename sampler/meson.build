sampler_sources = files(
  'batch.c', 'checkup.c', 'collector.c', 'descriptors.c', 'engine.c', 'invoking_user.c', 'ledger.c',
  'namer.c', 'pipeline.c', 'process.c', 'recorder.c', 'roster.c', 'run.c', 'sampler.c',
  'scheduling.c', 'target.c')
sampler_deps = [symbols, model]
subdir('unwind')
subdir('perf')
subdir('ptrace')
subdir('probes')
subdir('waiting')

sampler = declare_dependency(
  link_with: static_library('sampler', sampler_sources, include_directories: root,
                            implicit_include_directories: false, dependencies: sampler_deps),
  include_directories: root,
  dependencies: sampler_deps)
