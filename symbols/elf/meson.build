symbols_sources += files(
  'compression.c', 'debug_files.c', 'debuginfod.c', 'elf_file.c', 'file_pool.c', 'mapped_file.c',
  'module.c', 'module_set.c', 'process_image.c', 'target_root.c')
symbols_deps += [cc.find_library('deflate', has_headers: 'libdeflate.h'), dependency('libzstd'),
                 dependency('liblzma'), cc.find_library('dl'),
                 dependency('libdebuginfod').partial_dependency(compile_args: true)]

symbols_sources += files(
  'names/code_history.c', 'names/elf_symbols.c', 'names/functions.c',
  'names/kernel_symbols.c', 'names/module_names.c', 'names/names.c', 'names/perf_map.c',
  'names/pieces.c', 'names/spelling.c', 'names/stubs_x86_64.c', 'names/symbol_cache.c',
  'names/symbol_table.c')
symbols_deps += cc.find_library('iberty', has_headers: 'libiberty/demangle.h')

symbols_sources += files(
  'dwarf/child.c', 'dwarf/resolver.c', 'dwarf/reader/die.c', 'dwarf/reader/dwarf_file.c',
  'dwarf/reader/line_program.c', 'dwarf/reader/outline.c',
  'dwarf/reader/line_table.c', 'dwarf/reader/lists.c', 'dwarf/reader/locations.c',
  'dwarf/reader/places.c', 'dwarf/reader/program.c', 'dwarf/reader/range_index.c',
  'dwarf/reader/scopes.c', 'dwarf/reader/server.c', 'dwarf/reader/split_units.c',
  'dwarf/reader/types.c', 'dwarf/reader/variables.c')

# libdwarf's pkg-config file is missing or wrong on Debian, so look for its header.
libdwarf_prefix = get_option('libdwarf_prefix')
libdwarf_headers = ''
foreach prefix : libdwarf_prefix != '' ? [libdwarf_prefix] : ['/usr/local', '/usr']
  foreach folder : ['libdwarf-2', 'libdwarf-0', 'libdwarf', '.']
    candidate = prefix / 'include' / folder
    if libdwarf_headers == '' and import('fs').is_file(candidate / 'libdwarf.h')
      libdwarf_headers = candidate
    endif
  endforeach
endforeach
if libdwarf_headers == ''
  error('libdwarf.h was not found: install libdwarf-dev, or set -Dlibdwarf_prefix')
endif
symbols_deps += declare_dependency(
  compile_args: ['-isystem' + libdwarf_headers],
  link_args: libdwarf_prefix != '' ? ['-Wl,-rpath,' + libdwarf_prefix / 'lib'] : [],
  dependencies: cc.find_library('dwarf',
                                dirs: libdwarf_prefix != '' ? [libdwarf_prefix / 'lib'] : []))
