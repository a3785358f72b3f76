support_sources += files('../../support/terminal.c', '../../support/raw_terminal.c')
e2e_tests += {
  'screen-saved': files('saved.c', 'fixture.c'),
  'screen-live': files('live.c'),
  'screen-terminals': files('terminals.c', 'fixture.c'),
  'screen-random': files('random.c', 'fixture.c'),
}
