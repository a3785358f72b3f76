symbols_sources += files('address_space.c', 'entries.c', 'flow_x86_64.c', 'functions.c',
                         'go_table.c', 'index.c', 'inference_x86_64.c', 'rows.c', 'rules.c',
                         'table.c')
