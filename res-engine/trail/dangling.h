/* Whether a pointer was used after the function whose local it points to had returned. */
#pragma once

#include "trail/lineage.h"

/* If @load did that, adds the hops of its pointer; the last, which took the address, is the cause.
 */
bool res_lineage_blame_escape(ResLineage *lineage, ResTrail *trail, const ResSource *load);
