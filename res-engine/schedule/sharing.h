/* The first pass: finds the memory that threads contest.  It may miss some, and find too much. */
#pragma once

#include "search/scene.h"

/* The memory that one thread is seen to use. */
typedef struct {
    ResRanges read, written;
    ResRanges
        exposed; /* it is used atomically, is waited on, or changes behind the thread's back */
} ResUsage;

void res_usage_deinit(ResUsage *usage);
void res_usage_note(ResUsage *usage, ResRange range, bool writes, bool exposed);

/* Adds what the thread of @scene uses when it is run forward, ignoring faults: from the core, and
 * from the entry and the return address of each of its innermost frames. */
void res_usage_run_forward(ResUsage *usage, ResScene *scene);

/* Adds to @contested what one of @count threads writes and another uses, and all that is exposed.
 */
void res_usage_find_contested(const ResUsage *usages, size_t count, ResRanges *contested);
