/* Tells the search when it has gone far enough. */
#pragma once

#include "suffix/suffix.h"

/* Whether the history holds the origin of the failing value or, unless @follow is empty, the last
 * write to that memory.  Also true if the failure has no value to follow.  @suffix must have been
 * checked.  It costs about as much as replaying the history a few times. */
bool res_trail_reaches_origin(ResSuffix *suffix, ResRange follow);

/* Whether such an origin is no better than a guess, which more history might yet replace. */
bool res_trail_guesses_origin(ResSuffix *suffix);
