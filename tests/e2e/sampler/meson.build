e2e_tests += {'accuracy': files('accuracy.c'), 'control': files('control.c')}
