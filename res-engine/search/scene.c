#include "search/scene.h"

#include "search/crumbs.h"
#include "x86/abi.h"

/* How much of the stack an escaped pointer is taken to reach where no live frame bounds it. */
enum { ESCAPED_BYTES = 4096 };

/* An object on the stack ends, at the latest, where its frame does. */
static void note_pointer(ResScene *scene, uint64_t pointer) {
    if (!res_range_contains(scene->stack, pointer) ||
        res_ranges_overlap(&scene->shared, res_range(pointer, 1)))
        return;
    ResRange reach = {pointer, scene->stack.end};
    const ResFrame *frame;
    for (int32_t number = 0; (frame = res_frames_live(scene->frames, number)); number++) {
        uint64_t sp = frame->general[RES_RSP].value;
        if (sp > pointer + RES_ABI_WORD) {
            reach.end = number ? sp - RES_ABI_WORD : MIN(sp, pointer + ESCAPED_BYTES);
            break;
        }
    }
    res_ranges_add(&scene->shared, reach);
}

/* Threads whose stacks are in one mapping cannot be told apart. */
static bool shares_stack(const ResScene *scene) {
    for (size_t i = 0; i < res_core_thread_count(scene->core); i++) {
        const ResThread *other = res_core_thread(scene->core, i);
        if (other != scene->thread &&
            res_range_contains(scene->stack, other->registers.slots[RES_RSP].value))
            return true;
    }
    return false;
}

/* Other threads reach all memory but the parts of this stack that nothing else points to. */
static void share_with_threads(ResScene *scene) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(scene->core, &count);
    res_ranges_add(&scene->shared, RES_RANGE_ALL);
    if (!shares_stack(scene))
        res_ranges_remove(&scene->shared, scene->stack);
    for (size_t i = 0; i < count; i++)
        if (mappings[i].kind == RES_MEMORY_CONSTANT)
            res_ranges_remove(&scene->shared, mappings[i].range);
    for (guint i = 0; i < scene->cast->escapes->len; i++)
        note_pointer(scene, g_array_index(scene->cast->escapes, uint64_t, i));
    /* A thread's own variables lie at the top of its stack, in reach of any other. */
    note_pointer(scene, scene->thread->registers.slots[RES_FS_BASE].value);
}

void res_scene_init(ResScene *scene, const ResCast *cast, const ResThread *thread) {
    *scene = (ResScene){
        .cast = cast, .core = cast->core, .code = cast->code, .flow = cast->flow, .thread = thread};
    scene->purity = g_hash_table_new(NULL, NULL);
    scene->hidings = g_hash_table_new(NULL, NULL);
    scene->frames = res_frames_new(cast->code, cast->flow, &thread->registers);
    scene->stack = res_thread_stack(scene->core, thread);
    scene->ring = cast->crumbs ? res_crumbs_ring(cast->crumbs, thread) : NULL;
    if (scene->ring) {
        /* It is read only as a list of entries, which has been checked for damage. */
        res_ranges_add(&scene->external, scene->ring->memory);
        res_frames_set_finder(scene->frames, res_ring_live_callee, scene);
    }
    if (cast->threaded)
        share_with_threads(scene);
    else
        res_core_add_thread_flags(scene->core, &scene->steady);
    size_t count;
    const ResMapping *mappings = res_core_mappings(scene->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (mapping->kind == RES_MEMORY_EXTERNAL)
            res_ranges_add(&scene->external, mapping->range);
        if (mapping->kind != RES_MEMORY_PRIVATE || !mapping->module)
            continue;
        if (mapping->module->is_runtime)
            res_ranges_add(&scene->runtime_data, mapping->range);
        if (mapping->module->is_loader)
            res_ranges_add(&scene->loader_data, mapping->range);
    }
    res_ranges_add_all(&scene->shared, &scene->external);
    res_ranges_add_all(&scene->contested, &scene->external);
    res_ranges_add_all(&scene->contested,
                       cast->knows_contested ? &cast->contested : &scene->shared);
}

void res_scene_deinit(ResScene *scene) {
    g_hash_table_destroy(scene->purity);
    g_hash_table_destroy(scene->hidings);
    res_frames_free(scene->frames);
    res_ranges_deinit(&scene->shared);
    res_ranges_deinit(&scene->contested);
    res_ranges_deinit(&scene->external);
    res_ranges_deinit(&scene->steady);
    res_ranges_deinit(&scene->runtime_data);
    res_ranges_deinit(&scene->loader_data);
}
