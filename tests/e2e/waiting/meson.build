e2e_tests += {'wall': files('wall.c')}
