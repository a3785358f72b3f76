model_sources += files('fact_log.c', 'facts.c', 'id_index.c', 'import.c', 'locations.c', 'memory.c',
                       'merge.c', 'profile.c', 'rewrite.c', 'stack_tree.c', 'stacks.c',
                       'string_pool.c', 'threads.c')
model_sources += files('query/catalog.c', 'query/counters.c', 'query/edges.c', 'query/export.c',
                       'query/filter.c', 'query/fold.c', 'query/layout.c', 'query/query.c',
                       'query/refresh.c', 'query/segments.c', 'query/sites.c', 'query/spots.c',
                       'query/threads.c', 'query/timeline.c', 'query/totals.c', 'query/tree.c')
