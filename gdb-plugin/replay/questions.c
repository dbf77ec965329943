/* The calls that go to a position, or ask about a value there. */
#include "control.h"

#include "analysis/change.h"
#include "analysis/place.h"

static void describe_position(const Call *call, ResLayers *layers, ResPosition position,
                              ResGrade grade) {
    uint64_t pc = res_layers_state(layers, RES_GUESSED, position).registers->pc;
    json_t *place =
        json_pack("{s:I, s:i, s:s}", "position", (json_int_t)position, "lwp",
                  res_position_lwp(layers->suffix, position), "grade", res_grade_name(grade));
    json_object_update_new(place, res_place_json(layers->core, pc));
    json_object_set_new(call->result, "place", place);
}

bool call_goto(Call *call, GError **error) {
    Session *session = call->session;
    ResPosition position = 0;
    if (!call_position(call, "position", &position, error))
        return false;
    g_auto(ResLayers) layers = res_layers(session->suffix, session->layer);
    describe_position(call, &layers, position, res_position_grade(session->suffix, position));
    session_jump(session, position);
    return true;
}

/* The present position's grade, and whether the process had memory at "address". */
bool call_probe(Call *call, GError **error) {
    const Session *session = call->session;
    ResGrade grade = res_position_grade(session->suffix, session_position(session));
    uint64_t address = call_range(json_object_get(call->arguments, "range")).start;
    json_object_set_new(call->result, "grade", json_string(res_grade_name(grade)));
    json_object_set_new(call->result, "mapped",
                        json_boolean(res_core_mapping_at(session->core, address)));
    return true;
}

/* Where an inlined function has a variable of the same name, @function tells them apart. */
static const ResVariable *find_local(ResCore *core, uint64_t pc, const char *name,
                                     const char *function) {
    const ResVariable *found = NULL;
    for (const ResVariable *const *at = res_core_locals_at(core, pc); *at; at++) {
        if (!g_str_equal((*at)->name, name))
            continue;
        if (g_strcmp0((*at)->function->name, function) == 0)
            return *at;
        found = found ? found : *at;
    }
    return found;
}

static bool last_of_variable(Call *call, ResLayers *layers, const char *name, ResLast *last,
                             GError **error) {
    const ResViewpoint from = {session_position(call->session), call_lwp(call)};
    const ResState state = res_layers_thread_state(layers, RES_GUESSED, from.lwp, from.position);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    size_t index = call_count(call, "frame");
    ResScopeFrame frame;
    const ResVariable *variable =
        res_scope_frame(scope, index, &frame)
            ? find_local(layers->core, frame.pc, name, call_text(call, "function"))
            : NULL;
    if (!variable || !res_type_is_scalar(res_variable_type(variable)))
        return call_fail(error,
                         "%s is not in memory, and is not a number or pointer that can be "
                         "followed through registers",
                         name);
    *last = res_last_of_variable(&call->report, layers, from, variable, frame.cfa,
                                 res_scope_locate(scope, index, variable));
    return true;
}

/* Of "variable" in "frame", of "register", or else of "range". */
static bool find_last(Call *call, ResLayers *layers, ResLast *last, GError **error) {
    const ResViewpoint from = {session_position(call->session), call_lwp(call)};
    const char *variable = call_text(call, "variable"), *name = call_text(call, "register");
    if (variable)
        return last_of_variable(call, layers, variable, last, error);
    if (!name) {
        *last = res_last_of_memory(&call->report, layers, from,
                                   call_range(json_object_get(call->arguments, "range")),
                                   call_hex(call, "mask"));
        return true;
    }
    for (ResRegister slot = 0; slot < (ResRegister)RES_GENERAL_COUNT; slot++) {
        if (g_str_equal(name, res_register_name(slot))) {
            *last = res_last_of_register(&call->report, layers, from, slot);
            return true;
        }
    }
    return call_fail(error, "$%s is not one of the general registers, $rax to $r15", name);
}

bool call_last(Call *call, GError **error) {
    static const char *const outcomes[] = {[RES_LAST_CHANGED] = "changed",
                                           [RES_LAST_UNCERTAIN] = "uncertain",
                                           [RES_LAST_ENTRY] = "entry",
                                           [RES_LAST_NONE] = "none"};
    Session *session = call->session;
    g_auto(ResLayers) layers = res_layers(session->suffix, session->layer);
    g_auto(ResLast) last = {0};
    if (!find_last(call, &layers, &last, error))
        return false;
    if (last.outcome == RES_LAST_INTERRUPTED)
        return call_fail(error, "Interrupted");
    json_object_update_new(call->result,
                           json_pack("{s:s, s:s?, s:s?}", "outcome", outcomes[last.outcome],
                                     "before", last.before, "after", last.after));
    if (last.outcome == RES_LAST_CHANGED || last.outcome == RES_LAST_UNCERTAIN) {
        describe_position(call, &layers, last.position, last.grade);
        session_jump(session, last.position);
    }
    return true;
}
