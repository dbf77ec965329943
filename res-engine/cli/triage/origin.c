/* The place that stands for a bug.  That is its cause, unless the cause lies in a function that
 * only did as it was told: then unrelated bugs would share it, and its call tells them apart. */
#include "analysis/place.h"
#include "analysis/value.h"
#include "cli/triage/triage.h"
#include "corefile/variables.h"
#include "trail/subject.h"
#include "x86/abi.h"

#include <string.h>

static const char *const freeing_words[] = {"free",  "release", "destroy", "delete", "dealloc",
                                            "unref", "dispose", "~",       NULL};
static const char *const wrapping_words[] = {"malloc", "calloc", "realloc", "memcpy", "memmove",
                                             "memset", "strcpy", "strncpy", "strcat", NULL};

/* A longer function has work of its own, and so may well be at fault itself.  The bytes are for
 * code without lines. */
enum { WRAPPER_LINES = 8, WRAPPER_BYTES = 128, WRAPPER_ARGUMENTS = 2 };

/* How far back the value of a parameter is looked for. */
enum { PARAMETER_STEPS = 16 };

typedef struct {
    ResTrail *trail;
    bool frees;
    ResBits value; /* the block that the cause freed, or the constant that it used */
    ResPosition position;
    Frame *frame;
} Seeker;

static bool is_named_as_wrapper(const Seeker *seeker) {
    const Frame *frame = seeker->frame;
    g_autofree char *name = res_place_name(seeker->trail->core, frame->function, frame->pc);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    /* Code without a name is called after its module. */
    if (strstr(lower, "+0x"))
        return false;
    const char *scope = g_strrstr(lower, "::");
    for (const char *const *word = seeker->frees ? freeing_words : wrapping_words; *word; word++)
        if (strstr(scope ? scope : lower, *word))
            return true;
    return false;
}

static bool is_the_value(const Seeker *seeker, ResBits bits) {
    return res_bits_is_exact(bits) && bits.value == seeker->value.value;
}

static ResLocation locate(ResTrail *trail, ResPosition position, const ResVariable *variable) {
    ResState state = res_cursor_state(trail->core, res_trail_cursor(trail, RES_GUESSED, position));
    g_autoptr(ResScope) scope = res_scope_new(&state);
    return res_scope_locate(scope, 0, variable);
}

/* A trail follows a constant out through calls, but not where the compiler has folded it in. */
static bool is_folded_in(const Seeker *seeker, const ResVariable *parameter) {
    ResLocation location = locate(seeker->trail, seeker->position, parameter);
    return location.kind == RES_LOCATION_COMPUTED && is_the_value(seeker, location.bits);
}

/* Optimised code loses track of a parameter at its last use, or never had it.  A pointer that
 * served for more than the free would have been somewhere. */
static bool is_freed(const Seeker *seeker, const ResVariable *parameter) {
    if (res_variable_type(parameter)->kind != RES_TYPE_POINTER)
        return false;
    ResPosition at = seeker->position;
    for (unsigned i = 0; i < PARAMETER_STEPS; i++) {
        ResLocation location = locate(seeker->trail, at, parameter);
        if (res_bits_is_exact(location.bits))
            return is_the_value(seeker, location.bits);
        if (!res_trail_step_over(seeker->trail, &at))
            break;
    }
    return seeker->frame->function->host && !res_function_parameter(seeker->frame->function, 1);
}

static bool has_it_as_parameter(const Seeker *seeker) {
    const ResVariable *parameter;
    for (size_t i = 0; (parameter = res_function_parameter(seeker->frame->function, i)); i++)
        if (seeker->frees ? is_freed(seeker, parameter) : is_folded_in(seeker, parameter))
            return true;
    return false;
}

static bool is_in_another_function(void *context, uint64_t pc) {
    const Seeker *seeker = context;
    ResCore *core = seeker->trail->core;
    Frame frame;
    return res_core_fde_at(core, pc) != res_core_fde_at(core, seeker->frame->pc) &&
           triage_own_frame(seeker->trail, pc, &frame);
}

static bool find_call(Seeker *seeker, ResPosition *call) {
    *call = seeker->position;
    return *call && res_trail_step_out(seeker->trail, call, is_in_another_function, seeker);
}

static bool was_called_with_it(Seeker *seeker) {
    ResPosition call;
    if (!find_call(seeker, &call))
        return false;
    for (unsigned i = 0; i < WRAPPER_ARGUMENTS; i++)
        if (is_the_value(seeker,
                         res_trail_register(seeker->trail, RES_GUESSED, call, res_abi_argument(i))))
            return true;
    return false;
}

static bool was_handed_value(Seeker *seeker) {
    const Frame *frame = seeker->frame;
    if (!seeker->position || !res_bits_is_exact(seeker->value))
        return false;
    if (frame->function && frame->function->declaration.file)
        return frame->line.line - frame->function->declaration.line <= WRAPPER_LINES &&
               has_it_as_parameter(seeker);
    const ResFde *fde = res_core_fde_at(seeker->trail->core, frame->pc);
    return seeker->frees && fde && fde->range.end - fde->range.start <= WRAPPER_BYTES &&
           was_called_with_it(seeker);
}

static bool leave_function(Seeker *seeker) {
    ResPosition call;
    if (triage_leave_inlined(seeker->frame))
        return true;
    if (!find_call(seeker, &call))
        return false;
    seeker->position = call;
    return triage_own_frame(seeker->trail, res_trail_pc(seeker->trail, call), seeker->frame);
}

/* The last return of the cause's value before a caller kept it in a field or a global, or 0.  A
 * lookup that finds nothing is not to blame for that. */
static ResPosition find_kept_return(ResTrail *trail, const ResLineage *lineage) {
    ResPosition returned_at = 0;
    for (int i = lineage->cause; i >= 0; i--) {
        const ResSource *source = &res_lineage_hop(lineage, (unsigned)i)->source;
        if (res_datum_is_memory(&source->datum) && !res_source_uses_frame(trail, source))
            return returned_at;
        if (source->returned_at)
            returned_at = source->returned_at;
    }
    return 0;
}

static void follow_constant(Seeker *seeker, const ResLineage *lineage) {
    ResTrail *trail = seeker->trail;
    ResPosition returned_at = find_kept_return(trail, lineage);
    const ResInstruction *call =
        returned_at ? res_flow_call_before(trail->flow, res_trail_pc_after(trail, returned_at))
                    : NULL;
    Frame caller;
    if (call && triage_own_frame(trail, call->address, &caller)) {
        *seeker->frame = caller;
        seeker->position = res_trail_after(trail, returned_at);
    } else {
        seeker->value = res_lineage_hop(lineage, (unsigned)lineage->cause)->source.datum.bits;
    }
}

bool triage_find_origin(ResTrail *trail, ResPosition position, Frame *frame) {
    if (!triage_own_frame(trail, frame->pc, frame))
        return false;
    ResFailure failure = res_failure_read(trail->code);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, trail, &failure);
    const ResLineage *lineage = &subject.lineage;
    Seeker seeker = {trail, lineage->is_stale, RES_BITS_UNKNOWN, position, frame};
    if (lineage->is_stale)
        seeker.value = res_bits_exact(lineage->freed.block.start);
    else if (position && lineage->cause != RES_NO_CAUSE &&
             res_lineage_hop(lineage, (unsigned)lineage->cause)->kind == RES_HOP_CONSTANT)
        follow_constant(&seeker, lineage);
    while (is_named_as_wrapper(&seeker) || was_handed_value(&seeker))
        if (!leave_function(&seeker))
            return false;
    return true;
}
