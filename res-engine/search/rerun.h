/* One attempt at a splice: a forward run from a walker's state to a later state of the same. */
#pragma once

#include "search/splice.h"

/* A loop that may lead to the landing more than once. */
typedef struct {
    int32_t calls;      /* from its frame down to the landing's */
    GHashTable *blocks; /* by their addresses; empty if it may be the whole routine; NULL if none */
} ResCycle;

typedef struct {
    ResRegisters registers;
    ResPosition position;
    int32_t depth;   /* of its activation */
    uint32_t access; /* the snapshot's earliest at that time */
    ResCycle cycle;  /* the outermost */
} ResLanding;

ResLanding res_landing_here(const ResWalker *walker);

/* NULL unless the run reaches @landing, and is seen not to reach it again soon. */
ResSplice *res_rerun(const ResWalker *walker, const ResLanding *landing, ResSpliceLimits *limits);
