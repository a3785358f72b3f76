sampler_sources += files('blocked_call.c', 'roll_call.c', 'sockets.c',
                         'system_calls_x86_64.c', 'watcher.c')
