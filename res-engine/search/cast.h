/* What the searches for the threads of one process have in common. */
#pragma once

#include "crumbs/rings.h"
#include "flow/flow.h"

typedef struct {
    ResCore *core;
    ResCode *code;
    ResFlow *flow;
    ResCrumbs *crumbs; /* NULL if they are not to be followed */
    bool threaded;
    GArray *escapes;    /* sorted: addresses in a thread's stack that are held outside it */
    ResRanges stacks;   /* of the threads that are searched */
    ResRange withdrawn; /* around a fault, what another thread may just have unmapped */
    /* If @knows_contested, all other memory is assumed to be left alone by other threads. */
    ResRanges contested;
    bool knows_contested;
    bool is_drafting; /* the histories may be thrown away, so their proofs do without Z3 */
} ResCast;

/* @code must outlive the result. */
ResCast *res_cast_new(ResCode *code);
void res_cast_free(ResCast *cast);

/* After an overflow the stack pointer is in the gap or guard below the result. */
ResRange res_thread_stack(const ResCore *core, const ResThread *thread);
