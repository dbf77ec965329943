/* Whether an indirect call could lead to a function. */
#pragma once

#include "flow/flow.h"

/* False if no module's data holds @entry, and no code of its own module makes it or jumps to it. */
bool res_is_pointed_to(ResCore *core, ResFlow *flow, uint64_t entry);
