sampler_sources += files('expression.c', 'frames.c', 'history.c', 'jit_rules.c', 'stack_reader.c',
                         'step_x86_64.c', 'walker.c')
