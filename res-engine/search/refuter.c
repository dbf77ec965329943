#include "search/refuter.h"

#include "search/choices.h"

/* How far back a rival is followed, and how many steps may be undone to refute it. */
enum { REFUTATION_DEPTH = 96, REFUTATION_WORK = 1500 };

/* Among many stores to unknown addresses, a step takes far longer than it counts for. */
enum { RETRIES_PER_STEP = 64 };

/* The questions that one refuter may put to Z3. */
enum { MAX_QUESTIONS = 24 };

/* Breadcrumbs lead a proof so far that open stores pile up, at a cost that grows with their cube.
 * So only for this many entries are loads separated from them, and after every so many the walker
 * lets go of later states. */
enum { SEPARATED_ENTRIES = 64, TIED_ENTRIES = 512 };

void res_refuter_init(ResRefuter *refuter, ResWalker *walker) {
    *refuter = (ResRefuter){.walker = walker, .smt = res_smt_new()};
}

void res_refuter_deinit(ResRefuter *refuter) {
    res_smt_free(refuter->smt);
}

void res_refuter_spare_solver(ResRefuter *refuter) {
    refuter->questions = MAX_QUESTIONS;
}

static bool settles(ResRefuter *refuter, const ResSnapshotMark *before) {
    ResSnapshot *snapshot = &refuter->walker->snapshot;
    ResSuspect suspect;
    uint64_t retries = snapshot->retries;
    bool is_feasible = res_snapshot_settle(snapshot, &suspect) == RES_FEASIBLE &&
                       (refuter->walker->at.ring.next > SEPARATED_ENTRIES ||
                        res_snapshot_separate(snapshot, before) == RES_FEASIBLE);
    refuter->work += (snapshot->retries - retries) / RETRIES_PER_STEP;
    if (!is_feasible)
        refuter->conflict = refuter->walker->at.place.pc;
    return is_feasible;
}

bool res_refuter_take(ResRefuter *refuter, const ResMove *move) {
    uint64_t parts = refuter->locates && move->kind == RES_MOVE_RUN ? move->steps : 1;
    refuter->work += move->steps;
    for (uint64_t i = 0; i < parts; i++) {
        ResSnapshotMark before = res_snapshot_mark(&refuter->walker->snapshot);
        ResMove part = parts > 1 ? res_move_part(move, i, 1) : *move;
        uint32_t stage = refuter->walker->at.ring.next / TIED_ENTRIES;
        res_walker_move(refuter->walker, &part);
        if (refuter->walker->at.ring.next / TIED_ENTRIES != stage)
            res_walker_detach(refuter->walker);
        if (!settles(refuter, &before))
            return false;
    }
    return true;
}

bool res_refuter_choices(const ResRefuter *refuter, ResMoves *moves) {
    ResWalker *walker = refuter->walker;
    return res_choices_before(walker->scene, walker->at.place, res_walker_register(walker, RES_R11),
                              true, moves);
}

static bool refutes(ResRefuter *refuter, const ResMove *move);

static bool refutes_all(ResRefuter *refuter, bool complete, ResMoves *moves) {
    for (uint32_t i = 0; complete && i < moves->count; i++)
        complete = refutes(refuter, &moves->items[i]);
    g_free(moves->items);
    return complete;
}

static bool z3_refutes(ResRefuter *refuter) {
    if (!refuter->work_limit || refuter->questions >= MAX_QUESTIONS)
        return false;
    refuter->questions++;
    if (res_smt_refutes(refuter->smt, &refuter->walker->snapshot.solver,
                        &refuter->fork.snapshot.solver)) {
        refuter->conflict = refuter->walker->at.place.pc;
        return true;
    }
    /* With fewer constraints the answer would be the same. */
    refuter->work_limit = 0;
    return false;
}

static bool refutes_past(ResRefuter *refuter) {
    ResMoves moves = {0};
    uint64_t depth = refuter->walker->at.steps - refuter->fork.at.steps;
    return (depth < REFUTATION_DEPTH && refuter->work < refuter->work_limit &&
            refutes_all(refuter, res_refuter_choices(refuter, &moves), &moves)) ||
           ((depth >= REFUTATION_DEPTH / 4 || refuter->locates) && z3_refutes(refuter));
}

static bool refutes(ResRefuter *refuter, const ResMove *move) {
    const ResWalker *walker = refuter->walker;
    if (!refuter->locates && res_ring_rules_out(walker->scene, &walker->at.ring, RES_PROVEN, move))
        return true;
    ResWalkerMark mark = res_walker_mark(refuter->walker);
    uint64_t work_limit = refuter->work_limit;
    bool refuted = !res_refuter_take(refuter, move) || refutes_past(refuter);
    res_walker_undo(refuter->walker, &mark);
    if (refuted || move->summary != RES_SUMMARY_CALL)
        return refuted;
    /* The follower, which does without Z3, has gone into the call; the prover must get as far. */
    if (walker->scene->ring)
        refuter->work_limit = work_limit;
    ResMoves exits = {0};
    return refutes_all(refuter, res_walker_exits(walker, move, &exits), &exits);
}

static void begin(ResRefuter *refuter) {
    refuter->fork = res_walker_mark(refuter->walker);
    refuter->work_limit = refuter->work + REFUTATION_WORK;
}

bool res_refuter_refutes(ResRefuter *refuter, const ResMove *move) {
    begin(refuter);
    return refutes(refuter, move);
}

bool res_refuter_refutes_state(ResRefuter *refuter, const ResCondition *condition) {
    bool refuted = true;
    for (unsigned way = 0; refuted && way < (condition ? res_condition_ways(condition) : 1);
         way++) {
        begin(refuter);
        if (condition)
            res_walker_assume(refuter->walker, condition, way);
        refuted = !settles(refuter, &refuter->fork.snapshot) || refutes_past(refuter);
        res_walker_undo(refuter->walker, &refuter->fork);
    }
    return refuted;
}
