#include "search/doubts.h"

#include "search/splice.h"
#include "x86/abi.h"

/* A rival that is this many bits behind adds nothing to the risk of a history. */
static const double HOPELESS_MARGIN = 18;

/* A rival that was merged into a history which then lost may have lost for a reason of its own. */
static const double SHARED_FATE_MARGIN = 12;

/* What is left of a margin over a rival that was dropped while still on its own way.  The two are
 * then compared on different code, and the rival may not have come to its evidence yet. */
static const double UNREJOINED_SHARE = 0.7;

/* How many moves of the kept history are searched for the point where a rival rejoins it. */
enum { REJOIN_WINDOW = 400 };

/* One pass, newest first, misses a history that was dropped before a rival was merged into it. */
enum { INHERITANCE_PASSES = 2 };

void res_register_set_note_move(ResRegisterSet *set, const ResMove *move, int32_t depth) {
    ResRegisterSet written = {0};
    if (move->kind == RES_MOVE_RUN) {
        for (uint32_t i = 0; i < move->steps; i++)
            res_register_set_note(&written, move->to.block->instructions[move->to.index + i]);
    } else if (move->kind == RES_MOVE_SPLICE) {
        written = move->splice->registers;
    } else {
        res_register_set_note_call(&written);
        bool calls = move->summary == RES_SUMMARY_CALL || move->summary == RES_SUMMARY_BINDING;
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT && !calls; slot++)
            res_register_set_add(&written, slot);
    }
    for (unsigned slot = 0; slot <= RES_FLOAT_CONTROL && move->to.activation->depth > depth; slot++)
        if (res_abi_is_preserved(slot))
            written.words[0] &= ~(UINT64_C(1) << slot);
    res_register_set_merge(set, &written);
}

static bool is_kept(const ResTree *tree, const ResNode *node) {
    return node->depth < tree->trail.count && res_tree_at(tree, node->depth)->path == node->path;
}

/* The kept history's score once it has as many steps as @loser, which left it at depth @fork. */
static double score_beside(const ResTree *tree, uint32_t fork, const ResNode *loser) {
    uint32_t depth = fork + 1;
    while (depth + 1 < tree->trail.count && res_tree_at(tree, depth)->steps < loser->steps)
        depth++;
    return res_tree_at(tree, depth)->score;
}

static double find_margin(const ResTree *tree, uint32_t fork, const ResNode *loser,
                          const ResNode *merged) {
    if (!merged)
        return score_beside(tree, fork, loser) - loser->score;
    while (!is_kept(tree, merged) && merged->beaten_by)
        merged = merged->beaten_by;
    if (is_kept(tree, merged))
        return merged->score - loser->score;
    return score_beside(tree, fork, loser) - loser->score + SHARED_FATE_MARGIN;
}

static bool end_alike(const ResMove *a, const ResMove *b) {
    return a->steps && b->steps && res_move_last(a) == res_move_last(b) &&
           res_activations_alike(a->to.activation, b->to.activation);
}

/* A summary is true whatever happened inside it. */
static bool covers(const ResMove *kept, const ResMove *rival) {
    if (kept->kind == RES_MOVE_SPLICE || kept->summary == RES_SUMMARY_STRETCH)
        return true;
    return kept->kind == RES_MOVE_SUMMARY && rival->to.activation->call == kept->to.block &&
           rival->to.activation->caller == kept->to.activation;
}

static size_t bucket_of(const ResMove *move) {
    return (size_t)((uintptr_t)move->to.block * UINT64_C(0x9e3779b97f4a7c15) >> 54);
}

/* Finds the nearest kept move that ends as one of the @count moves of @rival does, and returns how
 * many of those come before it.  Its depth is left in @rejoin. */
static uint32_t find_rejoin(const ResTree *tree, uint32_t fork, ResNode *const *rival,
                            uint32_t count, uint32_t *rejoin) {
    uint32_t end = MIN(tree->trail.count, fork + 1 + REJOIN_WINDOW), own = count, best = UINT32_MAX;
    uint16_t first[1024] = {0}; /* by block, the newest rival move, counted from 1 */
    for (uint32_t i = MIN(count, REJOIN_WINDOW); i > 0; i--)
        first[bucket_of(&rival[i - 1]->move)] = (uint16_t)i;
    for (uint32_t at = fork + 1; at < end && at - fork < best; at++) {
        const ResMove *kept = &res_tree_at(tree, at)->move;
        uint32_t i = first[bucket_of(kept)];
        while (i && i <= count && !end_alike(kept, &rival[i - 1]->move))
            i++;
        if (i && i <= count && at - fork + i < best) {
            best = at - fork + i;
            own = i - 1;
            *rejoin = at;
        }
    }
    return own;
}

static void describe_rejoin(ResDoubt *doubt, const ResTree *tree, ResNode *const *rival,
                            uint32_t count) {
    uint32_t rejoin = 0, own = find_rejoin(tree, doubt->fork, rival, count, &rejoin);
    if (!rejoin)
        return;
    const ResNode *shared = res_tree_at(tree, doubt->fork), *kept = res_tree_at(tree, rejoin);
    int32_t depth = MAX(shared->move.to.activation->depth, kept->move.to.activation->depth);
    doubt->alternative.oldest = kept->parent->steps + 1;
    doubt->alternative.steps = rival[own]->parent->steps + 1 - shared->steps;
    doubt->calls = false;
    for (uint32_t i = 0; i < own; i++) {
        res_register_set_note_move(&doubt->registers, &rival[i]->move, depth);
        doubt->calls |= rival[i]->move.kind != RES_MOVE_RUN ||
                        rival[i]->move.to.activation != shared->move.to.activation;
    }
}

/* The last node that @loser shares with the kept history, or NULL if the two never part. */
static const ResNode *find_fork(const ResTree *tree, const ResNode *loser) {
    const ResNode *fork = loser;
    while (!is_kept(tree, fork))
        fork = fork->parent;
    return fork == loser || fork->depth + 1 >= tree->trail.count ? NULL : fork;
}

typedef struct {
    const ResNode *fork;
    double margin;
} Verdict;

/* A rival that was merged into another has that one's future.  So it is as near to the kept history
 * as the best that went on from there, less what it lost in the merge. */
static void inherit_margins(const ResDrop *drops, Verdict *verdicts, uint32_t count) {
    g_autoptr(GHashTable) best_through = g_hash_table_new(NULL, NULL); /* verdicts, by path */
    for (unsigned pass = 0; pass < INHERITANCE_PASSES; pass++) {
        for (uint32_t i = count; i-- > 0;) {
            const ResDrop *drop = &drops[i];
            Verdict *verdict = &verdicts[i];
            if (!verdict->fork)
                continue;
            const Verdict *heir =
                drop->merged
                    ? g_hash_table_lookup(best_through, GSIZE_TO_POINTER(drop->merged->path))
                    : NULL;
            if (heir)
                verdict->margin =
                    MIN(verdict->margin,
                        heir->margin + MAX(0, drop->merged->score - drop->loser->score));
            if (verdict->margin >= HOPELESS_MARGIN)
                continue;
            for (const ResNode *node = drop->loser; node != verdict->fork; node = node->parent) {
                const Verdict *best =
                    g_hash_table_lookup(best_through, GSIZE_TO_POINTER(node->path));
                if (best && best != verdict && best->margin <= verdict->margin)
                    break;
                g_hash_table_insert(best_through, GSIZE_TO_POINTER(node->path), verdict);
            }
        }
    }
}

static void add_doubt(ResDoubts *doubts, const ResTree *tree, const ResDrop *drop,
                      const ResNode *fork, double margin) {
    ResNode *loser = drop->loser;
    if (margin >= HOPELESS_MARGIN)
        return;
    uint32_t count = loser->depth - fork->depth;
    g_autofree ResNode **rival = g_new(ResNode *, count);
    for (uint32_t i = count; i-- > 0; loser = loser->parent)
        rival[i] = loser;
    if (!rival[0]->move.steps || covers(&res_tree_at(tree, fork->depth + 1)->move, &rival[0]->move))
        return;
    ResDoubt doubt = {.alternative = {.newest = fork->steps + 1,
                                      .pc = res_move_last(&rival[0]->move)->address,
                                      .margin = margin},
                      .move = rival[0]->move,
                      .fork = fork->depth,
                      .calls = true};
    describe_rejoin(&doubt, tree, rival, count);
    if (margin > 0 && !drop->merged && !doubt.alternative.oldest)
        doubt.alternative.margin *= UNREJOINED_SHARE;
    RES_PUSH(*doubts) = doubt;
}

void res_doubts_add(ResDoubts *doubts, const ResTree *tree, const ResDrop *drops, uint32_t count) {
    g_autofree Verdict *verdicts = g_new(Verdict, count);
    for (uint32_t i = 0; i < count; i++) {
        const ResNode *fork = find_fork(tree, drops[i].loser);
        verdicts[i] = (Verdict){
            fork, fork ? find_margin(tree, fork->depth, drops[i].loser, drops[i].merged) : 0};
    }
    inherit_margins(drops, verdicts, count);
    for (uint32_t i = count; i-- > 0;)
        if (verdicts[i].fork)
            add_doubt(doubts, tree, &drops[i], verdicts[i].fork, verdicts[i].margin);
}
