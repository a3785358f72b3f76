#include "symbols/elf/names/stubs.h"

#include "symbols/elf/names/sources.h"

#include <Zydis/Zydis.h>

enum { STUB_SIZE = 16, SHORT_STUB_SIZE = 8, LONGEST_RESOLVER = 1024, RELOCATIONS_PER_READ = 2048 };

typedef struct {
    uint8_t bytes[LONGEST_RESOLVER];
    size_t size, at;
    uint64_t start;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Code;

static void read_code(Code *code, const ElfFile *elf, uint64_t start, uint64_t size)
{
    code->size = elf_file_read_at(elf, start, code->bytes, MIN(size, sizeof code->bytes));
    code->start = start;
    code->at = 0;
}

static bool next_instruction(Code *code)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    do {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + code->at,
                                                 code->size - code->at, &code->instruction,
                                                 code->operands)))
            return false;
        code->at += code->instruction.length;
    } while (code->instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64);
    return true;
}

// The address that an operand of the last instruction names, or 0.
static uint64_t operand_address(const Code *code, size_t index)
{
    const ZydisDecodedOperand *operand = &code->operands[index];
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return operand->imm.value.u + (operand->imm.is_relative ? code->start + code->at : 0);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
        return code->start + code->at + (uint64_t)operand->mem.disp.value;
    return 0;
}

static bool find_relocation_in(const ElfFile *elf, uint64_t address, uint64_t size, uint64_t slot,
                               Elf64_Rela *found)
{
    g_autofree Elf64_Rela *block = g_new(Elf64_Rela, RELOCATIONS_PER_READ);
    // From the end, as a large table begins with relative relocations.
    uint64_t left = size <= (uint64_t)elf->status.st_size ? size / sizeof *block : 0;
    while (left > 0) {
        size_t count = MIN(left, (size_t)RELOCATIONS_PER_READ);
        left -= count;
        count =
            elf_file_read_at(elf, address + left * sizeof *block, block, count * sizeof *block) /
            sizeof *block;
        for (size_t i = 0; i < count; i++) {
            if (block[i].r_offset == slot) {
                *found = block[i];
                return true;
            }
        }
    }
    return false;
}

static bool find_relocation(const ElfFile *elf, uint64_t slot, Elf64_Rela *found)
{
    if (find_relocation_in(elf, dynamic_value(elf, DT_JMPREL), dynamic_value(elf, DT_PLTRELSZ),
                           slot, found))
        return true;
    for (const Elf64_Shdr *section = elf->sections; section < elf->sections + elf->section_count;
         section++) {
        if (section->sh_type == SHT_RELA && (section->sh_flags & SHF_ALLOC) &&
            find_relocation_in(elf, section->sh_addr, section->sh_size, slot, found))
            return true;
    }
    return false;
}

// A stub jumps through its slot in the GOT, or pushes the number of that slot's relocation.
static bool decode_stub(const ElfFile *elf, const PltStub *stub, Elf64_Rela *relocation)
{
    Code code;
    read_code(&code, elf, stub->start, stub->size);
    while (next_instruction(&code)) {
        ZydisMnemonic mnemonic = code.instruction.mnemonic;
        bool is_immediate = code.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (mnemonic == ZYDIS_MNEMONIC_JMP)
            return !is_immediate && find_relocation(elf, operand_address(&code, 0), relocation);
        if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
            uint64_t at =
                dynamic_value(elf, DT_JMPREL) + operand_address(&code, 0) * sizeof *relocation;
            return is_immediate &&
                   elf_file_read_at(elf, at, relocation, sizeof *relocation) == sizeof *relocation;
        }
    }
    return false;
}

static uint64_t stub_size(const ElfFile *elf, const Elf64_Shdr *section)
{
    // The short form is a six-byte jump and a two-byte nop. Not every linker states the size.
    uint8_t bytes[SHORT_STUB_SIZE] = {0};
    elf_file_read_at(elf, section->sh_addr, bytes, sizeof bytes);
    bool is_short = bytes[0] == 0xff && bytes[1] == 0x25 && bytes[6] == 0x66 && bytes[7] == 0x90;
    return is_short ? SHORT_STUB_SIZE : STUB_SIZE;
}

static char *dynamic_symbol_name(const ElfFile *elf, uint64_t index)
{
    SymbolArray array;
    Elf64_Sym symbol;
    if (index == 0 || !find_dynamic_symbols(elf, &array) ||
        !elf_file_read(elf, array.symbols + index * sizeof symbol, &symbol, sizeof symbol) ||
        symbol.st_name >= array.strings_size)
        return NULL;
    return pooled_file_read_string(elf->file, array.strings + symbol.st_name);
}

static const Elf64_Shdr *plt_at(const ElfFile *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (!(section->sh_flags & SHF_EXECINSTR) || address - section->sh_addr >= section->sh_size)
            continue;
        const char *name = elf_file_section_name(elf, section);
        return g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt") ? section : NULL;
    }
    return NULL;
}

bool plt_holds(const ElfFile *elf, uint64_t address)
{
    return plt_at(elf, address) != NULL;
}

PltStub read_plt_stub(const ElfFile *elf, uint64_t address)
{
    const Elf64_Shdr *section = plt_at(elf, address);
    uint64_t size = stub_size(elf, section);
    PltStub stub = {.start = address - (address - section->sh_addr) % size, .size = size};
    Elf64_Rela relocation;
    if (!decode_stub(elf, &stub, &relocation))
        return stub;
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
        stub.resolver = (uint64_t)relocation.r_addend;
    else
        stub.target = dynamic_symbol_name(elf, ELF64_R_SYM(relocation.r_info));
    return stub;
}

void find_ifunc_choices(const ElfFile *elf, uint64_t start, uint64_t size, GArray *choices)
{
    Code code;
    read_code(&code, elf, start, size);
    while (next_instruction(&code)) {
        const ZydisDecodedOperand *operands = code.operands;
        ZydisMnemonic mnemonic = code.instruction.mnemonic;
        bool loads_address = mnemonic == ZYDIS_MNEMONIC_LEA ||
                             (mnemonic == ZYDIS_MNEMONIC_MOV && elf->header.e_type == ET_EXEC &&
                              operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
        if (!loads_address || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        // A function in an argument register is a callback, such as pthread_once()'s.
        ZydisRegister into =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[0].reg.value);
        uint64_t address = operand_address(&code, 1);
        if (into != ZYDIS_REGISTER_RDI && into != ZYDIS_REGISTER_RSI &&
            elf_file_is_code(elf, address))
            g_array_append_val(choices, address);
    }
}

uint64_t find_thunk_target(const ElfFile *elf, uint64_t start)
{
    Code code;
    read_code(&code, elf, start, STUB_SIZE);
    bool is_thunk = next_instruction(&code) && code.instruction.mnemonic == ZYDIS_MNEMONIC_JMP &&
                    code.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    return is_thunk ? operand_address(&code, 0) : 0;
}
