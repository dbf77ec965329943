/* Whether another thread could have got into a stretch of one thread's steps, with an access that
 * conflicts with one of theirs.  Any other preemption leaves no trace. */
#pragma once

#include "schedule/actions.h"
#include "schedule/turns.h"

/* From the strongest yes to the strongest no. */
typedef enum {
    RES_INTRUSION_FORCED,    /* the likely steps fit no order without it */
    RES_INTRUSION_UNSEEN,    /* memory changed in between, by no step that is placed there */
    RES_INTRUSION_CHOSEN,    /* the history has it, as one order of several */
    RES_INTRUSION_POSSIBLE,  /* another order has it */
    RES_INTRUSION_UNDECIDED, /* no order with it was found, nor are all ruled out */
    RES_INTRUSION_UNORDERED, /* the stretch is older than the horizon */
    RES_INTRUSION_EXCLUDED,  /* no order of the likely steps has it */
    RES_INTRUSION_HARMLESS,  /* no step of another thread conflicts with the stretch */
    RES_INTRUSION_ATOMIC,    /* the stretch has no two events to come between */
} ResIntrusionKind;

typedef struct {
    ResIntrusionKind kind;
    /* The access that does intrude, or that was ruled out; of an unseen one, only the range. */
    int lwp;
    ResPosition position; /* in the order that has it */
    uint64_t pc;
    ResRange range;
    bool writes;
} ResIntrusion;

/* Some steps of a thread, both included, by their positions in its strand. */
typedef struct {
    ResPosition oldest, newest;
} ResSpan;

/* The strongest yes for any of @spans, or else the weakest no.  They come newest first, and those
 * without an order count only if none has one.  If it is one that another order has, @other is set
 * to the turns of that, and the caller frees their list. */
ResIntrusion res_intrusion_find(const ResStrands *strands, const ResTurns *turns, uint32_t thread,
                                const ResSpan *spans, size_t count, ResTurns *other);
