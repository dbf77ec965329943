/* The words for grades, summaries and stops. */
#include "suffix/suffix.h"

const char *res_grade_name(ResGrade grade) {
    static const char *const names[RES_GRADE_COUNT] = {
        [RES_PROVEN] = "proven", [RES_LIKELY] = "likely", [RES_GUESSED] = "guessed"};
    return names[grade];
}

const char *res_summary_name(ResSummaryKind kind) {
    static const char *const names[RES_SUMMARY_COUNT] = {
        [RES_SUMMARY_NONE] = "none",       [RES_SUMMARY_CALL] = "call",
        [RES_SUMMARY_UNWIND] = "unwind",   [RES_SUMMARY_DEATH] = "death",
        [RES_SUMMARY_BINDING] = "binding", [RES_SUMMARY_STRETCH] = "stretch",
        [RES_SUMMARY_SIGNAL] = "signal",   [RES_SUMMARY_FUNCTION] = "function",
    };
    return names[kind];
}

static const struct {
    const char *name, *explanation;
} stops[RES_STOP_COUNT] = {
    [RES_STOP_TIMEOUT] = {"timeout", "the time limit was reached"},
    [RES_STOP_STEPS] = {"steps", "the step limit was reached"},
    [RES_STOP_MEMORY] = {"memory", "the memory limit was reached"},
    [RES_STOP_INTERRUPT] = {"interrupt", "the search was interrupted"},
    [RES_STOP_CAUSE] = {"cause", "the history reaches the origin of the failing value"},
    [RES_STOP_OUTERMOST] = {"outermost", "main, or the thread's function, begins here"},
    [RES_STOP_UNKNOWN_CALLER] = {"unknown-caller", "the core does not show what led here"},
    [RES_STOP_MISSING_CODE] = {"missing-code",
                               "the code that ran before is in neither the core nor its files"},
    [RES_STOP_CONTRADICTION] = {"contradiction", "nothing that could come before fits the core"},
    [RES_STOP_START] = {"start", "the process began here"},
};

const char *res_stop_name(ResStop stop) {
    return stops[stop].name;
}

const char *res_stop_explanation(ResStop stop) {
    return stops[stop].explanation;
}
