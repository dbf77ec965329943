/* Finds the one small glitch that would let a path fit the core after all. */
#pragma once

#include "screen/explorer.h"
#include "screen/screen.h"

typedef struct {
    ResFinding finding;   /* without words */
    bool is_exact;        /* otherwise only the bits that differ are known, and not the values */
    bool is_one_of_many;  /* other bits would do as well */
    bool is_unread;       /* it is in memory that no later step loads */
    bool fits_in_memory;  /* this repair or another is a change of memory */
    bool fits_off_stack;  /* or of memory outside the stack */
    bool fits_in_rseq;    /* or of memory that the kernel changes at any time */
    uint64_t stack_depth; /* how far down the stack the steps of any such path wrote */
    uint64_t position;
    unsigned rivals; /* other places where a glitch of as many bits would do */
} ResRepair;

/* Tries the dead ends of @explorer, whose walker is back where they begin.  Unless it
 * @guesses_bits, the core or the address that @failed must show which bits differ. */
bool res_repair_find(ResExplorer *explorer, uint64_t failed, bool guesses_bits, ResRepair *repair);
