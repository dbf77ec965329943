/* The findings as text. */
#include "analysis/place.h"
#include "analysis/schedule/columns.h"
#include "analysis/schedule/rows.h"
#include "analysis/schedule/schedule.h"
#include "analysis/schedule/words.h"
#include "analysis/style.h"

/* Unless more rows are asked for. */
enum { SHOWN_ROWS = 12, SHOWN_RACES = 5, SHOWN_WAITS = 8 };

static void append_grade(const ResReport *report, GString *line, const json_t *object) {
    g_string_append(line, "  [");
    res_style_append(report, line,
                     res_json_is_guess(object) ? RES_STYLE_HIGHLIGHT : RES_STYLE_METADATA,
                     res_json_text(object, "grade"));
    g_string_append_c(line, ']');
}

static void append_place(GString *line, const json_t *place) {
    g_autofree char *text = res_event_place_text(place);
    g_string_append(line, text);
    if (res_json_text(place, "under"))
        g_string_append_printf(line, " (under %s)", res_json_text(place, "under"));
}

/* Waits */

static void append_object(GString *line, const json_t *wait, const char *noun) {
    const char *name = res_json_text(wait, "lock");
    if (name)
        g_string_append_printf(line, "the %s %s%s", noun, g_str_has_prefix(name, "0x") ? "at " : "",
                               name);
    else
        g_string_append_printf(line, "a %s", noun);
}

static void append_call(GString *line, const json_t *step, const char *verb) {
    g_string_append_printf(line, ", which thread %d %s", res_event_thread(step), verb);
    if (res_json_text(step, "file"))
        g_string_append_printf(line, " in %s", res_json_text(step, "function"));
    append_place(g_string_append(line, " at "), step);
}

static void append_holder(GString *line, const json_t *wait) {
    int holder = (int)res_json_number(wait, "holder"),
        exited = (int)res_json_number(wait, "exited_holder");
    if (holder)
        g_string_append_printf(
            line, ", which thread %d holds, though no step shows where it took it", holder);
    else if (exited)
        g_string_append_printf(line, ", which LWP %d left locked when it ended", exited);
    else
        g_string_append(line, ", whose holder is not known");
}

static void print_wait(const ResReport *report, const json_t *wait) {
    const json_t *taken = json_object_get(wait, "taken_at"),
                 *notified = json_object_get(wait, "notified_at"), *graded = wait;
    const char *kind = res_json_text(wait, "kind");
    int holder = (int)res_json_number(wait, "holder");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  thread %d waits at ", res_event_thread(wait));
    append_place(line, json_object_get(wait, "waits_at"));
    if (g_str_equal(kind, "join")) {
        g_string_append_printf(line, " for thread %d to end", holder);
    } else if (g_str_equal(kind, "mutex") || g_str_equal(kind, "rwlock")) {
        append_object(g_string_append(line, " for "), wait, kind);
        if (json_is_object(taken))
            append_call(line, graded = taken, res_json_is_guess(taken) ? "may have taken" : "took");
        else
            append_holder(line, wait);
    } else {
        bool is_condition = g_str_equal(kind, "condition");
        append_object(g_string_append(line, " on "), wait,
                      is_condition ? "condition variable" : kind);
        if (holder)
            g_string_append_printf(line, ", for a lock that thread %d seems to hold", holder);
        else if (json_is_object(notified))
            append_call(line, graded = notified, is_condition ? "signalled" : "posted");
    }
    append_grade(report, line, graded);
    res_style_print(report, line);
}

static void print_waits(const ResReport *report, const json_t *waits, uint64_t rows) {
    size_t count = json_array_size(waits), shown = MIN(count, MAX(SHOWN_WAITS, rows));
    for (size_t i = 0; i < shown; i++)
        print_wait(report, json_array_get(waits, i));
    if (shown < count)
        fprintf(report->out, "  and %zu more\n", count - shown);
}

/* The diagnosis */

static void print_access(const ResReport *report, const char *when, const json_t *event) {
    g_autofree char *place = res_event_place_text(event);
    g_autofree char *action = res_event_action_text(event);
    const char *inside = res_json_text(event, "inside");
    fprintf(report->out, "  %-7s thread %d, %s: %s%s%s\n", when, res_event_thread(event), place,
            action, inside ? ", inside " : "", inside ? inside : "");
}

static void print_missing_writes(const ResReport *report, const json_t *findings) {
    const json_t *passing = json_object_get(json_object_get(findings, "projection"), "passing");
    for (size_t i = 0; i < json_array_size(passing); i++)
        if (json_is_null(json_object_get(json_array_get(passing, i), "position")))
            print_access(report, "not yet", json_array_get(passing, i));
}

static bool is_lost_update(const json_t *diagnosis) {
    const json_t *last = json_array_get(json_object_get(diagnosis, "accesses"), 2);
    return last && g_str_equal(res_json_text(last, "kind"), "write") &&
           g_str_equal(
               res_json_text(json_array_get(json_object_get(diagnosis, "accesses"), 0), "kind"),
               "read");
}

static void print_diagnosis(const ResReport *report, const json_t *findings, uint64_t rows) {
    const json_t *diagnosis = json_object_get(findings, "diagnosis");
    if (!json_is_object(diagnosis)) {
        fputs("Diagnosis: none; no race or cycle of waits was found that is to blame.\n",
              report->out);
        print_waits(report, json_object_get(findings, "waits"), rows);
        return;
    }
    const char *kind = res_json_text(diagnosis, "kind");
    g_autoptr(GString) line = g_string_new("Diagnosis: ");
    g_string_append_printf(line, "%s%s", res_json_is_guess(diagnosis) ? "possible " : "", kind);
    if (is_lost_update(diagnosis))
        g_string_append(line, " (a lost update)");
    if (res_json_flag(diagnosis, "data_race") && !g_str_equal(kind, "data race"))
        g_string_append(line, ", by a data race");
    append_grade(report, line, diagnosis);
    res_style_print(report, line);
    const json_t *accesses = json_object_get(diagnosis, "accesses");
    for (size_t i = 0; i < json_array_size(accesses); i++) {
        print_access(report, i ? "then" : "first", json_array_get(accesses, i));
        if (!i && res_json_flag(diagnosis, "unseen_writer"))
            fputs("  then    an unseen writer, such as a thread that has exited, changed it\n",
                  report->out);
    }
    print_missing_writes(report, findings);
    print_waits(report, json_object_get(diagnosis, "cycle"), UINT64_MAX);
    if (g_str_equal(kind, "hang"))
        print_waits(report, json_object_get(findings, "waits"), rows);
}

/* The schedule */

static void print_rows(const ResReport *report, const json_t *findings, uint64_t wanted) {
    g_autoptr(json_t) all = res_schedule_rows(findings);
    g_autoptr(json_t) rows = wanted ? json_incref(all) : res_schedule_fold_rows(findings, all);
    if (!json_array_size(all)) {
        fputs("\nSchedule: no step of the history affects another thread.\n", report->out);
        return;
    }
    g_autoptr(json_t) shown = json_array();
    size_t events = 0, count = json_array_size(rows);
    for (size_t i = count - MIN(count, wanted ? wanted : SHOWN_ROWS); i < count; i++) {
        json_array_append(shown, json_array_get(rows, i));
        events += MAX(1, (size_t)res_json_number(json_array_get(rows, i), "repeats"));
    }
    fprintf(report->out, "\nSchedule: the newest %zu of %zu events; ? marks a guess\n", events,
            json_array_size(all));
    res_print_columns(report, shown, json_object_get(findings, "events"), true);
}

static void print_unseen_writes(const ResReport *report, const json_t *unseen) {
    for (size_t i = 0; i < json_array_size(unseen); i++) {
        const json_t *write = json_array_get(unseen, i);
        fprintf(report->out,
                "Unseen writer: no step accounts for the value of %s at position "
                "%" JSON_INTEGER_FORMAT ".\n",
                res_json_text(write, "name"), res_json_number(write, "position"));
    }
}

/* The projection */

static void append_writer(GString *line, const json_t *position) {
    if (json_is_integer(position))
        g_string_append_printf(line, "the write at %" JSON_INTEGER_FORMAT,
                               json_integer_value(position));
    else
        g_string_append(line, "an older value");
}

static void print_dataflow(const ResReport *report, const json_t *flow) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  The read at %" JSON_INTEGER_FORMAT " would see ",
                    res_json_number(flow, "read"));
    if (res_json_flag(flow, "passing_writer_is_new"))
        g_string_append(line, "the new write");
    else
        append_writer(line, json_object_get(flow, "passing_writer"));
    append_writer(g_string_append(line, ", not "), json_object_get(flow, "failing_writer"));
    res_style_print(report, g_string_append_c(line, '.'));
}

static void print_caveats(const ResReport *report, const json_t *projection) {
    if (res_json_flag(projection, "delayed_throughout"))
        fprintf(report->out,
                "  Thread %d is held back for the whole run; a brief delay is not enough.\n",
                (int)res_json_number(projection, "delayed_thread"));
    uint64_t assumed = (uint64_t)res_json_number(projection, "assumed_steps");
    if (assumed)
        fprintf(report->out,
                "  %s step%s used values that are not known, and were assumed to go well.\n",
                res_count_text(assumed).text, res_plural(assumed));
    const json_t *victim = json_object_get(projection, "next_failure");
    if (json_is_object(victim)) {
        g_autofree char *place = res_event_place_text(victim);
        fprintf(report->out, "  Thread %d fails later, at %s.\n", res_event_thread(victim), place);
    }
}

static void print_projection(const ResReport *report, const json_t *findings) {
    const json_t *projection = json_object_get(findings, "projection");
    uint64_t tried = (uint64_t)res_json_number(findings, "pairs_tried");
    if (!json_is_object(projection)) {
        if (tried)
            fprintf(report->out,
                    "\nNo schedule was found that avoids the failure, in %s other order%s tried.\n"
                    "A longer history may hold one, unless the program's own waits rule it out.\n",
                    res_count_text(tried).text, res_plural(tried));
        return;
    }
    fputs("\nWhat differs, in the history:\n", report->out);
    res_print_columns(report, json_object_get(projection, "failing"), NULL, true);
    g_autoptr(GString) line = g_string_new("and in a schedule that ");
    res_style_append(report, line, RES_STYLE_HIGHLIGHT, "did not happen");
    g_string_append_printf(line, ", which was run for %s steps without this failure:",
                           res_count_text((uint64_t)res_json_number(projection, "steps")).text);
    res_style_print(report, line);
    res_print_columns(report, json_object_get(projection, "passing"), NULL, false);
    const json_t *flows = json_object_get(projection, "dataflows");
    for (size_t i = 0; i < json_array_size(flows); i++)
        print_dataflow(report, json_array_get(flows, i));
    print_caveats(report, projection);
}

/* Other races */

static void print_race(const ResReport *report, const json_t *race) {
    static const char *const verdicts[][2] = {
        {"breaks", "the other order breaks the program"},
        {"changes", "the other order changes output or state"},
        {"single-order", "only one order is possible"},
        {"not-run", "the other order could not be run"},
        {"harmless", "harmless"}};
    const json_t *earlier = json_object_get(race, "earlier"),
                 *later = json_object_get(race, "later");
    g_autofree char *first = res_event_place_text(earlier);
    g_autofree char *second = res_event_place_text(later);
    fprintf(report->out, "  %s, %s at %s and %s at %s: ", res_json_text(later, "name"),
            res_json_text(earlier, "kind"), first, res_json_text(later, "kind"), second);
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++)
        if (g_str_equal(verdicts[i][0], res_json_text(race, "verdict")))
            fputs(verdicts[i][1], report->out);
    uint64_t orders = (uint64_t)res_json_number(race, "orders");
    if (g_str_equal(res_json_text(race, "verdict"), "harmless"))
        fprintf(report->out, " in the %s other order%s tried", res_count_text(orders).text,
                res_plural(orders));
    fputc('\n', report->out);
}

void res_report_schedule(const ResReport *report, json_t *findings, uint64_t rows) {
    if (report->json) {
        res_report_object(report, json_incref(findings));
        return;
    }
    print_diagnosis(report, findings, rows);
    print_rows(report, findings, rows);
    print_unseen_writes(report, json_object_get(findings, "unseen_writes"));
    print_projection(report, findings);
    const json_t *races = json_object_get(findings, "races");
    size_t count = json_array_size(races), shown = MIN(count, MAX(SHOWN_RACES, rows / 2));
    if (count)
        fprintf(report->out, "\n%s: %zu of %zu  [guessed]\n",
                json_is_null(json_object_get(findings, "diagnosis")) ? "Races" : "Other races",
                shown, count);
    for (size_t i = 0; i < shown; i++)
        print_race(report, json_array_get(races, i));
}
