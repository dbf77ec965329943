#include "reorder/races.h"

#include "x86/abi.h"

/* Memory this far below a stack pointer is taken for frames that have returned. */
enum { DEAD_STACK = 64 << 10 };

/* Of the other orders that are run for a race that seems harmless. */
enum { MOST_ORDERS = 5 };

/* What is known in only one of two runs may differ. */
static ResRaceClass compare_bits(ResBits a, ResBits b) {
    if (res_bits_conflict(a, b))
        return RES_RACE_CHANGES;
    return a.known == b.known ? RES_RACE_HARMLESS : RES_RACE_NOT_RUN;
}

/* The one that says more against the race. */
static ResRaceClass worse(ResRaceClass a, ResRaceClass b) {
    if (a == RES_RACE_HARMLESS || b == RES_RACE_HARMLESS)
        return a == RES_RACE_HARMLESS ? b : a;
    return MIN(a, b);
}

static ResRaceClass compare_memory(const ResTrial *recorded, const ResTrial *other) {
    g_auto(ResRanges) live = {0};
    for (uint32_t i = 0; i < recorded->record->thread_count; i++) {
        res_ranges_add_all(&live, &recorded->runners[i].written);
        res_ranges_add_all(&live, &other->runners[i].written);
    }
    for (uint32_t i = 0; i < recorded->record->thread_count; i++) {
        uint64_t sp = recorded->runners[i].registers.slots[RES_RSP].value;
        res_ranges_remove(&live, (ResRange){sp - MIN(sp, DEAD_STACK), sp});
    }
    ResRaceClass class = RES_RACE_HARMLESS;
    for (size_t i = 0; i < live.count; i++)
        for (uint64_t at = live.items[i].start; at < live.items[i].end; at++)
            class = worse(
                class, compare_bits(res_memory_load(res_machine_memory(recorded->machine), at, 1),
                                    res_memory_load(res_machine_memory(other->machine), at, 1)));
    return class;
}

static ResRaceClass compare_thread(const ResTrial *recorded, const ResTrial *other,
                                   uint32_t thread) {
    const ResRunner *was = &recorded->runners[thread], *is = &other->runners[thread];
    bool same_place = was->registers.pc == is->registers.pc;
    /* A watchdog that aborts a deadlocked process does so in any order. */
    bool is_watchdog =
        other->record->deadlocked != RES_NO_THREAD && is->state == RES_RUNNER_FAILED &&
        other->record->threads[thread] == res_core_thread(other->record->trail.core, 0);
    if (!is_watchdog && res_trial_breaks(other, thread) &&
        !(res_trial_breaks(recorded, thread) && same_place))
        return thread == other->record->failing && is->strayed && same_place ? RES_RACE_CHANGES
                                                                             : RES_RACE_BREAKS;
    if (is->strayed || is->is_free != was->is_free)
        return RES_RACE_CHANGES;
    if (!same_place || is->state == RES_RUNNER_LOST)
        return RES_RACE_NOT_RUN;
    ResRaceClass class = RES_RACE_HARMLESS;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (res_abi_is_preserved(slot) &&
            res_bits_conflict(was->registers.slots[slot], is->registers.slots[slot]))
            class = RES_RACE_CHANGES;
    return class;
}

static ResRaceClass compare(const ResTrial *recorded, const ResTrial *other) {
    ResRaceClass class = RES_RACE_HARMLESS;
    for (uint32_t i = 0; i < recorded->record->thread_count; i++) {
        if (recorded->runners[i].strayed)
            return RES_RACE_NOT_RUN;
        class = worse(class, compare_thread(recorded, other, i));
    }
    if (class == RES_RACE_HARMLESS)
        class = compare_memory(recorded, other);
    return class == RES_RACE_HARMLESS && other->assumed ? RES_RACE_NOT_RUN : class;
}

static guint digest_order(const ResTrial *trial) {
    g_autoptr(GByteArray) threads = g_byte_array_new();
    for (uint32_t i = 0; i < trial->accesses.count; i++) {
        guint8 thread = (guint8)trial->steps.items[trial->accesses.items[i].step].thread;
        g_byte_array_append(threads, &thread, 1);
    }
    g_autoptr(GBytes) bytes = g_bytes_new(threads->data, threads->len);
    return g_bytes_hash(bytes);
}

/* A thread that polls may show only its last read, so the flag's old value can be unknown. */
bool res_pair_has_single_order(ResRecord *record, ResPair pair) {
    g_autoptr(ResTrial) trial =
        res_trial_run(record, (ResPlan){.pair = pair, .delay = RES_DELAY_LONG, .flips_flag = true});
    return trial->blocked;
}

/* Runs both orders of the pair, and then the rest as @plan says.  Adds the order to @seen. */
static ResRaceClass run_both(ResRecord *record, ResPlan plan, GHashTable *seen) {
    g_autoptr(ResTrial) recorded = res_trial_run(record, plan);
    plan.delay = RES_DELAY_BRIEF;
    g_autoptr(ResTrial) other = res_trial_run(record, plan);
    ResRaceClass class =
        other->reversal == RES_NO_MOVE ? RES_RACE_NOT_RUN : compare(recorded, other);
    if (class != RES_RACE_NOT_RUN)
        g_hash_table_add(seen, GUINT_TO_POINTER(digest_order(other)));
    return class;
}

/* In a loop the next repeat of an access may undo the difference, where the last one cannot. */
static ResPair with_last_repeat(const ResRecord *record, ResPair pair) {
    const ResRecordedMove *later = res_record_move(record, pair.later);
    const ResTouch *subject = res_record_contested(record, pair.later, true);
    ResPair last = pair;
    for (uint32_t i = later->next; subject && i != RES_NO_MOVE;
         i = res_record_move(record, i)->next) {
        const ResTouch *write = res_record_contested(record, i, true);
        if (res_record_move(record, i)->pc == later->pc && write &&
            res_range_overlaps(write->range, subject->range))
            last.later = i;
    }
    return last.later != pair.later && res_pair_races(record, last) ? last : pair;
}

ResRaceVerdict res_race_classify(ResRecord *record, ResPair pair) {
    if (!res_pair_is_runnable(record, pair))
        return (ResRaceVerdict){RES_RACE_NOT_RUN, 0};
    if (res_pair_has_single_order(record, pair))
        return (ResRaceVerdict){RES_RACE_SINGLE_ORDER, 0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ResRaceClass class = run_both(record, (ResPlan){.pair = pair}, seen);
    const ResPair last = with_last_repeat(record, pair);
    if (class == RES_RACE_HARMLESS && last.later != pair.later) {
        ResRaceClass found = run_both(record, (ResPlan){.pair = last}, seen);
        class = found == RES_RACE_NOT_RUN ? class : found;
    }
    for (uint32_t i = 0; i < record->thread_count && class == RES_RACE_HARMLESS &&
                         g_hash_table_size(seen) < MOST_ORDERS;
         i++) {
        ResRaceClass found =
            run_both(record, (ResPlan){.pair = pair, .has_favourite = true, .favourite = i}, seen);
        class = found == RES_RACE_NOT_RUN ? class : found;
    }
    return (ResRaceVerdict){class, g_hash_table_size(seen)};
}
