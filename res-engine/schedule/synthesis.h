/* From a core to a suffix, whether or not the process had threads.  See search.h for the details.
 */
#pragma once

#include "search/search.h"

typedef struct ResSynthesis ResSynthesis;
typedef struct ResPasses ResPasses;

/* @code must outlive the result. */
ResSynthesis *res_synthesis_new(ResCode *code);
void res_synthesis_free(ResSynthesis *synthesis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResSynthesis, res_synthesis_free)

ResSuffix *res_synthesis_extend(ResSynthesis *synthesis, const ResSearchLimits *limits);
void res_synthesis_adopt(ResSynthesis *synthesis, ResSuffix *suffix);
ResSuffix *res_synthesis_switch(ResSynthesis *synthesis, const ResAlternative *alternative,
                                const ResSearchLimits *limits, GError **error);

/* The search for thread @lwp, whose positions count only its own steps; or NULL.  The next
 * extension takes up any change to its history. */
ResSearch *res_synthesis_search(ResSynthesis *synthesis, int lwp);
/* NULL if the process never had a second thread. */
ResPasses *res_synthesis_passes(ResSynthesis *synthesis);

/* Sets in @limits whether to try the whole life: by the word @when, or else by the environment.
 * @inputs, which may be NULL too, must outlive them. */
bool res_synthesis_choose_start(ResSearchLimits *limits, const char *when, const char *inputs,
                                GError **error);
