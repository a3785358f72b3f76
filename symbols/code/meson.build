symbols_sources += files('decoder_x86_64.c', 'disassembly_x86_64.c')
symbols_deps += cc.find_library('Zydis')
