/* A block that one thread freed, and the failing thread then used.  The free is one summary, which
 * no other order can be run for. */
#pragma once

#include "reorder/record.h"

typedef struct {
    ResPosition freed_at, used_at; /* the latter is 0 for the instruction that faulted */
    uint64_t block;
    ResRange used; /* empty if the use is a second free */
    bool writes;
} ResStaleUse;

bool res_stale_use_find(const ResRecord *record, ResStaleUse *stale);
