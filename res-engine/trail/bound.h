/* The bound of a loop that ran out of its memory. */
#pragma once

#include "trail/lineage.h"

/* If the cause is a loop's step, and the loop still had far to go when its counter was @used_at,
 * goes on with the bound that it was counting towards. */
void res_lineage_follow_bound(ResLineage *lineage, ResTrail *trail, ResPosition used_at);
