#include "analysis/reproduction.h"

#include "analysis/place.h"
#include "corefile/text.h"

#include <string.h>

static const char *const source_names[] = {[RES_FROM_NOWHERE] = "none",
                                           [RES_FROM_CORE] = "core",
                                           [RES_FROM_GIVEN] = "given",
                                           [RES_FROM_SEARCH] = "search"};

static const char *const source_words[] = {[RES_FROM_NOWHERE] = "empty",
                                           [RES_FROM_CORE] = "taken from the core",
                                           [RES_FROM_GIVEN] = "as given",
                                           [RES_FROM_SEARCH] = "made up"};

static json_t *safe_json(const char *text) {
    g_autofree char *safe = text ? res_escape(text) : NULL;
    return safe ? json_string(safe) : json_null();
}

static char *describe_crash(const ResCrash *crash) {
    const ResStack *stack = &crash->stacks.items[0];
    const char *name = sigabbrev_np(crash->signal);
    g_autofree char *place =
        res_place_text(res_code_core(crash->code),
                       stack->sites.count ? stack->sites.items[0] : stack->pcs.items[0]);
    return crash->is_hang       ? g_strdup_printf("a deadlock in %s", place)
           : crash->is_overflow ? g_strdup_printf("a stack overflow through %s", place)
                                : g_strdup_printf("SIG%s in %s", name ? name : "RT", place);
}

/* NULL for one that is not worth a line: a folder, or a string that is as in the core. */
static char *input_name(const ResPlannedInput *input) {
    if (input->kind == RES_INPUT_FOLDER || input->kind == RES_INPUT_LISTING ||
        (!input->name && input->content.source == RES_FROM_CORE))
        return NULL;
    return input->name
               ? res_escape(input->name)
               : g_strdup_printf(input->kind == RES_INPUT_ARGUMENT ? "argument %u" : "variable %u",
                                 input->number);
}

/* Frees @names. */
static json_t *names_json(GStrv names) {
    json_t *list = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(list, safe_json(*name));
    g_strfreev(names);
    return list;
}

static json_t *found_json(const ResReproduction *reproduction) {
    json_t *rows = json_array();
    g_autoptr(GArray) inputs = res_plan_inputs(reproduction);
    for (guint i = 0; i < inputs->len; i++) {
        const ResPlannedInput *input = &g_array_index(inputs, ResPlannedInput, i);
        g_autofree char *name = input_name(input);
        if (name)
            json_array_append_new(rows,
                                  json_pack("{s:s, s:I, s:s}", "name", name, "size",
                                            (json_int_t)g_bytes_get_size(input->content.bytes),
                                            "source", source_names[input->content.source]));
    }

    return json_pack("{s:o, s:b, s:o, s:o, s:i, s:b, s:b}", "inputs", rows, "pipe",
                     res_plan_pipes_stdin(reproduction), "outside_files",
                     names_json(res_plan_outside_files(reproduction)), "outside_writes",
                     names_json(res_plan_outside_writes(reproduction)), "stints",
                     res_plan_stints(reproduction), "needs_luck", reproduction->needs_luck,
                     "reads_clock", res_plan_reads_clock(reproduction));
}

static json_t *missed_json(const ResReproduction *reproduction) {
    json_t *obstacles = json_array();
    for (guint i = 0; i < reproduction->obstacles->len; i++)
        json_array_append_new(obstacles, safe_json(reproduction->obstacles->pdata[i]));
    json_t *closest = json_null();
    if (reproduction->nearest) {
        closest = res_place_json(reproduction->stage->core, reproduction->nearest);
        json_object_set_new(closest, "distance", json_integer(reproduction->nearness));
    }
    return json_pack("{s:o, s:o, s:o, s:b}", "closest", closest, "ending",
                     safe_json(reproduction->nearest_ending), "obstacles", obstacles, "exhausted",
                     reproduction->is_exhausted);
}

static json_t *attempt_json(const ResReproAttempt *attempt) {
    const ResReproduction *reproduction = attempt->reproduction;
    json_t *object = json_pack("{s:b, s:o, s:I, s:f}", "reproduced", !!reproduction->found,
                               "script", safe_json(attempt->script), "runs",
                               (json_int_t)reproduction->stage->runs, "seconds", attempt->seconds);
    json_object_update_new(object, reproduction->found ? found_json(reproduction)
                                                       : missed_json(reproduction));
    return object;
}

static void print_inputs(FILE *out, const ResReproduction *reproduction) {
    enum { MOST_LISTED = 10 };
    g_autoptr(GArray) inputs = res_plan_inputs(reproduction);
    unsigned count = 0;
    for (guint i = 0; i < inputs->len; i++) {
        const ResPlannedInput *input = &g_array_index(inputs, ResPlannedInput, i);
        g_autofree char *name = input_name(input);
        if (!name || count++ >= MOST_LISTED)
            continue;
        size_t size = g_bytes_get_size(input->content.bytes);
        fprintf(out, "%-12s%s: %s byte%s, %s%s\n", count == 1 ? "Inputs:" : "", name,
                res_count_text(size).text, res_plural(size), source_words[input->content.source],
                input->kind == RES_INPUT_STDIN && res_plan_pipes_stdin(reproduction)
                    ? ", through a pipe"
                    : "");
    }
    if (count > MOST_LISTED)
        fprintf(out, "%-12sand %u more\n", "", count - MOST_LISTED);
    if (!count)
        fputs("Inputs:     only the core's arguments and environment\n", out);
}

static void print_found(FILE *out, const ResReproAttempt *attempt) {
    const ResReproduction *reproduction = attempt->reproduction;
    print_inputs(out, reproduction);
    unsigned stints = res_plan_stints(reproduction);
    if (stints > 1)
        fprintf(out, "Schedule:   %u stints, which the playback enforces through gdb\n", stints);
    enum { SLOW_PLAYBACK = 20000 };
    if (reproduction->arrivals > SLOW_PLAYBACK)
        fprintf(out,
                "Caution:    the playback is slow, since it must stop at a breakpoint %s times\n",
                res_count_text(reproduction->arrivals).text);
    g_auto(GStrv) files = res_plan_outside_files(reproduction);
    unsigned count = g_strv_length(files);
    g_autofree char *file = count ? res_escape(files[0]) : NULL;
    if (count)
        fprintf(out, "Also reads: %u file%s of this machine, such as %s\n", count,
                res_plural(count), file);
    g_auto(GStrv) written = res_plan_outside_writes(reproduction);
    for (char **name = written; *name; name++) {
        g_autofree char *safe = res_escape(*name);
        fprintf(out, "Caution:    the playback will write or remove %s\n", safe);
    }
    if (reproduction->needs_luck)
        fputs("Caution:    with other random bytes it did not fail so, and the playback gets "
              "others\n",
              out);
    g_autofree char *script = res_escape(attempt->script);
    fprintf(out, "Play it back with %s, or %s --gdb.\n", script, script);
}

static void print_missed(FILE *out, const ResReproduction *reproduction) {
    g_autofree char *place = reproduction->nearest
                                 ? res_place_text(reproduction->stage->core, reproduction->nearest)
                                 : NULL;
    if (!place)
        fprintf(out, "Closest:    no run entered a function of the core's stack; %s\n",
                reproduction->nearest_ending ? reproduction->nearest_ending : "none got started");
    else if (reproduction->nearness)
        fprintf(out, "Closest:    %s, at least %s instructions short; then %s\n", place,
                res_count_text(reproduction->nearness).text, reproduction->nearest_ending);
    else
        fprintf(out, "Closest:    %s, the failure's own block; then %s\n", place,
                reproduction->nearest_ending);
    for (guint i = 0; i < reproduction->obstacles->len; i++)
        fprintf(out, "%-12s%s\n", i ? "" : "Blocked:", (char *)reproduction->obstacles->pdata[i]);
}

static void print_effort(FILE *out, const ResReproAttempt *attempt) {
    const ResReproduction *reproduction = attempt->reproduction;
    uint32_t runs = reproduction->stage->runs;
    fprintf(out, "%s emulated run%s in %.1f s%s\n", res_count_text(runs).text, res_plural(runs),
            attempt->seconds,
            reproduction->is_exhausted && !reproduction->found ? ", with nothing left to try" : "");
}

static void print_fixed(FILE *out, const ResReproAttempt *attempt) {
    const ResReproduction *fixed = attempt->reproduction;
    if (fixed->found && fixed->is_unchanged)
        fputs("\nNot fixed:  the same inputs still fail in the same functions\n", out);
    else
        fprintf(out, "\nFixed build: with the same inputs %s\n",
                fixed->first_ending ? fixed->first_ending : "it did not start");
    if (fixed->found && !fixed->is_unchanged)
        fputs("Not fixed:  other inputs fail in the same functions, after ", out);
    else if (!fixed->found)
        fputs("No other way to the failure was found, which proves nothing: ", out);
    if (!fixed->found || !fixed->is_unchanged)
        print_effort(out, attempt);
    if (fixed->found)
        print_found(out, attempt);
    else
        print_missed(out, fixed);
}

void res_report_reproduction(const ResReport *report, const ResReproAttempt *original,
                             const ResReproAttempt *fixed) {
    const ResReproduction *reproduction = original->reproduction;
    g_autofree char *failure = describe_crash(reproduction->stage->crash);
    if (report->json) {
        json_t *object = attempt_json(original);
        json_object_set_new(object, "failure", json_string(failure));
        if (fixed) {
            json_t *part = attempt_json(fixed);
            json_object_set_new(part, "same_inputs",
                                json_boolean(fixed->reproduction->is_unchanged));
            json_object_set_new(part, "first_ending", safe_json(fixed->reproduction->first_ending));
            json_object_set_new(object, "fixed", part);
        }
        res_report_object(report, object);
        return;
    }
    fprintf(report->out, "%s %s, after ",
            reproduction->found ? "Reproduced:" : "Not reproduced:", failure);
    print_effort(report->out, original);
    if (reproduction->found)
        print_found(report->out, original);
    else
        print_missed(report->out, reproduction);
    if (!reproduction->found)
        fputs("Any input that you still have helps: see --inputs.\n", report->out);
    if (fixed)
        print_fixed(report->out, fixed);
}
