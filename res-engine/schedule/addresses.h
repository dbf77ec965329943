/* Addresses that only an order reveals.
 *
 * A pointer that a thread reads from contested memory is unknown in its own history, and so is the
 * memory that it leads to.  An order gives the pointer a value.  The accesses through it then take
 * part in the next order, as guesses, unless they spoil it. */
#pragma once

#include "schedule/actions.h"

/* Orders the actions of @strands, whose guessed addresses it adds to.  The caller owns the result.
 */
ResActions *res_addresses_guess(const ResStrands *strands, unsigned preemption_bound);

/* Adds to @usage what @strand is guessed to touch. */
void res_addresses_note(const ResStrand *strand, ResUsage *usage);
