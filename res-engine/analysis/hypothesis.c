#include "analysis/hypothesis.h"

#include "analysis/place.h"
#include "analysis/source.h"
#include "analysis/style.h"

static json_t *exclusion_json(ResCore *core, const ResExclusion *exclusion) {
    return json_pack("{s:o*, s:I, s:o, s:b, s:o?}", "lwp",
                     exclusion->lwp ? json_integer(exclusion->lwp) : NULL, "steps",
                     (json_int_t)exclusion->steps, "since", res_place_json(core, exclusion->since),
                     "whole", exclusion->whole, "contradiction",
                     exclusion->conflict ? res_place_json(core, exclusion->conflict) : NULL);
}

static void print_json(const ResReport *report, ResCore *core, const ResCould *could,
                       bool assumed) {
    static const char *const answers[] = {
        [RES_COULD_YES] = "yes", [RES_COULD_NO] = "no", [RES_COULD_UNDECIDED] = "undecided"};
    json_t *row = json_pack("{s:s}", "answer", answers[could->answer]);
    if (could->answer == RES_COULD_YES)
        json_object_update_new(
            row, json_pack("{s:I, s:s, s:b, s:o}", "position", (json_int_t)could->position, "grade",
                           res_grade_name(could->grade), "in_history", could->in_history || assumed,
                           "place", res_place_json(core, could->pc)));
    if (could->fault)
        json_object_set_new(row, "fault", json_string(res_fault_text(could->fault)));
    else if (could->exclusion.since)
        json_object_set_new(row, "excluded", exclusion_json(core, &could->exclusion));
    res_report_object(report, row);
}

static void print_yes(const ResReport *report, ResCore *core, const ResCould *could, bool assumed) {
    g_autofree char *place = res_style_place(report, core, could->pc);
    ResCountText back = res_count_text(could->position);
    if (could->in_history) {
        fprintf(report->out, "Yes: the history has it in %s, %s step%s back [%s].\n", place,
                back.text, res_plural(could->position), res_grade_name(could->grade));
        return;
    }
    fprintf(report->out,
            "%s a history that fits the core has it in %s, %s step%s back [guessed].\n",
            assumed ? "Assumed:" : "Yes:", place, back.text, res_plural(could->position));
    if (assumed)
        fprintf(report->out, "From step %s back, what rests on that is guessed.\n",
                res_count_text(could->fork).text);
    else
        fprintf(report->out, "It leaves this one at step %s; res-could -assume switches to it.\n",
                res_count_text(could->fork).text);
}

static void print_conflict(const ResReport *report, ResCore *core, const ResExclusion *exclusion) {
    if (!exclusion->conflict) {
        fputs("No way through the code of that stretch leads to it.\n", report->out);
        return;
    }
    g_autofree char *place = res_style_place(report, core, exclusion->conflict);
    g_autoptr(ResSources) sources = res_sources_new();
    ResLine line;
    g_autofree char *source = res_core_line_at(core, exclusion->conflict, &line)
                                  ? res_sources_text(sources, &line)
                                  : NULL;
    fprintf(report->out, "%s contradicts the core in %s%s\n",
            exclusion->by_condition ? "The condition" : "The nearest way to it", place,
            source ? ":" : ".");
    if (source)
        fprintf(report->out, "    %s\n", source);
}

static void print_exclusion(const ResReport *report, ResCore *core, const ResCould *could) {
    const ResExclusion *exclusion = &could->exclusion;
    g_autofree char *since = exclusion->whole ? res_place_function(core, exclusion->since)
                                              : res_style_place(report, core, exclusion->since);
    g_autofree char *thread = exclusion->lwp ? g_strdup_printf(" in LWP %d", exclusion->lwp) : NULL;
    g_autofree char *lead = g_strconcat(
        could->answer == RES_COULD_NO ? "No: not" : "It is ruled out only", thread, NULL);
    if (exclusion->whole)
        fprintf(report->out, "%s since %s began [proven].\n", lead, since);
    else
        fprintf(report->out, "%s since %s, at least %s step%s back [proven].\n", lead, since,
                res_count_text(exclusion->steps).text, res_plural(exclusion->steps));
    if (could->answer != RES_COULD_NO)
        return;
    print_conflict(report, core, exclusion);
    if (!exclusion->whole)
        fputs("Before that, it is undecided.\n", report->out);
    if (exclusion->lwp)
        fputs("For another thread, select it and ask again.\n", report->out);
}

void res_report_could(const ResReport *report, ResCore *core, const ResCould *could, bool assumed) {
    if (report->json) {
        print_json(report, core, could, assumed);
    } else if (could->answer == RES_COULD_YES) {
        print_yes(report, core, could, assumed);
    } else if (could->fault) {
        fprintf(report->out,
                "Undecided: the history has that place %s step%s back, where the condition %s.\n",
                res_count_text(could->position).text, res_plural(could->position),
                res_fault_text(could->fault));
    } else {
        if (could->answer == RES_COULD_UNDECIDED)
            fputs("Undecided: no history with it was found, and no contradiction either.\n",
                  report->out);
        print_exclusion(report, core, could);
    }
}
