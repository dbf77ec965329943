/* What the core shows of glibc's main heap.  With another allocator, nothing is found. */
#pragma once

#include "corefile/core.h"

enum { RES_HEAP_ALIGNMENT = 16 };

typedef struct {
    ResRange range; /* what malloc's caller may use */
    bool is_free;
} ResHeapBlock;

/* The block whose usable bytes, or else whose size field, hold @address. */
bool res_heap_block_at(const ResCore *core, uint64_t address, ResHeapBlock *block);

/* A word of malloc's own that cannot be right: the size of a block, or a link to a free one. */
typedef struct {
    uint64_t address;
    bool is_link;
    uint64_t target; /* of a link */
} ResHeapDamage;

bool res_heap_find_damage(const ResCore *core, ResHeapDamage *damage);

/* The usable size that a block's size @field stands for, or 0 if it cannot be one. */
uint64_t res_heap_usable_size(uint64_t field);
