/* Whether code that a summary stands for could have added to the ring. */
#include "search/crumbs.h"

/* The routines that are read for one answer: of the program, and of the C library and its like. */
enum { MAX_ROUTINES = 256, MAX_RUNTIME_ROUTINES = 8 };

typedef struct {
    ResScene *scene;
    GHashTable *seen;
    GPtrArray *waiting;
    unsigned runtime_routines;
    ResHiding hiding;
} Reach;

static bool in_runtime(const ResScene *scene, uint64_t pc) {
    const ResModule *module = res_core_module_at(scene->core, pc);
    return module && module->is_runtime;
}

/* The code at @pc goes somewhere that will not be read. */
static void give_up_at(Reach *reach, uint64_t pc) {
    reach->hiding =
        MAX(reach->hiding, in_runtime(reach->scene, pc) ? RES_HIDES_CALLBACKS : RES_HIDES_CRUMBS);
}

static void read_call(Reach *reach, const ResInstruction *call) {
    uint64_t target = res_flow_call_target(reach->scene->flow, call);
    bool is_inner = in_runtime(reach->scene, call->address);
    const ResRoutine *routine =
        target && !(is_inner && ++reach->runtime_routines > MAX_RUNTIME_ROUTINES) &&
                g_hash_table_size(reach->seen) < MAX_ROUTINES
            ? res_flow_routine(reach->scene->flow, target)
            : NULL;
    if (!routine)
        give_up_at(reach, call->address);
    else if (g_hash_table_add(reach->seen, (gpointer)routine))
        g_ptr_array_add(reach->waiting, (gpointer)routine);
}

static void read_block(Reach *reach, const ResBlock *block) {
    for (uint32_t i = 0; i < block->count; i++)
        if (res_scene_site_at(reach->scene, block->instructions[i]->address))
            reach->hiding = RES_HIDES_CRUMBS;
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (block->predecessors[i].kind == RES_EDGE_LAZY)
            reach->hiding = MAX(reach->hiding, RES_HIDES_CALLBACKS);
    if (res_block_last(block)->control == RES_CONTROL_CALL)
        read_call(reach, res_block_last(block));
}

static void read_routine(Reach *reach, const ResRoutine *routine) {
    for (uint32_t i = 0; i < routine->block_count && reach->hiding != RES_HIDES_CRUMBS; i++)
        read_block(reach, routine->blocks[i]);
    for (uint32_t i = 0; i < routine->open_jump_count; i++)
        give_up_at(reach, res_block_start(routine->open_jumps[i]));
    if (routine->partial)
        give_up_at(reach, res_block_start(routine->entry));
}

static Reach reach_new(ResScene *scene) {
    return (Reach){
        .scene = scene, .seen = g_hash_table_new(NULL, NULL), .waiting = g_ptr_array_new()};
}

static ResHiding finish(Reach *reach) {
    for (guint i = 0; i < reach->waiting->len && reach->hiding != RES_HIDES_CRUMBS; i++)
        read_routine(reach, reach->waiting->pdata[i]);
    g_hash_table_destroy(reach->seen);
    g_ptr_array_unref(reach->waiting);
    return reach->hiding;
}

ResHiding res_call_hiding(ResScene *scene, const ResBlock *block) {
    gpointer call = (gpointer)res_block_last(block), known;
    if (g_hash_table_lookup_extended(scene->hidings, call, NULL, &known))
        return GPOINTER_TO_UINT(known);
    Reach reach = reach_new(scene);
    /* A signal's handler may run in any call, and its site lets that be allowed for at no cost. */
    if (res_call_has_site(scene, block))
        reach.hiding = RES_HIDES_CALLBACKS;
    read_call(&reach, call);
    ResHiding hiding = finish(&reach);
    g_hash_table_insert(scene->hidings, call, GUINT_TO_POINTER(hiding));
    return hiding;
}

ResHiding res_effects_hiding(ResScene *scene, const ResEffects *effects, ResPlace place) {
    if (effects->passes_site || !place.block)
        return RES_HIDES_CRUMBS;
    ResHiding hiding = RES_HIDES_NOTHING;
    for (uint32_t i = 0; i < effects->blocks.count; i++) {
        const ResBlock *block = effects->blocks.items[i];
        if (res_block_last(block)->control == RES_CONTROL_CALL && effects->calls &&
            (block != place.block || effects->returns_here))
            hiding = MAX(hiding, res_call_hiding(scene, block));
    }
    if (effects->blocks.count)
        return MAX(hiding, effects->binds ? RES_HIDES_CALLBACKS : RES_HIDES_NOTHING);
    /* Any of the call's code may have run. */
    const ResActivation *activation = place.activation;
    Reach reach = reach_new(scene);
    read_routine(&reach, activation->routine);
    if (!activation->called)
        give_up_at(&reach, place.pc);
    else if (activation->called != activation->routine)
        read_routine(&reach, activation->called);
    return finish(&reach);
}
