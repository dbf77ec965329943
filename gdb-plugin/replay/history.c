/* The calls that open a core, and that make, change or keep its history. */
#include "control.h"

#include "analysis/place.h"
#include "analysis/plan/refine.h"
#include "packets.h"
#include "suffix/file.h"

#include <string.h>

/* Often enough to look alive, and a quick run shows no progress at all. */
static const double PROGRESS_SECONDS = 0.2;

static char *path_argument(const Call *call, const char *name) {
    return call_path(json_object_get(call->arguments, name));
}

/* The libraries that gdb found, then those of a saved suffix if there is one. */
static GStrv offered_libraries(const Call *call, GError **error) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    const json_t *names = json_object_get(call->arguments, "libraries");
    for (size_t i = 0; i < json_array_size(names); i++) {
        g_autofree char *path = call_path(json_array_get(names, i));
        g_strv_builder_add(paths, path);
    }
    g_autofree char *file = path_argument(call, "file");
    g_auto(GStrv) saved = file ? res_suffix_libraries(file, error) : NULL;
    if (file && !saved)
        return NULL;
    if (saved)
        g_strv_builder_addv(paths, (const char **)saved);
    return g_strv_builder_end(paths);
}

static json_t *path_json(const char *path) {
    g_autoptr(GString) hex = g_string_new(NULL);
    packet_append_hex(hex, path, strlen(path));
    return json_string(hex->str);
}

static void list_files(const ResCore *core, json_t *result) {
    json_t *libraries = json_array();
    for (size_t i = 1; i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        if (module->alias && *module->alias)
            json_array_append_new(libraries,
                                  json_pack("[o, o?]", path_json(module->alias),
                                            module->path ? path_json(module->path) : NULL));
    }
    json_object_set_new(result, "program", path_json(res_core_module(core, 0)->path));
    json_object_set_new(result, "core", path_json(res_core_path(core)));
    json_object_set_new(result, "libraries", libraries);
}

bool call_open(Call *call, GError **error) {
    g_autofree char *program = path_argument(call, "program");
    g_autofree char *path = path_argument(call, "core");
    g_autofree char *sysroot = path_argument(call, "sysroot");
    g_auto(GStrv) libraries = offered_libraries(call, error);
    const ResCoreOptions options = {.sysroot = sysroot,
                                    .libraries = (const char *const *)libraries};
    ResCore *core = libraries ? res_core_open(program, path, &options, error) : NULL;
    if (!core)
        return false;
    list_files(core, call->result);
    session_set_core(call->session, core);
    for (const char *const *warning = res_core_warnings(core); *warning; warning++)
        fprintf(call->report.out, "warning: %s\n", *warning);
    return true;
}

/* The files that a saved suffix belongs to. */
bool call_locate(Call *call, GError **error) {
    g_autofree char *path = path_argument(call, "file");
    g_autoptr(ResCore) core = res_suffix_open_core(path, error);
    if (!core || !res_core_check_for_gdb(res_core_path(core), error))
        return false;
    list_files(core, call->result);
    return true;
}

typedef struct {
    const ResReport *report;
    GTimer *timer;
    double sent_at;
} Progress;

static bool send_progress(void *context, uint64_t steps) {
    Progress *progress = context;
    double seconds = g_timer_elapsed(progress->timer, NULL);
    if (seconds >= progress->sent_at + PROGRESS_SECONDS) {
        control_send_progress(steps);
        progress->sent_at = seconds;
    }
    return !res_report_interrupted(progress->report);
}

/* Extends the history; with @alternative, along that path in place of its own. */
static bool search(Call *call, const ResAlternative *alternative, GError **error) {
    Session *session = call->session;
    g_autoptr(GTimer) timer = g_timer_new();
    Progress progress = {&call->report, timer, 0};
    ResSearchLimits limits = {.seconds =
                                  json_number_value(json_object_get(call->arguments, "timeout")),
                              .steps = call_count(call, "steps"),
                              .follow = call_range(json_object_get(call->arguments, "follow")),
                              .progress = send_progress,
                              .context = &progress};
    if (json_object_get(call->arguments, "preemptions"))
        limits.preemption_limit = (unsigned)MIN(call_count(call, "preemptions"), G_MAXINT) + 1;
    g_autofree char *inputs = path_argument(call, "inputs");
    if (!res_synthesis_choose_start(
            &limits, json_string_value(json_object_get(call->arguments, "from-start")), inputs,
            error))
        return false;
    ResSuffix *suffix = alternative
                            ? res_synthesis_switch(session->synthesis, alternative, &limits, error)
                            : res_synthesis_extend(session->synthesis, &limits);
    if (!suffix)
        return false;
    /* A whole life spells out what were summaries, so positions change. */
    if (session->suffix && session->suffix != suffix && session_position(session) > 0 &&
        res_suffix_stop(suffix) == RES_STOP_START)
        session_jump(session, 0);
    session_set_suffix(session, suffix);
    res_report_overview(&call->report, suffix, g_timer_elapsed(timer, NULL));
    return true;
}

bool call_synth(Call *call, GError **error) {
    return search(call, NULL, error);
}

bool call_switch(Call *call, GError **error) {
    Session *session = call->session;
    size_t count;
    const ResAlternative *alternatives = res_suffix_alternatives(session->suffix, &count);
    uint64_t number = call_count(call, "number");
    if (number - 1 >= count)
        return call_fail(error, "There is no alternative %s; res-suffix -alternatives lists them",
                         res_count_text(number).text);
    ResAlternative chosen = alternatives[number - 1];
    if (!search(call, &chosen, error))
        return false;
    session_jump(session, MIN(chosen.newest, res_suffix_steps(session->suffix)));
    return true;
}

bool call_save(Call *call, GError **error) {
    g_autofree char *path = path_argument(call, "file");
    return res_suffix_save(call->session->suffix, path, error);
}

bool call_plan(Call *call, GError **error) {
    g_autofree char *path = path_argument(call, "file");
    json_t *outcome = res_refine_plan(call->session->suffix, path, error);
    if (!outcome)
        return false;
    res_report_plan(&call->report, outcome, path);
    json_decref(outcome);
    return true;
}

bool call_load(Call *call, GError **error) {
    Session *session = call->session;
    g_autofree char *path = path_argument(call, "file");
    ResSuffix *suffix = res_suffix_load(session->code, path, error);
    if (!suffix)
        return false;
    if (session->suffix && session_position(session) > 0)
        session_jump(session, 0);
    res_synthesis_adopt(session->synthesis, suffix);
    session_set_suffix(session, suffix);
    res_report_overview(&call->report, suffix, 0);
    return true;
}
