/* Registers and a little memory, and a plain interpreter of the IR to run on them. */
#pragma once

#include "ir/ir.h"

#include <glib.h>

enum { SANDBOX_SIZE = 8192 };

typedef struct {
    ResRegisters registers;
    uint64_t base; /* the address of the memory */
    uint8_t bytes[SANDBOX_SIZE];
    bool forgotten[SANDBOX_SIZE];
} State;

/* Rich in the values at which integers, floats and strings behave specially. */
uint64_t random_word(GRand *random);
/* Everything is known.  The float control has its default value. */
void state_randomize(State *state, GRand *random, uint64_t base);

/* Runs @instruction, and returns false if it reaches outside the memory.  Leaves the pc at 0 if
 * that is unknown. */
bool state_run(State *state, const ResInstruction *instruction);

static inline uint64_t state_get(const State *state, unsigned slot) {
    return state->registers.slots[slot].value;
}

static inline void state_set(State *state, unsigned slot, uint64_t value) {
    state->registers.slots[slot] = res_bits_exact(value);
}
