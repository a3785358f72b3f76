# The tests build the other sources here themselves, in many ways.
targets += {
  'loader': {'sources': files('loader.c'), 'link_args': ['-ldl']},
  'jit': {'sources': files('jit_x86_64.c')},
}
