symbols_sources = []
symbols_deps = [glib, threads]
subdir('elf')
subdir('unwind')
subdir('code')

symbols = declare_dependency(
  link_with: static_library('symbols', symbols_sources, include_directories: root,
                            implicit_include_directories: false, dependencies: symbols_deps),
  include_directories: root,
  dependencies: symbols_deps)
