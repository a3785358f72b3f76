sampler_sources += files('engine.c', 'event_group.c', 'pace.c', 'records.c', 'registers_x86_64.c', 'rings.c')
