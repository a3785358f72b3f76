symbols_sources += files(
  'compression.c', 'debug_files.c', 'debuginfod.c', 'elf_file.c', 'file_pool.c', 'mapped_file.c',
  'module.c', 'module_set.c', 'process_image.c', 'target_root.c')
symbols_deps += [zlib, dependency('libzstd'), dependency('liblzma'), cc.find_library('dl'),
                 dependency('libdebuginfod').partial_dependency(compile_args: true)]
