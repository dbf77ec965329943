#include "repro/guide.h"

#include "flow/flow.h"
#include "suffix/cursor.h"

/* What a call counts as, and the way out of a function that is not looked into. */
enum { CALL_COST = 10 };

/* Stores to the wanted globals are looked for this many calls deep, in so many routines. */
enum { DEEPEST_CALL = 3, MOST_ROUTINES = 200 };

/* An intermediate goal further away than this says little about a branch. */
enum { NEAR_DEFINITION = 60 };

enum { MOST_SITES = 32 };

/* What distances lead to: the goals, and then these. */
enum { TO_RETURN = RES_MOST_GOALS, TO_DEFINITION, TARGET_COUNT };

typedef struct {
    uint32_t to[TARGET_COUNT];
} Distances;

typedef struct {
    const ResBlock *block;
    unsigned goal;
    uint32_t rest; /* from there to the failure */
} Site;

struct ResGuide {
    const ResCrash *crash;
    ResCore *core;
    ResFlow *flow;
    RES_VECTOR(Site) sites;
    ResRanges globals;
    GHashTable *routines; /* for each, the Distances from its blocks */
    GHashTable *places;   /* by pc, one of those */
    GHashTable *suffix;   /* its pcs */
    GHashTable *outcomes; /* by res_mix of a branch and a time */
};

static const Distances unknown_place = {
    {[0 ... TO_RETURN - 1] = RES_UNREACHABLE, CALL_COST, RES_UNREACHABLE}};

static const Distances *survey(ResGuide *guide, const ResRoutine *routine, unsigned depth);

static const ResBlock *block_around(const ResRoutine *routine, uint64_t pc) {
    for (uint32_t i = 0; routine && i < routine->block_count; i++)
        if (res_block_start(routine->blocks[i]) <= pc &&
            pc < res_instruction_end(res_block_last(routine->blocks[i])))
            return routine->blocks[i];
    return NULL;
}

/* Lowers the distances to @target until they hold along every edge. */
static void spread(const ResGuide *guide, const ResRoutine *routine, Distances *distances,
                   unsigned target) {
    g_autoptr(GQueue) changed = g_queue_new();
    for (uint32_t i = 0; i < routine->block_count; i++)
        if (distances[i].to[target] < RES_UNREACHABLE)
            g_queue_push_tail(changed, (gpointer)routine->blocks[i]);
    for (const ResBlock *block; (block = g_queue_pop_head(changed));) {
        for (uint32_t i = 0; i < block->predecessor_count + routine->open_jump_count; i++) {
            const ResBlock *from = i < block->predecessor_count
                                       ? block->predecessors[i].from
                                       : routine->open_jumps[i - block->predecessor_count];
            if (i >= block->predecessor_count &&
                !res_flow_open_jump_reaches(guide->flow, from, block, 0))
                continue;
            uint32_t distance = distances[block->index].to[target] + from->count +
                                (res_block_last(from)->control == RES_CONTROL_CALL) * CALL_COST;
            if (distance < distances[from->index].to[target]) {
                distances[from->index].to[target] = distance;
                g_queue_push_tail(changed, (gpointer)from);
            }
        }
    }
}

bool res_find_global_store(const ResInstruction *instruction, ResGlobalStore *store) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        if (op->code != RES_IR_STORE || op->args[0] != RES_SLOT_NONE)
            continue;
        const ResIrOp *source = op > instruction->ops ? op - 1 : op;
        *store = (ResGlobalStore){op->immediate, op->width / 8U,
                                  source->out == op->args[1] && source->code == RES_OP_COPY &&
                                      source->args[0] == RES_SLOT_IMMEDIATE,
                                  source->immediate & res_width_mask(op->width)};
        return true;
    }
    return false;
}

/* A constant other than the core's cannot be the definition that reached the failure. */
static bool defines_global(const ResGuide *guide, const ResInstruction *instruction) {
    ResGlobalStore store;
    uint64_t real = 0;
    if (!res_find_global_store(instruction, &store) ||
        !res_ranges_overlap(&guide->globals, res_range(store.address, store.size)))
        return false;
    return !store.is_constant ||
           res_core_read(guide->core, store.address, store.size, &real) < store.size ||
           real == store.value;
}

static uint32_t to_definition(ResGuide *guide, const ResBlock *block, unsigned depth) {
    for (uint32_t i = 0; i < block->count; i++)
        if (defines_global(guide, block->instructions[i]))
            return 0;
    const ResInstruction *last = res_block_last(block);
    if (!guide->globals.count || depth == DEEPEST_CALL || last->control != RES_CONTROL_CALL ||
        last->indirect || g_hash_table_size(guide->routines) > MOST_ROUTINES ||
        res_flow_is_stub(guide->flow, last->target))
        return RES_UNREACHABLE;
    const ResRoutine *callee = res_flow_routine(guide->flow, last->target);
    return callee ? survey(guide, callee, depth + 1)[callee->entry->index].to[TO_DEFINITION]
                  : RES_UNREACHABLE;
}

static Distances *new_distances(const ResRoutine *routine) {
    Distances *distances = g_new(Distances, routine->block_count);
    for (uint32_t i = 0; i < routine->block_count; i++)
        for (unsigned target = 0; target < TARGET_COUNT; target++)
            distances[i].to[target] = RES_UNREACHABLE;
    return distances;
}

static const Distances *survey(ResGuide *guide, const ResRoutine *routine, unsigned depth) {
    Distances *distances = g_hash_table_lookup(guide->routines, routine);
    if (distances)
        return distances;
    g_hash_table_insert(guide->routines, (gpointer)routine, distances = new_distances(routine));
    for (const Site *site = guide->sites.items; site < guide->sites.items + guide->sites.count;
         site++) {
        const ResBlock *block = block_around(routine, res_block_last(site->block)->address);
        if (block)
            distances[block->index].to[site->goal] =
                MIN(distances[block->index].to[site->goal], site->rest);
    }
    for (uint32_t i = 0; i < routine->exit_count; i++)
        distances[routine->exits[i]->index].to[TO_RETURN] = 1;
    for (uint32_t i = 0; i < routine->open_jump_count; i++)
        distances[routine->open_jumps[i]->index].to[TO_RETURN] = CALL_COST;
    for (uint32_t i = 0; i < routine->block_count; i++) {
        distances[i].to[TO_DEFINITION] = to_definition(guide, routine->blocks[i], depth);
        if (routine->partial)
            distances[i].to[TO_RETURN] = CALL_COST;
    }
    for (unsigned target = 0; target < TARGET_COUNT; target++)
        spread(guide, routine, distances, target);
    return distances;
}

static const Distances *distances_at(ResGuide *guide, uint64_t pc) {
    const Distances *found = g_hash_table_lookup(guide->places, GSIZE_TO_POINTER(pc));
    if (found)
        return found;
    const ResRoutine *routine =
        res_is_own_code(guide->core, pc) && !res_flow_is_stub(guide->flow, pc)
            ? res_flow_routine_around(guide->flow, pc)
            : NULL;
    uint32_t index;
    const ResBlock *block = routine ? res_routine_find(routine, pc, &index) : NULL;
    found = block ? &survey(guide, routine, 0)[block->index] : &unknown_place;
    g_hash_table_insert(guide->places, GSIZE_TO_POINTER(pc), (gpointer)found);
    return found;
}

/* The branches of the blocks that dominate a site are its critical edges. */
static void note_globals(ResGuide *guide, const ResBlock *block) {
    for (; block; block = block->dominator)
        for (uint32_t i = 0; i < block->count; i++)
            for (const ResIrOp *op = block->instructions[i]->ops;
                 op < block->instructions[i]->ops + block->instructions[i]->op_count; op++)
                if (op->code == RES_IR_LOAD && op->args[0] == RES_SLOT_NONE)
                    res_ranges_add(&guide->globals, res_range(op->immediate, op->width / 8));
}

static void add_goal(ResGuide *guide, unsigned goal) {
    const ResStack *stack = &guide->crash->stacks.items[goal];
    uint32_t rest = 0;
    for (uint32_t i = 0; i < MIN(stack->sites.count, MOST_SITES); i++) {
        const ResRoutine *routine = res_flow_routine_around(guide->flow, stack->sites.items[i]);
        const ResBlock *block = block_around(routine, stack->sites.items[i]);
        if (!block)
            continue;
        RES_PUSH(guide->sites) = (Site){block, goal, rest};
        note_globals(guide, block);
        g_autofree Distances *distances = new_distances(routine);
        distances[block->index].to[goal] = 0;
        spread(guide, routine, distances, goal);
        rest += distances[routine->entry->index].to[goal] % RES_UNREACHABLE + CALL_COST;
    }
}

ResGuide *res_guide_new(const ResCrash *crash) {
    ResGuide *guide = g_new0(ResGuide, 1);
    *guide = (ResGuide){.crash = crash,
                        .core = res_code_core(crash->code),
                        .flow = res_flow_new(crash->code),
                        .routines = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .places = g_hash_table_new(NULL, NULL),
                        .outcomes = g_hash_table_new(NULL, NULL),
                        .suffix = g_hash_table_new(NULL, NULL)};
    for (unsigned goal = 0; goal < MIN(crash->stacks.count, RES_MOST_GOALS); goal++)
        add_goal(guide, goal);
    return guide;
}

void res_guide_free(ResGuide *guide) {
    res_flow_free(guide->flow);
    g_free(guide->sites.items);
    res_ranges_deinit(&guide->globals);
    g_hash_table_destroy(guide->routines);
    g_hash_table_destroy(guide->places);
    g_hash_table_destroy(guide->suffix);
    g_hash_table_destroy(guide->outcomes);
    g_free(guide);
}

void res_guide_add_suffix(ResGuide *guide, ResSuffix *suffix) {
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_GUESSED);
    res_cursor_seek(cursor, res_suffix_steps(suffix));
    g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
    for (ResPosition position; (position = res_cursor_position(cursor));) {
        const ResSegment *segment = res_suffix_segment_at(suffix, position);
        uint64_t pc = res_cursor_registers(cursor)->pc;
        const ResInstruction *instruction = res_code_at(guide->crash->code, pc);
        uint32_t time =
            instruction && instruction->control == RES_CONTROL_BRANCH ? res_count_up(times, pc) : 0;
        res_cursor_step(cursor, NULL);
        if (segment->grade == RES_GUESSED)
            continue;
        g_hash_table_add(guide->suffix, GSIZE_TO_POINTER(pc));
        if (time && !segment->summary)
            g_hash_table_insert(guide->outcomes, GSIZE_TO_POINTER(res_mix(res_mix(1, pc), time)),
                                GSIZE_TO_POINTER(res_cursor_registers(cursor)->pc));
    }
}

uint64_t res_guide_outcome(const ResGuide *guide, uint64_t pc, uint32_t time) {
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(guide->outcomes, GSIZE_TO_POINTER(res_mix(res_mix(1, pc), time))));
}

bool res_guide_is_in_suffix(const ResGuide *guide, uint64_t pc) {
    return g_hash_table_contains(guide->suffix, GSIZE_TO_POINTER(pc));
}

uint32_t res_guide_nearness(ResGuide *guide, unsigned goal, uint64_t pc) {
    /* This is asked of all code that runs, so no other function is recovered for it. */
    for (const Site *site = guide->sites.items; site < guide->sites.items + guide->sites.count;
         site++) {
        uint32_t index;
        const ResBlock *block =
            site->goal == goal ? res_routine_find(site->block->routine, pc, &index) : NULL;
        if (block)
            return survey(guide, block->routine, 0)[block->index].to[goal];
    }
    return RES_UNREACHABLE;
}

uint32_t res_guide_distance(ResGuide *guide, const uint64_t *pcs, size_t count) {
    uint32_t best = RES_UNREACHABLE, spent = 0;
    for (size_t i = 0; i < count && spent < best; i++) {
        const Distances *distances = distances_at(guide, pcs[i]);
        for (unsigned goal = 0; goal < RES_MOST_GOALS; goal++)
            best = MIN(best, spent + distances->to[goal]);
        spent += distances->to[TO_RETURN];
    }
    /* The failure may also come after these frames have returned: at exit, or in another thread. */
    return best < RES_UNREACHABLE ? best : MIN(spent + RES_UNREACHABLE / 2, RES_UNREACHABLE);
}

bool res_guide_favours(ResGuide *guide, uint64_t taken, uint64_t other) {
    uint32_t definition = distances_at(guide, other)->to[TO_DEFINITION];
    return (definition < NEAR_DEFINITION && definition + (definition ? CALL_COST : 0) <
                                                distances_at(guide, taken)->to[TO_DEFINITION]) ||
           (res_guide_is_in_suffix(guide, other) && !res_guide_is_in_suffix(guide, taken));
}
