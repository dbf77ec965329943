#include "ir/code.h"

struct ResCode {
    ResCore *core;
    ResLifter *lift;
    GHashTable *instructions; /* keyed by their own address field */
};

ResCode *res_code_new(ResCore *core, ResLifter *lift) {
    ResCode *code = g_new(ResCode, 1);
    *code = (ResCode){core, lift, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return code;
}

void res_code_free(ResCode *code) {
    g_hash_table_destroy(code->instructions);
    g_free(code);
}

ResCore *res_code_core(const ResCode *code) {
    return code->core;
}

const ResInstruction *res_code_at(ResCode *code, uint64_t address) {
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
