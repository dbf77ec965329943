#include "ir/code.h"

#include "ir/block.h"

/* The latest lookups are kept by address, in front of the hash tables. */
enum { RECENT_COUNT = 4096 };

struct ResCode {
    ResCore *core;
    ResLifter *lift;
    GHashTable *instructions, *blocks; /* keyed by their own address field */
    const ResInstruction *recent_instructions[RECENT_COUNT];
    ResBlock *recent_blocks[RECENT_COUNT];
};

ResCode *res_code_new(ResCore *core, ResLifter *lift) {
    ResCode *code = g_new0(ResCode, 1);
    code->core = core;
    code->lift = lift;
    code->instructions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    code->blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return code;
}

void res_code_free(ResCode *code) {
    if (!code)
        return;
    g_hash_table_destroy(code->blocks);
    g_hash_table_destroy(code->instructions);
    g_free(code);
}

ResCore *res_code_core(const ResCode *code) {
    return code->core;
}

static const ResInstruction *find_or_lift(ResCode *code, uint64_t address) {
    ResInstruction *instruction = g_hash_table_lookup(code->instructions, &address);
    if (instruction)
        return instruction;
    const ResMapping *mapping = res_core_mapping_at(code->core, address);
    if (!mapping || !mapping->executable)
        return NULL;
    uint8_t bytes[RES_MAX_INSTRUCTION_LENGTH];
    size_t size = res_core_read(code->core, address, sizeof bytes, bytes);
    instruction = code->lift(address, bytes, size);
    if (instruction)
        g_hash_table_add(code->instructions, instruction);
    return instruction;
}

const ResInstruction *res_code_at(ResCode *code, uint64_t address) {
    const ResInstruction **recent = &code->recent_instructions[address % RECENT_COUNT];
    if (!*recent || (*recent)->address != address)
        *recent = find_or_lift(code, address);
    return *recent;
}

ResBlock *res_code_block(ResCode *code, uint64_t address) {
    ResBlock **recent = &code->recent_blocks[address % RECENT_COUNT];
    if (*recent && (*recent)->address == address)
        return *recent;
    *recent = g_hash_table_lookup(code->blocks, &address);
    if (!*recent) {
        *recent = res_block_compile(code, address);
        g_hash_table_add(code->blocks, *recent);
    }
    return *recent;
}
