/* Takes a search along a history that is already known. */
#pragma once

#include "search/search_private.h"

/* Extends a new @search, as far as it can, to the steps and grades of @suffix. */
void res_retrace(ResSearch *search, ResSuffix *suffix);

/* Cuts the history back to where @alternative leaves it, and adds that one's first move, as a
 * guess.  False, with the history as it was, if there is no such move or it does not fit. */
bool res_retrace_switch(ResSearch *search, const ResAlternative *alternative);

/* The moves of the beam after depth @fork have been chosen by the user. */
void res_retrace_assume(ResSearch *search, uint32_t fork);
/* Makes guesses of the moves after the graded ones, up to step @oldest or to a foothold. */
void res_retrace_doubt(ResSearch *search, ResPosition oldest);
