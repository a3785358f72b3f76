model_sources += files('histogram.c', 'measurements.c', 'pack.c', 'probes.c', 'sample_log.c',
                       'tracker.c')
model_sources += custom_target('probes.pb-c',
  input: 'probes.proto',
  output: ['probes.pb-c.c', 'probes.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=' + meson.project_source_root(),
            '--c_out=@BUILD_ROOT@',
            meson.current_source_dir() / 'probes.proto'])
model_deps += dependency('libprotobuf-c')
