model_sources = []
model_deps = [glib, threads, libm]
subdir('store')
subdir('formats')
subdir('probes')

model = declare_dependency(
  link_with: static_library('model', model_sources, include_directories: root,
                            implicit_include_directories: false, dependencies: model_deps),
  include_directories: root,
  dependencies: model_deps)
