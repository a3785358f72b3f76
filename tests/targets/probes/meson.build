probed_sources = files('probed.c', 'namesake.c', 'shapes_x86_64.c')
targets += {
  'probed': {'sources': probed_sources},
  'probed-O0': {'sources': probed_sources, 'args': ['-O0', '-fno-omit-frame-pointer']},
  'timed': {'sources': files('timed.c')},
}
