/* The places by which cores are compared. */
#include "analysis/place.h"
#include "analysis/why/why.h"
#include "cli/triage/triage.h"
#include "corefile/text.h"
#include "trail/failure.h"
#include "trail/library.h"

enum { MOST_FRAMES = 32 };

bool triage_leave_inlined(Frame *frame) {
    if (!frame->function || !frame->function->host)
        return false;
    frame->line = frame->function->call;
    frame->function = frame->function->host;
    return true;
}

bool triage_own_frame(ResTrail *trail, uint64_t pc, Frame *frame) {
    frame->pc = pc;
    return res_trail_own_line(trail, pc, &frame->function, &frame->line);
}

static void add_details(ResCore *core, json_t *place, const Frame *frame, bool is_own) {
    const ResModule *module = res_core_module_at(core, frame->pc);
    json_object_set_new(place, "own", json_boolean(is_own));
    if (!module) {
        json_object_set_new(place, "function", json_string("unknown code"));
        return;
    }
    g_autofree char *base = g_path_get_basename(module->name);
    g_autofree char *name = res_escape(base);
    json_object_update_new(place, json_pack("{s:s, s:s?, s:o}", "module", name, "build_id",
                                            module->build_id, "offset",
                                            res_json_hex(frame->pc - module->bias)));
    /* An inlined copy has no symbol to take its scope from. */
    if (frame->function && frame->function->host && is_own) {
        g_autofree char *function = res_function_full_name(frame->function);
        json_object_set_new(place, "function", json_string(function));
    }
    if (frame->function && frame->function->declaration.file)
        json_object_set_new(place, "function_line",
                            json_integer(frame->function->declaration.line));
}

static json_t *frame_json(ResCore *core, const Frame *frame, bool is_own) {
    g_autofree char *function = res_place_name(core, frame->function, frame->pc);
    json_t *place = json_pack("{s:s}", "function", function);
    if (frame->line.file)
        res_json_set_line(place, &frame->line);
    add_details(core, place, frame, is_own);
    return place;
}

json_t *triage_stack(ResTrail *trail) {
    ResFailure failure = res_failure_read(trail->code);
    bool is_whole;
    g_autoptr(GArray) frames =
        res_core_unwind(trail->core, &failure.registers, MOST_FRAMES, &is_whole);
    json_t *stack = json_array();
    for (unsigned i = 0; i < frames->len; i++) {
        Frame frame;
        bool is_own = triage_own_frame(
            trail, res_frame_pc(&g_array_index(frames, ResFrame, i), i == 0), &frame);
        /* The outermost frame is the start-up code's, though it lies in the program. */
        is_own &= !is_whole || i + 1 < frames->len;
        do
            json_array_append_new(stack, frame_json(trail->core, &frame, is_own));
        while (triage_leave_inlined(&frame));
    }
    return stack;
}

static uint64_t pc_of(const json_t *link) {
    return g_ascii_strtoull(json_string_value(json_object_get(link, "pc")), NULL, 0);
}

json_t *triage_explanation(ResTrail *trail) {
    json_t *why = res_why_json(trail->suffix), *link;
    size_t index;
    /* The cause is one of these very objects. */
    json_array_foreach(json_object_get(why, "chain"), index, link) {
        Frame frame;
        bool is_own = triage_own_frame(trail, pc_of(link), &frame);
        add_details(trail->core, link, &frame, is_own);
    }
    json_t *cause = json_object_get(why, "cause");
    if (!json_is_object(cause))
        return why;
    Frame origin = {.pc = pc_of(cause)};
    ResPosition position = (ResPosition)json_integer_value(json_object_get(cause, "position"));
    json_object_set_new(why, "origin",
                        triage_find_origin(trail, position, &origin)
                            ? frame_json(trail->core, &origin, true)
                            : json_incref(cause));
    return why;
}
