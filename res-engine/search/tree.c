#include "search/tree.h"

/* How far a history is walked again in order to give up a guess. */
enum { RETRY_STEPS = 1500 };

/* Later accesses whose addresses a move may reveal for free.  One that sets a loop's counter
 * reveals those of every round, which is work like undoing them. */
enum { USUAL_RESOLUTIONS = 200 };

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t hash_move(const ResMove *move) {
    return mix(mix((uintptr_t)move->to.activation, move->to.pc),
               (move->steps + move->way) << 8 | move->kind);
}

void res_tree_init(ResTree *tree, ResScene *scene, const ResHabits *habits) {
    *tree = (ResTree){0};
    res_walker_init(&tree->walker, scene, habits, RES_GUESSED);
    ResNode *root = g_new(ResNode, 1);
    *root = (ResNode){
        .move.to = tree->walker.at.place, .references = 1, .context = res_habits_future(habits)};
    RES_PUSH(tree->trail) = (ResTrailEntry){root, res_walker_mark(&tree->walker)};
}

void res_tree_deinit(ResTree *tree) {
    while (tree->trail.count)
        res_node_unref(tree->trail.items[--tree->trail.count].node);
    res_walker_deinit(&tree->walker);
    g_free(tree->trail.items);
    g_free(tree->scratch.items);
}

void res_node_unref(ResNode *node) {
    while (node && --node->references == 0) {
        ResNode *parent = node->parent;
        res_node_unref(node->beaten_by);
        g_free(node->careful.items);
        g_free(node);
        node = parent;
    }
}

ResNode *res_node_new(ResNode *parent, const ResMove *move, double prior) {
    ResNode *node = g_new(ResNode, 1);
    *node = (ResNode){.parent = res_node_ref(parent),
                      .move = *move,
                      .references = 1,
                      .depth = parent->depth + 1,
                      .steps = parent->steps + move->steps,
                      .walked = parent->walked + (move->kind == RES_MOVE_SPLICE ? 1 : move->steps),
                      .path = mix(parent->path, hash_move(move)),
                      .prior = parent->prior + prior,
                      .score = parent->score + prior};
    if (!move->steps || move->kind == RES_MOVE_SPLICE)
        return node;
    const ResInstruction *last = res_move_last(move);
    bool runs = move->kind == RES_MOVE_RUN || move->summary == RES_SUMMARY_BINDING;
    if (runs && (last->control == RES_CONTROL_NEXT || last->control == RES_CONTROL_SYSCALL)) {
        node->context = parent->context;
        return node;
    }
    node->context = &node->transfer;
    if (runs)
        node->transfer = res_context_before(last, parent->move.to.pc, parent->context);
    else if (last->control != RES_CONTROL_NEXT && last->control != RES_CONTROL_SYSCALL)
        node->transfer = (ResContext){.from = last->address, .to = last->target};
    else
        node->context = NULL;
    return node;
}

ResNode *res_node_ancestor(ResNode *node, uint32_t depth) {
    while (node->depth > depth)
        node = node->parent;
    return node;
}

ResNode *res_node_common(ResNode *a, ResNode *b) {
    a = res_node_ancestor(a, b->depth);
    b = res_node_ancestor(b, a->depth);
    for (; a->path != b->path; b = b->parent)
        a = a->parent;
    return a;
}

static uint64_t hash_state(const ResWalker *walker, const ResNode *node, uint32_t first_access) {
    const ResSnapshot *snapshot = &walker->snapshot;
    uint64_t hash = hash_move(&node->move);
    hash += walker->at.ring.next;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        hash = mix(hash, res_walker_register(walker, slot).value);
    for (uint32_t i = first_access; i < snapshot->accesses.count; i++)
        hash =
            mix(hash, res_solver_bits(&snapshot->solver, snapshot->accesses.items[i].value).value);
    return hash;
}

static ResNode *copy_onto(ResNode *parent, const ResNode *original) {
    ResNode *copy =
        res_node_new(parent, &original->move, original->prior - original->parent->prior);
    copy->retried = true;
    copy->detaches = original->detaches;
    copy->region = original->region;
    copy->ends_region = original->ends_region;
    for (uint32_t i = 0; i < original->careful.count; i++)
        RES_PUSH(copy->careful) = original->careful.items[i];
    return copy;
}

/* @target again, careful with @guess from the move that made its access. */
static ResNode *retry_without(ResTree *tree, ResNode *target, ResGuess guess, double cost) {
    uint32_t depth = tree->trail.count - 1;
    while (tree->trail.items[depth].before.snapshot.accesses > guess)
        depth--;
    if (target->walked - res_tree_at(tree, depth)->walked > RETRY_STEPS)
        return NULL;
    tree->scratch.count = 0;
    for (ResNode *node = target; node->depth >= depth; node = node->parent)
        RES_PUSH(tree->scratch) = node;
    ResNode *copy = copy_onto(RES_LAST(tree->scratch)->parent, RES_LAST(tree->scratch));
    RES_PUSH(copy->careful) = guess;
    copy->prior -= cost;
    while (--tree->scratch.count) {
        copy = copy_onto(copy, RES_LAST(tree->scratch));
        res_node_unref(copy->parent);
    }
    copy->score = target->score - cost;
    return copy;
}

static void retreat(ResTree *tree, uint32_t depth) {
    if (tree->trail.count > depth + 1)
        res_walker_undo(&tree->walker, &tree->trail.items[depth + 1].before);
    while (tree->trail.count > depth + 1)
        res_node_unref(tree->trail.items[--tree->trail.count].node);
}

static ResFeasibility advance(ResTree *tree, ResNode *node, ResSuspect *suspect) {
    ResWalker *walker = &tree->walker;
    ResSnapshot *snapshot = &walker->snapshot;
    ResWalkerMark before = res_walker_mark(walker);
    RES_PUSH(tree->trail) = (ResTrailEntry){res_node_ref(node), before};
    if (node->detaches)
        res_walker_detach(walker);
    if (!node->region)
        res_walker_move(walker, &node->move);
    else if (node->ends_region)
        res_walker_skip(walker, node->region, node->region->moves.items, node->region->moves.count);
    for (uint32_t i = 0; i < node->careful.count; i++)
        res_snapshot_be_careful(snapshot, node->careful.items[i]);
    tree->work += node->move.kind == RES_MOVE_RUN ? node->move.steps : 1;
    uint64_t usual = snapshot->resolutions + USUAL_RESOLUTIONS + snapshot->accesses.count -
                     before.snapshot.accesses;
    ResFeasibility feasibility = res_snapshot_settle(snapshot, suspect);
    tree->work += snapshot->resolutions - MIN(snapshot->resolutions, usual);
    if (feasibility == RES_FEASIBLE && !node->state) {
        node->score = node->prior + snapshot->solver.evidence - snapshot->penalty;
        node->state = hash_state(walker, node, before.snapshot.accesses);
    }
    return feasibility;
}

static bool on_trail(const ResTree *tree, const ResNode *node) {
    return node->depth < tree->trail.count && res_tree_at(tree, node->depth) == node;
}

bool res_tree_walk(ResTree *tree, ResNode *node, ResNode **retry) {
    ResNode *common = node;
    tree->scratch.count = 0;
    for (; !on_trail(tree, common); common = common->parent)
        RES_PUSH(tree->scratch) = common;
    retreat(tree, common->depth);
    *retry = NULL;
    while (tree->scratch.count) {
        ResNode *next = tree->scratch.items[--tree->scratch.count];
        ResSuspect suspect;
        ResFeasibility feasibility = advance(tree, next, &suspect);
        if (feasibility == RES_FEASIBLE)
            continue;
        if (feasibility != RES_INFEASIBLE)
            *retry = retry_without(tree, node, suspect.guess, suspect.cost);
        retreat(tree, next->depth - 1);
        return false;
    }
    return true;
}

ResPosition res_tree_find_foothold(const ResTree *tree, ResPlace to, ResPosition after,
                                   uint32_t *depth) {
    for (; *depth < tree->trail.count; ++*depth) {
        const ResNode *node = res_tree_at(tree, *depth);
        const ResMove *move = &node->move;
        ResPosition newest = node->parent->steps + 1;
        if (move->steps && move->kind != RES_MOVE_SPLICE && newest > after &&
            res_activations_alike(move->to.activation, to.activation) &&
            res_move_last(move)->address == to.pc)
            return newest;
        int32_t deeper = move->to.activation->depth - to.activation->depth;
        bool leaps = move->kind == RES_MOVE_SPLICE || move->summary == RES_SUMMARY_STRETCH;
        if (deeper < 0 || (!deeper && leaps && !res_block_dominates(to.block, move->to.block)))
            return 0;
    }
    return 0;
}

uint32_t res_tree_depth_at(const ResTree *tree, uint64_t steps) {
    uint32_t low = 0, high = tree->trail.count - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (res_tree_at(tree, middle)->steps <= steps)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
