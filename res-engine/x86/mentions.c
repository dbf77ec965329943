#include "x86/mentions.h"

#include <string.h>

/* A ModRM byte from here up names a register, and so may come before the count of a shift or bts.
 */
enum { FIRST_REGISTER_FORM = 0xc0 };
/* The second byte of the opcode of bts and btc with a count, which may have a memory operand. */
enum { ESCAPE = 0x0f, BIT_GROUP = 0xba };

static bool holds(const ResCore *core, const ResModule *module, uint64_t address, uint64_t mask) {
    uint64_t word;
    return address % sizeof word == 0 && res_range_contains(module->range, address) &&
           res_core_read_word(core, address, &word) && word == mask;
}

bool res_x86_may_mention_bit(const ResCore *core, ResRange code, unsigned bit) {
    const uint64_t mask = UINT64_C(1) << bit;
    const ResModule *module = res_core_module_at(core, code.start);
    size_t available, size = code.end - code.start;
    const uint8_t *bytes = res_core_bytes(core, code.start, &available);
    if (!module || !bytes || available < size || memmem(bytes, size, &mask, sizeof mask))
        return true;
    for (size_t at = 1; at < size; at++) {
        int32_t field = 0;
        memcpy(&field, bytes + at, MIN(sizeof field, size - at));
        if ((bytes[at] == bit && bytes[at - 1] >= FIRST_REGISTER_FORM) ||
            (bytes[at] == BIT_GROUP && bytes[at - 1] == ESCAPE) ||
            holds(core, module, (uint32_t)field, mask) ||
            holds(core, module, code.start + at + sizeof field + (uint64_t)(int64_t)field, mask))
            return true;
    }
    return false;
}

bool res_x86_may_set_byte(const ResCore *core, ResRange code, uint64_t offset, uint8_t value) {
    size_t available, size = code.end - code.start;
    const uint8_t *bytes = res_core_bytes(core, code.start, &available);
    size_t length = offset <= INT8_MAX ? sizeof(int8_t) : sizeof(int32_t);
    uint8_t operands[sizeof(int32_t) + 1];
    memcpy(operands, &offset, length);
    operands[length] = value;
    return !bytes || available < size || memmem(bytes, size, operands, length + 1);
}
