#include "could/preempt.h"

#include "corefile/functions.h"
#include "suffix/track.h"

/* The thread's newest steps that are looked at, and the passages among them that are tested. */
enum { MAX_STEPS = 1 << 20, MAX_SPANS = 16 };

typedef struct {
    const ResSuffix *suffix;
    const ResPreemptionQuery *query;
    ResTrack track;
    ResPosition step; /* the same place, counted in the thread's own steps */
} Walk;

static void advance(Walk *walk) {
    res_track_step_thread(&walk->track, walk->suffix, walk->query->lwp);
    walk->step--;
}

static bool is_at(const Walk *walk, const ResRanges *places) {
    return res_ranges_overlap(places, res_range(walk->track.pc, 1));
}

static int change_of_depth(const Walk *walk) {
    const ResInstruction *step = res_code_at(res_suffix_code(walk->suffix), walk->track.pc);
    if (!step || res_suffix_segment(walk->suffix, walk->track.segment)->summary != RES_SUMMARY_NONE)
        return 0;
    return (step->control == RES_CONTROL_CALL) - (step->control == RES_CONTROL_RETURN);
}

/* The last step of the stretch, which has come to its end at @walk. */
static ResPosition last_step(Walk walk) {
    ResCore *core = res_code_core(res_suffix_code(walk.suffix));
    ResLine own, line;
    if (!walk.query->takes_line || !res_core_line_at(core, walk.track.pc, &own))
        return MAX(walk.step, 1);
    for (int depth = 0; walk.step;) {
        depth += change_of_depth(&walk);
        advance(&walk);
        if (depth < 0 || (!depth && (is_at(&walk, walk.query->to) ||
                                     !res_core_line_at(core, walk.track.pc, &line) ||
                                     line.line != own.line || g_strcmp0(line.file, own.file) != 0)))
            break;
    }
    return walk.step + 1;
}

/* Newest first. */
static GArray *list_spans(const ResSuffix *suffix, const ResPreemptionQuery *query) {
    g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(Walk));
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(ResPosition));
    ResPosition oldest = res_suffix_own_step(suffix, query->lwp, MAX_STEPS), start = 0;
    for (Walk walk = {suffix, query, res_track_of_thread(suffix, query->lwp, oldest),
                      res_suffix_own_steps(suffix, query->lwp, oldest)};
         ; advance(&walk)) {
        if (walk.step && is_at(&walk, query->from))
            start = walk.step;
        if (start && is_at(&walk, query->to)) {
            g_array_append_val(arrivals, walk);
            g_array_append_val(starts, start);
            start = 0;
        }
        if (!walk.step)
            break;
    }
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(ResSpan));
    for (unsigned i = arrivals->len; i-- > 0 && spans->len < MAX_SPANS;) {
        ResSpan span = {g_array_index(starts, ResPosition, i),
                        last_step(g_array_index(arrivals, Walk, i))};
        g_array_append_val(spans, span);
    }
    return spans;
}

bool res_could_preempt(ResPasses *passes, const ResSuffix *suffix, const ResPreemptionQuery *query,
                       bool assumes, ResIntrusion *intrusion, GError **error) {
    if (!passes)
        return res_fail(error, RES_ERROR_HISTORY, "The process never had a second thread");
    g_autoptr(GArray) spans = list_spans(suffix, query);
    if (!spans->len || !res_passes_search(passes, query->lwp))
        return res_fail(error, RES_ERROR_HISTORY,
                        "The history does not show LWP %d running that stretch; select another "
                        "thread, or go further back with res-synth -steps N",
                        query->lwp);
    *intrusion =
        res_passes_intrude(passes, query->lwp, (const ResSpan *)spans->data, spans->len, assumes);
    return true;
}
