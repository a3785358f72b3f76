unit_tests += {'single-step': files('single_step.c'), 'walker': files('walker.c')}
