/* What the steps of a trial find in contested memory, and how that differs from the record. */
#include "reorder/step.h"

static ResBits load(const ResTrial *trial, ResRange range) {
    uint64_t size = range.end - range.start;
    return size > sizeof(uint64_t)
               ? RES_BITS_UNKNOWN
               : res_memory_load(res_machine_memory(trial->machine), range.start, (unsigned)size);
}

/* Whether @touch would read what the same move wrote, from the same inputs, as in the record. */
static bool has_recorded_source(const ResTrial *trial, const ResTouch *touch) {
    const ResTrialAccess read = {.writer = res_writers_find(trial->writers, touch->range)};
    const ResTrialAccess *source = res_trial_source(trial, &read);
    if (!source)
        return read.writer == touch->writer;
    return !source->differs && trial->steps.items[source->step].move == touch->writer;
}

static void supply(ResTrial *trial, ResRange range, ResBits bits) {
    res_run_tell(trial,
                 (ResFact){0, RES_FACT_SET_MEMORY, range.start, range.end - range.start, bits},
                 false);
}

/* The history may learn a value only when it is read, or owe it to a write that it does not show.
 */
void res_run_prepare_reads(ResRunStep *step) {
    ResTrial *trial = step->trial;
    for (uint32_t i = 0; step->move && i < step->move->touch_count; i++) {
        const ResTouch *touch = res_record_touch(trial->record, step->move, i);
        if (touch->writes || !touch->before.known ||
            !res_record_is_contested(trial->record, touch->range))
            continue;
        ResBits held = load(trial, touch->range);
        if (!has_recorded_source(trial, touch)) {
            if (trial->plan.flips_flag && !res_bits_is_exact(held))
                supply(trial, touch->range, res_bits_exact(!touch->before.value));
        } else if (res_bits_conflict(held, touch->before)) {
            supply(trial, touch->range, touch->before);
        } else if (touch->before.known & ~held.known) {
            supply(trial, touch->range, res_bits_merge(held, touch->before));
        }
    }
}

/* A wide read is recorded as several touches. */
static bool read_differs(const ResRunStep *step, ResRange range, bool *is_unknown) {
    bool is_recorded = false, differs = false;
    for (uint32_t i = 0; i < step->move->touch_count; i++) {
        const ResTouch *touch = res_record_touch(step->trial->record, step->move, i);
        if (touch->writes || !res_range_overlaps(touch->range, range))
            continue;
        is_recorded = true;
        ResBits found = load(step->trial, touch->range);
        bool is_same = res_bits_is_exact(found) && res_bits_is_exact(touch->before) &&
                       found.value == touch->before.value;
        if (!is_same && res_record_is_contested(step->trial->record, touch->range) &&
            !has_recorded_source(step->trial, touch)) {
            differs = true;
            *is_unknown |= !res_bits_is_exact(found);
        }
    }
    return differs || (!is_recorded && step->runner->saw_change);
}

bool res_run_note_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    ResRunStep *step = context;
    ResTrial *trial = step->trial;
    ResRunner *runner = step->runner;
    if (writes)
        res_ranges_add(&runner->written, range);
    if (!res_record_is_contested(trial->record, range))
        return true;
    ResTrialAccess access = {trial->steps.count, range, writes, !step->move || runner->saw_change,
                             res_writers_find(trial->writers, range)};
    if (writes) {
        res_writers_note(trial->writers, range, trial->record->moves.count + trial->accesses.count);
    } else if (step->move) {
        bool is_unknown = false;
        access.differs = read_differs(step, range, &is_unknown);
        /* What was computed in this run from unknown values has nothing to be said for it. */
        const ResTrialAccess *source = res_trial_source(trial, &access);
        runner->saw_unknown |= is_unknown && !(source && source->differs);
    }
    if (!writes && access.differs && !runner->saw_change) {
        runner->saw_change = true;
        runner->poll_pc = by->address;
    }
    RES_PUSH(trial->accesses) = access;
    return true;
}

static void digest_bits(GChecksum *sum, ResBits bits) {
    g_checksum_update(sum, (const guchar *)&bits, sizeof bits);
}

bool res_run_spins(ResRunStep *step) {
    /* A thread that has written more than this is doing more than polling. */
    enum { MOST_WRITTEN = 4096 };
    ResRunner *runner = step->runner;
    if (!runner->strayed || runner->registers.pc != runner->poll_pc ||
        res_ranges_size(&runner->written) > MOST_WRITTEN)
        return false;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        digest_bits(sum, runner->registers.slots[slot]);
    for (size_t i = 0; i < runner->written.count; i++)
        for (uint64_t at = runner->written.items[i].start; at < runner->written.items[i].end; at++)
            digest_bits(sum, load(step->trial, res_range(at, 1)));
    uint64_t last = runner->poll_digest;
    runner->poll_digest = g_str_hash(g_checksum_get_string(sum));
    return runner->poll_digest == last;
}
