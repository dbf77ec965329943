/* The places by which cores are compared. */
#include "analysis/place.h"
#include "analysis/why/why.h"
#include "cli/triage/triage.h"
#include "corefile/text.h"
#include "trail/failure.h"
#include "trail/library.h"

#include <string.h>

enum { MOST_FRAMES = 32 };

/* A function with one of these in its name only does as it is told, so its caller has the bug. */
static const char *const freeing_words[] = {"free",  "release", "destroy", "delete", "dealloc",
                                            "unref", "dispose", "~",       NULL};
static const char *const wrapping_words[] = {"malloc", "calloc", "realloc", "memcpy", "memmove",
                                             "memset", "strcpy", "strncpy", "strcat", NULL};

/* A line in a function, which may be one of several that are inlined at the pc. */
typedef struct {
    uint64_t pc;
    const ResFunction *function;
    ResLine line;
} Frame;

static bool leave_inlined(Frame *frame) {
    if (!frame->function || !frame->function->host)
        return false;
    frame->line = frame->function->call;
    frame->function = frame->function->host;
    return true;
}

static bool own_frame(ResTrail *trail, uint64_t pc, Frame *frame) {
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
        bool is_own =
            own_frame(trail, res_frame_pc(&g_array_index(frames, ResFrame, i), i == 0), &frame);
        /* The outermost frame is the start-up code's, though it lies in the program. */
        is_own &= !is_whole || i + 1 < frames->len;
        do
            json_array_append_new(stack, frame_json(trail->core, &frame, is_own));
        while (leave_inlined(&frame));
    }
    return stack;
}

typedef struct {
    ResTrail *trail;
    const char *const *words;
    Frame found;
} Seeker;

static bool is_wrapper(const Seeker *seeker) {
    const Frame *frame = &seeker->found;
    g_autofree char *name = res_place_name(seeker->trail->core, frame->function, frame->pc);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    /* Code without a name is called after its module. */
    if (strstr(lower, "+0x"))
        return false;
    const char *scope = g_strrstr(lower, "::");
    for (const char *const *word = seeker->words; *word; word++)
        if (strstr(scope ? scope : lower, *word))
            return true;
    return false;
}

static bool is_responsible(void *context, uint64_t pc) {
    Seeker *seeker = context;
    if (!own_frame(seeker->trail, pc, &seeker->found))
        return false;
    while (is_wrapper(seeker))
        if (!leave_inlined(&seeker->found))
            return false;
    return true;
}

static uint64_t pc_of(const json_t *link) {
    return g_ascii_strtoull(json_string_value(json_object_get(link, "pc")), NULL, 0);
}

/* The cause; or if that is in a wrapper, the call of the wrapper, where the history has it. */
static json_t *origin_json(ResTrail *trail, const char *kind, json_t *cause) {
    bool is_free = g_str_equal(kind, "use-after-free") || g_str_equal(kind, "double-free");
    Seeker seeker = {.trail = trail, .words = is_free ? freeing_words : wrapping_words};
    ResPosition position = (ResPosition)json_integer_value(json_object_get(cause, "position"));
    bool is_found = is_responsible(&seeker, pc_of(cause)) ||
                    (position && res_trail_step_out(trail, &position, is_responsible, &seeker));
    return is_found ? frame_json(trail->core, &seeker.found, true) : json_incref(cause);
}

json_t *triage_explanation(ResTrail *trail) {
    json_t *why = res_why_json(trail->suffix), *link;
    size_t index;
    /* The cause is one of these very objects. */
    json_array_foreach(json_object_get(why, "chain"), index, link) {
        Frame frame;
        bool is_own = own_frame(trail, pc_of(link), &frame);
        add_details(trail->core, link, &frame, is_own);
    }
    json_t *cause = json_object_get(why, "cause");
    if (json_is_object(cause))
        json_object_set_new(
            why, "origin",
            origin_json(trail, json_string_value(json_object_get(why, "kind")), cause));
    return why;
}
