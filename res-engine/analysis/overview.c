#include "analysis/passes.h"
#include "analysis/place.h"
#include "analysis/report.h"
#include "analysis/why/why.h"
#include "corefile/text.h"
#include "crumbs/rings.h"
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

static void print_names(FILE *out, const char *before, GStrv names, const char *after) {
    enum { MOST_NAMES = 5 };
    guint count = g_strv_length(names);
    for (guint i = 0; i < MIN(count, MOST_NAMES); i++) {
        g_autofree char *name = res_escape(names[i]);
        fprintf(out, "%s%s", i ? ", " : before, name);
    }
    if (count > MOST_NAMES)
        fprintf(out, " and %u more", count - MOST_NAMES);
    fputs(count ? after : "", out);
}

static void print_life(FILE *out, const ResLifeNotes *notes) {
    if (notes->failure) {
        fprintf(out, "Start:   out of reach; in emulation, %s", notes->failure);
        print_names(out, "; it missed ", notes->missing, "");
    } else {
        fprintf(out, "Start:   reached by emulation, which ends as the core does");
        if (notes->differing_bytes)
            fprintf(out, " but for %s byte%s", res_count_text(notes->differing_bytes).text,
                    res_plural(notes->differing_bytes));
        print_names(out, "; read ", notes->files, "");
        print_names(out, "; took ", notes->missing, " from the core");
    }
    fputc('\n', out);
}

static json_t *names_json(GStrv names) {
    json_t *list = json_array();
    for (; names && *names; names++) {
        g_autofree char *name = res_escape(*names);
        json_array_append_new(list, json_string(name));
    }
    return list;
}

static json_t *life_json(const ResLifeNotes *notes) {
    if (!notes->files && !notes->failure)
        return NULL;
    return json_pack("{s:o, s:o, s:I, s:s?}", "files", names_json(notes->files), "missing",
                     names_json(notes->missing), "differing_bytes",
                     (json_int_t)notes->differing_bytes, "failure", notes->failure);
}

static void print_crumbs(FILE *out, const ResCore *core) {
    g_autoptr(ResCrumbs) crumbs = res_crumbs_new(core);
    const ResRing *ring = res_crumbs_ring(crumbs, res_core_thread(core, 0));
    if (ring && ring->count)
        fprintf(out, "Crumbs:  %s in the thread's ring%s\n", res_count_text(ring->count).text,
                ring->state == RES_RING_WRAPPED ? ", which has wrapped" : "");
    for (const char *const *warning = res_crumbs_warnings(crumbs); *warning; warning++)
        fprintf(out, "Warning: %s\n", *warning);
}

/* NULL if no thread has a ring. */
static json_t *crumbs_json(const ResCore *core) {
    g_autoptr(ResCrumbs) crumbs = res_crumbs_new(core);
    static const char *const states[] = {"whole", "wrapped", "overwritten"};
    g_autoptr(json_t) rings = json_array();
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        const ResRing *ring = res_crumbs_ring(crumbs, res_core_thread(core, i));
        if (ring)
            json_array_append_new(rings, json_pack("{s:i, s:i, s:s}", "lwp",
                                                   res_core_thread(core, i)->lwp, "entries",
                                                   (int)ring->count, "state", states[ring->state]));
    }
    return json_array_size(rings) ? g_steal_pointer(&rings) : NULL;
}

json_t *res_overview_json(ResSuffix *suffix) {
    Tally tally = tally_steps(suffix);
    json_t *grades = json_object();
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++)
        json_object_set_new(grades, res_grade_name(grade),
                            json_integer((json_int_t)tally.steps[grade]));
    return json_pack("{s:I, s:b, s:s, s:o, s:o*, s:o*, s:o*}", "steps",
                     (json_int_t)res_suffix_steps(suffix), "replayed", res_suffix_replayed(suffix),
                     "stopped_by", res_stop_name(res_suffix_stop(suffix)), "grades", grades,
                     "emulation", life_json(res_suffix_life_notes(suffix)), "breadcrumbs",
                     crumbs_json(res_code_core(res_suffix_code(suffix))), "passes",
                     res_passes_json(suffix));
}

void res_report_overview(const ResReport *report, ResSuffix *suffix, double seconds) {
    if (report->json) {
        res_report_object(report, res_overview_json(suffix));
    } else {
        res_report_cause(report, suffix);
        print_history(report->out, suffix, seconds);
        if (res_suffix_life_notes(suffix)->files)
            print_life(report->out, res_suffix_life_notes(suffix));
        print_crumbs(report->out, res_code_core(res_suffix_code(suffix)));
    }
}
