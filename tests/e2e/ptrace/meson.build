e2e_tests += {'ptrace-harmless': files('harmless.c')}
