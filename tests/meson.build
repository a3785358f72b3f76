# Each sub-folder adds to these. A program's value is its list of sources.
unit_tests = {}
e2e_tests = {}
benchmarks = {}
# Small programs with a known answer: NAME: {'sources': [...], 'args': [...], 'link_args': [...]}.
targets = {}
support_sources = files('support/bench.c', 'support/programs.c', 'support/settings.c',
                        'support/workloads.c')

foreach area : ['names', 'unwind', 'screen', 'probes', 'sampler', 'ptrace', 'waiting']
  subdir('targets' / area)
endforeach
foreach area : ['names', 'unwind', 'model', 'formats', 'screen', 'probes', 'sampler']
  subdir('unit' / area)
endforeach
foreach area : ['names', 'unwind', 'formats', 'screen', 'probes', 'sampler', 'ptrace', 'waiting',
                'install']
  subdir('e2e' / area)
endforeach
foreach area : ['sampler', 'ptrace', 'names', 'model', 'formats', 'screen', 'probes', 'waiting']
  subdir('bench' / area)
endforeach

# Targets stand for users' programs: optimised, with no frame pointers and no sanitizer.
target_programs = [ptop, manual]
foreach name, target : targets
  target_programs += executable('target-' + name, target['sources'],
    c_args: ['-O2', '-g', '-fomit-frame-pointer', '-fno-sanitize=all', target.get('args', [])],
    link_args: ['-fno-sanitize=all', target.get('link_args', [])],
    include_directories: root,
    dependencies: [threads, libm])
endforeach

test_args = ['-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
             '-DBUILD_ROOT="@0@"'.format(meson.project_build_root())]
test_deps = [tui, cmocka, jansson]
support = static_library('support', support_sources, c_args: test_args, dependencies: test_deps)

foreach suite, programs : {'unit': unit_tests, 'e2e': e2e_tests, 'bench': benchmarks}
  foreach name, sources : programs
    program = executable('@0@-@1@'.format(suite, name), sources, c_args: test_args,
                         link_with: support, dependencies: test_deps)
    if suite == 'bench'
      benchmark(name, program, depends: target_programs, timeout: 0)
    else
      # End-to-end tests measure shares of CPU time, so they get the machine to themselves.
      test(name, program, suite: suite, depends: target_programs, is_parallel: suite == 'unit',
           timeout: 600)
    endif
  endforeach
endforeach

subdir('fuzz')
