#include "control.h"

#include "analysis/place.h"
#include "analysis/positions.h"
#include "analysis/style.h"
#include "corefile/text.h"
#include "models/library.h"
#include "packets.h"

#include <signal.h>
#include <stdlib.h>

typedef enum { NEEDS_NOTHING, NEEDS_CORE, NEEDS_SUFFIX } Needs;

static const struct {
    const char *name;
    Handler *handle;
    Needs needs;
} handlers[] = {
    {"open", call_open, NEEDS_NOTHING},
    {"locate", call_locate, NEEDS_NOTHING},
    {"values", call_values, NEEDS_NOTHING},
    {"synth", call_synth, NEEDS_CORE},
    {"load", call_load, NEEDS_CORE},
    {"screen", call_screen, NEEDS_CORE},
    {"save", call_save, NEEDS_SUFFIX},
    {"plan", call_plan, NEEDS_SUFFIX},
    {"switch", call_switch, NEEDS_SUFFIX},
    {"why", call_why, NEEDS_SUFFIX},
    {"resume", call_resume, NEEDS_SUFFIX},
    {"where", call_where, NEEDS_SUFFIX},
    {"suffix", call_suffix, NEEDS_SUFFIX},
    {"rwset", call_rwset, NEEDS_SUFFIX},
    {"schedule", call_schedule, NEEDS_SUFFIX},
    {"goto", call_goto, NEEDS_SUFFIX},
    {"probe", call_probe, NEEDS_SUFFIX},
    {"last", call_last, NEEDS_SUFFIX},
    {"could", call_could, NEEDS_SUFFIX},
    {"preempted", call_preempted, NEEDS_SUFFIX},
    {"alternatives", call_alternatives, NEEDS_SUFFIX},
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal) {
    interrupted = true;
}

static bool was_interrupted(void) {
    return interrupted;
}

void control_init(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
              NULL);
}

static void send_object(json_t *object) {
    res_report_object(&(ResReport){.out = stdout}, object);
    fflush(stdout);
}

void control_send_progress(uint64_t steps) {
    send_object(json_pack("{s:I}", "progress", (json_int_t)steps));
}

/* The other calls would present the schedule that did not happen as the history. */
static bool suits_imagined(const char *name) {
    return name && res_names_list("values resume where probe schedule", name);
}

static bool dispatch(Call *call, GError **error) {
    const char *name = call_text(call, "call");
    if (call->session->history && !suits_imagined(name))
        return call_fail(error, "This schedule did not happen; run res-schedule -back to return to "
                                "the history first");
    Needs met = call->session->suffix ? NEEDS_SUFFIX
                : call->session->core ? NEEDS_CORE
                                      : NEEDS_NOTHING;
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        if (g_strcmp0(name, handlers[i].name) == 0 && handlers[i].needs <= met)
            return handlers[i].handle(call, error);
    return call_fail(error, "res-replay and the plugin do not match; install RES again");
}

static json_t *run_call(Session *session, const json_t *arguments) {
    g_autofree char *text = NULL;
    size_t size;
    g_autoptr(json_t) result = json_object();
    Call call = {session,
                 arguments,
                 {.out = open_memstream(&text, &size), .interrupted = was_interrupted},
                 result};
    call.report.json = call_flag(&call, "json");
    ResPalette palette;
    for (ResStyle style = 0; style < RES_STYLE_COUNT; style++)
        palette.codes[style] = json_string_value(
            json_object_get(json_object_get(arguments, "palette"), res_style_name(style)));
    call.report.palette = &palette;
    g_autoptr(GError) error = NULL;
    bool done = dispatch(&call, &error);
    fclose(call.report.out);
    if (!done) {
        g_autofree char *message = res_escape(error->message);
        return json_pack("{s:s}", "error", message);
    }
    json_object_set_new(result, "text", json_stringn(text, size));
    json_object_set_new(result, "jumps", json_boolean(session->resumption.jumps));
    if (session->resumption.jumps)
        json_object_set_new(result, "jumper", json_integer(session_prepare_jump(session)));
    return g_steal_pointer(&result);
}

bool control_answer(Session *session) {
    g_autofree char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stdin) < 0)
        return false;
    g_autoptr(json_t) arguments = json_loads(line, 0, NULL);
    interrupted = false;
    send_object(run_call(session, arguments));
    return true;
}

uint64_t call_count(const Call *call, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(call->arguments, name));
}

bool call_flag(const Call *call, const char *name) {
    return json_is_true(json_object_get(call->arguments, name));
}

const char *call_text(const Call *call, const char *name) {
    return json_string_value(json_object_get(call->arguments, name));
}

char *call_path(const json_t *hex) {
    return json_is_string(hex) ? packet_decode_text(json_string_value(hex)) : NULL;
}

static uint64_t address_of(const json_t *hex) {
    return json_is_string(hex) ? g_ascii_strtoull(json_string_value(hex), NULL, 16) : 0;
}

uint64_t call_hex(const Call *call, const char *name) {
    return address_of(json_object_get(call->arguments, name));
}

int call_lwp(const Call *call) {
    const ResThread *thread = session_thread(call->session, (int)call_count(call, "lwp"));
    return (thread ? thread : res_core_thread(call->session->core, 0))->lwp;
}

ResRange call_range(const json_t *pair) {
    return (ResRange){address_of(json_array_get(pair, 0)), address_of(json_array_get(pair, 1))};
}

bool call_fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RES_ERROR, RES_ERROR_HISTORY, format, arguments));
    va_end(arguments);
    return false;
}

bool call_position(const Call *call, const char *name, ResPosition *position, GError **error) {
    const char *text = call_text(call, name);
    return !text || res_position_find(call->session->suffix, text, position, error);
}
