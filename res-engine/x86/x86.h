/* x86-64 machine code to IR. */
#pragma once

#include "ir/ir.h"

#include <stddef.h>

/* A ResLifter. */
ResInstruction *res_x86_lift(uint64_t address, const uint8_t *bytes, size_t size);

/* The instruction in AT&T syntax, or NULL if the bytes are none.  The caller frees it. */
char *res_x86_format(uint64_t address, const uint8_t *bytes, size_t size);
