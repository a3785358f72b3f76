e2e_tests += {'names': files('names.c')}
