/* The inside of a ResPath: one bit for each branch, and a few bytes for each computed target. */
#pragma once

#include "ir/control.h"
#include "suffix/suffix.h"

/* Unlike a GByteArray, it takes a byte without a call and may exceed 4 GiB. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} ResPathBytes;

/* docs/suffix-format.md describes both arrays, which files hold as they are. */
struct ResPath {
    uint64_t branch_count;
    ResPathBytes branches, targets;
};

enum { RES_VARINT_MAX_SIZE = 10 };

/* Folds a signed number so that one near zero is small. */
static inline uint64_t res_zigzag(uint64_t value) {
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t res_unzigzag(uint64_t folded) {
    return folded >> 1 ^ -(folded & 1);
}

/* Appends @value as unsigned LEB128. */
void res_varint_append(GString *out, uint64_t value);

bool res_path_next_target(ResPathReader *reader, const ResInstruction *from, uint64_t *to);

/* res_path_next, for the loops that replay. */
static inline bool res_path_next_inline(ResPathReader *reader, const ResInstruction *from,
                                        uint64_t *to) {
    if (res_instruction_is_computed(from))
        return res_path_next_target(reader, from, to);
    *to = res_instruction_successor(from);
    if (from->control != RES_CONTROL_BRANCH)
        return true;
    if (reader->branch == reader->path->branch_count)
        return false;
    if (!(reader->path->branches.data[reader->branch / 8] >> reader->branch % 8 & 1))
        *to = res_instruction_end(from);
    reader->branch++;
    return true;
}
