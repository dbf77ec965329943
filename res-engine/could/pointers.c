#include "could/pointers.h"

#include "corefile/reader.h"

#include <string.h>

enum { CALL_OPCODE = 0xe8 };

/* Takes any four bytes for an absolute or a relative operand, unless they are a call's. */
static bool code_mentions(ResReader code, uint64_t start, uint64_t entry) {
    for (size_t i = 1; i + sizeof(int32_t) <= code.left; i++) {
        int32_t number;
        memcpy(&number, code.at + i, sizeof number);
        bool is_relative = start + i + sizeof number + (uint64_t)number == entry;
        if ((is_relative && code.at[i - 1] != CALL_OPCODE) || (uint64_t)number == entry)
            return true;
    }
    return false;
}

bool res_is_pointed_to(ResCore *core, ResFlow *flow, uint64_t entry) {
    size_t count;
    res_flow_jumps_to(flow, entry, &count);
    if (count)
        return true;
    const ResModule *own = res_core_module_at(core, entry);
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (!mapping->module || (mapping->executable && mapping->module != own))
            continue;
        ResReader bytes = res_reader_at(core, mapping->range.start);
        bytes.left = MIN(bytes.left, mapping->range.end - mapping->range.start);
        if (bytes.at &&
            (mapping->executable ? code_mentions(bytes, mapping->range.start, entry)
                                 : memmem(bytes.at, bytes.left, &entry, sizeof entry) != NULL))
            return true;
    }
    return false;
}
