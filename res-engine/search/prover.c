#include "search/prover.h"

#include "search/choices.h"
#include "snapshot/smt.h"

/* How far back a rival is followed, and how many steps may be undone to refute it. */
enum { REFUTATION_DEPTH = 96, REFUTATION_WORK = 1500 };

/* The steps that a whole proof may undo, and the questions that it may put to Z3. */
enum { PROOF_WORK = 150000, PROOF_QUESTIONS = 24 };

typedef struct {
    ResWalker *walker;
    const ResTree *tree;
    ResSmt *smt;
    uint32_t depth; /* of the move that holds the next step */
    uint64_t work, work_limit;
    unsigned questions;
    ResWalkerMark fork;
} Prover;

static bool take(Prover *prover, const ResMove *move) {
    ResSnapshot *snapshot = &prover->walker->snapshot;
    ResSnapshotMark before = res_snapshot_mark(snapshot);
    res_walker_move(prover->walker, move);
    prover->work += move->steps;
    ResSuspect suspect;
    return res_snapshot_settle(snapshot, &suspect) == RES_FEASIBLE &&
           res_snapshot_separate(snapshot, &before) == RES_FEASIBLE;
}

static bool list_choices(const Prover *prover, ResMoves *moves) {
    ResWalker *walker = prover->walker;
    return res_choices_before(walker->scene, walker->at.place, res_walker_register(walker, RES_R11),
                              true, moves);
}

static bool refutes(Prover *prover, const ResMove *move);

static bool refutes_all(Prover *prover, bool complete, ResMoves *moves) {
    for (uint32_t i = 0; complete && i < moves->count; i++)
        complete = refutes(prover, &moves->items[i]);
    g_free(moves->items);
    return complete;
}

static bool refutes_past(Prover *prover) {
    ResMoves moves = {0};
    return prover->walker->at.steps < prover->fork.at.steps + REFUTATION_DEPTH &&
           prover->work < prover->work_limit &&
           refutes_all(prover, list_choices(prover, &moves), &moves);
}

static bool z3_refutes(Prover *prover) {
    if (prover->questions >= PROOF_QUESTIONS ||
        prover->walker->at.steps < prover->fork.at.steps + REFUTATION_DEPTH / 4)
        return false;
    prover->questions++;
    if (res_smt_refutes(prover->smt, &prover->walker->snapshot.solver,
                        &prover->fork.snapshot.solver))
        return true;
    /* With fewer constraints the answer would be the same. */
    prover->work_limit = 0;
    return false;
}

static bool refutes(Prover *prover, const ResMove *move) {
    ResWalkerMark mark = res_walker_mark(prover->walker);
    bool refuted =
        !take(prover, move) || refutes_past(prover) || (prover->work_limit && z3_refutes(prover));
    res_walker_undo(prover->walker, &mark);
    if (refuted || move->summary != RES_SUMMARY_CALL)
        return refuted;
    ResMoves exits = {0};
    return refutes_all(prover, res_choices_of_exit(prover->walker->scene, move, NULL, &exits),
                       &exits);
}

static bool same_start(const ResMove *a, const ResMove *b) {
    return a->kind == b->kind && a->summary == b->summary && a->to.activation == b->to.activation &&
           a->to.block == b->to.block && (!a->steps || res_move_last(a) == res_move_last(b));
}

/* Whether @own is the only one of @moves that fits.  Cuts it to the length of that one. */
static bool is_sole(Prover *prover, bool complete, ResMoves *moves, ResMove *own) {
    bool found = false;
    for (const ResMove *move = moves->items; complete && move < moves->items + moves->count;
         move++) {
        const ResActivation *inner = own->to.activation;
        if (same_start(move, own)) {
            found = true;
            if (move->steps < own->steps)
                *own = *move;
        } else if (move->summary == RES_SUMMARY_CALL && inner->call == move->to.block &&
                   inner->caller == move->to.activation) {
            ResMoves exits = {0};
            found = complete =
                is_sole(prover, res_choices_of_exit(prover->walker->scene, move, NULL, &exits),
                        &exits, own);
        } else {
            prover->work_limit = prover->work + REFUTATION_WORK;
            complete = refutes(prover, move);
        }
    }
    g_free(moves->items);
    return complete && found;
}

static bool find_foothold(const Prover *prover, ResMove *move) {
    ResStop stop;
    return res_choice_of_foothold(prover->walker->scene, prover->walker->at.place, move, &stop);
}

static bool must_come_next(Prover *prover, ResMove *own) {
    ResMove foothold;
    if (own->summary == RES_SUMMARY_STRETCH)
        return find_foothold(prover, &foothold) && same_start(&foothold, own);
    ResMoves moves = {0};
    prover->fork = res_walker_mark(prover->walker);
    return own->kind != RES_MOVE_SPLICE &&
           is_sole(prover, list_choices(prover, &moves), &moves, own);
}

static void add_span(ResSpans *spans, ResPosition after, ResPosition oldest) {
    if (spans->count && RES_LAST(*spans).oldest == after)
        RES_LAST(*spans).oldest = oldest;
    else if (oldest > after)
        RES_PUSH(*spans) = (ResMoment){after + 1, oldest};
}

/* Goes on at the nearest foothold.  Behind a gap, steps only claim to have come earlier than those
 * listed before them; so once a likely step is among those, no later claim is proven. */
static bool leap(Prover *prover, const ResHistory *history, bool *gap) {
    ResWalker *walker = prover->walker;
    ResMove foothold;
    uint32_t first = prover->depth;
    if (!find_foothold(prover, &foothold) || !foothold.steps)
        return false;
    ResPosition position =
        res_tree_find_foothold(prover->tree, foothold.to, walker->at.steps, &prover->depth);
    if (!position || position > history->steps ||
        res_tree_at(prover->tree, prover->depth)->move.to.activation != foothold.to.activation)
        return false;
    for (uint32_t depth = first; depth <= prover->depth; depth++) {
        const ResNode *node = res_tree_at(prover->tree, depth);
        bool guessed = res_history_guesses(history, node);
        *gap |= guessed || node->move.kind != RES_MOVE_RUN;
        if (guessed ? !node->region : *gap)
            return false;
    }
    res_walker_leap(walker, foothold.to, position - walker->at.steps);
    prover->work += REFUTATION_DEPTH;
    ResSuspect suspect;
    return res_snapshot_settle(&walker->snapshot, &suspect) == RES_FEASIBLE;
}

void res_prove(ResWalker *walker, const ResHistory *history, ResSpans *proven) {
    const ResTree *tree = history->tree;
    Prover prover = {.walker = walker, .tree = tree, .smt = res_smt_new(), .depth = 1};
    walker->at.smashed = tree->walker.at.smashed;
    bool gap = false;
    ResWalkerMark good = res_walker_mark(walker);
    while (walker->at.steps < history->steps && prover.work < PROOF_WORK) {
        const ResNode *node = res_tree_at(tree, prover.depth);
        ResPosition position = walker->at.steps;
        ResMove own = node->move;
        if (own.kind == RES_MOVE_RUN)
            own = res_move_part(&own, position - node->parent->steps,
                                MIN(node->steps, history->steps) - position);
        if (prover.depth <= history->given || must_come_next(&prover, &own)) {
            if (!take(&prover, &own))
                break;
            gap |= own.kind != RES_MOVE_RUN && own.kind != RES_MOVE_PARTIAL;
            add_span(proven, position, walker->at.steps);
            if (own.steps)
                good = res_walker_mark(walker);
        } else if (!leap(&prover, history, &gap)) {
            break;
        }
        prover.depth += walker->at.steps == res_tree_at(tree, prover.depth)->steps;
    }
    res_walker_undo(walker, &good);
    res_smt_free(prover.smt);
}
