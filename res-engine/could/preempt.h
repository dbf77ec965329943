/* Could a thread have been preempted between two places, by one that touched what it uses there? */
#pragma once

#include "schedule/passes.h"

/* The instructions at which the stretch may begin, and those at which it may end. */
typedef struct {
    int lwp;
    const ResRanges *from, *to;
    bool takes_line; /* it goes on to the end of the source line of that last instruction */
} ResPreemptionQuery;

/* @suffix is the latest that @passes have handed over.  Fails unless it shows the thread going from
 * one place to the other.  For @assumes, see res_passes_intrude. */
bool res_could_preempt(ResPasses *passes, const ResSuffix *suffix, const ResPreemptionQuery *query,
                       bool assumes, ResIntrusion *intrusion, GError **error);
