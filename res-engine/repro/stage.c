#include "repro/stage.h"

#include "corefile/symbols.h"
#include "ir/control.h"
#include "repro/shadow.h"

static void free_input(gpointer data) {
    ResInput *input = data;
    g_free(input->name);
    g_bytes_unref(input->first.bytes);
    g_bytes_unref(input->inside);
    g_free(input);
}

/* A thread that is preempted after a release might as well be so before its next point. */
static void add_synchronisation(ResStage *stage) {
    static const char *const names[] = {"pthread_mutex_lock",
                                        "pthread_mutex_trylock",
                                        "pthread_mutex_timedlock",
                                        "pthread_rwlock_rdlock",
                                        "pthread_rwlock_wrlock",
                                        "pthread_spin_lock",
                                        "pthread_cond_wait",
                                        "pthread_cond_signal",
                                        "pthread_cond_broadcast",
                                        "pthread_barrier_wait",
                                        "pthread_once",
                                        "sem_wait",
                                        "sem_trywait",
                                        "sem_post"};
    g_autoptr(GHashTable) pcs = g_hash_table_new(NULL, NULL);
    ResSymbol symbol;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (res_core_find_symbol(stage->core, names[i], &symbol))
            g_hash_table_add(pcs, GSIZE_TO_POINTER(symbol.range.start));
    res_stage_add_points(stage, pcs);
}

ResStage *res_stage_new(const ResCrash *crash, const ResReproOptions *options) {
    ResStage *stage = g_new0(ResStage, 1);
    stage->options = *options;
    stage->crash = crash;
    stage->core = res_code_core(crash->code);
    res_world_init(&stage->world, crash->code, options->inputs, options->sysroot);
    /* Runs are to be like the playback, which is there and then. */
    g_ptr_array_insert(stage->world.folders, 0, g_strdup(options->folder));
    stage->world.now = g_get_real_time() / G_USEC_PER_SEC;
    stage->guide = res_guide_new(crash);
    stage->inputs = g_ptr_array_new_with_free_func(free_input);
    stage->legs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    stage->points = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    res_vocabulary_init(&stage->vocabulary);
    add_synchronisation(stage);
    return stage;
}

void res_stage_free(ResStage *stage) {
    res_world_deinit(&stage->world);
    res_guide_free(stage->guide);
    g_ptr_array_unref(stage->inputs);
    g_hash_table_destroy(stage->legs);
    g_hash_table_destroy(stage->points);
    res_vocabulary_deinit(&stage->vocabulary);
    g_free(stage);
}

bool res_stage_has_time(const ResStage *stage) {
    const ResReproOptions *options = &stage->options;
    return g_get_monotonic_time() < options->deadline &&
           (!options->progress || options->progress(options->context, stage->runs));
}

uint32_t res_stage_add_input(ResStage *stage, ResInput input) {
    g_ptr_array_add(stage->inputs, g_memdup2(&input, sizeof input));
    return stage->inputs->len - 1;
}

bool res_stage_has_damage(const ResStage *stage) {
    for (uint32_t i = RES_FIRST_ARGUMENT; i < stage->inputs->len; i++)
        if (res_stage_input(stage, i)->is_damaged)
            return true;
    return false;
}

static void scan(ResStage *stage, ResLeg *leg) {
    bool has_tokens = !leg->end && leg->is_own;
    leg->generation = stage->generation;
    leg->end = leg->address;
    for (const ResInstruction *instruction;
         (instruction = res_code_at(stage->crash->code, leg->end));) {
        leg->has_point |= g_hash_table_contains(stage->points, GSIZE_TO_POINTER(leg->end));
        leg->end = res_instruction_end(instruction);
        for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
             op++) {
            if (has_tokens)
                res_vocabulary_note(&stage->vocabulary, stage->core, op);
            leg->registers |= res_slot_bit(op->out) | res_slot_bit(op->args[0]) |
                              res_slot_bit(op->args[1]) | res_slot_bit(op->args[2]);
        }
        if (instruction->control != RES_CONTROL_NEXT)
            break;
    }
}

ResLeg *res_stage_find_leg(ResStage *stage, uint64_t address) {
    ResLeg *leg = g_hash_table_lookup(stage->legs, GSIZE_TO_POINTER(address));
    if (!leg) {
        g_hash_table_insert(stage->legs, GSIZE_TO_POINTER(address), leg = g_new0(ResLeg, 1));
        leg->address = address;
        leg->is_own = res_is_own_code(stage->core, address);
        leg->is_in_suffix = res_guide_is_in_suffix(stage->guide, address);
        for (unsigned goal = 0; goal < RES_MOST_GOALS; goal++)
            leg->nearness[goal] = res_guide_nearness(stage->guide, goal, address);
    }
    if (!leg->end || leg->generation != stage->generation)
        scan(stage, leg);
    return stage->recent_legs[address % RES_RECENT_LEGS] = leg;
}

void res_stage_forget_runs(ResStage *stage) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, stage->legs);
    for (ResLeg *leg; g_hash_table_iter_next(&all, NULL, (gpointer *)&leg);)
        leg->run = 0;
}

void res_stage_add_points(ResStage *stage, GHashTable *pcs) {
    guint before = g_hash_table_size(stage->points);
    GHashTableIter all;
    g_hash_table_iter_init(&all, pcs);
    for (gpointer pc; g_hash_table_iter_next(&all, &pc, NULL);)
        if (!g_hash_table_contains(stage->points, pc))
            g_hash_table_insert(
                stage->points, pc,
                g_memdup2(&(ResPoint){.generation = stage->generation + 1}, sizeof(ResPoint)));
    stage->generation += g_hash_table_size(stage->points) > before;
}

void res_stage_add_suffix(ResStage *stage, ResSuffix *suffix) {
    res_guide_add_suffix(stage->guide, suffix);
    GHashTableIter all;
    g_hash_table_iter_init(&all, stage->legs);
    for (ResLeg *leg; g_hash_table_iter_next(&all, NULL, (gpointer *)&leg);)
        leg->is_in_suffix = res_guide_is_in_suffix(stage->guide, leg->address);
}
