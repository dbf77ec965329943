/* Finds a goal in the history as it stands. */
#include "could/private.h"
#include "suffix/cursor.h"

typedef struct {
    ResSolver solver;
    ResCore *core;
    ResCursor *cursor; /* NULL if nothing is known of the state */
    ResFault fault;    /* in the latest evaluation */
    bool may_fault;
} Observer;

static ResTerm read_register(void *context, ResRegister slot) {
    Observer *observer = context;
    return res_solver_term(&observer->solver,
                           observer->cursor ? res_cursor_registers(observer->cursor)->slots[slot]
                                            : RES_BITS_UNKNOWN);
}

static ResTerm load(void *context, ResTerm address, unsigned size) {
    Observer *observer = context;
    ResBits bits = RES_BITS_UNKNOWN;
    if (res_solver_propagate(&observer->solver)) {
        ResBits where = res_solver_bits(&observer->solver, address);
        if (res_bits_is_exact(where) && observer->cursor)
            bits = res_cursor_load(observer->cursor, where.value, size);
        if (res_bits_is_exact(where) && !res_bits_is_exact(bits) &&
            !res_core_mapping_at(observer->core, where.value))
            observer->fault = RES_FAULT_MEMORY;
        observer->may_fault |= !res_bits_is_exact(where);
    }
    return res_solver_term(&observer->solver, res_bits_truncate(bits, 8 * size));
}

static void divides(void *context, ResTerm divisor) {
    Observer *observer = context;
    if (!res_solver_propagate(&observer->solver))
        return;
    ResBits bits = res_solver_bits(&observer->solver, divisor);
    if (res_bits_is_exact(bits) && !bits.value)
        observer->fault = RES_FAULT_DIVISION;
    observer->may_fault |= !bits.value;
}

static bool may_have_outcome(Observer *observer, const ResGoal *goal, bool outcome) {
    const ResConditionState state = {&observer->solver, goal->pc, read_register, load,
                                     observer,          divides};
    bool fits = false;
    for (unsigned way = 0; way < res_condition_ways(goal->condition); way++) {
        ResSolverMark mark = res_solver_mark(&observer->solver);
        res_condition_require(goal->condition, way, outcome, &state);
        fits |= res_solver_propagate(&observer->solver);
        res_solver_undo(&observer->solver, &mark);
    }
    return fits;
}

/* A condition that has no value is not false either. */
static bool holds(Observer *observer, const ResGoal *goal) {
    observer->may_fault = false;
    return !may_have_outcome(observer, goal, false) && !observer->fault && !observer->may_fault &&
           may_have_outcome(observer, goal, true);
}

static bool meets_goal(Observer *observer, const ResHypothesis *hypothesis, ResCould *could) {
    uint64_t pc = res_cursor_registers(observer->cursor)->pc;
    for (const ResGoal *goal = hypothesis->goals; goal < hypothesis->goals + hypothesis->count;
         goal++) {
        observer->fault = RES_FAULT_NONE;
        if (goal->pc == pc && (!goal->condition || holds(observer, goal)))
            return true;
        if (observer->fault && !could->fault) {
            could->fault = observer->fault;
            could->position = res_cursor_position(observer->cursor);
        }
    }
    return false;
}

const char *res_fault_text(ResFault fault) {
    return fault == RES_FAULT_DIVISION ? "divides by zero" : "reads memory that is not mapped";
}

bool res_goal_check(ResCore *core, const ResGoal *goal, GError **error) {
    Observer observer = {.core = core};
    res_solver_init(&observer.solver);
    if (goal->condition)
        may_have_outcome(&observer, goal, true);
    res_solver_deinit(&observer.solver);
    return !observer.fault ||
           res_fail(error, RES_ERROR_HISTORY, "The condition %s", res_fault_text(observer.fault));
}

static bool is_spent(void *budget) {
    return !res_budget_remains(budget);
}

static bool observe_in(ResSuffix *suffix, ResGrade layer, const ResScan *scan,
                       const ResHypothesis *hypothesis, ResCould *could) {
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, layer);
    Observer observer = {.core = res_code_core(res_suffix_code(suffix)), .cursor = cursor};
    res_solver_init(&observer.solver);
    size_t watch;
    bool met;
    do {
        const ResSegment *segment = res_suffix_segment_at(suffix, res_cursor_position(cursor));
        met = (!segment || segment->grade <= layer) && meets_goal(&observer, hypothesis, could);
    } while (!met && res_cursor_position(cursor) < scan->bound && !is_spent(scan->context) &&
             res_cursor_scan(cursor, scan, &watch) != RES_SCAN_INTERRUPTED);
    res_solver_deinit(&observer.solver);
    if (met)
        *could = (ResCould){.answer = RES_COULD_YES,
                            .position = res_cursor_position(cursor),
                            .pc = res_cursor_registers(cursor)->pc,
                            .grade = layer,
                            .in_history = true};
    return met;
}

/* The oldest step that has @grade or a better one. */
static ResPosition oldest_with(const ResSuffix *suffix, ResGrade grade) {
    size_t index = res_suffix_segment_count(suffix);
    while (index > 0 && res_suffix_segment(suffix, index - 1)->grade > grade)
        index--;
    return index ? res_suffix_segment(suffix, index - 1)->position : 0;
}

bool res_could_observe(ResSuffix *suffix, const ResHypothesis *hypothesis, ResBudget *budget,
                       ResCould *could) {
    g_autofree uint64_t *pcs = g_new(uint64_t, hypothesis->count);
    for (size_t i = 0; i < hypothesis->count; i++)
        pcs[i] = hypothesis->goals[i].pc;
    ResScan scan = {.breakpoints = pcs,
                    .breakpoint_count = hypothesis->count,
                    .interrupted = is_spent,
                    .context = budget};
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        scan.bound = oldest_with(suffix, layer);
        if (observe_in(suffix, layer, &scan, hypothesis, could))
            return true;
    }
    return false;
}
