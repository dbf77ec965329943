#include "analysis/place.h"
#include "analysis/report.h"
#include "analysis/why/why.h"
#include "suffix/schedule.h"

typedef struct {
    uint64_t steps[RES_GRADE_COUNT];
    uint64_t summaries;
} Tally;

static Tally tally_steps(const ResSuffix *suffix) {
    Tally tally = {0};
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        tally.steps[segment->grade] += segment->steps;
        tally.summaries += segment->summary != RES_SUMMARY_NONE;
    }
    return tally;
}

static void print_history(FILE *out, const ResSuffix *suffix, double seconds) {
    uint64_t steps = res_suffix_steps(suffix);
    if (!steps) {
        fprintf(out, "History: none; %s\n", res_stop_explanation(res_suffix_stop(suffix)));
        return;
    }
    fprintf(out, "History: %s step%s", res_count_text(steps).text, res_plural(steps));
    if (seconds > 0)
        fprintf(out, " in %.*f s", seconds < 1 ? 2 : 1, seconds);

    Tally tally = tally_steps(suffix);
    const char *separator = ": ";
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++) {
        if (tally.steps[grade]) {
            fprintf(out, "%s%s %s", separator, res_count_text(tally.steps[grade]).text,
                    res_grade_name(grade));
            separator = ", ";
        }
    }
    if (tally.summaries)
        fprintf(out, "; %s summarised", res_count_text(tally.summaries).text);

    size_t threads = res_core_thread_count(res_code_core(res_suffix_code(suffix)));
    if (res_suffix_schedule(suffix) && threads > 1)
        fprintf(out, "; in %zu of %zu threads", res_suffix_thread_count(suffix), threads);

    g_autofree char *function = res_place_function(res_code_core(res_suffix_code(suffix)),
                                                   res_suffix_segment_at(suffix, steps)->pc);
    fprintf(out, "; begins in %s\n", function);
}

static json_t *overview_json(const ResSuffix *suffix) {
    Tally tally = tally_steps(suffix);
    json_t *grades = json_object();
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++)
        json_object_set_new(grades, res_grade_name(grade),
                            json_integer((json_int_t)tally.steps[grade]));
    return json_pack("{s:I, s:b, s:s, s:o}", "steps", (json_int_t)res_suffix_steps(suffix),
                     "replayed", res_suffix_replayed(suffix), "stopped_by",
                     res_stop_name(res_suffix_stop(suffix)), "grades", grades);
}

void res_report_overview(const ResReport *report, ResSuffix *suffix, double seconds) {
    if (report->json) {
        res_report_object(report, overview_json(suffix));
    } else {
        res_report_cause(report, suffix);
        print_history(report->out, suffix, seconds);
    }
}
