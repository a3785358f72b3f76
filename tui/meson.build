tui_sources = files('text.c')
tui_deps = [sampler, model, symbols]
subdir('screen')
subdir('reports')
subdir('files')

tui = declare_dependency(
  link_with: static_library('tui', tui_sources, include_directories: root,
                            implicit_include_directories: false, dependencies: tui_deps),
  include_directories: root,
  dependencies: tui_deps)
