#include "search/grades.h"

#include "search/choices.h"
#include "search/locking.h"

#include <math.h>

/* The chance, over a whole history, that is allowed for some likely step being wrong. */
static const double RISK_BUDGET = 0.01;

/* No one doubt may take more than this share of what is left, so that some always is. */
static const double LARGEST_SHARE = 0.125;

/* The odds against a rival, in bits, for each bit of its margin. */
static const double BITS_PER_MARGIN = 1.3, BITS_PER_MARGIN_PAST_GUESSES = 0.9;

/* A region also covers rivals that have this share of a real doubt's risk. */
static const double COVERED_SHARE = 0.5;

/* Steps beyond the first guessed one that evidence may still make likely. */
enum { TRUSTED_STEPS = 300 };

/* Rivals that are further behind than this are not worth showing. */
static const double SHOWN_MARGIN = 8;

static void free_region(gpointer data) {
    ResRegion *region = data;
    res_ranges_deinit(&region->memory);
    g_free(region->moves.items);
    g_free(region);
}

void res_grader_init(ResGrader *grader) {
    *grader =
        (ResGrader){.budget = RISK_BUDGET, .regions = g_ptr_array_new_with_free_func(free_region)};
}

void res_grader_deinit(ResGrader *grader) {
    g_ptr_array_unref(grader->regions);
    g_free(grader->alternatives.items);
}

static gint newest_first(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data) {
    const ResAlternative *left = &((const ResDoubt *)a)->alternative,
                         *right = &((const ResDoubt *)b)->alternative;
    if (left->newest != right->newest)
        return left->newest < right->newest ? -1 : 1;
    return (left->margin > right->margin) - (left->margin < right->margin);
}

static void sort(ResDoubts *doubts) {
    g_qsort_with_data(doubts->items, (gint)doubts->count, sizeof(ResDoubt), newest_first, NULL);
}

static double risk_of(const ResGrader *grader, const ResDoubt *doubt) {
    return exp2(-(grader->regions->len ? BITS_PER_MARGIN_PAST_GUESSES : BITS_PER_MARGIN) *
                doubt->alternative.margin);
}

static bool is_real(const ResGrader *grader, double risk) {
    return risk >= LARGEST_SHARE * grader->budget;
}

/* The risk of the choice that the sorted doubts from @first on are about; @end is set past them.
 * Rivals that begin alike count once, as do the variants of the kept history. */
static double risk_of_choice(const ResGrader *grader, const ResDoubts *doubts, uint32_t first,
                             uint32_t *end) {
    const ResDoubt *items = doubts->items;
    double risk = 0;
    for (*end = first; *end < doubts->count && items[*end].fork == items[first].fork; ++*end) {
        uint32_t same = first;
        while (items[same].alternative.pc != items[*end].alternative.pc)
            same++;
        if (same == *end)
            risk += risk_of(grader, &items[same]);
    }
    return risk;
}

static void show(ResGrader *grader, const ResAlternative *alternative) {
    if (!alternative->pc || alternative->margin > SHOWN_MARGIN)
        return;
    for (uint32_t i = grader->alternatives.count;
         i-- > 0 && grader->alternatives.items[i].newest == alternative->newest;)
        if (grader->alternatives.items[i].pc == alternative->pc)
            return;
    RES_PUSH(grader->alternatives) = *alternative;
}

/* Moves the doubts about the moves up to @depth to the list of alternatives. */
static void retire(ResGrader *grader, ResDoubts *doubts, uint32_t depth) {
    uint32_t count = 0;
    for (; count < doubts->count && doubts->items[count].fork < depth; count++)
        show(grader, &doubts->items[count].alternative);
    doubts->count -= count;
    if (count)
        memmove(doubts->items, doubts->items + count, RES_BYTES(*doubts));
}

bool res_grader_trusts(const ResGrader *grader) {
    return grader->trusted < TRUSTED_STEPS;
}

static bool is_only_way(const ResTree *tree, const ResNode *node) {
    ResMoves moves = {0};
    bool complete = res_choices_before(tree->walker.scene, node->parent->move.to, RES_BITS_UNKNOWN,
                                       false, &moves);
    res_ring_filter(tree->walker.scene, &tree->trail.items[node->depth].before.at.ring, RES_LIKELY,
                    &moves);
    bool only =
        node->move.summary == RES_SUMMARY_STRETCH ||
        (complete && moves.count == 1 && moves.items[0].to.activation == node->move.to.activation &&
         node->move.kind != RES_MOVE_SPLICE);
    g_free(moves.items);
    return only;
}

/* Whether the move at @depth, which is not the last, is the program's own use of contested memory.
 * A global that it waits on is such, even if that shows too late for the passes to know it. */
static bool is_racy(const ResTree *tree, uint32_t depth) {
    const ResScene *scene = tree->walker.scene;
    const ResRanges *contested = &scene->cast->contested;
    const ResMove *move = &res_tree_at(tree, depth)->move;
    const ResModule *module =
        scene->cast->knows_contested ? res_core_module_at(scene->core, move->to.pc) : NULL;
    if (!module || module->is_runtime)
        return false;
    for (uint32_t i = tree->trail.items[depth].before.snapshot.accesses;
         i < tree->trail.items[depth + 1].before.snapshot.accesses; i++) {
        const ResAccess *access = &tree->walker.snapshot.accesses.items[i];
        if (access->kind == RES_ACCESS_LOAD && access->resolved &&
            (res_ranges_overlap(contested, access->range) ||
             (!access->base && move->kind == RES_MOVE_RUN && res_block_spins(move->to.block))))
            return true;
    }
    return false;
}

/* An unwinding stands for any amount of the program's own code, and so uses it all up.  So does
 * reading what other threads write: they then write more than is known, and steer this one. */
static uint64_t trust_used_after(const ResGrader *grader, const ResTree *tree, const ResNode *node,
                                 uint64_t used) {
    if (node->parent->move.summary == RES_SUMMARY_UNWIND || is_racy(tree, node->depth - 1))
        return TRUSTED_STEPS + 1;
    return used + (grader->regions->len ? node->walked - node->parent->walked : 0);
}

/* The way through the vDSO depends on the clock, of which the habits know only one moment. */
static bool follows_clock(const ResTree *tree, const ResNode *node) {
    const ResMapping *mapping = res_core_vdso(tree->walker.scene->core);
    return mapping && res_range_contains(mapping->range, node->move.to.pc) &&
           res_range_contains(mapping->range, node->parent->move.to.pc);
}

/* That through a lock or a wait depends on other threads. */
static bool follows_outside(const ResTree *tree, const ResNode *node) {
    return follows_clock(tree, node) ||
           res_locking_is_under_way(tree->walker.scene, node->parent->move.to);
}

/* Guessed steps hide writes, and these can make the true path look hopeless.  So evidence from
 * beyond them is trusted for only so long; after that every choice is in doubt. */
static void distrust(ResGrader *grader, ResBeam *beam, uint32_t depth) {
    const ResTree *tree = &beam->tree;
    uint64_t trusted = grader->trusted;
    for (uint32_t fork = grader->depth; fork < depth; fork++) {
        const ResNode *node = res_tree_at(tree, fork + 1);
        trusted = trust_used_after(grader, tree, node, trusted);
        if ((trusted > TRUSTED_STEPS || follows_outside(tree, node)) && !is_only_way(tree, node)) {
            RES_PUSH(beam->doubts) = (ResDoubt){
                .alternative.newest = node->parent->steps + 1, .fork = fork, .calls = true};
            return;
        }
    }
}

bool res_grader_accept(ResGrader *grader, ResBeam *beam, uint32_t depth) {
    ResDoubts *doubts = &beam->doubts;

    distrust(grader, beam, depth);
    sort(doubts);
    bool doubted = false;
    for (uint32_t i = 0, end; i < doubts->count && doubts->items[i].fork < depth; i = end) {
        double risk = risk_of_choice(grader, doubts, i, &end);
        doubted = is_real(grader, risk);
        if (doubted)
            depth = doubts->items[i].fork;
        else
            grader->budget -= risk;
    }
    depth = MAX(grader->depth, depth);
    while (grader->depth < depth)
        grader->trusted = trust_used_after(
            grader, &beam->tree, res_tree_at(&beam->tree, ++grader->depth), grader->trusted);
    retire(grader, doubts, grader->depth);
    return doubted;
}

/* A rival that was not seen to rejoin after depth @fork is sure to have by the nearest foothold.
 * Adds what it may write on the way.  0 if the history does not reach that far. */
static ResPosition sure_rejoin(const ResTree *tree, uint32_t fork, ResRegisterSet *registers) {
    ResScene *scene = tree->walker.scene;
    ResPlace place = res_tree_at(tree, fork)->move.to;
    ResMove foothold;
    ResStop stop;
    if (!res_choice_of_foothold(scene, place, &foothold, &stop))
        return 0;
    uint32_t depth = fork + 1;
    ResPosition position =
        res_tree_find_foothold(tree, foothold.to, res_tree_at(tree, fork)->steps, &depth);
    if (depth == tree->trail.count)
        return 0;
    bool leaves = foothold.to.activation->depth < place.activation->depth;
    g_auto(ResEffects) effects;
    res_effects_init(&effects, scene, place, leaves ? NULL : foothold.to.block);
    res_register_set_note_call(registers);
    res_register_set_merge(registers, &effects.registers);
    return position ? position : res_tree_at(tree, depth)->steps;
}

static void fill(ResRegion *region, const ResTree *tree, uint32_t depth, ResPosition oldest) {
    const ResNode *before = res_tree_at(tree, depth), *node = before;
    while (node->steps < oldest) {
        node = res_tree_at(tree, node->depth + 1);
        RES_PUSH(region->moves) =
            node->move.kind == RES_MOVE_RUN
                ? res_move_part(&node->move, 0, MIN(node->steps, oldest) - node->parent->steps)
                : node->move;
    }
    int32_t level = MAX(before->move.to.activation->depth, node->move.to.activation->depth);
    for (uint32_t i = 0; i < region->moves.count; i++)
        res_register_set_note_move(&region->registers, &region->moves.items[i], level);
    const ResSnapshot *snapshot = &tree->walker.snapshot;
    for (const ResAccess *access =
             snapshot->accesses.items + tree->trail.items[depth + 1].before.snapshot.accesses;
         access < snapshot->accesses.items + snapshot->accesses.count &&
         access->moment.newest <= oldest;
         access++)
        if (access->kind != RES_ACCESS_LOAD && access->resolved)
            res_ranges_add(&region->memory, access->range);
}

/* With threads, so much is summarised that a wrong round of a loop seldom meets a dead end.  So
 * once trust is used up, a region that ends at @oldest must also cover each choice within it. */
static bool cover_choices(const ResGrader *grader, const ResTree *tree, ResPosition *oldest,
                          ResRegisterSet *registers) {
    ResPosition newest = res_tree_at(tree, grader->depth)->steps;
    for (uint32_t fork = grader->depth + 1;
         fork + 1 < tree->trail.count && res_tree_at(tree, fork)->steps < *oldest; fork++) {
        if (grader->trusted + res_tree_at(tree, fork)->steps - newest <= TRUSTED_STEPS ||
            is_only_way(tree, res_tree_at(tree, fork + 1)))
            continue;
        ResPosition sure = sure_rejoin(tree, fork, registers);
        if (!sure)
            return false;
        *oldest = MAX(*oldest, sure);
    }
    return true;
}

bool res_grader_close(ResGrader *grader, ResBeam *beam) {
    const ResTree *tree = &beam->tree;
    ResDoubts *doubts = &beam->doubts;
    sort(doubts);
    ResRegisterSet registers = {0};
    bool calls = false;
    uint32_t climbed = UINT32_MAX;
    ResPosition oldest = res_tree_at(tree, grader->depth)->steps + 1;
    for (const ResDoubt *doubt = doubts->items;
         doubt < doubts->items + doubts->count && doubt->alternative.newest <= oldest; doubt++) {
        if (!is_real(grader, risk_of(grader, doubt) / COVERED_SHARE) && doubt != doubts->items)
            continue;
        res_register_set_merge(&registers, &doubt->registers);
        oldest = MAX(oldest, doubt->alternative.oldest);
        if (!doubt->alternative.oldest && doubt->fork != climbed) {
            ResPosition sure = sure_rejoin(tree, climbed = doubt->fork, &registers);
            if (!sure)
                return false;
            oldest = MAX(oldest, sure);
        }
        calls |= doubt->calls;
    }
    if (tree->walker.scene->cast->threaded) {
        if (!cover_choices(grader, tree, &oldest, &registers))
            return false;
        grader->trusted += oldest - res_tree_at(tree, grader->depth)->steps;
    }
    ResRegion *region = g_new0(ResRegion, 1);
    region->registers = registers;
    region->calls = calls;
    g_ptr_array_add(grader->regions, region);
    fill(region, tree, grader->depth, oldest);
    retire(grader, doubts, grader->depth + region->moves.count);
    res_beam_rewind(beam, grader->depth);
    res_beam_skip(beam, region);
    grader->depth = beam->best->depth;
    return true;
}

void res_grader_rewind(ResGrader *grader, const ResTree *tree, uint32_t depth) {
    grader->depth = MIN(grader->depth, depth);
    while (grader->alternatives.count &&
           RES_LAST(grader->alternatives).newest > res_tree_at(tree, depth)->steps)
        grader->alternatives.count--;
}
