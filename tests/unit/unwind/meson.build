unit_tests += {'single-step': files('single_step.c')}
