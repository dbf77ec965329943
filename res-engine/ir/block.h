/* A straight run of instructions, compiled for the interpreter.
 *
 * Operations whose results nothing reads are left out.  So registers are exact only between blocks,
 * and after a block that is @lazy even there the flags may be stale. */
#pragma once

#include "ir/code.h"

/* Longer blocks spend less time between blocks, and more when one must be walked. */
enum { RES_BLOCK_MAX_STEPS = 48, RES_BLOCK_MAX_OPS = 1024 };

/* Codes beyond the IR's own: the end of a block, and the accesses of each common size. */
enum {
    RES_BLOCK_END = RES_IR_CLOBBER + 1,
    RES_BLOCK_LOAD1,
    RES_BLOCK_LOAD2,
    RES_BLOCK_LOAD4,
    RES_BLOCK_LOAD8,
    RES_BLOCK_STORE1,
    RES_BLOCK_STORE2,
    RES_BLOCK_STORE4,
    RES_BLOCK_STORE8,
};

typedef struct {
    uint8_t code, width;
    uint8_t step;          /* the index of its instruction */
    uint16_t out, a, b, c; /* slots, as offsets in bytes */
    uint64_t immediate;
    uint64_t mask; /* of the width */
} ResBlockOp;

typedef struct ResBlock ResBlock;
struct ResBlock {
    uint64_t address, size;
    unsigned steps; /* 0 if what is at the address can only be walked */
    unsigned op_count;
    bool lazy; /* leaves out flags that each possible next block sets before it reads them */
    const ResInstruction *last;
    ResBlock *next[2]; /* the latest to follow it: by falling through, and otherwise */
    const ResInstruction **instructions;
    ResBlockOp ops[]; /* ended by RES_BLOCK_END */
};

/* The caller frees it with g_free. */
ResBlock *res_block_compile(ResCode *code, uint64_t address);
/* Compiled on first use, and owned by @code.  Never NULL. */
ResBlock *res_code_block(ResCode *code, uint64_t address);

/* The block at @address, which runs after @block. */
static inline ResBlock *res_block_next(ResCode *code, ResBlock *block, uint64_t address) {
    ResBlock **next = &block->next[address != block->address + block->size];
    if (G_UNLIKELY(!*next || (*next)->address != address))
        *next = res_code_block(code, address);
    return *next;
}
