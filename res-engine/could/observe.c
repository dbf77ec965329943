/* Finds a goal in the history as it stands. */
#include "could/private.h"
#include "suffix/cursor.h"

typedef struct {
    ResSolver solver;
    ResCursor *cursor;
} Observer;

static ResTerm read_register(void *context, ResRegister slot) {
    Observer *observer = context;
    return res_solver_term(&observer->solver, res_cursor_registers(observer->cursor)->slots[slot]);
}

static ResTerm load(void *context, ResTerm address, unsigned size) {
    Observer *observer = context;
    res_solver_propagate(&observer->solver);
    ResBits where = res_solver_bits(&observer->solver, address);
    ResBits bits = res_bits_is_exact(where) ? res_cursor_load(observer->cursor, where.value, size)
                                            : RES_BITS_UNKNOWN;
    return res_solver_term(&observer->solver, res_bits_truncate(bits, 8 * size));
}

static bool may_have_outcome(Observer *observer, const ResGoal *goal, bool outcome) {
    const ResConditionState state = {&observer->solver, goal->pc, read_register, load, observer};
    bool fits = false;
    for (unsigned way = 0; !fits && way < res_condition_ways(goal->condition); way++) {
        ResSolverMark mark = res_solver_mark(&observer->solver);
        res_condition_require(goal->condition, way, outcome, &state);
        fits = res_solver_propagate(&observer->solver);
        res_solver_undo(&observer->solver, &mark);
    }
    return fits;
}

static bool meets_goal(Observer *observer, const ResHypothesis *hypothesis) {
    uint64_t pc = res_cursor_registers(observer->cursor)->pc;
    for (const ResGoal *goal = hypothesis->goals; goal < hypothesis->goals + hypothesis->count;
         goal++)
        if (goal->pc == pc && (!goal->condition || !may_have_outcome(observer, goal, false)))
            return true;
    return false;
}

static bool is_spent(void *budget) {
    return !res_budget_remains(budget);
}

static bool observe_in(ResSuffix *suffix, ResGrade layer, const ResScan *scan,
                       const ResHypothesis *hypothesis, ResCould *could) {
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, layer);
    Observer observer = {.cursor = cursor};
    res_solver_init(&observer.solver);
    size_t watch;
    bool met;
    do {
        const ResSegment *segment = res_suffix_segment_at(suffix, res_cursor_position(cursor));
        met = (!segment || segment->grade <= layer) && meets_goal(&observer, hypothesis);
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
