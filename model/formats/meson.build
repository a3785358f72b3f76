pprof_messages = custom_target('pprof-messages', input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            '@INPUT@'])

model_sources += files('folded_read.c', 'folded_write.c', 'input.c', 'pprof_file.c', 'pprof_foreign.c', 'read.c',
                       'snapshot_read.c', 'snapshot_write.c', 'pprof_output.c', 'units.c')
model_sources += pprof_messages
model_deps += [zlib, dependency('libprotobuf-c')]
