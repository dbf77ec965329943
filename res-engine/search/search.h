/* Backward synthesis: from a core to a graded suffix. */
#pragma once

#include "search/cast.h"
#include "suffix/suffix.h"

typedef struct ResSearch ResSearch;

/* With neither seconds nor steps, the search stops soon after the failing value's origin, or the
 * followed memory's, and after RES_DEFAULT_SECONDS at most. */
enum { RES_DEFAULT_SECONDS = 10, RES_DEFAULT_MEMORY_MIB = 2048 };

typedef struct {
    double seconds;       /* or 0 */
    bool stops_at_cause;  /* as without a limit, although there are seconds */
    bool exhausts_crumbs; /* before it stops at the cause, it goes as far as breadcrumbs lead */
    uint64_t steps;       /* at most this many more; or 0 */
    uint64_t memory_mib;  /* or 0 for the default */
    /* With threads, one more than the preemptions that a schedule may have; or 0 for the default.
     */
    unsigned preemption_limit;
    /* For a first call without a limit in steps: whether to try the whole life, and with the files
     * in which folder.  A later call tries only if it @insists. */
    bool from_start, insists;
    const char *inputs;
    ResRange follow; /* unless empty, look for the last write to this memory */
    /* Called every few milliseconds with the steps so far; returns false to stop.  May be NULL. */
    bool (*progress)(void *context, uint64_t steps);
    void *context;
} ResSearchLimits;

/* For the history of one @thread.  @cast must outlive the result. */
ResSearch *res_search_new(const ResCast *cast, const ResThread *thread);
void res_search_free(ResSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResSearch, res_search_free)

/* Goes further back, and returns the whole history so far, checked and owned by the caller.  The
 * steps of earlier calls keep their positions.  The history may be empty. */
ResSuffix *res_search_extend(ResSearch *search, const ResSearchLimits *limits);

/* The same, without going further. */
ResSuffix *res_search_current(ResSearch *search);

/* Makes @suffix, such as one from a file, the history that later calls extend or switch from. */
void res_search_adopt(ResSearch *search, ResSuffix *suffix);

/* Takes @alternative, from the latest suffix, and searches on from there.  Newer steps keep their
 * positions.  Fails, changing nothing, if the alternative turns out not to fit. */
ResSuffix *res_search_switch(ResSearch *search, const ResAlternative *alternative,
                             const ResSearchLimits *limits, GError **error);
