/* A thread's registers and the process's memory at one moment: the core's, or an earlier one. */
#pragma once

#include "corefile/core.h"

typedef struct {
    ResCore *core;
    const ResRegisters *registers;
    /* Gives the 1 to 8 bytes at an address.  If NULL, memory is the core's. */
    ResBits (*load)(void *context, uint64_t address, unsigned size);
    void *context;
} ResState;

static inline ResBits res_state_load(const ResState *state, uint64_t address, unsigned size) {
    if (state->load)
        return state->load(state->context, address, size);
    uint64_t value = 0;
    return res_core_read(state->core, address, size, &value) == size ? res_bits_exact(value)
                                                                     : RES_BITS_UNKNOWN;
}
