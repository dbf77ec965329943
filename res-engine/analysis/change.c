/* Changes are found in the guessed layer, which runs every instruction, and graded afterwards. */
#include "analysis/change.h"

#include "analysis/value.h"
#include "corefile/unwind.h"
#include "x86/abi.h"

/* A write to a larger object counts as a change, whatever it wrote. */
enum { LARGEST_COMPARED = 1 << 12 };
enum { INTERRUPT_INTERVAL = 1 << 14 };

void res_last_deinit(ResLast *last) {
    g_free(last->before);
    g_free(last->after);
}

/* What it takes to be sure of the path from step @oldest to position @from. */
static ResGrade path_grade(const ResSuffix *suffix, ResPosition oldest, ResPosition from) {
    ResGrade grade = RES_PROVEN;
    for (ResPosition at = from + 1; at <= oldest;) {
        const ResSegment *segment = res_suffix_segment_at(suffix, at);
        grade = MAX(grade, segment->grade);
        at = segment->position + 1;
    }
    return grade;
}

static bool runs_instruction(const ResSuffix *suffix, ResPosition position) {
    return res_suffix_segment_at(suffix, position)->summary == RES_SUMMARY_NONE;
}

/* Memory */

/* NULL unless all of it is known. */
static GBytes *contents(ResLayers *layers, ResGrade layer, ResPosition position, ResRange range) {
    if (range.end - range.start > LARGEST_COMPARED)
        return NULL;
    ResCursor *cursor = res_layers_cursor(layers, layer, position);
    uint8_t bytes[LARGEST_COMPARED];
    for (uint64_t i = 0; i < range.end - range.start; i++) {
        ResBits byte = res_cursor_load(cursor, range.start + i, 1);
        if (!res_bits_is_exact(byte))
            return NULL;
        bytes[i] = (uint8_t)byte.value;
    }
    return g_bytes_new(bytes, range.end - range.start);
}

static bool is_same(ResLayers *layers, ResGrade layer, ResRange range, ResPosition older,
                    ResPosition newer) {
    g_autoptr(GBytes) after = contents(layers, layer, newer, range);
    g_autoptr(GBytes) before = after ? contents(layers, layer, older, range) : NULL;
    return before && g_bytes_equal(before, after);
}

static bool is_interrupted(void *report) {
    return res_report_interrupted(report);
}

/* With two @watches, the second is on the return address of the frame that holds the first. */
static ResLast scan_memory(const ResReport *report, ResLayers *layers, ResGrade layer,
                           ResPosition from, const ResWatch *watches, size_t count) {
    const ResScan scan = {.watches = watches,
                          .watch_count = count,
                          .bound = res_suffix_steps(layers->suffix),
                          .interrupted = is_interrupted,
                          .context = (void *)report};
    for (ResPosition at = from; !res_report_interrupted(report);) {
        ResCursor *cursor = res_layers_cursor(layers, layer, at);
        size_t watch = 0;
        ResScanStop stop = res_cursor_scan(cursor, &scan, &watch);
        if (stop == RES_SCAN_BOUND)
            return (ResLast){.outcome = RES_LAST_NONE};
        at = res_cursor_position(cursor);
        const ResInstruction *step =
            res_code_at(res_suffix_code(layers->suffix), res_cursor_registers(cursor)->pc);
        if (stop != RES_SCAN_WATCH)
            break;
        if (watch && step && step->control == RES_CONTROL_CALL &&
            runs_instruction(layers->suffix, at))
            return (ResLast){.outcome = RES_LAST_ENTRY, .position = at - 1};
        if (!watch && !is_same(layers, layer, watches->range, at, at - 1))
            return (ResLast){.outcome = RES_LAST_CHANGED, .position = at};
    }
    return (ResLast){.outcome = RES_LAST_INTERRUPTED};
}

typedef struct {
    ResRange range;
    bool is_written;
} Probe;

static bool probe_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    Probe *probe = context;
    probe->is_written |= writes && by->modelled && res_range_overlaps(probe->range, range);
    return true;
}

static bool surely_changes(ResLayers *layers, ResGrade layer, ResPosition position,
                           ResRange range) {
    g_autoptr(GBytes) before = contents(layers, layer, position, range);
    Probe probe = {range, false};
    res_cursor_step(res_layers_cursor(layers, layer, position),
                    &(ResObserver){.access = probe_access, .context = &probe});
    g_autoptr(GBytes) after = contents(layers, layer, position - 1, range);
    return probe.is_written || (before && after && !g_bytes_equal(before, after));
}

static bool knows_all_that_is_shown(ResLayers *layers, ResGrade layer, ResPosition position,
                                    ResRange range) {
    ResCursor *own = res_layers_cursor(layers, layer, position);
    ResCursor *shown = res_layers_cursor(layers, layers->worst, position);
    for (uint64_t at = range.start; at < range.end; at++)
        if (res_cursor_load(shown, at, 1).known & ~res_cursor_load(own, at, 1).known)
            return false;
    return true;
}

/* A layer vouches for the change if it sees it too, and keeps the new value from there on.  Short
 * of that, a store to an unknown address or a summary may hide a later one. */
static ResGrade grade_memory(const ResReport *report, ResLayers *layers, ResPosition position,
                             ResPosition from, const ResWatch *watch) {
    ResGrade fallback =
        MAX(MAX(RES_LIKELY, layers->worst), path_grade(layers->suffix, position, from));
    for (ResGrade layer = MAX(res_position_grade(layers->suffix, position),
                              res_position_grade(layers->suffix, from));
         layer < fallback; layer++)
        if (surely_changes(layers, layer, position, watch->range) &&
            is_same(layers, layer, watch->range, position - 1, from) &&
            knows_all_that_is_shown(layers, layer, position, watch->range) &&
            scan_memory(report, layers, layer, from, watch, 1).position == position)
            return layer;
    return fallback;
}

ResLast res_last_of_memory(const ResReport *report, ResLayers *layers, ResPosition from,
                           ResRange range) {
    const ResState state = res_layers_state(layers, RES_GUESSED, from);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    ResScopeFrame frame = {0};
    bool is_local = res_scope_frame_holding(scope, range.start, &frame) &&
                    range.end <= frame.cfa - RES_ABI_WORD;
    const ResWatch watches[] = {
        {range, RES_WATCH_WRITE},
        {res_range(frame.cfa - RES_ABI_WORD, RES_ABI_WORD), RES_WATCH_WRITE}};
    ResLast last = scan_memory(report, layers, RES_GUESSED, from, watches, 1 + is_local);
    if (last.outcome != RES_LAST_CHANGED)
        return last;
    if (!surely_changes(layers, RES_GUESSED, last.position, range))
        last.outcome = RES_LAST_UNCERTAIN;
    last.grade = grade_memory(report, layers, last.position, from, watches);
    return last;
}

/* Registers and variables */

typedef struct {
    ResLayers *layers;
    ResRegister slot;            /* counts only without a variable */
    const ResVariable *variable; /* or NULL */
    uint64_t cfa;
    GHashTable *registers; /* by pc: the one that holds the variable, plus 1; or NOT_IN_SCOPE */
} Subject;

enum { NOT_IN_SCOPE = RES_REGISTER_COUNT + 1 };

static ResLocation locate(const ResState *state, const Subject *subject) {
    if (!subject->variable)
        return (ResLocation){RES_LOCATION_REGISTER, subject->slot,
                             state->registers->slots[subject->slot]};
    g_autoptr(ResScope) scope = res_scope_new(state);
    return res_scope_locate(scope, 0, subject->variable);
}

static char *describe(const ResState *state, const void *context) {
    const Subject *subject = context;
    return res_value_text(state, subject->variable ? res_variable_type(subject->variable) : NULL,
                          locate(state, subject).bits);
}

static bool is_in_scope(ResCore *core, uint64_t pc, const ResVariable *variable) {
    for (const ResVariable *const *at = res_core_locals_at(core, pc); *at; at++)
        if (*at == variable)
            return true;
    return false;
}

static bool is_own_frame(const ResState *state, const Subject *subject) {
    const ResFrame frame = res_frame_innermost(state->registers);
    ResBits cfa = res_frame_cfa(state, &frame, true);
    return !res_bits_is_exact(cfa) || cfa.value == subject->cfa;
}

/* False where the state is that of other code, or of another call. */
static bool find_variable(const ResState *state, const Subject *subject, ResBits value,
                          ResLocation *location) {
    uint64_t pc = state->registers->pc;
    unsigned known =
        GPOINTER_TO_UINT(g_hash_table_lookup(subject->registers, GSIZE_TO_POINTER(pc)));
    if (!known && !is_in_scope(state->core, pc, subject->variable))
        known = NOT_IN_SCOPE;
    else if (known && known != NOT_IN_SCOPE)
        *location = (ResLocation){
            RES_LOCATION_REGISTER, known - 1,
            res_bits_truncate(state->registers->slots[known - 1],
                              8 * (unsigned)res_variable_type(subject->variable)->size)};
    else if (!known && (*location = locate(state, subject)).kind == RES_LOCATION_REGISTER)
        known = (unsigned)location->where + 1;
    g_hash_table_insert(subject->registers, GSIZE_TO_POINTER(pc), GUINT_TO_POINTER(known));
    bool is_unchanged = res_bits_is_exact(value) && res_bits_is_exact(location->bits) &&
                        location->bits.value == value.value;
    return known != NOT_IN_SCOPE && (is_unchanged || is_own_frame(state, subject));
}

static bool writes_register(const ResInstruction *step, const ResLocation *location) {
    for (unsigned i = 0; step && location->kind == RES_LOCATION_REGISTER && i < step->op_count; i++)
        if (step->ops[i].out == location->where)
            return true;
    return false;
}

/* Whether the step at @state, before which the value is @before, is the one sought. */
static ResLastOutcome judge(const Subject *subject, const ResState *state, ResPosition position,
                            const ResLocation *before, const ResLocation *after) {
    if (res_bits_is_exact(before->bits) && res_bits_is_exact(after->bits))
        return before->bits.value == after->bits.value ? RES_LAST_NONE : RES_LAST_CHANGED;
    const ResInstruction *step =
        res_code_at(res_suffix_code(subject->layers->suffix), state->registers->pc);
    bool is_summary = !runs_instruction(subject->layers->suffix, position);
    if (res_bits_conflict(before->bits, after->bits) ||
        (!is_summary && writes_register(step, after)))
        return RES_LAST_CHANGED;
    bool is_kept =
        after->kind == RES_LOCATION_REGISTER && res_abi_is_preserved((unsigned)after->where);
    return before->kind == RES_LOCATION_NONE || (is_summary && !is_kept) ? RES_LAST_UNCERTAIN
                                                                         : RES_LAST_NONE;
}

static bool has_left_frame(const ResState *state, const Subject *subject) {
    ResBits sp = state->registers->slots[RES_RSP];
    return subject->variable && res_bits_is_exact(sp) && sp.value >= subject->cfa;
}

static ResLast walk_back(const ResReport *report, const Subject *subject, ResPosition from,
                         ResLocation after) {
    ResLayers *layers = subject->layers;
    ResPosition after_at = from;
    for (ResPosition at = from + 1; at <= res_suffix_steps(layers->suffix); at++) {
        if (at % INTERRUPT_INTERVAL == 0 && res_report_interrupted(report))
            return (ResLast){.outcome = RES_LAST_INTERRUPTED};
        const ResState state = res_layers_state(layers, RES_GUESSED, at);
        if (has_left_frame(&state, subject))
            return (ResLast){.outcome = RES_LAST_ENTRY, .position = at - 1};
        ResLocation before = {0};
        if (!subject->variable)
            before = locate(&state, subject);
        else if (!find_variable(&state, subject, after.bits, &before))
            continue;
        ResLast last = {judge(subject, &state, at, &before, &after), at, RES_PROVEN, NULL, NULL};
        if (last.outcome != RES_LAST_NONE) {
            last.grade = path_grade(layers->suffix, at, from);
            last.before = res_layers_describe(layers, at, describe, subject, &last.grade);
            last.after = res_layers_describe(layers, after_at, describe, subject, &last.grade);
            return last;
        }
        if (!res_bits_is_exact(before.bits))
            before.bits = after.bits;
        after = before;
        after_at = at;
    }
    return (ResLast){.outcome = RES_LAST_NONE};
}

ResLast res_last_of_register(const ResReport *report, ResLayers *layers, ResPosition from,
                             ResRegister slot) {
    const Subject subject = {.layers = layers, .slot = slot};
    const ResState state = res_layers_state(layers, RES_GUESSED, from);
    return walk_back(report, &subject, from, locate(&state, &subject));
}

ResLast res_last_of_variable(const ResReport *report, ResLayers *layers, ResPosition from,
                             const ResVariable *variable, uint64_t cfa, ResLocation location) {
    g_autoptr(GHashTable) registers = g_hash_table_new(NULL, NULL);
    const Subject subject = {
        .layers = layers, .variable = variable, .cfa = cfa, .registers = registers};
    return walk_back(report, &subject, from, location);
}
