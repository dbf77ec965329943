#include "suffix/cursor_private.h"

#include "ir/machine_private.h"

enum {
    /* Steps journaled at a time.  More make the first step back slower, and the average faster. */
    WINDOW = 1024,
    /* A move of at most this many steps is taken for the start of many, and worth a journal. */
    NEAR = 64,
    /* Where a checkpoint of the cursor's costs more pages than this, it keeps only one in
     * SPARSE_HALVINGS.  That takes less memory, and more time to step far back. */
    CHEAP_PAGES = 256,
    SPARSE_HALVINGS = 6,
};

/* What the journal does not restore. */
typedef struct {
    ResTrack track;
    size_t next_fact, changes;
} Journaled;

ResCursor *res_cursor_new(ResSuffix *suffix, ResGrade layer) {
    ResConflict conflict;
    if (suffix->state == RES_SUFFIX_UNCHECKED)
        res_suffix_check(suffix, &conflict);
    ResCursor *cursor = g_new0(ResCursor, 1);
    res_replay_init(&cursor->replay, suffix, layer, NULL);
    cursor->core = res_machine_new(suffix->code, res_suffix_end_registers(suffix),
                                   res_memory_new(res_code_core(suffix->code), NULL));
    if (layer == RES_PROVEN && suffix->stop == RES_STOP_START) {
        ResMemory *memory = res_memory_new(res_code_core(suffix->code), NULL);
        res_memory_unpin(memory);
        res_memory_forget(memory, RES_RANGE_ALL);
        cursor->blank = res_machine_new(suffix->code, &(ResRegisters){0}, memory);
    }
    cursor->start = res_checkpoint_new(&cursor->replay);
    cursor->approach = g_ptr_array_new_with_free_func((GDestroyNotify)res_checkpoint_free);
    cursor->journaled = g_array_new(false, false, sizeof(Journaled));
    return cursor;
}

void res_cursor_free(ResCursor *cursor) {
    if (!cursor)
        return;
    g_free(cursor->values);
    g_array_unref(cursor->journaled);
    res_journal_deinit(&cursor->journal);
    g_ptr_array_unref(cursor->approach);
    res_checkpoint_free(cursor->start);
    res_machine_free(cursor->core);
    res_machine_free(cursor->blank);
    res_replay_deinit(&cursor->replay);
    g_free(cursor);
}

/* The journal */

static void clear_journal(ResCursor *cursor) {
    res_journal_clear(&cursor->journal);
    g_array_set_size(cursor->journaled, 0);
}

static void advance_with_journal(ResCursor *cursor, ResPosition position) {
    ResReplay *replay = &cursor->replay;
    if (cursor->journaled->len > 2 * WINDOW)
        clear_journal(cursor);
    replay->journal = &cursor->journal;
    while (replay->track.position > position &&
           !(replay->watching && replay->watching->triggered)) {
        Journaled entry = {replay->track, replay->next_fact, cursor->journal.count};
        g_array_append_val(cursor->journaled, entry);
        uint32_t thread = replay->thread;
        res_replay_advance(replay, replay->track.position - 1);
        /* The journal does not hold the registers that a switch puts aside. */
        if (replay->thread != thread)
            clear_journal(cursor);
    }
    replay->journal = NULL;
}

static void undo_steps(ResCursor *cursor, unsigned steps) {
    ResReplay *replay = &cursor->replay;
    unsigned kept = cursor->journaled->len - steps;
    const Journaled *entry = &g_array_index(cursor->journaled, Journaled, kept);
    res_journal_undo(&cursor->journal, replay->machine, entry->changes);
    replay->track = entry->track;
    replay->next_fact = entry->next_fact;
    replay->machine->pc = entry->track.pc;
    g_array_set_size(cursor->journaled, kept);
}

void res_cursor_advance(ResCursor *cursor, ResPosition position) {
    if (cursor->replay.track.position - position <= NEAR) {
        advance_with_journal(cursor, position);
    } else {
        clear_journal(cursor);
        res_replay_advance(&cursor->replay, position);
    }
}

/* Checkpoints */

static const GPtrArray *all_checkpoints(const ResCursor *cursor) {
    return cursor->replay.suffix->checkpoints[cursor->replay.layer];
}

static size_t count_checkpoints_before(const ResCursor *cursor, ResPosition position) {
    const GPtrArray *all = all_checkpoints(cursor);
    size_t low = 0, high = all->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (((const ResCheckpoint *)all->pdata[middle])->track.position < position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const ResCheckpoint *res_cursor_checkpoint_before(const ResCursor *cursor, ResPosition position) {
    size_t count = count_checkpoints_before(cursor, position);
    return count > 0 ? all_checkpoints(cursor)->pdata[count - 1] : cursor->start;
}

const ResCheckpoint *res_cursor_checkpoint_after(const ResCursor *cursor, ResPosition position) {
    size_t count = count_checkpoints_before(cursor, position);
    return count < all_checkpoints(cursor)->len ? all_checkpoints(cursor)->pdata[count] : NULL;
}

/* Also drops the cursor's own checkpoints that are of no use for going to @position or before. */
static const ResCheckpoint *nearest_checkpoint(ResCursor *cursor, ResPosition position) {
    const ResCheckpoint *kept = res_cursor_checkpoint_before(cursor, position);
    while (cursor->approach->len > 0) {
        const ResCheckpoint *own = cursor->approach->pdata[cursor->approach->len - 1];
        if (own->track.position >= position && own->track.position < kept->track.position)
            return own;
        g_ptr_array_remove_index(cursor->approach, cursor->approach->len - 1);
    }
    return kept;
}

/* Runs to within a window of @position, and leaves checkpoints ever closer to it. */
static void approach(ResCursor *cursor, ResPosition position) {
    ResReplay *replay = &cursor->replay;
    const ResMemory *memory = replay->machine->memory;
    uint64_t pages_before = memory->pages_copied;
    for (unsigned halvings = 1; replay->track.position - position > WINDOW; halvings++) {
        res_replay_advance(replay, position + (replay->track.position - position) / 2);
        if (memory->pages_copied - pages_before <= CHEAP_PAGES || halvings == SPARSE_HALVINGS) {
            g_ptr_array_add(cursor->approach, res_checkpoint_new(replay));
            pages_before = memory->pages_copied;
            halvings = 0;
        }
    }
}

static void jump(ResCursor *cursor, ResPosition position) {
    ResReplay *replay = &cursor->replay;
    clear_journal(cursor);
    const ResCheckpoint *checkpoint = nearest_checkpoint(cursor, position);
    if (replay->track.position < position || replay->track.position > checkpoint->track.position) {
        res_replay_restore(replay, checkpoint);
        approach(cursor, position);
    }
    res_replay_advance(replay, position);
}

void res_cursor_place(ResCursor *cursor, ResPosition position) {
    ResPosition from = cursor->replay.track.position;
    if (position <= from && from - position <= NEAR) {
        advance_with_journal(cursor, position);
    } else if (position > from && position - from <= cursor->journaled->len) {
        undo_steps(cursor, (unsigned)(position - from));
    } else if (position > from && position - from <= NEAR) {
        jump(cursor, MIN(position + WINDOW, cursor->start->track.position));
        advance_with_journal(cursor, position);
    } else {
        jump(cursor, position);
    }
}

/* The interface */

ResPosition res_cursor_position(const ResCursor *cursor) {
    return cursor->position;
}

void res_cursor_seek(ResCursor *cursor, ResPosition position) {
    cursor->position = MIN(position, cursor->start->track.position);
    if (cursor->position > 0)
        res_cursor_place(cursor, cursor->position);
}

void res_cursor_step(ResCursor *cursor, const ResObserver *observer) {
    if (cursor->position == 0)
        return;
    if (cursor->journaled->len)
        clear_journal(cursor);
    cursor->replay.observer = observer;
    res_replay_advance(&cursor->replay, --cursor->position);
    cursor->replay.observer = NULL;
}

static ResMachine *shown_machine(const ResCursor *cursor) {
    const ResReplay *replay = &cursor->replay;
    if (cursor->position == 0)
        return cursor->core;
    /* The proofs hold on both sides of a summary, but not in the steps that spell it out. */
    if (cursor->blank &&
        res_suffix_segment(replay->suffix, replay->track.segment)->grade != RES_PROVEN) {
        cursor->blank->pc = replay->track.pc;
        return cursor->blank;
    }
    return replay->machine;
}

const ResRegisters *res_cursor_registers(ResCursor *cursor) {
    return &shown_machine(cursor)->registers;
}

ResMemory *res_cursor_memory(ResCursor *cursor) {
    return shown_machine(cursor)->memory;
}

ResBits res_cursor_load(ResCursor *cursor, uint64_t address, unsigned size) {
    return res_memory_load(shown_machine(cursor)->memory, address, size);
}

const ResOpValues *res_cursor_inspect(ResCursor *cursor, size_t *count) {
    const ResReplay *replay = &cursor->replay;
    ResMachine *machine = shown_machine(cursor);
    *count = 0;
    if (cursor->position > 0 &&
        !res_layer_runs(replay->layer, res_suffix_segment(replay->suffix, replay->track.segment)))
        return NULL;
    const ResInstruction *instruction = res_code_at(machine->code, machine->pc);
    if (!instruction)
        return NULL;
    *count = instruction->op_count;
    if (*count > cursor->value_capacity) {
        cursor->value_capacity = *count;
        cursor->values = g_renew(ResOpValues, cursor->values, *count);
    }
    res_machine_inspect(machine, instruction, cursor->values);
    return cursor->values;
}
