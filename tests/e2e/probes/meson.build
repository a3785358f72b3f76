e2e_tests += {
  'probe-counts': files('counts.c', 'probing.c'),
  'probe-control': files('control.c', 'probing.c'),
  'probe-safety': files('safety.c', 'probing.c'),
  'probe-screen': files('screen.c', 'probing.c'),
}
