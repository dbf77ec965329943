/* The parts of `res triage` that are written in C.  python/res/triage does the rest. */
#pragma once

#include "cli/cli.h"
#include "trail/trail.h"

/* The items on standard input, each of which ends in a NUL there. */
GStrv triage_read_items(void);

/* Places are described in terms that do not depend on where their module was loaded. */

/* The frames of the first failure, innermost first, with those that were inlined. */
json_t *triage_stack(ResTrail *trail);
/* What `res why` says, with fuller places; and `origin`, the place that stands for the bug. */
json_t *triage_explanation(ResTrail *trail);
