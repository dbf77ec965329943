/* What a thread does before it creates another is no contest between the two.  Most programs set up
 * the pointers to their shared data then, and a history must know those to follow them. */
#pragma once

#include "schedule/strand.h"

/* The newest step at which @strand creates a thread, or UINT64_MAX.  Its usage ends there. */
ResPosition res_creation_newest(const ResStrand *strand);

/* The step by which @creator began @created, or UINT64_MAX.  Where no call names that thread, the
 * process's first thread is taken to have begun it with its oldest call. */
ResPosition res_creation_of(const ResStrand *creator, const ResThread *created);

/* Adds to @contested what @creator used before its newest creation, in conflict with the @usage of
 * thread @other, if that may have been running already. */
void res_creation_find_contested(const ResStrand *creator, const ResThread *other,
                                 const ResUsage *usage, ResRanges *contested);

/* Fills @threads with the indexes of @count @strands, for a walk that takes one after another,
 * newest first.  Those that create threads go last, so that the others find what they set up. */
void res_creation_sort(ResStrand *const *strands, uint32_t count, uint32_t *threads);
