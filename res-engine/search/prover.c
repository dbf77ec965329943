#include "search/prover.h"

#include "search/choices.h"
#include "search/refuter.h"

/* The steps that a whole proof may undo, and what a leap counts as. */
enum { PROOF_WORK = 150000, LEAP_WORK = 100 };

/* The steps that it may undo besides, for each breadcrumb that it has passed. */
enum { CRUMB_WORK = 200 };

typedef struct {
    ResWalker *walker;
    const ResTree *tree;
    ResRefuter refuter;
    uint32_t depth; /* of the move that holds the next step */
} Prover;

void res_history_find_bindings(const ResHistory *history) {
    g_autoptr(GHashTable) bound = g_hash_table_new(NULL, NULL);
    for (uint32_t depth = res_tree_depth_at(history->tree, history->steps); depth > 0; depth--) {
        ResNode *node = res_tree_at(history->tree, depth);
        const ResMove *move = &node->move;
        node->may_bind = (move->presumes_bound || move->summary == RES_SUMMARY_BINDING) &&
                         !res_history_guesses(history, node) &&
                         g_hash_table_add(bound, (gpointer)res_move_last(move));
    }
}

ResMove res_history_move(const ResNode *node) {
    ResMove move = node->move;
    if (node->may_bind) {
        move.kind = RES_MOVE_SUMMARY;
        move.summary = RES_SUMMARY_BINDING;
    }
    return move;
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
                is_sole(prover, res_walker_exits(prover->walker, move, &exits), &exits, own);
        } else {
            complete = res_refuter_refutes(&prover->refuter, move);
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

    return own->kind != RES_MOVE_SPLICE &&
           is_sole(prover, res_refuter_choices(&prover->refuter, &moves), &moves, own);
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
        *gap |= guessed || res_history_move(node).kind != RES_MOVE_RUN;
        if (guessed ? !node->region : *gap)
            return false;
    }
    res_walker_leap(walker, foothold.to, position - walker->at.steps);
    prover->refuter.work += LEAP_WORK;
    ResSuspect suspect;
    return res_snapshot_settle(&walker->snapshot, &suspect) == RES_FEASIBLE;
}

static bool has_work_left(const Prover *prover) {
    return prover->refuter.work < PROOF_WORK + (uint64_t)CRUMB_WORK * prover->walker->at.ring.next;
}

void res_prove(ResWalker *walker, const ResHistory *history, ResSpans *proven) {
    const ResTree *tree = history->tree;
    Prover prover = {.walker = walker, .tree = tree, .depth = 1};
    res_refuter_init(&prover.refuter, walker);
    /* Setting Z3 up takes longer than all the rest for a thread that merely sleeps. */
    const ResScene *scene = walker->scene;
    if (scene->cast->is_drafting ||
        (scene->thread != res_core_thread(scene->core, 0) && scene->thread->syscall >= 0))
        res_refuter_spare_solver(&prover.refuter);
    walker->at.smashed = tree->walker.at.smashed;
    bool gap = false;
    ResWalkerMark good = res_walker_mark(walker);
    while (walker->at.steps < history->steps && has_work_left(&prover)) {
        const ResNode *node = res_tree_at(tree, prover.depth);
        ResPosition position = walker->at.steps;
        ResMove own = res_history_move(node);
        if (own.kind == RES_MOVE_RUN)
            own = res_move_part(&own, position - node->parent->steps,
                                MIN(node->steps, history->steps) - position);
        if (own.kind == RES_MOVE_ASSUME) {
            prover.depth++;
            continue;
        }
        if (prover.depth <= history->given || must_come_next(&prover, &own)) {
            if (!res_refuter_take(&prover.refuter, &own))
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
    res_refuter_deinit(&prover.refuter);
}
