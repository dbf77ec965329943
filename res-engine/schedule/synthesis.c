#include "schedule/synthesis.h"

#include "forward/life.h"
#include "schedule/passes.h"

/* The share of the time for finding proofs, before the whole life is tried; and the share of the
 * rest for that, since the backward search must go on if it fails. */
static const double PROOF_SHARE = 0.15, LIFE_SHARE = 0.85, MOST_PROOF_SECONDS = 1.5;

/* Without a limit, nobody wants to wait long for more once the cause is there. */
static const double SECONDS_AFTER_CAUSE = 2;

struct ResSynthesis {
    ResCast *cast;
    /* One of these is NULL. */
    ResSearch *search;
    ResPasses *passes;
    ResSuffix *life; /* if that has been found */
    bool has_history;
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
    res_suffix_free(synthesis->life);
    res_cast_free(synthesis->cast);
    g_free(synthesis);
}

static ResSuffix *go_back(ResSynthesis *synthesis, const ResSearchLimits *limits) {
    return synthesis->passes ? res_passes_extend(synthesis->passes, limits)
                             : res_search_extend(synthesis->search, limits);
}

typedef struct {
    const ResSearchLimits *limits;
    int64_t deadline; /* in microseconds */
    bool interrupted;
} Watch;

static bool may_go_on(void *context, uint64_t steps) {
    Watch *watch = context;
    watch->interrupted |=
        watch->limits->progress && !watch->limits->progress(watch->limits->context, steps);
    return !watch->interrupted && g_get_monotonic_time() < watch->deadline;
}

static ResSuffix *try_whole_life(ResSynthesis *synthesis, const ResSearchLimits *limits) {
    g_autoptr(GTimer) timer = g_timer_new();
    double seconds = limits->seconds > 0 ? limits->seconds : RES_DEFAULT_SECONDS;
    Watch watch = {limits,
                   g_get_monotonic_time() +
                       (int64_t)(MIN(seconds * PROOF_SHARE, MOST_PROOF_SECONDS) * G_USEC_PER_SEC),
                   false};
    ResSearchLimits own = {.memory_mib = limits->memory_mib,
                           .exhausts_crumbs = limits->seconds > 0,
                           .follow = limits->follow,
                           .progress = may_go_on,
                           .context = &watch};
    ResSuffix *suffix = go_back(synthesis, &own);
    watch.deadline = INT64_MAX;
    double left = (seconds - g_timer_elapsed(timer, NULL)) * LIFE_SHARE;
    bool is_answered =
        limits->seconds <= 0 && !limits->insists && res_suffix_stop(suffix) == RES_STOP_CAUSE;
    const ResLifeOptions options = {limits->inputs,
                                    res_core_sysroot(synthesis->cast->core),
                                    is_answered ? MIN(left, SECONDS_AFTER_CAUSE) : left,
                                    limits->memory_mib ? limits->memory_mib
                                                       : RES_DEFAULT_MEMORY_MIB,
                                    may_go_on,
                                    &watch};
    ResLifeNotes notes = {0};
    synthesis->life = watch.interrupted ? NULL : res_life_find(suffix, &options, &notes);
    if (synthesis->life) {
        res_suffix_free(suffix);
        suffix = res_suffix_ref(synthesis->life);
    } else if (!watch.interrupted &&
               (limits->seconds > 0 || res_suffix_stop(suffix) == RES_STOP_INTERRUPT)) {
        res_suffix_free(suffix);
        own = *limits;
        own.seconds = MAX(seconds - g_timer_elapsed(timer, NULL), DBL_MIN);
        own.stops_at_cause = limits->seconds <= 0;
        suffix = go_back(synthesis, &own);
    }
    *res_suffix_life_notes(suffix) = notes;
    return suffix;
}

bool res_synthesis_choose_start(ResSearchLimits *limits, const char *when, const char *inputs,
                                GError **error) {
    const char *word = when ? when : g_getenv("RES_FROM_START");
    limits->from_start = g_strcmp0(word, "never") != 0;
    limits->insists = when || inputs;
    limits->inputs = inputs;
    if (word && *word && limits->from_start && !g_str_equal(word, "auto"))
        return res_fail(error, RES_ERROR_HISTORY, "%s must be auto or never",
                        when ? "from-start" : "RES_FROM_START");
    return !inputs || g_file_test(inputs, G_FILE_TEST_IS_DIR) ||
           res_fail(error, RES_ERROR_FILE,
                    "%s is not a folder; give the one with the program's inputs", inputs);
}

ResSuffix *res_synthesis_extend(ResSynthesis *synthesis, const ResSearchLimits *limits) {
    bool is_first = !synthesis->has_history;
    synthesis->has_history = true;
    if (synthesis->life)
        return res_suffix_ref(synthesis->life);
    return (is_first || limits->insists) && limits->from_start && !limits->steps &&
                   synthesis->search
               ? try_whole_life(synthesis, limits)
               : go_back(synthesis, limits);
}

void res_synthesis_adopt(ResSynthesis *synthesis, ResSuffix *suffix) {
    synthesis->has_history = true;
    g_clear_pointer(&synthesis->life, res_suffix_free);
    if (res_suffix_stop(suffix) == RES_STOP_START)
        synthesis->life = res_suffix_ref(suffix);
    else if (synthesis->passes)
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

ResPasses *res_synthesis_passes(ResSynthesis *synthesis) {
    return synthesis->passes;
}
