/* A look at raw code that is far cheaper than lifting it. */
#pragma once

#include "corefile/core.h"

/* False only if @code has no constant, shift count or global variable that is just this high @bit.
 */
bool res_x86_may_mention_bit(const ResCore *core, ResRange code, unsigned bit);
