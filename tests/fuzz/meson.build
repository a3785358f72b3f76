foreach name, sources : {
  'frames': files('frames.c'),
  'records': files('records.c'),
  'perf-map': files('perf_map.c'),
  'locations': files('locations.c'),
  'folded': files('folded.c', 'profile.c'),
  'snapshot': files('snapshot.c', 'profile.c'),
}
  program = executable('fuzz-' + name, sources, get_option('fuzz') ? 'libfuzzer.c' : 'replay.c',
                       c_args: test_args, link_with: support, dependencies: test_deps,
                       link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [])
  test('fuzz-' + name, program, suite: 'unit', depends: target_programs, timeout: 600)
endforeach
