/* Where a failure lies in the history, which value it was about, and that value's lineage. */
#pragma once

#include "trail/failure.h"
#include "trail/lineage.h"

typedef enum {
    RES_SUBJECT_NONE,
    RES_SUBJECT_ADDRESS,
    RES_SUBJECT_TARGET,
    RES_SUBJECT_LENGTH,  /* given to the library call that failed */
    RES_SUBJECT_OPERAND, /* of a division, or of the comparison that led to an abort */
    RES_SUBJECT_BLOCK,   /* given to free */
    RES_SUBJECT_HEAP,    /* a damaged word of malloc's */
} ResSubjectKind;

typedef struct {
    /* The instruction that failed, or the program's call that did; unless the history is shorter.
     */
    bool in_history;
    ResPosition position;
    bool in_call;
    ResCall call;

    ResSubjectKind kind;
    ResDatum datum;
    bool is_inferred; /* the datum is not an operand of the failing instruction, but seems to be
                         meant */
    bool is_unconditional; /* no branch of the program could have avoided the failure */
    bool is_compared;
    ResSource comparison;
    ResLineage lineage;
    bool lies_earlier; /* a longer history would tell more */
} ResSubject;

/* From then on @trail shows the failure, not its handler, at the position where they meet. */
void res_subject_init(ResSubject *subject, ResTrail *trail, const ResFailure *failure);
void res_subject_deinit(ResSubject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResSubject, res_subject_deinit)

/* Makes @datum the value that the failure is about, and adds its hops. */
void res_subject_follow(ResSubject *subject, ResTrail *trail, ResSubjectKind kind, ResDatum datum,
                        ResRole role);
