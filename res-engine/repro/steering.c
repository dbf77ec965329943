/* A run that changes its inputs as it goes, wherever a branch would take it the worse way.  One
 * such run gets past any number of checks, where flipping them takes a run for each.  It only
 * suggests a scenario, which is then run like any other. */
#include "repro/hunt.h"

/* After so many branches that would not turn it does without Z3, and then it stops steering. */
enum { FAILURES_WITH_Z3 = 3, MOST_FAILURES = 64 };

/* An input that is to take a run along the suffix has at least this many bytes. */
enum { ROOM_TO_FOLLOW = 4096 };

typedef struct {
    ResHunt *hunt;
    ResSteering manner;
    GHashTable *changes; /* by symbol, its latest value */
    unsigned failures;
    uint64_t whim; /* the seed of a run that is steered at random */
} Helm;

/* Whether the leg gives a global the constant that the core has there, and the run has not. */
static bool leaves_mark(ResReplica *replica, const ResLeg *leg) {
    for (uint64_t pc = leg->address; pc < leg->end;) {
        const ResInstruction *instruction = res_code_at(replica->stage->crash->code, pc);
        ResGlobalStore store;
        uint64_t real = 0;
        if (res_find_global_store(instruction, &store) && store.is_constant &&
            res_core_read(replica->stage->core, store.address, store.size, &real) == store.size &&
            real == store.value &&
            res_memory_load(replica->guest->memory, store.address, store.size).value != real)
            return true;
        pc = res_instruction_end(instruction);
    }
    return false;
}

/* Whether most inputs give @id the value that it has. */
static bool is_common(const ResFormula *formula, ResNodeId id) {
    const ResFormulaNode *node = res_node(formula, id);
    if (!res_formula_sole_byte(formula, id))
        return node->op == RES_OP_XOR ? is_common(formula, node->args[0])
                                      : node->op == RES_OP_EQUAL && !node->value;
    const ResByteSet *set = res_formula_domain(formula, id);
    int same = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        same += __builtin_popcountll(set->words[i]);
    return same > RES_BYTE_VALUES / 2;
}

/* A branch keeps its habit for the whole run: a counter needs one way over and over, and a state
 * machine needs a mixture. */
static bool turns_on_whim(const Helm *helm, const ResReplica *replica) {
    enum { NEVER, TO_RARE, ALSO_TO_RARE, AT_TIMES, HABIT_COUNT };
    switch (res_world_marker(helm->whim + replica->guest->registers->pc) >> 32 &
            (HABIT_COUNT - 1)) {
    case NEVER: return false;
    case AT_TIMES: return g_rand_boolean(helm->hunt->random);
    default: return is_common(&replica->shadow->formula, RES_LAST(replica->shadow->decisions).node);
    }
}

static bool is_better(const Helm *helm, ResReplica *replica, uint64_t taken, uint64_t other) {
    ResStage *stage = replica->stage;
    uint64_t pc = replica->guest->registers->pc, site = res_replica_site(replica, pc);
    uint64_t outcome =
        helm->manner == RES_STEER_ALONG_SUFFIX
            ? res_guide_outcome(stage->guide, pc, res_count_of(replica->branch_counts, pc) + 1)
            : 0;
    if (outcome)
        return outcome == other;
    uint32_t here = res_replica_distance(replica, site, taken) / (RES_UNREACHABLE / 2),
             there = res_replica_distance(replica, site, other) / (RES_UNREACHABLE / 2);
    if (here != there)
        return there < here;
    if (helm->manner == RES_STEER_AT_RANDOM)
        return turns_on_whim(helm, replica);
    const ResLeg *legs[] = {res_stage_leg(stage, taken), res_stage_leg(stage, other)};
    bool marks = leaves_mark(replica, legs[1]);
    if (marks != leaves_mark(replica, legs[0]))
        return marks;
    if (helm->manner == RES_STEER_TO_RARE)
        return is_common(&replica->shadow->formula, RES_LAST(replica->shadow->decisions).node);
    if (helm->manner == RES_STEER_TO_NEW && !legs[0]->run != !legs[1]->run)
        return !legs[1]->run;
    return res_guide_favours(stage->guide, taken, other);
}

static void patch_registers(const ResFormula *formula, const bool *changed, const ResNodeId *slots,
                            ResRegisters *registers) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (changed[slots[slot]])
            registers->slots[slot] = res_bits_exact(res_node(formula, slots[slot])->value);
}

/* Makes the state what it would be, had the run begun with those inputs. */
static void patch(ResReplica *replica, const GArray *changes) {
    ResShadow *shadow = replica->shadow;
    g_autofree bool *changed = res_formula_assign(&shadow->formula, changes);
    patch_registers(&shadow->formula, changed, shadow->slots, replica->guest->registers);
    for (ResActor *actor = replica->actors.items;
         actor < replica->actors.items + replica->actors.count; actor++)
        patch_registers(&shadow->formula, changed, actor->slots, &actor->registers);
    GHashTableIter all;
    g_hash_table_iter_init(&all, shadow->bytes);
    for (gpointer address, node; g_hash_table_iter_next(&all, &address, &node);)
        if (changed[GPOINTER_TO_UINT(node)] &&
            res_ranges_overlap(&shadow->tainted, res_range(GPOINTER_TO_SIZE(address), 1)))
            res_memory_store(
                replica->guest->memory, GPOINTER_TO_SIZE(address), 1,
                res_bits_exact(res_node(&shadow->formula, GPOINTER_TO_UINT(node))->value));
}

static void steer(void *context, ResReplica *replica, const ResInstruction *branch) {
    Helm *helm = context;
    ResShadow *shadow = replica->shadow;
    const ResFormulaNode *node = res_node(&shadow->formula, RES_LAST(shadow->decisions).node);
    const uint64_t ways[] = {res_instruction_end(branch), branch->target};
    bool is_of_length =
        node->symbol != RES_MANY_SYMBOLS && !res_formula_sole_byte(&shadow->formula, node->symbol);
    if (is_of_length || helm->failures == MOST_FAILURES ||
        !res_is_own_code(replica->stage->core, branch->address) ||
        !is_better(helm, replica, ways[node->value], ways[!node->value]))
        return;
    const ResFlip flip = {&shadow->formula,
                          shadow->decisions.items,
                          shadow->decisions.count - 1,
                          RES_LAST(shadow->decisions).node,
                          &node->value,
                          1,
                          .keeps_lengths = true,
                          .is_quick = helm->failures >= FAILURES_WITH_Z3};
    g_autoptr(GArray) changes = res_flip_solve(helm->hunt->finder, &flip);
    helm->failures += !changes;
    if (!res_stage_has_time(replica->stage))
        replica->ending = RES_ENDING_LIMIT;
    if (!changes)
        return;
    patch(replica, changes);
    for (guint i = 0; i < changes->len; i++) {
        ResAssignment change = g_array_index(changes, ResAssignment, i);
        g_hash_table_insert(helm->changes, GUINT_TO_POINTER(change.symbol),
                            GSIZE_TO_POINTER(change.value));
    }
}

void res_hunt_steer(ResHunt *hunt, const ResTask *task) {
    res_count_up(hunt->tried, task->key);
    g_autoptr(GHashTable) table = g_hash_table_new(NULL, NULL);
    Helm helm = {hunt, task->value, table, 0,
                 task->value == RES_STEER_AT_RANDOM ? g_rand_int(hunt->random) : 0};
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(ResScenario) start = res_scenario_new(task->scenario);
    for (uint32_t input = 0; task->value == RES_STEER_ALONG_SUFFIX && input < start->contents.count;
         input++) {
        GBytes *bytes = start->contents.items[input].bytes;
        if (bytes && !res_stage_input(hunt->stage, input)->address &&
            g_bytes_get_size(bytes) < ROOM_TO_FOLLOW)
            res_hunt_set_size(hunt, start, input, ROOM_TO_FOLLOW);
    }
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, start, true);
    replica->branch_counts = counts;
    replica->steer = steer;
    replica->helm = &helm;
    res_replica_run(replica);
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(ResAssignment));
    GHashTableIter all;
    g_hash_table_iter_init(&all, table);
    for (gpointer symbol, value; g_hash_table_iter_next(&all, &symbol, &value);)
        g_array_append_val(changes,
                           ((ResAssignment){GPOINTER_TO_UINT(symbol), GPOINTER_TO_SIZE(value)}));
    g_autoptr(ResScenario) scenario =
        res_hunt_apply(hunt, start, &replica->shadow->formula, changes);
    res_hunt_try(hunt, scenario, true, task);
}
