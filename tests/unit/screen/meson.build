unit_tests += {'screen-text': files('text.c'), 'screen-table': files('table.c')}
