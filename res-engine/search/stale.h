/* What the return addresses left below the stack pointer say about calls that are over. */
#pragma once

#include "search/scene.h"
#include "snapshot/snapshot.h"

/* The function whose last call's return address lies where it would if that function was entered
 * with @entry_sp; or NULL.  Words that @snapshot, which may be NULL, sees written later do not
 * count. */
const ResRoutine *res_stale_routine(ResScene *scene, const ResSnapshot *snapshot,
                                    uint64_t entry_sp);
