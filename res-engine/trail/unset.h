/* Reads of memory that its present owner had never set. */
#pragma once

#include "trail/source.h"

/* Whether @load read from its own frame what @source left there before the frame existed. */
bool res_trail_is_unset_local(ResTrail *trail, const ResSource *load, const ResSource *source);
/* Whether it read what @source left in a block before malloc, in this @call, handed that out. */
bool res_trail_is_unset_block(ResTrail *trail, const ResSource *load, const ResSource *source,
                              ResCall *call);
