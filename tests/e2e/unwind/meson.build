e2e_tests += {'unwind-stacks': files('stacks.c')}
