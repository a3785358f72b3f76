targets += {
  'shop': {'sources': files('shop.c')},
  'maze': {'sources': files('maze_x86_64.c'), 'args': ['-g0']},
}
