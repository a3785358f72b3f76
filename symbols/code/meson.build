symbols_sources += files('body.c', 'decoder_x86_64.c', 'disassembly_x86_64.c', 'flow_x86_64.c',
                         'sites.c', 'slots_x86_64.c')
symbols_deps += cc.find_library('Zydis')
