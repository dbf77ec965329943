/* Guesses where a thread took a lock that it holds, when that is too long ago for its history.
 *
 * Each call that may have come before one of its live frames' own is run again, on the registers
 * and memory that the frame has in the core.  The nearest one that leaves the lock held is taken.
 */
#pragma once

#include "trail/trail.h"

/* The address of the call, in the user's own code if that has lines; 0 if none is found. */
uint64_t res_taking_guess(ResTrail *trail, const ResThread *holder, uint64_t lock);
