#include "screen/explorer.h"

#include "search/choices.h"

/* How far back from a fork its ways are followed, and how many steps may be undone there and in
 * all.  More finds older faults, and makes every clean core slower. */
enum { FORK_DEPTH = 200, FORK_WORK = 3000, TOTAL_WORK = 30000 };

enum { MOST_DEAD_ENDS = 48 };

/* Past this many stores to unknown addresses, telling them apart takes seconds and settles little.
 */
enum { MOST_OPEN_STORES = 24 };

/* What a summary costs, in steps. */
enum { SUMMARY_WORK = 20 };

void res_explorer_init(ResExplorer *explorer, ResScene *scene, ResBudget *budget,
                       bool trusts_callees) {
    *explorer = (ResExplorer){.budget = budget, .keeps_dead_ends = true};
    res_walker_init(&explorer->walker, scene, NULL, RES_PROVEN);
    explorer->walker.keeps_dead_loads = true;
    explorer->walker.at.smashed = !trusts_callees;
}

void res_explorer_deinit(ResExplorer *explorer) {
    for (uint32_t i = 0; i < explorer->dead_ends.count; i++)
        g_free(explorer->dead_ends.items[i].items);
    g_free(explorer->dead_ends.items);
    g_free(explorer->path.items);
    res_walker_deinit(&explorer->walker);
}

/* Whether a step is seen to have used memory that was not there. */
static bool touches_nothing(const ResWalker *walker) {
    const ResSnapshot *snapshot = &walker->snapshot;
    const ResCore *core = walker->scene->core;
    if (walker->scene->cast->threaded || !res_core_lists_all_mappings(core))
        return false;
    for (uint32_t i = 1; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        /* Whatever changes the address space also clobbers memory. */
        if (access->kind == RES_ACCESS_CLOBBER && snapshot->remapped)
            return false;
        if (access->resolved && access->kind != RES_ACCESS_CLOBBER && !access->optional &&
            !res_core_mapping_at(core, access->range.start))
            return true;
    }
    return false;
}

static bool has_few_open_stores(const ResSnapshot *snapshot) {
    unsigned count = 0;
    for (uint32_t i = 1; i < snapshot->accesses.count && count <= MOST_OPEN_STORES; i++)
        count += snapshot->accesses.items[i].kind != RES_ACCESS_LOAD &&
                 !snapshot->accesses.items[i].resolved;
    return count <= MOST_OPEN_STORES;
}

bool res_explorer_settle(ResExplorer *explorer, const ResSnapshotMark *since) {
    ResSnapshot *snapshot = &explorer->walker.snapshot;
    uint64_t resolutions = snapshot->resolutions;
    ResSuspect suspect;
    return res_snapshot_settle(snapshot, &suspect) == RES_FEASIBLE &&
           (!has_few_open_stores(snapshot) ||
            res_snapshot_separate(snapshot, since) == RES_FEASIBLE) &&
           (snapshot->resolutions == resolutions || !touches_nothing(&explorer->walker));
}

static void keep_dead_end(ResExplorer *explorer) {
    const ResMoves *path = &explorer->path;
    if (explorer->dead_ends.count == MOST_DEAD_ENDS) {
        if (RES_LAST(explorer->dead_ends).count >= path->count)
            return;
        g_free(explorer->dead_ends.items[--explorer->dead_ends.count].items);
    }
    RES_PUSH(explorer->dead_ends) = (ResDeadEnd){0};
    ResDeadEnd *end = &RES_LAST(explorer->dead_ends);
    for (; end > explorer->dead_ends.items && end[-1].count < path->count; end--)
        *end = end[-1];
    *end = (ResDeadEnd){0};
    for (uint32_t i = 0; i < path->count; i++)
        RES_PUSH(*end) = path->items[i];
}

bool res_explorer_take(ResExplorer *explorer, const ResMove *move) {
    ResWalker *walker = &explorer->walker;
    bool runs = move->kind == RES_MOVE_RUN;
    for (uint64_t i = 0; i < (runs ? move->steps : 1); i++) {
        ResSnapshotMark before = res_snapshot_mark(&walker->snapshot);
        RES_PUSH(explorer->path) = runs ? res_move_part(move, i, 1) : *move;
        res_walker_move(walker, &RES_LAST(explorer->path));
        explorer->work += runs ? 1 : SUMMARY_WORK;
        if (!res_explorer_settle(explorer, &before)) {
            if (explorer->keeps_dead_ends)
                keep_dead_end(explorer);
            return false;
        }
    }
    explorer->fitting_steps = MAX(explorer->fitting_steps, walker->at.steps);
    return true;
}

/* Goes into calls where it can.  False if a move may be missing. */
static bool list_moves(ResWalker *walker, ResMoves *moves) {
    ResMoves choices = {0};
    bool complete = res_choices_before(walker->scene, walker->at.place,
                                       res_walker_register(walker, RES_R11), true, &choices);
    for (uint32_t i = 0; complete && i < choices.count; i++) {
        const ResMove *move = &choices.items[i];
        uint32_t count = moves->count;
        if (move->summary == RES_SUMMARY_CALL &&
            res_choices_of_exit(walker->scene, move, NULL, moves))
            continue;
        moves->count = count;
        RES_PUSH(*moves) = *move;
    }
    g_free(choices.items);
    return complete;
}

static bool find_foothold(ResWalker *walker, ResMove *move) {
    ResStop stop;
    return res_choice_of_foothold(walker->scene, walker->at.place, move, &stop) && move->steps;
}

static bool refutes_move(ResExplorer *explorer, const ResMove *move, uint64_t horizon);

static bool refutes_past(ResExplorer *explorer, uint64_t horizon) {
    if (explorer->walker.at.steps >= horizon || explorer->work >= explorer->work_limit ||
        !res_budget_remains(explorer->budget))
        return false;
    ResMoves moves = {0};
    ResMove foothold;
    bool refuted = list_moves(&explorer->walker, &moves);
    if (!refuted)
        refuted = find_foothold(&explorer->walker, &foothold) &&
                  refutes_move(explorer, &foothold, horizon);
    for (uint32_t i = 0; refuted && i < moves.count; i++)
        refuted = refutes_move(explorer, &moves.items[i], horizon);
    g_free(moves.items);
    return refuted;
}

static bool refutes_move(ResExplorer *explorer, const ResMove *move, uint64_t horizon) {
    ResWalkerMark mark = res_walker_mark(&explorer->walker);
    uint32_t length = explorer->path.count;
    bool refuted = !res_explorer_take(explorer, move) || refutes_past(explorer, horizon);
    res_walker_undo(&explorer->walker, &mark);
    explorer->path.count = length;
    return refuted;
}

/* How many moves are left before the walker's place, up to 2; and the @last of them. */
static unsigned count_survivors(ResExplorer *explorer, ResMove *last) {
    ResMoves moves = {0};
    unsigned left = list_moves(&explorer->walker, &moves) ? 0 : 2;
    for (uint32_t i = 0; left < 2 && i < moves.count; i++) {
        explorer->work_limit = explorer->work + FORK_WORK;
        if (moves.count == 1 ||
            !refutes_move(explorer, &moves.items[i], explorer->walker.at.steps + FORK_DEPTH)) {
            *last = moves.items[i];
            left++;
        }
    }
    g_free(moves.items);
    return left;
}

bool res_explorer_refutes(ResExplorer *explorer, uint64_t steps) {
    ResWalker *walker = &explorer->walker;
    uint64_t horizon = walker->at.steps + steps, most_work = explorer->work + TOTAL_WORK;
    while (walker->at.steps < horizon && explorer->work < most_work &&
           res_budget_remains(explorer->budget)) {
        ResMove move;
        unsigned left = count_survivors(explorer, &move);
        if (left > 1 && !find_foothold(walker, &move))
            return false;
        if (!left || !res_explorer_take(explorer, &move))
            return true;
    }
    return false;
}
