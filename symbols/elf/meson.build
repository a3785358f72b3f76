symbols_sources += files(
  'compression.c', 'debug_files.c', 'debuginfod.c', 'elf_file.c', 'file_pool.c', 'mapped_file.c',
  'module.c', 'module_set.c', 'process_image.c', 'target_root.c')
symbols_deps += [zlib, dependency('libzstd'), dependency('liblzma'), cc.find_library('dl'),
                 dependency('libdebuginfod').partial_dependency(compile_args: true)]

symbols_sources += files(
  'names/code_history.c', 'names/elf_symbols.c', 'names/functions.c', 'names/go_functions.c',
  'names/kernel_symbols.c', 'names/module_names.c', 'names/names.c', 'names/perf_map.c',
  'names/pieces.c', 'names/spelling.c', 'names/stubs_x86_64.c', 'names/symbol_table.c')
symbols_deps += cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
