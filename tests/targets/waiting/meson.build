targets += {
  'waits': {'sources': files('waits.c')},
  'waits-framed': {'sources': files('waits.c'), 'args': ['-fno-omit-frame-pointer']},
}
