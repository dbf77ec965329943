/* The parts of `res triage` that are written in C.  python/res/triage does the rest. */
#pragma once

#include "cli/cli.h"
#include "corefile/functions.h"
#include "trail/trail.h"

/* The items on standard input, each of which ends in a NUL there. */
GStrv triage_read_items(void);

/* A line in a function, which may be one of several that are inlined at the pc. */
typedef struct {
    uint64_t pc;
    const ResFunction *function;
    ResLine line;
} Frame;

/* False, though @frame is filled in, if @pc is not the user's code. */
bool triage_own_frame(ResTrail *trail, uint64_t pc, Frame *frame);
/* Moves to the function that it is inlined into, if any. */
bool triage_leave_inlined(Frame *frame);
/* Moves @frame from the pc of the cause to the place that stands for the bug.  @position is that of
 * the cause, or 0. */
bool triage_find_origin(ResTrail *trail, ResPosition position, Frame *frame);

/* Places are described in terms that do not depend on where their module was loaded. */

/* The frames of the first failure, innermost first, with those that were inlined. */
json_t *triage_stack(ResTrail *trail);
/* What `res why` says, with fuller places; and `origin`, the place that stands for the bug. */
json_t *triage_explanation(ResTrail *trail);
