/* One attempt at a splice: a forward run from a walker's state to a later state of the same. */
#pragma once

#include "search/splice.h"

/* A loop that may lead to the landing more than once. */
typedef struct {
    int32_t calls;      /* from its frame down to the landing's */
    GHashTable *blocks; /* by their addresses; empty if it may be the whole routine; NULL if none */
    uint64_t steps_left; /* from the landing to where the history leaves it; 0 if not known */
} ResCycle;

/* Whether control is out of @cycle at the start of block @pc, @depth calls below the landing. */
static inline bool res_cycle_excludes(const ResCycle *cycle, int32_t depth, uint64_t pc) {
    return !cycle->blocks || depth < -cycle->calls ||
           (depth == -cycle->calls && g_hash_table_size(cycle->blocks) &&
            !g_hash_table_contains(cycle->blocks, GSIZE_TO_POINTER(pc)));
}

typedef struct {
    ResRegisters registers;
    ResPosition position;
    int32_t depth;        /* of its activation */
    uint32_t access;      /* the snapshot's earliest at that time */
    ResCycle cycle;       /* the outermost */
    bool is_guided;       /* by breadcrumbs, which a run that passes sites would not be held to */
    bool doubts_pointees; /* some other way here may have written to the stack through a pointer */
} ResLanding;

ResLanding res_landing_here(const ResWalker *walker);

/* NULL unless the run reaches @landing, and either is seen not to reach it again soon, or leaves
 * the cycle just when the history does. */
ResSplice *res_rerun(const ResWalker *walker, const ResLanding *landing, ResSpliceLimits *limits);
