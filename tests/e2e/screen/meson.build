support_sources += files('../../support/terminal.c')
