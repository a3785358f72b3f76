project('ptop', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('ptop runs on x86-64 Linux only')
endif

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DPTOP_VERSION="@0@"'.format(meson.project_version()),
                      '-Wconversion', '-Wshadow', language: 'c')
root = include_directories('.')

glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
threads = dependency('threads')
libm = cc.find_library('m')
zlib = dependency('zlib')
jansson = dependency('jansson')

# A room's sub-folders add to its NAME_sources and NAME_deps.
subdir('symbols')
subdir('model')
subdir('sampler')
subdir('tui')

ptop = executable('ptop', 'tui/main.c', dependencies: tui, install: true)
subdir('tui/manual')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/ptop', strip_directory: true,
               exclude_files: ['screenshot.sh', 'screenshot.awk'])

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
