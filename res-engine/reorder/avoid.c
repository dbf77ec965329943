#include "reorder/avoid.h"

#include "reorder/races.h"

enum {
    /* More pairs find a farther schedule, and take longer where there is none. */
    MAX_PAIRS = 64,
    /* Of the accesses that conflict with one of the failing thread's, on each side of it. */
    NEIGHBOURS = 2,
    /* The failing thread's newest reads, which are held back for a write that had yet to come. */
    EARLY_READS = 8,
    /* Of the writes that came between two of its accesses, the newest that are tried first. */
    INTRUSIONS = 3,
    /* A thread that is lost sooner than this after the failure's place has not shown enough. */
    CONVINCING_STEPS = 8,
};

static uint32_t thread_of(const ResRecord *record, const ResEvent *event) {
    return res_suffix_segment_at(record->trail.suffix, event->position)->thread;
}

static bool is_ordered_access(const ResRecord *record, const ResEvent *event) {
    return res_event_is_access(event->kind) && event->position &&
           event->position <= record->schedule->horizon;
}

static void add_pair(ResPairs *pairs, ResPair pair) {
    for (uint32_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].earlier == pair.earlier && pairs->items[i].later == pair.later)
            return;
    RES_PUSH(*pairs) = pair;
}

/* @direction is 1 for older events, and -1 for newer. */
static void add_neighbours(const ResRecord *record, uint32_t index, int direction,
                           ResPairs *pairs) {
    const ResSchedule *schedule = record->schedule;
    const ResEvent *own = res_schedule_event(schedule, index);
    uint32_t move = res_record_move_at(record, own->position), found = 0;
    for (int64_t i = (int64_t)index + direction;
         i >= 0 && i < schedule->events->len && found < NEIGHBOURS; i += direction) {
        const ResEvent *other = res_schedule_event(schedule, (uint32_t)i);
        if (!is_ordered_access(record, other) || thread_of(record, other) == record->failing ||
            !res_events_conflict(own, other))
            continue;
        uint32_t remote = res_record_move_at(record, other->position);
        found++;
        /* What a read finds does not matter much, if its thread makes it again. */
        if (move != RES_NO_MOVE && remote != RES_NO_MOVE &&
            !(move < remote && own->kind == RES_EVENT_READ &&
              res_record_repeats(record, move, RES_NO_MOVE)))
            add_pair(pairs, (ResPair){MIN(move, remote), MAX(move, remote)});
    }
}

/* Where a read of the failing thread sees another's write, and its last access of that memory came
 * before the write: the write may go after the one, or before the other. */
static void list_intrusions(const ResRecord *record, ResPairs *pairs) {
    for (uint32_t use = record->moves.count; use-- > 0 && pairs->count < 2 * INTRUSIONS;) {
        const ResTouch *read = res_record_move(record, use)->thread == record->failing
                                   ? res_record_contested(record, use, false)
                                   : NULL;
        if (!read || read->writer == RES_NO_MOVE ||
            res_record_move(record, read->writer)->thread == record->failing ||
            res_record_is_overwritten(record, read->writer, use))
            continue;
        uint32_t check = res_record_access_before(record, record->failing, read->range, use);
        if (check < read->writer && !res_record_repeats(record, check, use)) {
            add_pair(pairs, (ResPair){read->writer, use});
            add_pair(pairs, (ResPair){check, read->writer});
        }
    }
}

/* A later write may merely undo the harm, so the newest access waits for one only as a last resort.
 */
static void list_own_pairs(const ResRecord *record, bool reads, uint32_t limit, ResPairs *pairs) {
    uint32_t newest = RES_NO_MOVE;
    for (uint32_t i = 0; i < record->schedule->events->len && pairs->count < limit; i++) {
        const ResEvent *event = res_schedule_event(record->schedule, i);
        if (is_ordered_access(record, event) && thread_of(record, event) == record->failing &&
            res_event_reads(event->kind) == reads) {
            add_neighbours(record, i, 1, pairs);
            if (newest == RES_NO_MOVE)
                newest = i;
            else
                add_neighbours(record, i, -1, pairs);
        }
    }
    if (newest != RES_NO_MOVE)
        add_neighbours(record, newest, -1, pairs);
}

/* First the conflicts of the failing thread's reads and of its writes, then its reads that may have
 * come too early, and then the conflicts among the others. */
static void list_access_pairs(const ResRecord *record, ResPairs *pairs) {
    const ResSchedule *schedule = record->schedule;
    list_own_pairs(record, true, MAX_PAIRS / 2, pairs);
    list_own_pairs(record, false, MAX_PAIRS, pairs);
    uint32_t limit = pairs->count + EARLY_READS;
    for (uint32_t i = record->moves.count; i-- > 0 && pairs->count < limit;)
        if (res_record_move(record, i)->thread == record->failing &&
            res_record_move(record, i)->position <= schedule->horizon &&
            res_record_contested(record, i, false) && !res_record_repeats(record, i, RES_NO_MOVE))
            add_pair(pairs, (ResPair){i, RES_NO_MOVE});
    limit = pairs->count + MAX_PAIRS / 2;
    ResPair pair;
    for (uint32_t i = 0; i < schedule->orderings->len && pairs->count < limit; i++)
        if (res_ordering_pair(record, &g_array_index(schedule->orderings, ResOrdering, i), &pair) &&
            res_record_move(record, pair.earlier)->thread != record->failing)
            add_pair(pairs, pair);
}

static int nearest_first(const void *a, const void *b) {
    uint32_t left = ((const ResPair *)a)->earlier, right = ((const ResPair *)b)->earlier;
    return (left < right) - (left > right);
}

static void list_lock_pairs(const ResRecord *record, ResPairs *pairs) {
    ResBlockages blockages = {0};
    res_blockages_find(record, &blockages);
    for (uint32_t i = 0; i < blockages.count; i++)
        if (blockages.items[i].taking != RES_NO_MOVE)
            add_pair(pairs, (ResPair){blockages.items[i].taking, blockages.items[i].waiting});
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof(ResPair), nearest_first);
    g_free(blockages.items);
}

/* It followed all of its record and read nothing new, so the other order is not to blame. */
static bool was_doomed(const ResTrial *trial, uint32_t thread) {
    const ResRunner *runner = &trial->runners[thread];
    return thread != trial->record->failing && runner->state == RES_RUNNER_FAILED &&
           !runner->saw_change && !runner->strayed;
}

static bool fails_later(const ResTrial *trial) {
    if (trial->record->failing == RES_NO_MOVE)
        return false;
    const ResRunner *runner = &trial->runners[trial->record->failing];
    return runner->state == RES_RUNNER_FAILED && !runner->strayed && runner->free_steps > 0;
}

uint32_t res_trial_next_victim(const ResTrial *trial) {
    if (fails_later(trial))
        return trial->record->failing;
    for (uint32_t i = 0; i < trial->record->thread_count; i++)
        if (was_doomed(trial, i))
            return i;
    return RES_NO_MOVE;
}

static bool got_past_failure(const ResRunner *runner) {
    return runner->is_free && runner->free_steps > 0 &&
           (runner->state != RES_RUNNER_LOST || runner->free_steps >= CONVINCING_STEPS);
}

/* A thread that was held back, and never got going again, may still have the failure before it. */
static bool has_resumed(const ResTrial *trial) {
    uint32_t held = trial->plan.pair.earlier;
    const ResRunner *runner = &trial->runners[res_record_move(trial->record, held)->thread];
    return runner->strayed || runner->next > held;
}

/* A read that polls is only put off by going ahead of the write: it comes round again and sees it.
 * If the failure is gone then, that is by the luck of the delay. */
static bool only_polls_longer(const ResTrial *trial) {
    ResPair pair = trial->plan.pair;
    if (pair.later == RES_NO_MOVE || res_record_move(trial->record, pair.later)->sync)
        return false;
    const ResRecordedMove *read = res_record_move(trial->record, pair.later);
    for (uint32_t i = 0; i < trial->accesses.count; i++) {
        const ResTrialAccess *access = &trial->accesses.items[i],
                             *source = res_trial_source(trial, access);
        const ResTrialStep *step = &trial->steps.items[access->step];
        if (!access->writes && step->thread == read->thread && step->pc == read->pc && source &&
            trial->steps.items[source->step].move == pair.earlier)
            return trial->runners[read->thread].strayed;
    }
    return false;
}

/* The run in the recorded order must fail as the process did, or the other shows nothing. */
static ResOutcome judge(const ResTrial *recorded, const ResTrial *trial) {
    bool failed = false, is_past = true, fails = false;
    for (uint32_t i = 0; i < trial->record->thread_count; i++) {
        if (recorded->runners[i].strayed)
            return RES_OUTCOME_UNCLEAR;
        fails |= res_trial_breaks(trial, i) && !was_doomed(trial, i);
        if (res_trial_breaks(recorded, i)) {
            failed = true;
            is_past &= got_past_failure(&trial->runners[i]);
        }
    }
    if (!failed || (fails && trial->assumed))
        return RES_OUTCOME_UNCLEAR;
    if (fails)
        return fails_later(trial) && trial->reversal != RES_NO_MOVE ? RES_OUTCOME_RECURS
                                                                    : RES_OUTCOME_FAILS;
    return is_past && trial->reversal != RES_NO_MOVE && has_resumed(trial) &&
                   !only_polls_longer(trial)
               ? RES_OUTCOME_PASSES
               : RES_OUTCOME_UNCLEAR;
}

/* The failing thread went another way, and failed only after the trial's own choice of turns.  In a
 * loop, that is a new instance of the race, and says nothing against this order. */
static bool races_anew(const ResTrial *trial) {
    if (trial->record->failing == RES_NO_MOVE)
        return false;
    const ResRunner *runner = &trial->runners[trial->record->failing];
    return runner->state == RES_RUNNER_FAILED && runner->strayed && runner->slices > 0 &&
           !only_polls_longer(trial);
}

static ResTrial *try_pair(ResRecord *record, ResPair pair, ResDelay delay, ResOutcome *outcome) {
    g_autoptr(ResTrial) recorded = res_trial_run(record, (ResPlan){.pair = pair});
    ResTrial *trial =
        res_trial_run(record, (ResPlan){.pair = pair, .delay = delay, .runs_on = true});
    if (races_anew(trial)) {
        ResPlan plan = trial->plan;
        plan.runs_briefly = true;
        res_trial_free(trial);
        trial = res_trial_run(record, plan);
    }
    *outcome = res_pair_is_runnable(record, pair) ? judge(recorded, trial) : RES_OUTCOME_UNCLEAR;
    /* What it assumed may be that a flag was already set, where the thread would have waited. */
    if (*outcome == RES_OUTCOME_PASSES && trial->assumed && pair.later != RES_NO_MOVE &&
        res_pair_has_single_order(record, pair))
        *outcome = RES_OUTCOME_UNCLEAR;
    return trial;
}

ResOutcome res_pair_outcome(ResRecord *record, ResPair pair) {
    ResOutcome outcome;
    res_trial_free(try_pair(record, pair, RES_DELAY_BRIEF, &outcome));
    return outcome;
}

ResTrial *res_pair_avoid(ResRecord *record, ResPair pair) {
    ResOutcome outcome;
    g_autoptr(ResTrial) trial = try_pair(record, pair, RES_DELAY_BRIEF, &outcome);
    return outcome == RES_OUTCOME_PASSES ? g_steal_pointer(&trial) : NULL;
}

/* A farther schedule is better if it needs no assumption, or leaves no thread to fail. */
static unsigned flaws(const ResTrial *trial) {
    if (!trial)
        return UINT_MAX;
    return 4U * fails_later(trial) + 2U * (trial->assumed > 0) +
           (res_trial_next_victim(trial) != RES_NO_MOVE);
}

/* Of the writes that had yet to happen, the one that was next to come is the nearest. */
static bool may_be_nearer(const ResTrial *best, ResPair pair) {
    return best && best->plan.pair.later == RES_NO_MOVE && pair.later == RES_NO_MOVE;
}

static bool is_better(const ResTrial *trial, const ResTrial *best) {
    return flaws(trial) < flaws(best) ||
           (flaws(trial) == flaws(best) && may_be_nearer(best, trial->plan.pair) &&
            trial->reversal < best->reversal);
}

static void consider(ResAvoidance *avoidance, ResRecord *record, ResPair pair, ResDelay delay) {
    ResOutcome outcome;
    g_autoptr(ResTrial) trial = try_pair(record, pair, delay, &outcome);
    if ((outcome == RES_OUTCOME_PASSES || outcome == RES_OUTCOME_RECURS) &&
        is_better(trial, avoidance->trial)) {
        res_trial_free(avoidance->trial);
        avoidance->trial = g_steal_pointer(&trial);
    }
}

/* Tries the pairs that have not been tried yet. */
static void try_pairs(ResAvoidance *avoidance, ResRecord *record, const ResPairs *pairs,
                      bool (*interrupted)(void)) {
    uint32_t first = avoidance->tried;
    for (ResDelay delay = RES_DELAY_BRIEF; delay <= RES_DELAY_LONG; delay++) {
        for (uint32_t i = first; i < pairs->count && !(interrupted && interrupted()); i++) {
            if (!flaws(avoidance->trial) && !(delay == avoidance->trial->plan.delay &&
                                              may_be_nearer(avoidance->trial, pairs->items[i])))
                continue;
            consider(avoidance, record, pairs->items[i], delay);
            avoidance->tried = MAX(avoidance->tried, i + 1);
        }
    }
}

/* Holding a thread back at some earlier point avoids most races, and says little about them.  So
 * an order that only takes an intruding write away is preferred, even if it needs assumptions. */
void res_avoidance_init(ResAvoidance *avoidance, ResRecord *record, bool (*interrupted)(void)) {
    *avoidance = (ResAvoidance){0};
    ResPairs pairs = {0};
    if (record->deadlocked != RES_NO_THREAD)
        list_lock_pairs(record, &pairs);
    else if (record->failing != RES_NO_MOVE)
        list_intrusions(record, &pairs);
    try_pairs(avoidance, record, &pairs, interrupted);
    if (record->failing != RES_NO_MOVE && (!avoidance->trial || fails_later(avoidance->trial))) {
        list_access_pairs(record, &pairs);
        try_pairs(avoidance, record, &pairs, interrupted);
    }
    g_free(pairs.items);
}

void res_avoidance_deinit(ResAvoidance *avoidance) {
    res_trial_free(avoidance->trial);
}
