model_sources += files('fact_log.c', 'facts.c', 'id_index.c', 'import.c', 'locations.c', 'memory.c',
                       'merge.c', 'profile.c', 'rewrite.c', 'stack_tree.c', 'stacks.c',
                       'string_pool.c', 'threads.c')
