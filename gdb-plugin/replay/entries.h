/* The function entries that gdb can stop at inside a summary. */
#pragma once

#include "flow/flow.h"
#include "suffix/suffix.h"

/* As ResHiddenEntry, oldest first.  A suffix names what each frame's call went to.  That may be a
 * stub, or end in a tail call; gdb also looks for the entry of the function that `bt` shows. */
GArray *entries_of(ResFlow *flow, const ResSuffix *suffix, const ResSegment *segment);
