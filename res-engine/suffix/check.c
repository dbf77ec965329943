/* Replays each layer against the path, its facts and the core, and keeps checkpoints on the way. */
#include "ir/machine_private.h"
#include "suffix/replay.h"

enum {
    /* Steps between two looks at whether a checkpoint is due. */
    SLICE = 4 * RES_MARK_INTERVAL,
    /* Less work between checkpoints makes seeks faster and takes more memory. */
    CHECKPOINT_WORK = 256 << 10,
    /* A longer history has them further apart. */
    MOST_CHECKPOINTS = 256,
    /* A checkpoint also waits this long for each page that the last one cost, which keeps them to
     * about a byte a step however widely the program writes. */
    WORK_PER_PAGE = 8 << 10,
};

static int oldest_first(const void *a, const void *b) {
    ResPosition left = ((const ResFact *)a)->position, right = ((const ResFact *)b)->position;
    return (left < right) - (left > right);
}

static bool same_facts(const GArray *a, const GArray *b) {
    for (size_t i = 0; a->len == b->len && i < a->len; i++) {
        const ResFact *x = &g_array_index(a, ResFact, i), *y = &g_array_index(b, ResFact, i);
        if (x->position != y->position || x->kind != y->kind || x->where != y->where ||
            x->size != y->size || x->bits.value != y->bits.value || x->bits.known != y->bits.known)
            return false;
    }
    return a->len == b->len;
}

/* Whether @layer would do just what the next better one does. */
static bool repeats_better_layer(const ResSuffix *suffix, ResGrade layer) {
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        if (res_layer_runs(layer, segment) != res_layer_runs(layer - 1, segment))
            return false;
    }
    return same_facts(suffix->facts[layer], suffix->facts[layer - 1]) &&
           res_layer_is_unpinned(suffix, layer) == res_layer_is_unpinned(suffix, layer - 1) &&
           res_ranges_equal(res_layer_shared(suffix, layer), res_layer_shared(suffix, layer - 1));
}

static void compare_memory_with_core(ResReplay *replay) {
    uint64_t address = 0;
    if (res_memory_contradicts_core(replay->machine->memory, &address))
        res_replay_note_conflict(replay, 0, true, address);
}

static void skip_to_last_waypoint(ResSuffix *suffix, ResReplay *replay) {
    ResCheckpoint *checkpoint = NULL;
    for (guint i = 0; i < suffix->waypoints->len; i++) {
        checkpoint = res_checkpoint_copy(suffix->waypoints->pdata[i]);
        checkpoint->track = res_track_at(suffix, checkpoint->track.position);
        checkpoint->registers.pc = checkpoint->track.pc;
        g_ptr_array_add(suffix->checkpoints[replay->layer], checkpoint);
    }
    if (checkpoint)
        res_replay_restore(replay, checkpoint);
}

static bool check_layer(ResSuffix *suffix, ResGrade layer, bool *redundant, ResConflict *conflict) {
    g_auto(ResReplay) replay;
    res_replay_init(&replay, suffix, layer, redundant);
    ResMemory *memory = replay.machine->memory;
    if (res_layer_is_unpinned(suffix, layer))
        skip_to_last_waypoint(suffix, &replay);
    uint64_t pages_before = 0,
             least_work = MAX(CHECKPOINT_WORK, res_suffix_steps(suffix) / MOST_CHECKPOINTS);
    while (replay.track.position > 0 && !replay.conflicted) {
        res_replay_advance(&replay, (replay.track.position - 1) / SLICE * SLICE);
        if (replay.track.position &&
            replay.work >= MAX(least_work, (memory->pages_copied - pages_before) * WORK_PER_PAGE)) {
            g_ptr_array_add(suffix->checkpoints[layer], res_checkpoint_new(&replay));
            replay.work = 0;
            pages_before = memory->pages_copied;
        }
    }
    if (!replay.conflicted)
        compare_memory_with_core(&replay);
    if (layer == RES_LIKELY)
        suffix->unknown_stores = replay.unknown_stores;
    if (replay.conflicted)
        *conflict = replay.conflict;
    return !replay.conflicted;
}

static void drop_facts(GArray *facts, const bool *redundant) {
    unsigned kept = 0;
    for (unsigned i = 0; i < facts->len; i++)
        if (!redundant[i])
            g_array_index(facts, ResFact, kept++) = g_array_index(facts, ResFact, i);
    g_array_set_size(facts, kept);
}

static bool check_layers(ResSuffix *suffix, ResConflict *conflict) {
    g_autoptr(GPtrArray) redundant = g_ptr_array_new_with_free_func(g_free);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        size_t count = suffix->facts[layer]->len;
        if (layer > 0 && repeats_better_layer(suffix, layer)) {
            g_ptr_array_add(redundant,
                            g_memdup2(redundant->pdata[layer - 1], count * sizeof(bool)));
            g_ptr_array_unref(suffix->checkpoints[layer]);
            suffix->checkpoints[layer] = g_ptr_array_ref(suffix->checkpoints[layer - 1]);
            continue;
        }
        g_ptr_array_add(redundant, g_new0(bool, count));
        if (!check_layer(suffix, layer, redundant->pdata[layer], conflict))
            return false;
    }
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        drop_facts(suffix->facts[layer], redundant->pdata[layer]);
    return true;
}

static bool check_path(ResSuffix *suffix, ResConflict *conflict) {
    ResPosition position = 0;
    if (res_track_mark_suffix(suffix, &position))
        return true;
    ResGrade grade = res_suffix_segment_at(suffix, position)->grade;
    *conflict = (ResConflict){grade, position, false, RES_SLOT_TARGET};
    return false;
}

bool res_suffix_check(ResSuffix *suffix, ResConflict *conflict) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        /* The sort is stable. */
        g_array_sort(suffix->facts[layer], oldest_first);
        g_ptr_array_unref(suffix->checkpoints[layer]);
        suffix->checkpoints[layer] =
            g_ptr_array_new_with_free_func((GDestroyNotify)res_checkpoint_free);
    }
    bool sound = check_path(suffix, conflict) && check_layers(suffix, conflict);
    suffix->state = sound ? RES_SUFFIX_REPLAYED : RES_SUFFIX_CONTRADICTED;
    return sound;
}

void res_suffix_excuse(ResSuffix *suffix, const ResConflict *conflict) {
    GArray *facts = suffix->facts[conflict->layer];
    ResFact fact = {conflict->position, RES_FACT_FORGET_REGISTERS, conflict->where, 1,
                    RES_BITS_UNKNOWN};
    if (conflict->in_memory) {
        fact.kind = RES_FACT_FORGET_MEMORY;
        fact.size = sizeof(uint64_t);
    } else if (conflict->where == RES_SLOT_CONDITION) {
        fact.where = RES_CF;
        fact.size = RES_DF - RES_CF;
        g_array_append_val(facts, fact);
        return;
    }
    g_array_prepend_val(facts, fact);
}
