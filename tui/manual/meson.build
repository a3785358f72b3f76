# The man page and the completions take their commands, options and keys from the code's tables.
manual = executable('ptop-manual', 'generate.c', dependencies: tui)
data = get_option('datadir')

foreach template, place : {
  'completion.bash': ['ptop', data / 'bash-completion/completions'],
  'completion.zsh': ['_ptop', data / 'zsh/site-functions'],
}
  custom_target(template, input: template, output: place[0], command: [manual, 'shell', '@INPUT@'],
                capture: true, install: true, install_dir: place[1])
endforeach

man_source = custom_target('man-source', input: 'ptop.1.scd', output: 'filled.scd',
                           command: [manual, 'man', '@INPUT@'], capture: true)
custom_target('man', input: man_source, output: 'ptop.1', command: find_program('scdoc'),
              feed: true, capture: true, install: true, install_dir: get_option('mandir') / 'man1')
