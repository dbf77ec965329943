/* The limits of one call of the search, and whether any has been reached. */
#pragma once

#include "search/loops.h"
#include "search/search.h"

typedef struct {
    const ResSearchLimits *limits;
    const ResBeam *beam;
    const ResLoops *loops;
    int64_t deadline, attempt_deadline, next_report; /* in microseconds */
    bool spent;
    ResStop stop; /* if spent, on what */
} ResBudget;

/* Without a @beam and @loops, only time and interrupts count. */
ResBudget res_budget_new(const ResSearchLimits *limits, const ResBeam *beam, const ResLoops *loops);
/* Takes a ResBudget.  Leaves enough to turn the history into a suffix. */
bool res_budget_remains(void *context);

/* Begins something that may take half of the time that is left, and come to nothing. */
void res_budget_begin_attempt(ResBudget *budget);
/* Takes a ResBudget. */
bool res_budget_attempt_remains(void *context);
