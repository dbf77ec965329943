/* Runs the checks, from the cheapest and surest on, until one blames the hardware. */
#include "analysis/place.h"
#include "forward/life.h"
#include "screen/private.h"

/* Of the time that is left, the share for a run from the start; and the most seconds. */
static const double LIFE_SHARE = 0.6, MOST_LIFE_SECONDS = 6;

void res_screen_note(ResScreener *screener, ResFinding finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    finding.what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(screener->result.evidence, finding);
}

void res_screen_blame(ResScreener *screener, ResGrade grade) {
    screener->result.verdict = RES_VERDICT_HARDWARE;
    screener->result.grade = grade;
    screener->is_suspect = grade != RES_PROVEN;
}

void res_screen_drop_doubts(ResScreener *screener) {
    g_array_set_size(screener->result.evidence, 0);
}

/* A run from the program's start that ends in the core clears the hardware. */
static void reenact(ResScreener *screener) {
    const ResSearchLimits *limits = screener->budget.limits;
    if (!limits->from_start || screener->cast->threaded || screener->budget.spent)
        return;
    g_autoptr(ResSuffix) backward = res_suffix_new(screener->code);
    const ResLifeOptions options = {
        .sysroot = res_core_sysroot(screener->core),
        .seconds = MIN(res_screen_seconds_left(screener) * LIFE_SHARE, MOST_LIFE_SECONDS),
        .memory_mib = RES_DEFAULT_MEMORY_MIB,
        .progress = limits->progress,
        .context = limits->context};
    g_autoptr(ResSuffix) life = res_life_find(backward, &options, res_suffix_life_notes(backward));
    if (!life)
        return;
    res_screen_drop_doubts(screener);
    screener->result.verdict = RES_VERDICT_CONSISTENT;
    screener->result.grade = RES_LIKELY;
    res_screen_note(screener, (ResFinding){.kind = RES_FINDING_PATH},
                    "A run of %s steps from the program's start ends in this core",
                    res_count_text(res_suffix_steps(life)).text);
}

static void clear_finding(void *finding) {
    g_free(((ResFinding *)finding)->what);
}

static bool has_doubts(const GArray *evidence) {
    for (guint i = 0; i < evidence->len; i++)
        if (g_array_index(evidence, ResFinding, i).kind == RES_FINDING_DOUBT)
            return true;
    return false;
}

static void conclude(ResScreener *screener) {
    uint64_t steps = screener->fitting_steps;
    screener->result.is_cut_short = screener->budget.spent;
    if (screener->budget.spent)
        res_screen_doubt(screener, screener->budget.stop == RES_STOP_INTERRUPT
                                       ? "The screening was interrupted"
                                       : "Time ran out; try a longer timeout");
    if (has_doubts(screener->result.evidence))
        return;
    if (!steps) {
        res_screen_doubt(screener, "No step before the core could be worked out");
        return;
    }
    screener->result.verdict = RES_VERDICT_CONSISTENT;
    screener->result.grade = RES_LIKELY;
    res_screen_note(screener, (ResFinding){.kind = RES_FINDING_PATH},
                    "A path of %s step%s fits the core", res_count_text(steps).text,
                    res_plural(steps));
}

ResScreening res_screen(ResCode *code, const ResSearchLimits *limits) {
    static void (*const checks[])(ResScreener *) = {res_screen_check_signal, res_screen_check_files,
                                                    res_screen_check_paths, res_screen_check_value};
    ResScreener screener = {.core = res_code_core(code),
                            .code = code,
                            .budget = res_budget_new(limits, NULL, NULL),
                            .result = {.verdict = RES_VERDICT_INCONCLUSIVE,
                                       .evidence = g_array_new(false, false, sizeof(ResFinding))}};
    g_array_set_clear_func(screener.result.evidence, clear_finding);
    screener.cast = res_cast_new(code);
    /* A signal's handler can make a ring disagree with the path, and that is no fault. */
    g_clear_pointer(&screener.cast->crumbs, res_crumbs_free);
    screener.failure = res_failure_read(code);
    screener.stack =
        res_thread_stack(screener.core, &(ResThread){.registers = screener.failure.registers});
    screener.signal_stack = res_screen_signal_stack(screener.core);
    for (size_t i = 0;
         i < G_N_ELEMENTS(checks) && screener.result.verdict == RES_VERDICT_INCONCLUSIVE; i++)
        checks[i](&screener);
    if (screener.is_suspect)
        reenact(&screener);
    if (screener.result.verdict == RES_VERDICT_INCONCLUSIVE)
        conclude(&screener);
    res_cast_free(screener.cast);
    return screener.result;
}

void res_screening_deinit(ResScreening *screening) {
    g_array_unref(screening->evidence);
}
