/* Runs the three passes over the threads of a process. */
#pragma once

#include "schedule/intrusion.h"
#include "search/search.h"

typedef struct ResPasses ResPasses;

/* @cast must outlive the result, which changes it. */
ResPasses *res_passes_new(ResCast *cast);
void res_passes_free(ResPasses *passes);

/* These are like those of a search. */
ResSuffix *res_passes_extend(ResPasses *passes, const ResSearchLimits *limits);
void res_passes_adopt(ResPasses *passes, ResSuffix *suffix);
ResSuffix *res_passes_switch(ResPasses *passes, const ResAlternative *alternative,
                             const ResSearchLimits *limits, GError **error);

/* That for thread @lwp alone, or NULL. */
ResSearch *res_passes_search(ResPasses *passes, int lwp);

/* For @spans of thread @lwp, which has a search.  With @assumes, an order that has the intrusion
 * replaces the present one, and the next extension takes it up. */
ResIntrusion res_passes_intrude(ResPasses *passes, int lwp, const ResSpan *spans, size_t count,
                                bool assumes);
