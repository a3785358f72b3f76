e2e_tests += {
  'reports': files('reports.c'),
  'diff': files('diff.c'),
  'other-tools': files('other_tools.c'),
  'browser': files('browser.c'),
}
