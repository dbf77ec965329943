/* The function entries that gdb can stop at inside a summary.
 *
 * A suffix names what the call of each live frame went to.  gdb needs more: the entry of the
 * function that `bt` shows, past a stub or a tail call; and that of a call which has returned, if
 * a summary covers only its start. */
#pragma once

#include "suffix/suffix.h"

typedef struct Entries Entries;

/* @suffix must outlive the result. */
Entries *entries_new(ResSuffix *suffix);
void entries_free(Entries *entries);

/* Those of step @position, oldest first. */
const ResHiddenEntry *entries_at(const Entries *entries, ResPosition position, size_t *count);

typedef struct {
    ResBits return_address, bp;
} Caller;

/* Of the frame that runs @pc at @position, with its return address at @slot.  Unknown unless a
 * summary stands for its call: no layer ran that, so none may know what it saved. */
Caller entries_caller(const Entries *entries, ResPosition position, uint64_t pc, uint64_t slot);
