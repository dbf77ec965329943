/* Takes a beam along a history that is already known. */
#pragma once

#include "search/loops.h"

/* Extends a committed @beam, as far as it can, to the steps and the doubts of @suffix. */
void res_retrace(ResBeam *beam, ResLoops *loops, ResSuffix *suffix);

/* Cuts a committed @beam back to where @alternative leaves it, and adds that one's first move.
 * False, with the history as it was, if there is no such move or it does not fit. */
bool res_retrace_switch(ResBeam *beam, const ResAlternative *alternative);
