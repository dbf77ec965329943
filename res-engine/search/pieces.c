#include "search/pieces.h"

/* How often the likely walk may go back to give up a guess about memory. */
enum { MAX_RETRIES = 64 };

void res_pieces_cut(ResPieces *pieces, const ResTree *tree, const ResSpans *proven,
                    const ResGuessedSpans *guessed) {
    uint32_t proof = 0, guess = 0;
    for (uint32_t depth = 1; depth < tree->trail.count; depth++) {
        const ResNode *node = res_tree_at(tree, depth);
        ResPosition after = node->parent->steps;
        do {
            while (proof < proven->count && proven->items[proof].oldest <= after)
                proof++;
            while (guess < guessed->count && guessed->items[guess].span.oldest <= after)
                guess++;
            ResMoment sure =
                proof < proven->count ? proven->items[proof] : (ResMoment){UINT64_MAX, UINT64_MAX};
            ResMoment unsure = guess < guessed->count ? guessed->items[guess].span
                                                      : (ResMoment){UINT64_MAX, UINT64_MAX};
            ResPiece piece = {node->move, after, RES_LIKELY, NULL};
            ResPosition end = MIN(sure.newest, unsure.newest) - 1;
            if (sure.newest <= after + 1) {
                piece.grade = RES_PROVEN;
                end = sure.oldest;
            } else if (unsure.newest <= after + 1) {
                piece.grade = RES_GUESSED;
                piece.rival_registers = &guessed->items[guess].registers;
                end = MIN(unsure.oldest, sure.newest - 1);
            }
            if (piece.move.kind == RES_MOVE_RUN)
                piece.move = res_move_part(&node->move, after - node->parent->steps,
                                           MIN(end, node->steps) - after);
            RES_PUSH(*pieces) = piece;
            after += piece.move.steps;
        } while (after < node->steps);
    }
}

static bool is_skipped(const ResPiece *piece) {
    return piece->grade == RES_GUESSED;
}

/* Goes over the guessed pieces from @first on, and returns how many they are. */
static uint32_t skip(const ResPieces *pieces, uint32_t first, ResWalker *walker,
                     const ResSnapshot *best) {
    ResMoves moves = {0};
    for (uint32_t i = first; i < pieces->count && is_skipped(&pieces->items[i]); i++)
        RES_PUSH(moves) = pieces->items[i].move;
    int32_t depth = MAX(walker->at.place.activation->depth, RES_LAST(moves).to.activation->depth);
    ResRegisterSet registers = {0};
    for (const ResPiece *piece = pieces->items + first; piece < pieces->items + first + moves.count;
         piece++) {
        res_register_set_note_move(&registers, &piece->move, depth);
        if (piece->rival_registers)
            res_register_set_merge(&registers, piece->rival_registers);
    }
    ResPosition oldest = pieces->items[first + moves.count - 1].after + RES_LAST(moves).steps;
    g_auto(ResRanges) memory = {0};
    for (uint32_t i = res_snapshot_first_access_after(best, walker->at.steps);
         i < best->accesses.count && best->accesses.items[i].moment.newest <= oldest; i++)
        if (best->accesses.items[i].kind != RES_ACCESS_LOAD && best->accesses.items[i].resolved)
            res_ranges_add(&memory, best->accesses.items[i].range);
    res_walker_skip(walker, moves.items, moves.count, &registers, &memory);
    g_free(moves.items);
    return moves.count;
}

typedef struct {
    ResWalkerMark before;
    uint32_t piece;
} Stage;

void res_pieces_walk(ResPieces *pieces, ResWalker *walker, const ResSnapshot *best) {
    RES_VECTOR(Stage) stages = {0};
    RES_VECTOR(ResGuess) careful = {0};
    ResSnapshot *snapshot = &walker->snapshot;
    uint32_t next = 0;
    while (next < pieces->count) {
        RES_PUSH(stages) = (Stage){res_walker_mark(walker), next};
        if (is_skipped(&pieces->items[next]))
            next += skip(pieces, next, walker, best);
        else
            res_walker_move(walker, &pieces->items[next++].move);
        for (uint32_t i = 0; i < careful.count; i++)
            if (careful.items[i] >= RES_LAST(stages).before.snapshot.accesses)
                res_snapshot_be_careful(snapshot, careful.items[i]);
        ResGuess guess = 0;
        if (res_snapshot_settle(snapshot, &guess) == RES_FEASIBLE)
            continue;
        bool retries = guess && careful.count < MAX_RETRIES;
        while (retries && RES_LAST(stages).before.snapshot.accesses > guess)
            stages.count--;
        res_walker_undo(walker, &RES_LAST(stages).before);
        next = stages.items[--stages.count].piece;
        if (!retries)
            break;
        RES_PUSH(careful) = guess;
    }
    for (; next < pieces->count; next++)
        if (pieces->items[next].grade == RES_LIKELY)
            pieces->items[next].grade = RES_GUESSED;
    g_free(stages.items);
    g_free(careful.items);
}
