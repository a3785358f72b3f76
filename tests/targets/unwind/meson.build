targets += {'frames': {'sources': files('frames.c'), 'args': ['-fno-builtin-labs']}}
