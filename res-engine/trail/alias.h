/* Memory whose address is lost, as when it came from a call of malloc that is summarised. */
#pragma once

#include "trail/source.h"

/* For a @load from such memory, the newest @store at the same offset from a copy of the same
 * pointer.  Its datum is what it stored.  Any store in between may have hit that place too. */
bool res_trail_find_alias(ResTrail *trail, const ResSource *load, ResSource *store);
