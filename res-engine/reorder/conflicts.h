/* Which recorded accesses conflict, and which of those race. */
#pragma once

#include "reorder/record.h"

typedef struct {
    uint32_t earlier, later; /* moves */
} ResPair;

typedef RES_VECTOR(ResPair) ResPairs;

bool res_events_conflict(const ResEvent *a, const ResEvent *b);
/* The moves of an ordering of two accesses.  False if it is none, or not in the record. */
bool res_ordering_pair(const ResRecord *record, const ResOrdering *ordering, ResPair *pair);
/* Whether the record knows where both moves read or write.  A thread's own history may know an
 * address that the woven one has lost. */
bool res_pair_is_runnable(const ResRecord *record, ResPair pair);
/* Whether one of two moves that conflict is a plain write, no lock guards both, and no chain of
 * locks, waits and atomic instructions leads from the earlier to the later.  Never before the
 * horizon. */
bool res_pair_races(const ResRecord *record, ResPair pair);
