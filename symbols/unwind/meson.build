symbols_sources += files('address_space.c', 'entries.c', 'index.c', 'rows.c', 'table.c')
