sampler_sources += files('blocked_call.c', 'census.c', 'sockets.c',
                         'system_calls_x86_64.c', 'watcher.c')
