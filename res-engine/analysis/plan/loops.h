/* How often code runs, as far as the code itself shows. */
#pragma once

#include "flow/flow.h"

/* For each block of @routine, the number of loops that it lies in.  The caller frees it. */
unsigned *plan_count_loops(const ResRoutine *routine);
