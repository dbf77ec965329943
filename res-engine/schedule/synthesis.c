#include "schedule/synthesis.h"

#include "schedule/passes.h"

struct ResSynthesis {
    ResCast *cast;
    /* One of these is NULL. */
    ResSearch *search;
    ResPasses *passes;
};

ResSynthesis *res_synthesis_new(ResCode *code) {
    ResSynthesis *synthesis = g_new0(ResSynthesis, 1);
    ResCast *cast = synthesis->cast = res_cast_new(code);
    if (cast->threaded)
        synthesis->passes = res_passes_new(cast);
    else
        synthesis->search = res_search_new(cast, res_core_thread(cast->core, 0));
    return synthesis;
}

void res_synthesis_free(ResSynthesis *synthesis) {
    g_clear_pointer(&synthesis->search, res_search_free);
    g_clear_pointer(&synthesis->passes, res_passes_free);
    res_cast_free(synthesis->cast);
    g_free(synthesis);
}

ResSuffix *res_synthesis_extend(ResSynthesis *synthesis, const ResSearchLimits *limits) {
    return synthesis->passes ? res_passes_extend(synthesis->passes, limits)
                             : res_search_extend(synthesis->search, limits);
}

void res_synthesis_adopt(ResSynthesis *synthesis, ResSuffix *suffix) {
    if (synthesis->passes)
        res_passes_adopt(synthesis->passes, suffix);
    else
        res_search_adopt(synthesis->search, suffix);
}

ResSuffix *res_synthesis_switch(ResSynthesis *synthesis, const ResAlternative *alternative,
                                const ResSearchLimits *limits, GError **error) {
    return synthesis->passes ? res_passes_switch(synthesis->passes, alternative, limits, error)
                             : res_search_switch(synthesis->search, alternative, limits, error);
}

ResSearch *res_synthesis_search(ResSynthesis *synthesis, int lwp) {
    return synthesis->passes ? res_passes_search(synthesis->passes, lwp) : synthesis->search;
}
