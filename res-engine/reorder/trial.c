/* Sets a trial up, and decides which thread runs. */
#include "reorder/step.h"

enum {
    /* A free thread gets this many turns, each of at least so many steps.  More would find later
     * failures, which have less and less to do with the order that is tried. */
    SLICES = 3,
    SLICE_STEPS = 60,
    LONGEST_SLICE = 600,
};

/* Moves back out of the locks that the later move's thread still has to take.  A write beyond the
 * record may need any of them. */
static uint32_t find_start(const ResRecord *record, ResPair pair, ResHolds *holds) {
    uint32_t held = res_record_move(record, pair.earlier)->thread, start = pair.earlier;
    res_holds_before(record, start, holds);
    if (pair.later == RES_NO_MOVE && res_holds_of(holds, held))
        start = MIN(start, res_holds_of(holds, held)->move);
    for (uint32_t i = pair.earlier; i <= MIN(pair.later, record->moves.count - 1); i++) {
        const ResRecordedMove *move = res_record_move(record, i);
        const ResHold wanted = {.lock = res_sync_lock(move->sync, move->registers),
                                .thread = move->thread};
        const ResHold *hold = res_holds_obstacle(holds, wanted);
        if (hold && hold->thread == held)
            start = MIN(start, hold->move);
    }
    res_holds_before(record, start, holds);
    return start;
}

static void place_runner(ResTrial *trial, uint32_t thread) {
    const ResRecord *record = trial->record;
    ResRunner *runner = &trial->runners[thread];
    uint32_t next = trial->start;
    while (next < record->moves.count && res_record_move(record, next)->thread != thread)
        next++;
    runner->turn = next;
    runner->next = next < record->moves.count ? next : RES_NO_MOVE;
    if (runner->next == RES_NO_MOVE) {
        runner->registers = record->threads[thread]->registers;
    } else {
        const ResRecordedMove *move = res_record_move(record, next);
        runner->registers = *res_cursor_registers(
            res_trail_cursor(&trial->record->trail, RES_GUESSED, move->position));
        /* A thread that is in a wait has let go of the mutex. */
        if (move->sync && move->sync->role == RES_SYNC_WAIT &&
            move->position > res_record_move(record, trial->start)->position)
            res_holds_release(&trial->holds, thread, res_sync_lock(move->sync, move->registers));
    }
    runner->initial = runner->registers;
}

static void note_earlier_writers(ResTrial *trial) {
    const ResRecord *record = trial->record;
    for (uint32_t move = 0; move < trial->start; move++) {
        const ResRecordedMove *made = res_record_move(record, move);
        for (uint32_t i = 0; i < made->touch_count; i++) {
            const ResTouch *touch = res_record_touch(record, made, i);
            if (touch->writes && res_record_is_contested(record, touch->range))
                res_writers_note(trial->writers, touch->range, move);
        }
    }
}

static void set_up(ResTrial *trial) {
    ResRecord *record = trial->record;
    trial->start = find_start(record, trial->plan.pair, &trial->holds);
    trial->first_memory = res_record_memory_before(record, trial->start);
    trial->machine = res_machine_new(record->trail.code, &(ResRegisters){0},
                                     res_memory_fork(trial->first_memory));
    trial->writers = res_writers_new();
    note_earlier_writers(trial);
    trial->runners = g_new0(ResRunner, record->thread_count);
    for (uint32_t i = 0; i < record->thread_count; i++)
        place_runner(trial, i);
}

/* A turn ends at the head of a loop and outside locks, where it is least likely to make a race of
 * its own. */
static void end_slice_if_due(ResTrial *trial, uint32_t thread, uint64_t from) {
    ResRunner *runner = &trial->runners[thread];
    const ResInstruction *last = res_code_at(trial->record->trail.code, from);
    bool loops = last && runner->registers.pc <= from && !last->indirect &&
                 (last->control == RES_CONTROL_JUMP || last->control == RES_CONTROL_BRANCH) &&
                 !res_record_callee(trial->record, last);
    if (++runner->slice_steps < LONGEST_SLICE &&
        (runner->slice_steps < SLICE_STEPS || !loops || res_holds_of(&trial->holds, thread)))
        return;
    runner->slice_steps = 0;
    runner->turn = (uint64_t)trial->record->moves.count + trial->steps.count;
    if (++runner->slices == (trial->plan.runs_briefly ? 1 : SLICES) &&
        runner->state == RES_RUNNER_READY)
        runner->state = RES_RUNNER_DONE;
}

/* A thread that spins tries again once another has written. */
static void wake_spinners(ResTrial *trial, uint32_t other) {
    for (uint32_t i = 0; i < trial->record->thread_count; i++) {
        ResRunner *runner = &trial->runners[i];
        if (i != other && runner->state == RES_RUNNER_SPINS) {
            runner->state = RES_RUNNER_READY;
            runner->poll_digest = 0;
            runner->polls = false;
        }
    }
}

static bool try_thread(ResTrial *trial, uint32_t thread) {
    ResRunner *runner = &trial->runners[thread];
    uint64_t from = runner->registers.pc;
    uint32_t accesses = trial->accesses.count;
    ResRunResult result =
        runner->state == RES_RUNNER_READY ? res_trial_step(trial, thread) : RES_RUN_WAITS;
    if (result != RES_RUN_TAKEN)
        return result != RES_RUN_WAITS;
    if (trial->accesses.count > accesses && RES_LAST(trial->accesses).writes)
        wake_spinners(trial, thread);
    if (runner->is_free)
        end_slice_if_due(trial, thread, from);
    else
        runner->turn = MIN(runner->next, trial->record->moves.count);
    return true;
}

/* Runs one step of the first thread that can, other than @held.  Returns it, or RES_NO_MOVE. */
static uint32_t take_turn(ResTrial *trial, uint32_t held, uint32_t latest) {
    if (latest != RES_NO_MOVE && trial->runners[latest].slice_steps && try_thread(trial, latest))
        return latest;
    const ResPlan *plan = &trial->plan;
    uint32_t count = trial->record->thread_count;
    g_autofree bool *tried = g_new0(bool, count);
    for (;;) {
        uint32_t best = RES_NO_MOVE;
        for (uint32_t i = 0; i < count; i++)
            if (!tried[i] && i != held &&
                (best == RES_NO_MOVE || trial->runners[i].turn < trial->runners[best].turn))
                best = i;
        if (best != RES_NO_MOVE && plan->has_favourite && held == RES_NO_MOVE &&
            !tried[plan->favourite] && trial->runners[best].turn > plan->pair.later)
            best = plan->favourite;
        if (best == RES_NO_MOVE || try_thread(trial, best))
            return best;
        tried[best] = true;
    }
}

/* Whether the newest step is the one that the held thread waits for. */
static bool reverses(const ResTrial *trial) {
    ResPair pair = trial->plan.pair;
    if (!trial->steps.count)
        return false;
    if (pair.later != RES_NO_MOVE)
        return RES_LAST(trial->steps).move == pair.later;
    const ResTouch *read = res_record_contested(trial->record, pair.earlier, false);
    return read && RES_LAST(trial->steps).move == RES_NO_MOVE && trial->accesses.count &&
           RES_LAST(trial->accesses).step + 1 == trial->steps.count &&
           RES_LAST(trial->accesses).writes &&
           res_range_overlaps(RES_LAST(trial->accesses).range, read->range);
}

static void run_while_holding(ResTrial *trial) {
    ResPair pair = trial->plan.pair;
    uint32_t held = res_record_move(trial->record, pair.earlier)->thread, latest = RES_NO_MOVE;
    while ((latest = take_turn(trial, held, latest)) != RES_NO_MOVE) {
        if (trial->reversal == RES_NO_MOVE && reverses(trial))
            trial->reversal = trial->steps.count - 1;
        if (trial->plan.delay == RES_DELAY_BRIEF && trial->reversal != RES_NO_MOVE)
            return;
    }
    if (pair.later == RES_NO_MOVE)
        return;
    ResRunnerState other = trial->runners[res_record_move(trial->record, pair.later)->thread].state;
    trial->blocked =
        other == RES_RUNNER_SPINS || (other == RES_RUNNER_READY && trial->reversal == RES_NO_MOVE);
}

ResTrial *res_trial_run(ResRecord *record, ResPlan plan) {
    ResTrial *trial = g_new(ResTrial, 1);
    *trial = (ResTrial){.record = record, .plan = plan, .reversal = RES_NO_MOVE};
    set_up(trial);
    if (plan.delay != RES_DELAY_NONE)
        run_while_holding(trial);
    uint32_t latest = RES_NO_MOVE;
    do
        latest = take_turn(trial, RES_NO_MOVE, latest);
    while (latest != RES_NO_MOVE);
    return trial;
}

void res_trial_free(ResTrial *trial) {
    if (!trial)
        return;
    res_machine_free(trial->machine);
    res_memory_free(trial->first_memory);
    g_hash_table_unref(trial->writers);
    for (uint32_t i = 0; i < trial->record->thread_count; i++)
        res_ranges_deinit(&trial->runners[i].written);
    g_free(trial->runners);
    g_free(trial->holds.items);
    g_free(trial->steps.items);
    g_free(trial->facts.items);
    g_free(trial->accesses.items);
    g_free(trial);
}

static bool is_deadlocked(const ResTrial *trial, uint32_t thread) {
    uint32_t at = thread;
    for (uint32_t i = 0; i < trial->record->thread_count; i++) {
        const ResHold *hold = res_holds_obstacle(
            &trial->holds, (ResHold){.lock = trial->runners[at].awaited, .thread = at});
        if (!hold)
            return false;
        if ((at = hold->thread) == thread)
            return true;
    }
    return false;
}

bool res_trial_breaks(const ResTrial *trial, uint32_t thread) {
    return trial->runners[thread].state == RES_RUNNER_FAILED || is_deadlocked(trial, thread);
}

uint32_t res_trial_step_of(const ResTrial *trial, uint32_t move) {
    for (uint32_t step = 0; move != RES_NO_MOVE && step < trial->steps.count; step++)
        if (trial->steps.items[step].move == move)
            return step;
    return RES_NO_MOVE;
}

const ResTrialAccess *res_trial_source(const ResTrial *trial, const ResTrialAccess *read) {
    uint32_t index = read->writer - trial->record->moves.count;
    bool is_access = read->writer >= trial->record->moves.count && index < trial->accesses.count;
    return is_access ? &trial->accesses.items[index] : NULL;
}
