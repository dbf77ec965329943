/* Chooses the points to run forward from: each in turn that is sure to have come before. */
#include "search/choices.h"
#include "search/purity.h"
#include "search/rerun.h"

/* How many moves back the start of a splice may be. */
enum { MAX_PROBES = 32 };

/* How many moves later the end of its loop is looked for. */
enum { MAX_MOVES_TO_EXIT = 2048 };

void res_splice_free(ResSplice *splice) {
    for (uint32_t i = 0; i < splice->legs.count; i++)
        if (splice->legs.items[i].path)
            res_path_free(splice->legs.items[i].path);
    res_ranges_deinit(&splice->writes);
    g_free(splice->legs.items);
    g_free(splice->inputs.items);
    g_free(splice->outputs.items);
    g_free(splice);
}

static bool is_pure(ResScene *scene, const ResEffects *effects) {
    bool pure = effects->blocks.count;
    for (uint32_t i = 0; pure && effects->writes_elsewhere && i < effects->blocks.count; i++)
        pure = res_block_is_pure(scene, effects->blocks.items[i]);
    return pure;
}

static void note_cycle(ResCycle *cycle, const ResEffects *effects, int32_t calls) {
    if (!cycle->blocks)
        cycle->blocks = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(cycle->blocks);
    cycle->calls = calls;
    /* The first is the dominator, which begins the stretch anew. */
    for (uint32_t i = 1; i < effects->blocks.count; i++)
        g_hash_table_add(cycle->blocks,
                         GSIZE_TO_POINTER(res_block_start(effects->blocks.items[i])));
}

/* Returns whether @move writes only to the stack. */
static bool study(const ResWalker *walker, const ResMove *move, ResLanding *landing) {
    ResPlace place = walker->at.place;
    if (move->summary == RES_SUMMARY_CALL)
        return res_block_is_pure(walker->scene, move->to.block);
    if (move->summary != RES_SUMMARY_STRETCH)
        return move->kind == RES_MOVE_RUN || move->summary == RES_SUMMARY_BINDING;
    g_auto(ResEffects) effects;
    res_effects_init(&effects, walker->scene, place,
                     move->to.activation == place.activation ? move->to.block : NULL);
    if (effects.returns_here)
        note_cycle(&landing->cycle, &effects, landing->depth - place.activation->depth);
    return is_pure(walker->scene, &effects);
}

static bool probe(ResWalker *walker, bool wary, ResLanding *landing, ResMove *move) {
    if (!res_choice_of_sure_move(walker->scene, walker->at.place,
                                 res_walker_register(walker, RES_R11), move))
        return false;
    if (!study(walker, move, landing) && wary) {
        res_walker_clobber_all_but_stack(walker);
        landing->doubts_pointees = true;
    }
    res_walker_move(walker, move);
    ResSuspect suspect;
    return res_snapshot_settle(&walker->snapshot, &suspect) == RES_FEASIBLE;
}

/* 0 if the history stays in the cycle, or does not spell out the way to its exit. */
static uint64_t steps_to_exit(const ResNode *tip, const ResLanding *landing) {
    const ResNode *node = tip;
    for (int moves = 0; moves < MAX_MOVES_TO_EXIT && node->parent && !node->region &&
                        node->move.kind == RES_MOVE_RUN;
         moves++) {
        node = node->parent;
        ResPlace place = node->move.to;
        if (!place.block)
            break;
        if (res_cycle_excludes(&landing->cycle, place.activation->depth - landing->depth,
                               res_block_start(place.block)))
            return tip->steps - node->steps;
    }
    return 0;
}

ResSplice *res_splice_find(ResTree *tree, ResSpliceLimits *limits, ResMove *move) {
    ResWalker *walker = &tree->walker;
    ResLanding landing = res_landing_here(walker);
    if (!res_bits_is_exact(landing.registers.slots[RES_RSP]))
        return NULL;
    ResWalkerMark mark = res_walker_mark(walker);
    ResSplice *splice = NULL;
    bool leapt = false;
    for (int probes = 0;
         probes < MAX_PROBES && !splice && probe(walker, limits->wary, &landing, move); probes++) {
        leapt |= move->kind != RES_MOVE_RUN;
        if (leapt && move->kind == RES_MOVE_RUN) {
            landing.cycle.steps_left =
                landing.cycle.blocks ? steps_to_exit(res_tree_tip(tree), &landing) : 0;
            splice = res_rerun(walker, &landing, limits);
        }
    }
    if (splice)
        *move = (ResMove){.to = splice->is_cut ? res_tree_tip(tree)->move.to : walker->at.place,
                          .steps = splice->steps,
                          .kind = RES_MOVE_SPLICE,
                          .splice = splice};
    res_walker_undo(walker, &mark);
    g_clear_pointer(&landing.cycle.blocks, g_hash_table_destroy);
    return splice;
}
