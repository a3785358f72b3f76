sampler_sources += files('event_group.c', 'rings.c')
