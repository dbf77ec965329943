/* Which threads the history shows to use some memory. */
#pragma once

#include "analysis/rwset/groups.h"

typedef struct ResSharers ResSharers;

/* Goes by @groups, and by the schedule's accesses throughout the history.  @layers must outlive the
 * result. */
ResSharers *res_sharers_new(const ResLayers *layers, const GPtrArray *groups);
void res_sharers_free(ResSharers *sharers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResSharers, res_sharers_free)

/* The other threads that use the memory of @group, as LWPs in ascending order.  NULL if there are
 * none and it was not taken to be contested either. */
GArray *res_sharers_of(const ResSharers *sharers, const ResGroup *group);
