tui_sources += files('last.c', 'load.c', 'output.c', 'save.c')
