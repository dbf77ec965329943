#include "search/loops.h"

/* Rounds of a loop that are walked back before a splice is tried, and moves looked at for them. */
enum { ROUNDS = 8, WINDOW = 2048 };

/* Steps that may be run in vain: at first, and for each one that the beam has undone. */
enum { FREE_STEPS = 1 << 24, STEPS_PER_WORK = 8 };

/* What setting up the runs of one attempt costs, in steps. */
enum { ATTEMPT_STEPS = 20000 };

void res_loops_init(ResLoops *loops) {
    *loops = (ResLoops){.splices = g_ptr_array_new_with_free_func((GDestroyNotify)res_splice_free),
                        .retries = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void res_loops_deinit(ResLoops *loops) {
    g_ptr_array_unref(loops->splices);
    g_hash_table_destroy(loops->retries);
}

typedef struct {
    unsigned failures;
    uint64_t next_work; /* when it is worth another try */
} Retry;

/* The node at which the history was at the place of @node @rounds times ago, in the same call. */
static const ResNode *rounds_ago(const ResNode *node, unsigned rounds) {
    ResPlace place = node->move.to;
    for (unsigned looked = 0; looked < WINDOW && (node = node->parent); looked++) {
        if (node->move.to.activation->depth < place.activation->depth)
            break;
        if (node->move.to.activation == place.activation && node->move.to.pc == place.pc &&
            --rounds == 0)
            return node;
    }
    return NULL;
}

static bool splice_at_best(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits,
                           uint32_t confirmed) {
    ResMove move;
    res_beam_visit_best(beam);
    ResSplice *splice = res_splice_find(&beam->tree, &limits, &move);
    if (splice)
        g_ptr_array_add(loops->splices, splice);
    if (!splice || !res_beam_confirm(beam, &move, confirmed)) {
        loops->wasted += limits.spent + ATTEMPT_STEPS;
        return false;
    }
    loops->spliced += move.steps;
    return true;
}

static bool can_afford(const ResLoops *loops, const ResBeam *beam) {
    return loops->wasted < FREE_STEPS + STEPS_PER_WORK * beam->tree.work;
}

bool res_loops_try(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits) {
    const ResNode *first = can_afford(loops, beam) ? rounds_ago(beam->best, ROUNDS) : NULL;
    if (!first)
        return false;
    gpointer key = (gpointer)beam->best->move.to.block;
    Retry *retry = g_hash_table_lookup(loops->retries, key);
    if (!retry)
        g_hash_table_insert(loops->retries, key, retry = g_new0(Retry, 1));
    if (beam->tree.work < retry->next_work)
        return false;
    limits.least = beam->best->steps - first->steps;
    if (splice_at_best(loops, beam, limits, first->depth)) {
        retry->failures = 0;
        return true;
    }
    retry->next_work = beam->tree.work + (limits.least << MIN(retry->failures, 20U));
    retry->failures++;
    return false;
}

bool res_loops_rescue(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits) {
    return rounds_ago(beam->best, 2) && res_loops_force(loops, beam, limits);
}

bool res_loops_force(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits) {
    return can_afford(loops, beam) && splice_at_best(loops, beam, limits, beam->best->depth);
}

const ResNode *res_loops_find_trap(const ResBeam *beam) {
    const ResNode *start = NULL;
    for (const ResNode *node = beam->best, *later;
         (later = rounds_ago(node, ROUNDS)) && later->score >= node->score &&
         node->depth > beam->tree.settled - MIN(beam->tree.settled, WINDOW);
         node = later)
        start = later;
    return start;
}
