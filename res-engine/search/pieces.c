#include "search/pieces.h"

/* How many pieces a walk may go over again: at first, and for each piece that there is. */
enum { FREE_REPEATS = 20000, REPEATS_PER_PIECE = 8 };

void res_pieces_cut(ResPieces *pieces, const ResHistory *history, const ResSpans *proven) {
    uint32_t proof = 0;
    ResPosition after = 0;
    for (uint32_t depth = 1; after < history->steps; depth++) {
        const ResNode *node = res_tree_at(history->tree, depth);
        do {
            while (proof < proven->count && proven->items[proof].oldest <= after)
                proof++;
            ResMoment sure =
                proof < proven->count ? proven->items[proof] : (ResMoment){UINT64_MAX, UINT64_MAX};
            ResPiece piece = {.move = res_history_move(node), .after = after, .grade = RES_PROVEN};
            if (sure.newest > after + 1) {
                piece.grade = res_history_guesses(history, node) ? RES_GUESSED : RES_LIKELY;
                piece.region = node->region;
            }
            ResPosition end =
                MIN(piece.grade == RES_PROVEN ? sure.oldest : sure.newest - 1, history->steps);
            if (piece.move.kind == RES_MOVE_RUN)
                piece.move = res_move_part(&node->move, after - node->parent->steps,
                                           MIN(end, node->steps) - after);
            RES_PUSH(*pieces) = piece;
            after += piece.move.steps;
        } while (after < MIN(node->steps, history->steps));
    }
}

void res_pieces_interrupt(ResPieces *pieces, const ResWalker *walker) {
    const ResPosition *step = walker->interruptions.items;
    uint32_t left = walker->interruptions.count;
    if (!left)
        return;
    ResPieces cut = {0};
    for (uint32_t i = 0; i < pieces->count; i++) {
        ResPiece rest = pieces->items[i];
        for (; left && *step <= rest.after + rest.move.steps; step++, left--) {
            uint64_t newer = *step - 1 - rest.after;
            if (newer) {
                RES_PUSH(cut) = rest;
                RES_LAST(cut).move = res_move_part(&rest.move, 0, newer);
                rest.move.steps -= newer;
                rest.after += newer;
            }
            RES_PUSH(cut) = rest;
            RES_LAST(cut).move = (ResMove){.to = rest.move.to, .kind = RES_MOVE_SIGNAL};
        }
        RES_PUSH(cut) = rest;
    }
    g_free(pieces->items);
    *pieces = cut;
}

typedef struct {
    ResWalkerMark before;
    uint32_t piece;
} Stage;

typedef enum { UNTRIED, BLURRED, NO_HELP } Blurring;

typedef struct {
    const ResPieces *pieces;
    ResWalker *walker;
    RES_VECTOR(Stage) stages;
    RES_VECTOR(ResGuess) careful;
    bool *detaches;  /* by piece: the walker lets go of later states before it */
    Blurring *blurs; /* likewise, but only of contested memory */
    uint32_t next;
} Walk;

static void skip(Walk *walk) {
    const ResPiece *pieces = walk->pieces->items;
    const ResRegion *region = pieces[walk->next].region;
    ResMoves moves = {0};
    while (walk->next < walk->pieces->count && pieces[walk->next].region == region)
        RES_PUSH(moves) = pieces[walk->next++].move;
    res_walker_skip(walk->walker, region, moves.items, moves.count);
    g_free(moves.items);
}

/* A hint that does not fit is left out. */
static void take_hint(ResSnapshot *snapshot, uint32_t first_access, const ResAddressHint *hint) {
    for (uint32_t i = first_access; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        if (access->resolved || access->moment.newest != hint->position ||
            access->offset != hint->offset || (access->kind != RES_ACCESS_LOAD) != hint->writes)
            continue;
        ResSnapshotMark mark = res_snapshot_mark(snapshot);
        res_solver_observe(&snapshot->solver, access->base, res_bits_exact(hint->base), 0, 0);
        ResSuspect suspect;
        if (res_snapshot_settle(snapshot, &suspect) != RES_FEASIBLE)
            res_snapshot_undo(snapshot, &mark);
    }
}

static void take_hints(Walk *walk, const ResPiece *piece) {
    ResWalker *walker = walk->walker;
    for (uint32_t i = 0; piece->hints && i < piece->hints->count; i++) {
        const ResAddressHint *hint = &piece->hints->items[i];
        if (piece->after < hint->position && hint->position <= walker->at.steps)
            take_hint(&walker->snapshot, RES_LAST(walk->stages).before.snapshot.accesses, hint);
    }
}

static ResFeasibility take_stage(Walk *walk, ResSuspect *suspect) {
    ResWalker *walker = walk->walker;
    RES_PUSH(walk->stages) = (Stage){res_walker_mark(walker), walk->next};
    const ResPiece *piece = &walk->pieces->items[walk->next];
    if (piece->scene && piece->scene != walker->scene)
        res_walker_switch(walker, piece->scene);
    for (uint32_t i = 0; i < piece->blur_count; i++)
        if (walker->layer <= piece->blurs[i].layer)
            res_walker_blur(walker, piece->blurs[i].range);
    const ResRanges *contested = &walker->scene->cast->contested;
    for (size_t i = 0; walk->blurs[walk->next] == BLURRED && i < contested->count; i++)
        res_walker_blur(walker, contested->items[i]);
    if (walk->detaches[walk->next])
        res_walker_detach(walker);
    if (walker->layer == RES_LIKELY && walk->pieces->items[walk->next].region)
        skip(walk);
    else
        res_walker_move(walker, &walk->pieces->items[walk->next++].move);
    for (uint32_t i = 0; i < walk->careful.count; i++)
        if (walk->careful.items[i] >= RES_LAST(walk->stages).before.snapshot.accesses)
            res_snapshot_be_careful(&walker->snapshot, walk->careful.items[i]);
    ResFeasibility feasibility = res_snapshot_settle(&walker->snapshot, suspect);
    if (feasibility == RES_FEASIBLE && walker->layer == RES_GUESSED)
        take_hints(walk, piece);
    return feasibility;
}

static void undo_stage(Walk *walk) {
    res_walker_undo(walk->walker, &RES_LAST(walk->stages).before);
    walk->next = walk->stages.items[--walk->stages.count].piece;
}

static void give_up(Walk *walk, ResGuess guess) {
    while (walk->walker->snapshot.accesses.count > guess)
        undo_stage(walk);
    RES_PUSH(walk->careful) = guess;
}

/* The accesses from here on get other numbers. */
static void forget_undone_guesses(Walk *walk) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < walk->careful.count; i++)
        if (walk->careful.items[i] < walk->walker->snapshot.accesses.count)
            walk->careful.items[kept++] = walk->careful.items[i];
    walk->careful.count = kept;
}

/* With threads, the fault is likelier to be with their order than with any one's steps. */
static bool blur(Walk *walk) {
    uint32_t failed = RES_LAST(walk->stages).piece;
    if (!walk->walker->parked.count || walk->blurs[failed] != UNTRIED) {
        walk->blurs[failed] = NO_HELP;
        return false;
    }
    undo_stage(walk);
    forget_undone_guesses(walk);
    walk->blurs[failed] = BLURRED;
    return true;
}

/* Older steps were found without regard to a region's own, and may contradict them.  The fault is
 * put on the latest region, or failing that, on the piece itself. */
static bool detach(Walk *walk) {
    const ResPiece *pieces = walk->pieces->items;
    uint32_t failed = RES_LAST(walk->stages).piece, at = failed;
    while (at > 0 && !walk->detaches[at] &&
           !(pieces[at - 1].region && pieces[at - 1].region != pieces[at].region))
        at--;
    if (!at || walk->detaches[at])
        at = failed;
    while (walk->next > at)
        undo_stage(walk);
    if (walk->detaches[at])
        return false;
    forget_undone_guesses(walk);
    return walk->detaches[at] = true;
}

uint32_t res_pieces_walk(const ResPieces *pieces, ResWalker *walker) {
    g_autofree bool *detaches = g_new0(bool, pieces->count);
    g_autofree Blurring *blurs = g_new0(Blurring, pieces->count);
    Walk walk = {.pieces = pieces, .walker = walker, .detaches = detaches, .blurs = blurs};
    uint64_t allowed = FREE_REPEATS + (uint64_t)(REPEATS_PER_PIECE + 1) * pieces->count;
    for (uint64_t taken = 0; walk.next < pieces->count && taken < allowed; taken++) {
        ResSuspect suspect;
        ResFeasibility feasibility = take_stage(&walk, &suspect);
        if (feasibility == RES_GUESS_DOUBTED)
            give_up(&walk, suspect.guess);
        else if (feasibility == RES_INFEASIBLE && !blur(&walk) && !detach(&walk))
            break;
    }
    g_free(walk.stages.items);
    g_free(walk.careful.items);
    return walk.next;
}
