/* A look at raw code that is far cheaper than lifting it. */
#pragma once

#include "corefile/core.h"

/* False only if @code has no constant, shift count or global variable that is just this high @bit.
 */
bool res_x86_may_mention_bit(const ResCore *core, ResRange code, unsigned bit);
/* Whether it may have an operand at @offset from a register, with @value as its immediate. */
bool res_x86_may_set_byte(const ResCore *core, ResRange code, uint64_t offset, uint8_t value);
