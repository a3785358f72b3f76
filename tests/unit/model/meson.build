support_sources += files('../../support/synthetic.c')
unit_tests += {
  'model-examples': files('examples.c'),
  'model-properties': files('properties.c', 'answers.c', 'reference.c'),
}
