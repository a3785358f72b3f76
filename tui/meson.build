tui_sources = files('doctor.c', 'notifier.c', 'option_table.c', 'options.c', 'record.c',
                    'session.c', 'signals.c', 'stacks.c', 'text.c', 'worker.c')
tui_deps = [sampler, model, symbols, jansson]
subdir('screen')
subdir('reports')
subdir('files')

tui = declare_dependency(
  link_with: static_library('tui', tui_sources, include_directories: root,
                            implicit_include_directories: false, dependencies: tui_deps),
  include_directories: root,
  dependencies: tui_deps)
