/* Where a secret that was not recovered decides the address of a store, the replay would drop the
 * store and go on with stale memory.  There the run's own address is taken: it ended in the core.
 */
#pragma once

#include "forward/tape.h"

/* Adds to @tape the facts that give those addresses.  @life is its suffix, and has been checked.
 * False if it takes too many. */
bool res_tape_mend(ResTape *tape, const ResSuffix *life);
