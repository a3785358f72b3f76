sampler_sources += files('census.c', 'engine.c', 'newcomers.c', 'second_opinion.c',
                         'stopped_thread_x86_64.c', 'tracer.c')
# LLVM's library of the same name lacks this header.
sampler_deps += [cc.find_library('unwind-ptrace', has_headers: 'libunwind-ptrace.h'),
                 cc.find_library('unwind-generic'), cc.find_library('unwind'),
                 cc.find_library('rt')]
