/* Runs the checks, from the cheapest and surest on, until one blames the hardware. */
#include "analysis/place.h"
#include "screen/private.h"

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
}

void res_screen_drop_doubts(ResScreener *screener) {
    g_array_set_size(screener->result.evidence, 0);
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
    for (size_t i = 0; i < G_N_ELEMENTS(checks) && screener.result.verdict != RES_VERDICT_HARDWARE;
         i++)
        checks[i](&screener);
    if (screener.result.verdict != RES_VERDICT_HARDWARE)
        conclude(&screener);
    res_cast_free(screener.cast);
    return screener.result;
}

void res_screening_deinit(ResScreening *screening) {
    g_array_unref(screening->evidence);
}
