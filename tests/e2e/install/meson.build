e2e_tests += {'install': files('install.c'), 'manual': files('manual.c')}
