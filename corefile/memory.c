/* Looking up the process's memory. */
#include "corefile/private.h"

#include <string.h>

const ResMapping *res_core_mappings(const ResCore *core, size_t *count) {
    *count = core->mapping_count;
    return core->mappings;
}

const ResMapping *res_core_mapping_at(const ResCore *core, uint64_t address) {
    return res_record_at(core->mappings, core->mapping_count, sizeof(ResMapping), address);
}

const uint8_t *res_core_bytes(const ResCore *core, uint64_t address, size_t *available) {
    *available = 0;
    const ResMapping *mapping = res_core_mapping_at(core, address);
    if (!mapping)
        return NULL;
    const ResBacking *backing = &core->backings[mapping - core->mappings];
    uint64_t offset = address - mapping->range.start;
    if (offset >= backing->size)
        return NULL;
    *available = backing->size - offset;
    return backing->bytes + offset;
}

size_t res_core_read(const ResCore *core, uint64_t address, size_t size, void *buffer) {
    size_t done = 0, available;
    while (done < size) {
        const uint8_t *bytes = res_core_bytes(core, address + done, &available);
        if (!bytes)
            break;
        available = MIN(available, size - done);
        memcpy((uint8_t *)buffer + done, bytes, available);
        done += available;
    }
    return done;
}

bool res_core_read_word(const ResCore *core, uint64_t address, uint64_t *word) {
    return res_core_read(core, address, sizeof *word, word) == sizeof *word;
}
