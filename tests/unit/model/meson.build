support_sources += files('../../support/synthetic.c')
