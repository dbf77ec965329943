/* The numbers that one line of the program gave to a library or to the code of a system header.
 * Each function returns their ResSource, newest first, and leaves valid pointers out. */
#pragma once

#include "trail/source.h"

/* Those that went into the @last operation of such code, and into its comparisons before that. */
GArray *res_trail_given_to_checks(ResTrail *trail, const ResSource *last);
/* The arguments of the call at @position. */
GArray *res_trail_given_to_call(ResTrail *trail, ResPosition position);
