/* Changes are found in the guessed layer, which runs every instruction, and graded afterwards. */
#include "analysis/change.h"

#include "analysis/value.h"
#include "corefile/unwind.h"
#include "suffix/schedule.h"
#include "x86/abi.h"

/* A write to a larger object counts as a change, whatever it wrote. */
enum { LARGEST_COMPARED = 1 << 12 };
enum { INTERRUPT_INTERVAL = 1 << 14 };

void res_last_deinit(ResLast *last) {
    g_free(last->before);
    g_free(last->after);
}

enum { ALL_THREADS = 0 };

/* What it takes to be sure of the path of thread @lwp from step @oldest to position @from. */
static ResGrade path_grade(const ResSuffix *suffix, int lwp, ResPosition oldest, ResPosition from) {
    ResGrade grade = RES_PROVEN;
    for (ResPosition at = from + 1; at <= oldest;) {
        const ResSegment *segment = res_suffix_segment_at(suffix, at);
        if (lwp == ALL_THREADS || lwp == segment->lwp)
            grade = MAX(grade, segment->grade);
        at = segment->position + 1;
    }
    return grade;
}

static bool runs_instruction(const ResSuffix *suffix, ResPosition position) {
    return res_suffix_segment_at(suffix, position)->summary == RES_SUMMARY_NONE;
}

/* Memory */

typedef struct {
    const ResReport *report;
    ResLayers *layers;
    ResRange range;
    uint64_t mask;
} Memory;

static uint8_t bits_wanted(const Memory *memory, uint64_t offset) {
    return memory->mask ? (uint8_t)(memory->mask >> 8 * (offset % sizeof memory->mask)) : UINT8_MAX;
}

/* NULL unless all of it is known. */
static GBytes *contents(const Memory *memory, ResGrade layer, ResPosition position) {
    uint64_t size = memory->range.end - memory->range.start;
    if (size > LARGEST_COMPARED)
        return NULL;
    ResCursor *cursor = res_layers_cursor(memory->layers, layer, position);
    uint8_t bytes[LARGEST_COMPARED];
    for (uint64_t i = 0; i < size; i++) {
        ResBits byte = res_cursor_load(cursor, memory->range.start + i, 1);
        if (bits_wanted(memory, i) & ~byte.known)
            return NULL;
        bytes[i] = byte.value & bits_wanted(memory, i);
    }
    return g_bytes_new(bytes, size);
}

static bool is_same(const Memory *memory, ResGrade layer, ResPosition older, ResPosition newer) {
    g_autoptr(GBytes) after = contents(memory, layer, newer);
    g_autoptr(GBytes) before = after ? contents(memory, layer, older) : NULL;
    return before && g_bytes_equal(before, after);
}

static bool is_interrupted(void *report) {
    return res_report_interrupted(report);
}

/* Unless @cfa is 0, it is that of the frame that holds the memory. */
static ResLast scan_memory(const Memory *memory, ResGrade layer, ResPosition from, uint64_t cfa) {
    ResLayers *layers = memory->layers;
    const ResWatch watches[] = {{memory->range, RES_WATCH_WRITE},
                                {res_range(cfa - RES_ABI_WORD, RES_ABI_WORD), RES_WATCH_WRITE}};
    const ResScan scan = {.watches = watches,
                          .watch_count = cfa ? 2 : 1,
                          .bound = res_suffix_steps(layers->suffix),
                          .interrupted = is_interrupted,
                          .context = (void *)memory->report};
    for (ResPosition at = from; !res_report_interrupted(memory->report);) {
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
        if (!watch && !is_same(memory, layer, at, at - 1))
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

/* A store to the bytes of a bit-field may be meant for its neighbour. */
static bool surely_changes(const Memory *memory, ResGrade layer, ResPosition position) {
    g_autoptr(GBytes) before = contents(memory, layer, position);
    Probe probe = {memory->range, false};
    res_cursor_step(res_layers_cursor(memory->layers, layer, position),
                    &(ResObserver){.access = probe_access, .context = &probe});
    g_autoptr(GBytes) after = contents(memory, layer, position - 1);
    return (probe.is_written && !memory->mask) ||
           (before && after && !g_bytes_equal(before, after));
}

static bool knows_all_that_is_shown(const Memory *memory, ResGrade layer, ResPosition position) {
    ResCursor *own = res_layers_cursor(memory->layers, layer, position);
    ResCursor *shown = res_layers_cursor(memory->layers, memory->layers->worst, position);
    for (uint64_t at = memory->range.start; at < memory->range.end; at++)
        if (res_cursor_load(shown, at, 1).known & ~res_cursor_load(own, at, 1).known &
            bits_wanted(memory, at - memory->range.start))
            return false;
    return true;
}

/* A layer vouches for the change if it sees it too, and keeps the new value from there on.  Short
 * of that, a store to an unknown address or a summary may hide a later one, and another order of
 * the threads may end with another. */
static ResGrade grade_memory(const Memory *memory, ResPosition position, ResPosition from) {
    const ResSuffix *suffix = memory->layers->suffix;
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    ResGrade fallback = schedule && res_ranges_overlap(&schedule->contested, memory->range)
                            ? RES_GUESSED
                            : MAX(MAX(RES_LIKELY, memory->layers->worst),
                                  path_grade(suffix, ALL_THREADS, position, from));
    for (ResGrade layer =
             MAX(res_position_grade(suffix, position), res_position_grade(suffix, from));
         layer < fallback; layer++)
        if (surely_changes(memory, layer, position) && is_same(memory, layer, position - 1, from) &&
            knows_all_that_is_shown(memory, layer, position) &&
            scan_memory(memory, layer, from, 0).position == position)
            return layer;
    return fallback;
}

ResLast res_last_of_memory(const ResReport *report, ResLayers *layers, ResViewpoint from,
                           ResRange range, uint64_t mask) {
    const Memory memory = {report, layers, range, mask};
    const ResState state = res_layers_thread_state(layers, RES_GUESSED, from.lwp, from.position);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    ResScopeFrame frame = {0};
    bool is_local = res_scope_frame_holding(scope, range.start, &frame) &&
                    range.end <= frame.cfa - RES_ABI_WORD;
    ResLast last = scan_memory(&memory, RES_GUESSED, from.position, is_local ? frame.cfa : 0);
    if (last.outcome != RES_LAST_CHANGED)
        return last;
    if (!surely_changes(&memory, RES_GUESSED, last.position))
        last.outcome = RES_LAST_UNCERTAIN;
    last.grade = grade_memory(&memory, last.position, from.position);
    return last;
}

/* Registers and variables */

typedef struct {
    ResLayers *layers;
    int lwp;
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

static char *describe_at(const Subject *subject, ResPosition position, ResGrade *grade) {
    return res_layers_describe_thread(subject->layers, subject->lwp, position, describe, subject,
                                      grade);
}

static ResLast walk_back(const ResReport *report, const Subject *subject, ResPosition from,
                         ResLocation after) {
    ResLayers *layers = subject->layers;
    ResPosition after_at = res_suffix_step_from(layers->suffix, subject->lwp, from);
    uint64_t count = 0;
    for (ResPosition at = from; (at = res_suffix_step_before(layers->suffix, subject->lwp, at));) {
        if (++count % INTERRUPT_INTERVAL == 0 && res_report_interrupted(report))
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
            last.grade = path_grade(layers->suffix, subject->lwp, at, from);
            last.before = describe_at(subject, at, &last.grade);
            last.after = describe_at(subject, after_at, &last.grade);
            return last;
        }
        if (!res_bits_is_exact(before.bits))
            before.bits = after.bits;
        after = before;
        after_at = at;
    }
    return (ResLast){.outcome = RES_LAST_NONE};
}

ResLast res_last_of_register(const ResReport *report, ResLayers *layers, ResViewpoint from,
                             ResRegister slot) {
    const Subject subject = {.layers = layers, .lwp = from.lwp, .slot = slot};
    const ResState state = res_layers_thread_state(layers, RES_GUESSED, from.lwp, from.position);
    return walk_back(report, &subject, from.position, locate(&state, &subject));
}

ResLast res_last_of_variable(const ResReport *report, ResLayers *layers, ResViewpoint from,
                             const ResVariable *variable, uint64_t cfa, ResLocation location) {
    g_autoptr(GHashTable) registers = g_hash_table_new(NULL, NULL);
    const Subject subject = {.layers = layers,
                             .lwp = from.lwp,
                             .variable = variable,
                             .cfa = cfa,
                             .registers = registers};
    return walk_back(report, &subject, from.position, location);
}
