#include "reorder/record.h"

#include "suffix/suffix_private.h"
#include "trail/library.h"

enum {
    /* More steps reach older races, and make each run slower. */
    MAX_STEPS = 20000,
    /* Of a longer access only the extent is kept. */
    LONGEST_VALUE = 64,
    WORD = sizeof(uint64_t),
};

typedef struct {
    uint32_t call; /* the move whose call the thread is inside, or RES_NO_MOVE */
    uint64_t sp;   /* once that has returned */
    ResPosition latest;
    uint64_t callers;
    RES_VECTOR(uint64_t) outer; /* the same, for each call that began in the record */
} Progress;

typedef struct {
    ResRecord *record;
    ResMemory *memory;
} Recorder;

const char *res_record_callee(ResRecord *record, const ResInstruction *instruction) {
    if (!instruction ||
        (instruction->control != RES_CONTROL_CALL && instruction->control != RES_CONTROL_JUMP))
        return NULL;
    return res_trail_callee_name(&record->trail, instruction);
}

static bool note_touch(void *context, G_GNUC_UNUSED const ResInstruction *by, ResRange range,
                       bool writes) {
    Recorder *recorder = context;
    if (range.end - range.start > LONGEST_VALUE) {
        RES_PUSH(recorder->record->touches) =
            (ResTouch){range, RES_BITS_UNKNOWN, writes, RES_NO_MOVE};
        return true;
    }
    for (uint64_t at = range.start; at < range.end; at += MIN(range.end - at, WORD)) {
        unsigned size = MIN(range.end - at, WORD);
        RES_PUSH(recorder->record->touches) = (ResTouch){
            res_range(at, size), res_memory_load(recorder->memory, at, size), writes, RES_NO_MOVE};
    }
    return true;
}

static bool may_block(ResSyncRole role) {
    return role != RES_SYNC_UNLOCK && role != RES_SYNC_SIGNAL && role != RES_SYNC_POST &&
           role != RES_SYNC_CREATE;
}

static void end_call_if_returned(ResRecord *record, Progress *progress, ResBits sp) {
    if (progress->call == RES_NO_MOVE || !res_bits_is_exact(sp) || sp.value < progress->sp)
        return;
    ResRecordedMove *call = &record->moves.items[progress->call];
    call->is_unfinished = false;
    if (may_block(call->sync->role))
        call->effect = progress->latest;
    progress->call = RES_NO_MOVE;
}

/* A thread's own history may know a call's object where the woven one has lost it. */
static void recall_object(const ResRecord *record, ResRecordedMove *call) {
    ResBits *object = &call->registers[call->sync->role == RES_SYNC_WAIT ? RES_RSI : RES_RDI];
    for (uint32_t i = 0; i < record->schedule->events->len && !res_bits_is_exact(*object) &&
                         call->sync->role != RES_SYNC_CREATE;
         i++)
        if (res_schedule_event(record->schedule, i)->call == call->position)
            *object = res_bits_exact(res_schedule_event(record->schedule, i)->range.start);
}

static void begin_move(ResRecord *record, Progress *progress, const ResSegment *segment,
                       ResPosition position, const ResRegisters *registers) {
    const ResInstruction *instruction = res_code_at(record->trail.code, registers->pc);
    ResRecordedMove move = {.position = position,
                            .effect = position,
                            .thread = segment->thread,
                            .round = RES_NO_MOVE,
                            .pc = registers->pc,
                            .callers = progress->callers,
                            .summary = segment->summary,
                            .first_touch = record->touches.count};
    memcpy(move.registers, registers->slots, sizeof move.registers);
    bool may_pass_return = segment->summary == RES_SUMMARY_STRETCH && instruction &&
                           instruction->control == RES_CONTROL_CALL &&
                           !res_trail_enters_call(&record->trail, position);
    if (res_bits_is_exact(registers->slots[RES_RSP]) && !may_pass_return)
        move.sync = res_sync_model(res_record_callee(record, instruction));
    if (move.sync) {
        recall_object(record, &move);
        move.is_unfinished = true;
        progress->call = record->moves.count;
        progress->sp =
            registers->slots[RES_RSP].value + (instruction->control == RES_CONTROL_CALL ? 0 : WORD);
        move.effect = may_block(move.sync->role) ? 0 : position;
    }
    RES_PUSH(record->moves) = move;
}

static void follow_calls(ResRecord *record, Progress *progress, ResPosition position) {
    int64_t change = res_trail_depth(&record->trail, position);
    if (change > 0)
        RES_PUSH(progress->outer) = progress->callers;
    if (change < 0 && progress->outer.count)
        progress->callers = progress->outer.items[--progress->outer.count];
    else if (change)
        progress->callers = 31 * progress->callers + res_trail_pc(&record->trail, position);
}

static void read_moves(ResRecord *record, ResSuffix *suffix) {
    g_autofree Progress *threads = g_new0(Progress, record->thread_count);
    for (uint32_t i = 0; i < record->thread_count; i++)
        threads[i].call = RES_NO_MOVE;
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_GUESSED);
    res_cursor_seek(cursor, MAX_STEPS);
    Recorder recorder = {record, res_cursor_memory(cursor)};
    const ResObserver observer = {.access = note_touch, .context = &recorder};
    for (ResPosition at = res_cursor_position(cursor); at > 0; at--) {
        const ResSegment *segment = res_suffix_segment_at(suffix, at);
        const ResRegisters *registers = res_cursor_registers(cursor);
        Progress *progress = &threads[segment->thread];
        end_call_if_returned(record, progress, registers->slots[RES_RSP]);
        if (progress->call == RES_NO_MOVE)
            begin_move(record, progress, segment, at, registers);
        progress->latest = at;
        follow_calls(record, progress, at);
        res_cursor_step(cursor, progress->call == RES_NO_MOVE ? &observer : NULL);
        ResRecordedMove *last = &RES_LAST(record->moves);
        last->touch_count = record->touches.count - last->first_touch;
    }
    for (uint32_t i = 0; i < record->thread_count; i++) {
        end_call_if_returned(record, &threads[i], record->threads[i]->registers.slots[RES_RSP]);
        g_free(threads[i].outer.items);
    }
}

static int by_effect(const void *a, const void *b) {
    const ResRecordedMove *left = a, *right = b;
    if (left->effect != right->effect)
        return left->effect < right->effect ? 1 : -1;
    return (left->position < right->position) - (left->position > right->position);
}

static void link_moves(ResRecord *record) {
    if (record->moves.count)
        qsort(record->moves.items, record->moves.count, sizeof(ResRecordedMove), by_effect);
    for (uint32_t thread = 0; thread < record->thread_count; thread++) {
        uint32_t next = RES_NO_MOVE;
        for (uint32_t i = record->moves.count; i-- > 0;) {
            if (record->moves.items[i].thread == thread) {
                record->moves.items[i].next = next;
                next = i;
            }
        }
    }
}

static bool is_unplaced_barrier(const ResRecordedMove *move) {
    return move->sync && move->sync->role == RES_SYNC_BARRIER && move->round == RES_NO_MOVE;
}

/* A round is of all those that have arrived when the first of them leaves. */
static void find_rounds(ResRecord *record) {
    for (uint32_t first = 0; first < record->moves.count; first++) {
        const ResRecordedMove *leaver = res_record_move(record, first);
        if (!is_unplaced_barrier(leaver))
            continue;
        for (uint32_t i = first; i < record->moves.count; i++) {
            ResRecordedMove *move = &record->moves.items[i];
            if (is_unplaced_barrier(move) && move->position >= leaver->effect &&
                !res_bits_conflict(move->registers[RES_RDI], leaver->registers[RES_RDI]))
                move->round = first;
        }
    }
}

static void find_writers(ResRecord *record) {
    g_autoptr(ResWriters) writers = res_writers_new();
    for (uint32_t move = 0; move < record->moves.count; move++) {
        const ResRecordedMove *made = res_record_move(record, move);
        for (uint32_t i = 0; i < made->touch_count; i++) {
            ResTouch *touch = &record->touches.items[made->first_touch + i];
            if (!res_record_is_contested(record, touch->range))
                continue;
            touch->writer = res_writers_find(writers, touch->range);
            if (touch->writes)
                res_writers_note(writers, touch->range, move);
        }
    }
}

/* Next to a deadlock, a thread that aborts or raises a signal is taken for a watchdog. */
static void find_failure(ResRecord *record) {
    ResFailureKind kind = record->failure.kind;
    bool is_outside = kind == RES_FAILURE_NONE || kind == RES_FAILURE_SENT;
    record->deadlocked = is_outside || kind == RES_FAILURE_ABORT || kind == RES_FAILURE_RAISED
                             ? res_waits_find_deadlock(record->waits)
                             : RES_NO_THREAD;
    record->failing = RES_NO_MOVE;
    for (uint32_t i = 0; i < record->thread_count; i++)
        if (!is_outside && record->deadlocked == RES_NO_THREAD &&
            record->threads[i] == res_core_thread(record->trail.core, 0))
            record->failing = i;
}

void res_record_init(ResRecord *record, ResSuffix *suffix) {
    *record = (ResRecord){.schedule = res_suffix_schedule(suffix),
                          .failure = res_failure_read(res_suffix_code(suffix)),
                          .thread_count = (uint32_t)res_suffix_thread_count(suffix),
                          .waits = res_waits_find(suffix)};
    res_trail_init(&record->trail, suffix);
    record->threads = g_new(const ResThread *, record->thread_count);
    for (uint32_t i = 0; i < record->thread_count; i++)
        record->threads[i] = res_suffix_find_thread(suffix, res_suffix_thread_lwp(suffix, i));
    find_failure(record);
    if (record->thread_count)
        read_moves(record, suffix);
    link_moves(record);
    find_rounds(record);
    find_writers(record);
}

void res_record_deinit(ResRecord *record) {
    res_trail_deinit(&record->trail);
    g_array_unref(record->waits);
    g_free(record->moves.items);
    g_free(record->touches.items);
    g_free((void *)record->threads);
}

uint32_t res_record_move_at(const ResRecord *record, ResPosition position) {
    for (uint32_t i = record->moves.count; i-- > 0;)
        if (record->moves.items[i].position == position)
            return i;
    return RES_NO_MOVE;
}

const ResTouch *res_record_contested(const ResRecord *record, uint32_t move, bool writes) {
    const ResRecordedMove *made = res_record_move(record, move);
    for (uint32_t i = 0; i < made->touch_count; i++) {
        const ResTouch *touch = res_record_touch(record, made, i);
        if (touch->writes == writes && res_record_is_contested(record, touch->range))
            return touch;
    }
    return NULL;
}

bool res_record_repeats(const ResRecord *record, uint32_t move, uint32_t last) {
    const ResRecordedMove *made = res_record_move(record, move);
    for (uint32_t i = made->next; i <= last && i != RES_NO_MOVE;
         i = res_record_move(record, i)->next)
        if (res_record_move(record, i)->pc == made->pc &&
            res_record_move(record, i)->callers == made->callers)
            return true;
    return false;
}

bool res_record_is_overwritten(const ResRecord *record, uint32_t write, uint32_t read) {
    const ResTouch *touch = res_record_contested(record, read, false);
    const GArray *unseen = record->schedule->unseen;
    for (guint i = 0; touch && i < unseen->len; i++) {
        const ResUnseenWrite *found = &g_array_index(unseen, ResUnseenWrite, i);
        if (res_range_overlaps(found->range, touch->range) &&
            found->position < res_record_move(record, write)->position &&
            found->position >= res_record_move(record, read)->position)
            return true;
    }
    return false;
}

uint32_t res_record_access_before(const ResRecord *record, uint32_t thread, ResRange range,
                                  uint32_t end) {
    for (uint32_t i = end;
         i-- > 0 && res_record_move(record, i)->position <= record->schedule->horizon;) {
        const ResRecordedMove *move = res_record_move(record, i);
        for (uint32_t j = 0; move->thread == thread && j < move->touch_count; j++)
            if (res_range_overlaps(res_record_touch(record, move, j)->range, range))
                return i;
    }
    return RES_NO_MOVE;
}

uint64_t res_record_after(const ResRecord *record, const ResRecordedMove *move,
                          const ResBits **registers) {
    if (move->next == RES_NO_MOVE) {
        *registers = record->threads[move->thread]->registers.slots;
        return record->threads[move->thread]->registers.pc;
    }
    *registers = res_record_move(record, move->next)->registers;
    return res_record_move(record, move->next)->pc;
}

bool res_record_is_opaque(const ResRecord *record, const ResRecordedMove *move) {
    const ResInstruction *instruction = res_code_at(record->trail.code, move->pc);
    return !move->sync && (move->summary != RES_SUMMARY_NONE ||
                           (instruction && instruction->control == RES_CONTROL_SYSCALL));
}

static void add_uncontested(const ResRecord *record, ResFact fact, ResFactList *facts) {
    const ResRanges *contested = &record->schedule->contested;
    ResRange range = res_range(fact.where, fact.size);
    if (fact.kind == RES_FACT_MEMORY || fact.kind == RES_FACT_SET_MEMORY) {
        fact.kind = RES_FACT_SET_MEMORY;
        if (!res_ranges_overlap(contested, range))
            RES_PUSH(*facts) = fact;
        return;
    }
    g_auto(ResRanges) rest = {0};
    res_ranges_add(&rest, range);
    for (size_t i = 0; i < contested->count; i++)
        res_ranges_remove(&rest, contested->items[i]);
    for (size_t i = 0; i < rest.count; i++) {
        fact.where = rest.items[i].start;
        fact.size = rest.items[i].end - fact.where;
        RES_PUSH(*facts) = fact;
    }
}

static size_t first_fact_after(const ResFact *facts, size_t count, ResPosition step) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (facts[middle].position < step)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

void res_record_effects(const ResRecord *record, const ResRecordedMove *move, ResFactList *facts) {
    size_t count;
    const ResFact *all = res_suffix_facts(record->trail.suffix, RES_GUESSED, &count);
    for (size_t i = first_fact_after(all, count, move->position);
         i < count && all[i].position + 1 == move->position && all[i].kind != RES_FACT_SWITCH; i++)
        if (all[i].kind == RES_FACT_MEMORY || all[i].kind == RES_FACT_SET_MEMORY ||
            all[i].kind == RES_FACT_FORGET_MEMORY || all[i].kind == RES_FACT_CORE_MEMORY)
            add_uncontested(record, all[i], facts);
}

static void learn_from_touch(ResMemory *memory, const ResTouch *touch) {
    if (!touch->before.known)
        return;
    unsigned size = (unsigned)(touch->range.end - touch->range.start);
    ResBits held = res_memory_load(memory, touch->range.start, size);
    if (!res_bits_is_exact(held) && !res_bits_conflict(held, touch->before))
        res_memory_store(memory, touch->range.start, size, res_bits_merge(held, touch->before));
}

ResMemory *res_record_memory_before(ResRecord *record, uint32_t move) {
    ResMemory *memory = res_memory_fork(res_cursor_memory(
        res_trail_cursor(&record->trail, RES_GUESSED, res_record_move(record, move)->effect)));
    /* The summary of an abort forgets these, and every call into libc tests them. */
    g_auto(ResRanges) changed = {0}, flags = {0};
    res_core_add_thread_flags(record->trail.core, &flags);
    for (size_t i = 0; i < flags.count; i++)
        res_memory_restore(memory, flags.items[i]);
    ResFactList effects = {0};
    for (; move < record->moves.count; move++) {
        const ResRecordedMove *later = res_record_move(record, move);
        for (uint32_t i = 0; i < later->touch_count; i++) {
            const ResTouch *touch = res_record_touch(record, later, i);
            if (touch->writes)
                res_ranges_add(&changed, touch->range);
            else if (!res_ranges_overlap(&changed, touch->range))
                learn_from_touch(memory, touch);
        }
        effects.count = 0;
        if (res_record_is_opaque(record, later))
            res_record_effects(record, later, &effects);
        for (uint32_t i = 0; i < effects.count; i++)
            res_ranges_add(&changed, res_range(effects.items[i].where, effects.items[i].size));
    }
    g_free(effects.items);
    return memory;
}
