#pragma once

#include "x86/decode.h"
#include "x86/unit.h"

typedef struct {
    const Decoded *decoded;
    const char *name;
    ResBits *slots;
    ResMemory *memory;
    uint64_t address; /* of its memory operand */
    unsigned size;    /* of that, in bytes; 0 if it has none */
} UnitStep;

/* False for an instruction that is not x87's, or is too rare. */
bool res_x87_run(ResX87 *x87, const UnitStep *step);
