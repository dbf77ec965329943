#include "search/scene.h"

#include "x86/abi.h"

/* How much of the stack an escaped pointer is taken to reach where no live frame bounds it. */
enum { ESCAPED_BYTES = 4096 };

/* After an overflow the stack pointer is in the gap or guard below the stack. */
static ResRange find_stack(const ResCore *core, uint64_t sp) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (size_t i = 0; i < count; i++)
        if (mappings[i].range.end > sp && mappings[i].writable)
            return mappings[i].range;
    return (ResRange){0, 0};
}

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

static void note_pointers_in(ResScene *scene, ResRange range) {
    for (uint64_t at = range.start; at < range.end;) {
        size_t size;
        const uint8_t *bytes = res_core_bytes(scene->core, at, &size);
        if (!bytes)
            return;
        size = MIN(size, range.end - at);
        for (size_t i = 0; i + RES_ABI_WORD <= size; i += RES_ABI_WORD) {
            uint64_t word;
            memcpy(&word, bytes + i, sizeof word);
            if (res_range_contains(scene->stack, word))
                note_pointer(scene, word);
        }
        at += size;
    }
}

/* Other threads reach all memory but the parts of this stack that nothing else points to. */
static void share_with_threads(ResScene *scene) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(scene->core, &count);
    res_ranges_add(&scene->shared, RES_RANGE_ALL);
    res_ranges_remove(&scene->shared, scene->stack);
    for (size_t i = 0; i < count; i++) {
        if (mappings[i].kind == RES_MEMORY_CONSTANT)
            res_ranges_remove(&scene->shared, mappings[i].range);
        else if (mappings[i].writable && mappings[i].range.start != scene->stack.start)
            note_pointers_in(scene, mappings[i].range);
    }
    for (size_t i = 1; i < res_core_thread_count(scene->core); i++)
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
            note_pointer(scene, res_core_thread(scene->core, i)->registers.slots[slot].value);
    /* A thread's own variables lie at the top of its stack, in reach of any other. */
    note_pointer(scene, scene->thread->registers.slots[RES_FS_BASE].value);
}

void res_scene_init(ResScene *scene, ResCode *code) {
    *scene = (ResScene){.core = res_code_core(code), .code = code, .flow = res_flow_new(code)};
    scene->thread = res_core_thread(scene->core, 0);
    scene->purity = g_hash_table_new(NULL, NULL);
    scene->frames = res_frames_new(code, scene->flow, &scene->thread->registers);
    scene->stack = find_stack(scene->core, scene->thread->registers.slots[RES_RSP].value);
    if (res_core_always_single_threaded(scene->core))
        res_core_add_thread_flags(scene->core, &scene->steady);
    else
        share_with_threads(scene);
    size_t count;
    const ResMapping *mappings = res_core_mappings(scene->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (mapping->kind == RES_MEMORY_EXTERNAL)
            res_ranges_add(&scene->shared, mapping->range);
        if (mapping->kind != RES_MEMORY_PRIVATE || !mapping->module)
            continue;
        if (mapping->module->is_runtime)
            res_ranges_add(&scene->runtime_data, mapping->range);
        if (mapping->module->is_loader)
            res_ranges_add(&scene->loader_data, mapping->range);
    }
}

void res_scene_deinit(ResScene *scene) {
    g_hash_table_destroy(scene->purity);
    res_frames_free(scene->frames);
    res_flow_free(scene->flow);
    res_ranges_deinit(&scene->shared);
    res_ranges_deinit(&scene->steady);
    res_ranges_deinit(&scene->runtime_data);
    res_ranges_deinit(&scene->loader_data);
}
