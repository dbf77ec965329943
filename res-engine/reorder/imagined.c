/* A trial as a suffix, so that all that shows a history can show it too. */
#include "reorder/trial.h"

/* The last step of each thread stands for nothing; it only leads to the core, as a suffix must. */
ResPosition res_trial_position(const ResTrial *trial, uint32_t step) {
    return (ResPosition)trial->record->thread_count + trial->steps.count - step;
}

static ResSegment segment_of(const ResTrial *trial, ResTrialStep step) {
    return (ResSegment){.lwp = trial->record->threads[step.thread]->lwp,
                        .grade = RES_GUESSED,
                        .summary = step.summary,
                        .steps = 1,
                        .pc = step.pc};
}

static void add_fact(ResSuffix *suffix, ResPosition position, ResFact fact) {
    fact.position = position;
    res_suffix_add_fact(suffix, RES_GUESSED, &fact);
}

/* The run ends in the thread that had to wait, or else failed. */
static uint32_t thread_of_ending(const ResTrial *trial, uint32_t index) {
    const ResRecord *record = trial->record;
    uint32_t first = record->failing != RES_NO_MOVE
                         ? record->failing
                         : res_record_move(record, trial->plan.pair.earlier)->thread;
    return (first + index) % record->thread_count;
}

static void add_endings(ResSuffix *suffix, const ResTrial *trial) {
    for (uint32_t i = trial->record->thread_count; i-- > 0;) {
        uint32_t thread = thread_of_ending(trial, i);
        const ResSegment ending = segment_of(
            trial, (ResTrialStep){thread, RES_NO_MOVE, trial->runners[thread].registers.pc,
                                  RES_SUMMARY_CALL});
        add_fact(suffix, res_suffix_steps(suffix),
                 (ResFact){.kind = RES_FACT_FORGET_REGISTERS, .size = RES_REGISTER_COUNT});
        res_suffix_prepend(suffix, &ending, NULL);
    }
    add_fact(suffix, 0, (ResFact){.kind = RES_FACT_FORGET_MEMORY, .size = UINT64_MAX});
}

static void add_summary(ResSuffix *suffix, const ResTrial *trial, ResTrialStep step) {
    ResSegment segment = segment_of(trial, step);
    if (step.move != RES_NO_MOVE) {
        const ResSegment *recorded = res_suffix_segment_at(
            trial->record->trail.suffix, res_record_move(trial->record, step.move)->position);
        if (recorded->summary == step.summary) {
            segment.entries = recorded->entries;
            segment.entry_count = recorded->entry_count;
        }
    }
    res_suffix_prepend(suffix, &segment, NULL);
}

/* Adds one thread's instructions that end just before step @end, and returns the first of them. */
static uint32_t add_run(ResSuffix *suffix, const ResTrial *trial, uint32_t end) {
    const ResTrialStep *steps = trial->steps.items;
    uint32_t first = end - 1;
    while (first > 0 && steps[first - 1].thread == steps[first].thread &&
           steps[first - 1].summary == RES_SUMMARY_NONE)
        first--;
    g_autoptr(ResPath) path = res_path_new();
    for (uint32_t i = first; i + 1 < end; i++)
        res_path_add(path, res_code_at(trial->record->trail.code, steps[i].pc), steps[i + 1].pc);
    ResSegment segment = segment_of(trial, steps[first]);
    segment.steps = end - first;
    res_suffix_prepend(suffix, &segment, path);
    return first;
}

static void add_first_registers(ResSuffix *suffix, const ResTrial *trial, uint32_t thread) {
    ResPosition oldest =
        res_suffix_step_from(suffix, trial->record->threads[thread]->lwp, res_suffix_steps(suffix));
    if (oldest < res_suffix_steps(suffix))
        add_fact(suffix, oldest, (ResFact){.kind = RES_FACT_SWITCH});
    const ResBits *slots = trial->runners[thread].initial.slots;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (slots[slot].known)
            add_fact(suffix, oldest, (ResFact){0, RES_FACT_SET_REGISTER, slot, 0, slots[slot]});
}

ResSuffix *res_trial_suffix(const ResTrial *trial) {
    const ResRecord *record = trial->record;
    ResSuffix *suffix = res_suffix_new(record->trail.code);
    res_suffix_set_shared(suffix, res_suffix_volatile(record->trail.suffix));
    res_suffix_set_imagined(suffix, trial->first_memory, record->thread_count);
    add_endings(suffix, trial);
    for (uint32_t end = trial->steps.count; end > 0;) {
        if (trial->steps.items[end - 1].summary == RES_SUMMARY_NONE)
            end = add_run(suffix, trial, end);
        else
            add_summary(suffix, trial, trial->steps.items[--end]);
    }
    for (uint32_t i = 0; i < trial->facts.count; i++)
        add_fact(suffix, res_trial_position(trial, (uint32_t)trial->facts.items[i].position),
                 trial->facts.items[i]);
    for (uint32_t thread = 0; thread < record->thread_count; thread++)
        add_first_registers(suffix, trial, thread);
    return suffix;
}
