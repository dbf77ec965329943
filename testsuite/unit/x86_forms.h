/* Random instructions, with random states in which they stay inside the sandbox. */
#pragma once

#include "testsuite/unit/x86_state.h"
#include "x86/decode.h"

/* An opcode with the prefix bits that select its meaning. */
typedef struct {
    uint8_t encoding; /* ZydisInstructionEncoding */
    uint8_t prefix;   /* none, 66, f3 or f2, numbered as in VEX */
    uint8_t map, opcode, modrm;
    uint8_t wide, length; /* the bits W and L */
} Form;

typedef struct {
    uint8_t bytes[2 * RES_MAX_INSTRUCTION_LENGTH];
    Decoded decoded;
} Sample;

/* Whether a table of the lifter names this mnemonic. */
bool has_row(const char *name);

/* The forms of @mnemonic, found by decoding every opcode.  NULL if there is none. */
const GArray *forms_of(ZydisMnemonic mnemonic);

/* Chooses registers, addressing, immediates and further prefixes.  Returns false if the result is
 * not an instance of @mnemonic. */
bool sample_form(const Form *form, ZydisMnemonic mnemonic, GRand *random, Sample *sample);

uint64_t operand_address(const Sample *sample, const Operand *operand, const State *state);

/* Changes @state and the displacement so that each memory operand lies in the middle of the
 * sandbox.  Returns false if that fails. */
bool aim_at_sandbox(Sample *sample, State *state, GRand *random);
