#include "search/beam.h"

#include <math.h>

/* Steps by which a round extends each candidate.  Longer rounds switch between them less often. */
enum { ROUND_STEPS = 24 };

/* Candidates kept after a round, and how many bits behind the best they may be. */
enum { WIDTH = 16 };
static const double THRESHOLD = 18;

/* Steps that one candidate may undo in a round; what it has not tried by then waits. */
enum { ROUND_WORK = 1500 };

/* Steps for which two candidates may differ before one must go. */
enum { MAX_DIVERGENCE = 600 };

/* Moves after which two candidates that know the same are taken to have the same future. */
enum { MERGE_DELAY = 8 };

/* How often dropped candidates are brought back before the search admits that it is lost. */
enum { MAX_REVIVALS = 6 };

/* Rounds without progress after which it does so too. */
enum { MAX_STALLS = 8 };

/* Bits that a dropped candidate is charged for each step since, when some are brought back. */
static const double STALENESS = 1.0 / 32;

static void clear_nodes(ResNodes *nodes) {
    while (nodes->count)
        res_node_unref(nodes->items[--nodes->count]);
}

static void set_best(ResBeam *beam, ResNode *node) {
    res_node_ref(node);
    res_node_unref(beam->best);
    beam->best = node;
}

static void restart_at_tip(ResBeam *beam) {
    set_best(beam, res_tree_tip(&beam->tree));
    clear_nodes(&beam->candidates);
    RES_PUSH(beam->candidates) = res_node_ref(beam->best);
    beam->tree.settled = beam->best->depth;
    beam->horizon = beam->furthest = beam->best->steps;
    beam->revivals = beam->stalls = 0;
    g_hash_table_remove_all(beam->states);
}

void res_beam_init(ResBeam *beam, ResScene *scene, ResHabits *habits) {
    *beam = (ResBeam){.habits = habits,
                      .states =
                          g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)res_node_unref)};
    res_tree_init(&beam->tree, scene, habits);
    restart_at_tip(beam);
}

static void release(ResDrop drop) {
    res_node_unref(drop.loser);
    res_node_unref(drop.merged);
}

void res_beam_deinit(ResBeam *beam) {
    while (beam->drops.count)
        release(beam->drops.items[--beam->drops.count]);
    clear_nodes(&beam->candidates);
    res_node_unref(beam->best);
    g_hash_table_destroy(beam->states);
    res_tree_deinit(&beam->tree);
    res_priors_deinit(&beam->priors);
    g_free(beam->candidates.items);
    g_free(beam->next.items);
    g_free(beam->drops.items);
    g_free(beam->doubts.items);
}

static void drop(ResBeam *beam, ResNode *loser, ResNode *merged) {
    RES_PUSH(beam->drops) = (ResDrop){res_node_ref(loser), merged ? res_node_ref(merged) : NULL,
                                      beam->best->score - loser->score};
}

/* Keeps the better of two nodes with the same recent moves and state.  False if that is not @node.
 */
static bool survives_merging(ResBeam *beam, ResNode *node) {
    uint64_t state = 0;
    const ResNode *recent = node;
    for (int i = 0; i < MERGE_DELAY && recent; i++, recent = recent->parent)
        state = 31 * state + recent->state;
    gpointer key = GSIZE_TO_POINTER(state);
    ResNode *other = g_hash_table_lookup(beam->states, key);

    if (other && other->path != node->path && !node->retried && other->depth > beam->tree.settled) {
        /* Once round a loop that tells nothing is as good as any number of times. */
        if (node->score <= other->score || res_node_ancestor(node, other->depth) == other) {
            drop(beam, node, other);
            return false;
        }
        drop(beam, other, node);
        if (!other->beaten_by)
            other->beaten_by = res_node_ref(node);
    }
    g_hash_table_insert(beam->states, key, res_node_ref(node));
    return true;
}

static int by_score(const void *a, const void *b) {
    const ResNode *left = *(ResNode *const *)a, *right = *(ResNode *const *)b;
    return (left->score < right->score) - (left->score > right->score);
}

static void explore(ResBeam *beam, ResNode *node);

static void explore_children(ResBeam *beam, ResNode *node) {
    ResPriors *priors = &beam->priors;
    res_priors_find(priors, &beam->tree.walker, beam->habits, node->context);
    uint32_t count = priors->moves.count;
    ResPlace place = node->move.to, call;
    bool at_entry = place.block && place.block == place.block->routine->entry;
    /* The entry of a thread's first function may also be the head of its loop. */
    node->finished = count ? at_entry && !place.index &&
                                 res_frames_caller(beam->tree.walker.scene->frames,
                                                   place.activation, &call) == RES_CALLER_STARTUP
                           : !place.block || at_entry;
    if (node->finished)
        RES_PUSH(beam->next) = res_node_ref(node);
    if (!count)
        return;
    g_autofree ResNode **children = g_new(ResNode *, count);
    for (uint32_t i = 0; i < count; i++)
        children[i] =
            res_node_new(node, &priors->moves.items[i], log2(priors->probabilities.items[i]));
    qsort(children, count, sizeof(ResNode *), by_score);
    for (uint32_t i = 0; i < count; i++) {
        explore(beam, children[i]);
        res_node_unref(children[i]);
    }
}

/* Takes @node to the horizon in every way that is worth it, and leaves the rest for later. */
static void explore(ResBeam *beam, ResNode *node) {
    if (node->finished || node->score < beam->floor || beam->tree.work > beam->work_limit ||
        (node->state && node->steps >= beam->horizon)) {
        RES_PUSH(beam->next) = res_node_ref(node);
        return;
    }
    bool is_new = !node->state;
    ResNode *retry;
    if (!res_tree_walk(&beam->tree, node, &retry)) {
        if (retry)
            explore(beam, retry);
        res_node_unref(retry);
    } else if (is_new && !survives_merging(beam, node)) {
        return;
    } else if (node->steps >= beam->horizon) {
        RES_PUSH(beam->next) = res_node_ref(node);
    } else {
        explore_children(beam, node);
    }
}

static bool is_beaten(const ResBeam *beam, const ResNode *node) {
    for (; node->depth > beam->tree.settled; node = node->parent)
        if (node->beaten_by)
            return true;
    return false;
}

/* Keeps the order of exploration, in which neighbours share the most moves. */
static void select_candidates(ResBeam *beam) {
    ResNodes *next = &beam->next, *kept = &beam->candidates;
    clear_nodes(kept);
    for (uint32_t i = 0; i < next->count; i++)
        if (!is_beaten(beam, next->items[i]))
            RES_PUSH(*kept) = next->items[i];
    if (!kept->count) {
        clear_nodes(next);
        return;
    }
    qsort(kept->items, kept->count, sizeof(ResNode *), by_score);
    ResNode *leader = kept->items[0];
    double bar = MAX(leader->score - THRESHOLD, kept->items[MIN(kept->count, WIDTH) - 1]->score);
    if (leader->state)
        set_best(beam, leader);
    kept->count = 0;
    for (uint32_t i = 0; i < next->count; i++) {
        ResNode *node = next->items[i];
        if (is_beaten(beam, node))
            continue;
        bool near = MAX(leader->steps, node->steps) - res_node_common(leader, node)->steps <=
                    MAX_DIVERGENCE;
        if (node == leader || (node->score >= bar && near && kept->count < 2 * WIDTH))
            RES_PUSH(*kept) = res_node_ref(node);
        else
            drop(beam, node, NULL);
    }
    clear_nodes(next);
}

void res_beam_visit_best(ResBeam *beam) {
    ResNode *retry;
    res_tree_walk(&beam->tree, beam->best, &retry);
    res_node_unref(retry);
}

static void judge_drops(ResBeam *beam) {
    res_doubts_add(&beam->doubts, &beam->tree, beam->drops.items, beam->drops.count);
    while (beam->drops.count)
        release(beam->drops.items[--beam->drops.count]);
}

static gint by_promise(gconstpointer a, gconstpointer b) {
    const ResDrop *left = a, *right = b;
    double lead = left->lag - right->lag -
                  STALENESS * ((double)left->loser->steps - (double)right->loser->steps);
    return (lead > 0) - (lead < 0);
}

/* Every candidate has failed, so the truth may be among those that were dropped. */
static bool revive(ResBeam *beam) {
    if (beam->revivals++ >= MAX_REVIVALS)
        return false;
    qsort(beam->drops.items, beam->drops.count, sizeof(ResDrop), by_promise);
    ResNode *settled = res_tree_at(&beam->tree, beam->tree.settled);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < beam->drops.count; i++) {
        ResDrop drop = beam->drops.items[i];
        if (beam->candidates.count >= WIDTH ||
            res_node_ancestor(drop.loser, settled->depth)->path != settled->path) {
            beam->drops.items[kept++] = drop;
            continue;
        }
        for (ResNode *node = drop.loser; node->depth > settled->depth; node = node->parent)
            g_clear_pointer(&node->beaten_by, res_node_unref);
        beam->horizon = MIN(beam->horizon, drop.loser->steps);
        RES_PUSH(beam->candidates) = res_node_ref(drop.loser);
        release(drop);
    }
    beam->drops.count = kept;
    g_hash_table_remove_all(beam->states);
    return beam->candidates.count;
}

ResBeamStatus res_beam_advance(ResBeam *beam) {
    beam->horizon += ROUND_STEPS;
    beam->floor = -INFINITY;
    for (uint32_t i = 0; i < beam->candidates.count; i++)
        beam->floor = MAX(beam->floor, beam->candidates.items[i]->score - THRESHOLD);
    for (uint32_t i = 0; i < beam->candidates.count; i++) {
        ResNode *node = beam->candidates.items[i];
        beam->work_limit = beam->tree.work + ROUND_WORK + MAX_DIVERGENCE;
        if (!is_beaten(beam, node))
            explore(beam, node);
    }
    uint64_t path = beam->best->path;
    select_candidates(beam);
    beam->stalls = beam->best->path == path && !beam->best->finished ? beam->stalls + 1 : 0;
    if (beam->stalls > MAX_STALLS)
        return RES_BEAM_LOST;
    if (!beam->candidates.count)
        return revive(beam) ? RES_BEAM_GOING : RES_BEAM_LOST;
    if (beam->best->steps > beam->furthest + ROUND_STEPS) {
        beam->furthest = beam->best->steps;
        beam->revivals = 0;
    }
    /* Candidates that lag are not to be left further and further behind. */
    uint64_t reached = 0;
    bool going = false;
    for (uint32_t i = 0; i < beam->candidates.count; i++) {
        reached = MAX(reached, beam->candidates.items[i]->steps);
        going |= !beam->candidates.items[i]->finished;
    }
    beam->horizon = MIN(beam->horizon, reached);

    return going ? RES_BEAM_GOING : RES_BEAM_FINISHED;
}

void res_beam_commit(ResBeam *beam) {
    res_beam_visit_best(beam);
    for (uint32_t i = 0; i < beam->candidates.count; i++)
        drop(beam, beam->candidates.items[i], NULL);
    judge_drops(beam);
    restart_at_tip(beam);
}

static void forget_doubts(ResBeam *beam, uint32_t depth) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < beam->doubts.count; i++) {
        ResDoubt doubt = beam->doubts.items[i];
        if (doubt.alternative.oldest > beam->best->steps)
            doubt.alternative.oldest = doubt.alternative.steps = 0;
        if (doubt.fork < depth)
            beam->doubts.items[kept++] = doubt;
    }
    beam->doubts.count = kept;
}

void res_beam_restart(ResBeam *beam, ResNode *node) {
    set_best(beam, node);
    res_beam_visit_best(beam);
    restart_at_tip(beam);
}

void res_beam_rewind(ResBeam *beam, uint32_t depth) {
    res_beam_restart(beam, res_tree_at(&beam->tree, depth));
    forget_doubts(beam, depth);
}

/* Puts the walker on @node, which it takes over, or if that does not fit, on the best candidate. */
static bool walk_with_retries(ResBeam *beam, ResNode *node) {
    bool fits = false;
    for (double floor = node->score - 2 * THRESHOLD; node && !fits && node->score > floor;) {
        ResNode *retry;
        fits = res_tree_walk(&beam->tree, node, &retry);
        res_node_unref(node);
        node = retry;
    }
    res_node_unref(node);
    if (!fits)
        res_beam_visit_best(beam);
    return fits;
}

bool res_beam_force(ResBeam *beam, const ResMove *move) {
    bool fits = walk_with_retries(beam, res_node_new(beam->best, move, 0));
    restart_at_tip(beam);
    return fits;
}

bool res_beam_insist(ResBeam *beam, const ResMove *move) {
    if (res_beam_force(beam, move))
        return true;
    ResNode *node = res_node_new(beam->best, move, 0);
    node->detaches = true;
    bool fits = walk_with_retries(beam, node);
    restart_at_tip(beam);
    return fits;
}

bool res_beam_confirm(ResBeam *beam, const ResMove *move, uint32_t depth) {
    if (!walk_with_retries(beam, res_node_new(beam->best, move, 0)))
        return false;
    set_best(beam, res_tree_tip(&beam->tree));
    res_beam_commit(beam);
    forget_doubts(beam, depth);
    return true;
}

void res_beam_skip(ResBeam *beam, const ResRegion *region) {
    ResNode *node = res_node_ref(beam->best);
    for (uint32_t i = 0; i < region->moves.count; i++) {
        node = res_node_new(node, &region->moves.items[i], 0);
        node->region = region;
        node->transfer.to = 0;
        res_node_unref(node->parent);
    }
    node->ends_region = true;
    walk_with_retries(beam, node);
    restart_at_tip(beam);
}
