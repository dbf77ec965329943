/* How a search crosses the library's functions for threads, and its allocator.
 *
 * The way through one depends on other threads, so it could only be guessed, and it would use up
 * the steps that the program's own code needs.  Once such a call has returned it is summarised. */
#pragma once

#include "search/walker.h"

/* Whether returned @call is to be one summary, and never entered. */
bool res_locking_summarises(ResScene *scene, const ResInstruction *call);

/* A wait needs a step at each end, for other threads to run in between, and a tail call has no
 * return of its own.  If @place is inside either, sets @move to a leap to where it began. */
bool res_locking_leaps(ResScene *scene, ResPlace place, ResMove *move);

/* Whether @place is inside such a call that had not returned when the core was written. */
bool res_locking_is_under_way(ResScene *scene, ResPlace place);

/* Whether @block is part of a small loop that changes nothing, and so waits for another thread. */
bool res_block_spins(const ResBlock *block);

/* Lets a summarised @call have written its object, and weighs its @result.  The registers are those
 * before it. */
void res_locking_undo(ResWalker *walker, const ResInstruction *call, ResTerm result);
