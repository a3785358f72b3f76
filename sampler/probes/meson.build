sampler_sources += files('board.c', 'budget.c', 'calibration_x86_64.c', 'callers.c', 'hits.c',
                         'hold_x86_64.c', 'image.c', 'locator.c', 'planner.c', 'prober.c',
                         'request.c', 'tracefs.c', 'trap_x86_64.c', 'value_x86_64.c', 'workshop.c')
