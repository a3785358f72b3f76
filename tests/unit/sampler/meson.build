unit_tests += {'run-control': files('run_control.c')}
