#include "search/budget.h"

#include <math.h>

enum { REPORT_MICROSECONDS = 5000 };

/* What grading and checking take for each step that was walked back, and for each spliced one. */
static const double WALKED_MICROSECONDS = 3, SPLICED_MICROSECONDS = 0.02;

/* What they take besides, for each microsecond that went to following breadcrumbs. */
static const double FOLLOWING_FACTOR = 3;

/* Memory in all, for each byte of the beam's snapshot: the likely layer's, facts and nodes. */
enum { MEMORY_FACTOR = 6 };

ResBudget res_budget_new(const ResSearchLimits *limits, const ResBeam *beam,
                         const ResLoops *loops) {
    double seconds = limits->seconds > 0 ? limits->seconds
                     : limits->steps     ? INFINITY
                                         : RES_DEFAULT_SECONDS;
    double deadline = (double)g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    return (ResBudget){.limits = limits,
                       .beam = beam,
                       .loops = loops,
                       .deadline = deadline < (double)INT64_MAX ? (int64_t)deadline : INT64_MAX};
}

static bool spend(ResBudget *budget, ResStop stop) {
    budget->spent = true;
    budget->stop = stop;
    return false;
}

bool res_budget_remains(void *context) {
    ResBudget *budget = context;
    const ResSearchLimits *limits = budget->limits;
    if (budget->spent)
        return false;
    uint64_t steps = budget->beam ? budget->beam->best->steps : 0;
    uint64_t spliced = budget->beam ? MIN(steps, budget->loops->spliced) : 0;
    int64_t now = g_get_monotonic_time();
    double following = budget->beam ? (double)budget->beam->following : 0;
    if (now + (int64_t)(WALKED_MICROSECONDS * (double)(steps - spliced) +
                        FOLLOWING_FACTOR * following + SPLICED_MICROSECONDS * (double)spliced) >=
        budget->deadline)
        return spend(budget, RES_STOP_TIMEOUT);
    uint64_t bytes =
        budget->beam
            ? MEMORY_FACTOR * res_snapshot_bytes(&budget->beam->tree.walker.snapshot) + spliced
            : 0;
    if (bytes >> 20 >= (limits->memory_mib ? limits->memory_mib : RES_DEFAULT_MEMORY_MIB))
        return spend(budget, RES_STOP_MEMORY);
    if (!limits->progress || now < budget->next_report)
        return true;
    budget->next_report = now + REPORT_MICROSECONDS;
    return limits->progress(limits->context, steps) || spend(budget, RES_STOP_INTERRUPT);
}

void res_budget_begin_attempt(ResBudget *budget) {
    int64_t now = g_get_monotonic_time();
    budget->attempt_deadline = now + (budget->deadline - now) / 2;
}

bool res_budget_attempt_remains(void *context) {
    return res_budget_remains(context) &&
           g_get_monotonic_time() < ((ResBudget *)context)->attempt_deadline;
}
