#include "reorder/bug.h"

#include "models/futex.h"
#include "reorder/races.h"
#include "trail/subject.h"

/* Of the failing thread's accesses before the other's, how many are tried as its check. */
enum { MAX_CHECKS = 4 };

static const ResTouch *contested_touch(const ResRecord *record, uint32_t move) {
    const ResTouch *write = res_record_contested(record, move, true);
    return write ? write : res_record_contested(record, move, false);
}

static bool is_access_by(const ResRecord *record, uint32_t move, uint32_t thread,
                         const ResTouch *subject) {
    if (res_record_move(record, move)->thread != thread)
        return false;
    const ResTouch *touch = contested_touch(record, move);
    return touch && subject && res_range_overlaps(touch->range, subject->range);
}

/* The last access of @thread to the memory of @remote, before move @end. */
static uint32_t find_check(const ResRecord *record, uint32_t thread, uint32_t remote,
                           uint32_t end) {
    const ResTouch *subject = contested_touch(record, remote);
    return subject ? res_record_access_before(record, thread, subject->range, end) : RES_NO_MOVE;
}

/* The failing thread's last read of what @remote wrote, or else its first access after that. */
static uint32_t find_use(const ResRecord *record, uint32_t remote) {
    const ResTouch *subject = contested_touch(record, remote);
    uint32_t use = RES_NO_MOVE;
    for (uint32_t i = remote + 1; i < record->moves.count; i++) {
        if (!is_access_by(record, i, record->failing, subject))
            continue;
        const ResTouch *read = res_record_contested(record, i, false);
        if (use == RES_NO_MOVE || (read && read->writer == remote))
            use = i;
    }
    return use;
}

/* Whether the core forces an ordering between these moves' threads that lies within them. */
static bool is_forced(const ResRecord *record, uint32_t earlier, uint32_t later) {
    const GArray *orderings = record->schedule->orderings;
    for (uint32_t i = 0; i < orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(orderings, ResOrdering, i);
        ResPair pair;
        if (ordering->forced && res_ordering_pair(record, ordering, &pair) &&
            pair.earlier >= earlier && pair.later <= later &&
            res_record_move(record, pair.earlier)->thread ==
                res_record_move(record, earlier)->thread &&
            res_record_move(record, pair.later)->thread == res_record_move(record, later)->thread)
            return true;
    }
    return false;
}

/* A thread that makes its check again was waiting for the change. */
static bool is_stale_check(const ResRecord *record, uint32_t check, uint32_t use) {
    return !res_record_repeats(record, check, use) && !res_record_contested(record, check, true);
}

/* A wake-up says that the condition held once, and another thread may since have undone it. */
static bool trusts_wake_up(const ResRecord *record, uint32_t check, uint32_t use) {
    for (uint32_t i = check; i < use; i = res_record_move(record, i)->next)
        if (res_record_move(record, i)->sync &&
            res_record_move(record, i)->sync->role == RES_SYNC_WAIT)
            return is_stale_check(record, check, use);
    return false;
}

/* Of the failing thread's reads before move @end, the newest of other memory than that of move
 * @other.  One that only polls does not count. */
static uint32_t find_companion(const ResRecord *record, uint32_t other, uint32_t end) {
    for (uint32_t i = end;
         i-- > 0 && res_record_move(record, i)->position <= record->schedule->horizon;)
        if (res_record_move(record, i)->thread == record->failing &&
            res_record_contested(record, i, false) &&
            !is_access_by(record, i, record->failing, contested_touch(record, other)) &&
            !res_record_repeats(record, i, RES_NO_MOVE))
            return i;
    return RES_NO_MOVE;
}

/* The first write by @thread to what move @read had read. */
static uint32_t find_overwrite(const ResRecord *record, uint32_t read, uint32_t thread) {
    for (uint32_t i = read + 1; i < record->moves.count; i++)
        if (is_access_by(record, i, thread, res_record_contested(record, read, false)) &&
            res_record_contested(record, i, true))
            return i;
    return RES_NO_MOVE;
}

/* The check may be of another variable, such as a length, that the remote thread changes too. */
static bool blame_other_check(ResBug *bug, ResRecord *record) {
    uint32_t check = bug->remote;
    for (unsigned tried = 0;
         tried < MAX_CHECKS && (check = find_companion(record, bug->remote, check)) != RES_NO_MOVE;
         tried++) {
        uint32_t write =
            find_overwrite(record, check, res_record_move(record, bug->remote)->thread);
        if (write != RES_NO_MOVE &&
            res_pair_outcome(record, (ResPair){check, write}) == RES_OUTCOME_PASSES) {
            bug->kind = RES_BUG_ATOMICITY;
            bug->check = check;
            return true;
        }
    }
    return false;
}

/* Atomicity is violated where the remote access does harm only between two of the thread's own.
 * Where it does harm before them too, it is the order that is wrong.  Returns whether the runs
 * settle which. */
static bool blame_remote(ResBug *bug, ResRecord *record, const ResTrial *trial) {
    bug->kind = RES_BUG_ORDER;
    uint32_t check = bug->remote, unclear = RES_NO_MOVE;
    unsigned tried = 0;
    for (; tried < MAX_CHECKS &&
           (check = find_check(record, record->failing, bug->remote, check)) != RES_NO_MOVE;
         tried++) {
        if (res_record_repeats(record, check, bug->use) &&
            !res_record_contested(record, check, true))
            return trial->plan.delay == RES_DELAY_LONG;
        ResOutcome early = res_pair_outcome(record, (ResPair){check, bug->remote});
        if (early == RES_OUTCOME_PASSES) {
            bug->kind = RES_BUG_ATOMICITY;
            bug->check = check;
            return true;
        }
        if ((early == RES_OUTCOME_UNCLEAR || trusts_wake_up(record, check, bug->use)) &&
            unclear == RES_NO_MOVE)
            unclear = check;
    }
    if (blame_other_check(bug, record))
        return true;
    if (unclear != RES_NO_MOVE && trial->plan.delay == RES_DELAY_BRIEF) {
        bug->kind = RES_BUG_ATOMICITY;
        bug->check = unclear;
    }
    return tried ? unclear == RES_NO_MOVE : trial->plan.delay == RES_DELAY_LONG;
}

/* The read that came too early may have seen half of an update: the thread had just read the other
 * half.  Returns whether the runs settle that. */
static bool blame_half_update(ResBug *bug, ResRecord *record, ResPair pair) {
    uint32_t read = find_companion(record, pair.earlier, pair.earlier);
    if (read == RES_NO_MOVE)
        return true;
    uint32_t first = res_record_contested(record, read, false)->writer;
    if (first == RES_NO_MOVE ||
        res_record_move(record, first)->thread != res_record_move(record, pair.later)->thread)
        return first != RES_NO_MOVE;
    ResOutcome outcome = res_pair_outcome(record, (ResPair){first, read});
    if (outcome != RES_OUTCOME_FAILS && !res_pair_has_single_order(record, (ResPair){first, read}))
        *bug =
            (ResBug){RES_BUG_ATOMICITY, RES_GUESSED, bug->is_race, first, pair.earlier, pair.later};
    return outcome != RES_OUTCOME_UNCLEAR;
}

/* The read that came too early was a check, if the thread went on to use other memory that the
 * writer had changed by then. */
static bool blame_other_use(ResBug *bug, ResRecord *record, ResPair pair) {
    uint32_t use = record->moves.count;
    for (unsigned tried = 0;
         tried < MAX_CHECKS && (use = find_companion(record, pair.earlier, use)) != RES_NO_MOVE &&
         use > pair.earlier;
         tried++) {
        const ResPair harm = {res_record_contested(record, use, false)->writer, use};
        if (harm.earlier == RES_NO_MOVE || harm.earlier < pair.earlier ||
            res_record_move(record, harm.earlier)->thread !=
                res_record_move(record, pair.later)->thread ||
            res_pair_outcome(record, harm) == RES_OUTCOME_FAILS)
            continue;
        *bug = (ResBug){RES_BUG_ATOMICITY, RES_GUESSED,  res_pair_races(record, harm),
                        pair.earlier,      harm.earlier, use};
        return true;
    }
    return false;
}

/* The failing thread's access came before the other's, and should have come after.  Where it does
 * not look again, it has acted on a stale check if the other thread made that check as well. */
static bool blame_own(ResBug *bug, ResRecord *record, ResPair pair) {
    bug->remote = pair.later;
    bug->use = find_use(record, pair.later);
    uint32_t twin =
        find_check(record, res_record_move(record, pair.later)->thread, pair.later, pair.later);
    bool shares_check = twin != RES_NO_MOVE && res_record_move(record, twin)->pc ==
                                                   res_record_move(record, pair.earlier)->pc;
    bool is_stale = bug->use != RES_NO_MOVE || shares_check;
    bug->kind = is_stale ? RES_BUG_ATOMICITY : RES_BUG_ORDER;
    /* A read of another thread's write may as well be said to have come too late. */
    const ResTouch *read = res_record_contested(record, pair.earlier, false);
    bool is_settled = is_stale ? bug->use != RES_NO_MOVE : !read || read->writer == RES_NO_MOVE;
    *(is_stale ? &bug->check : &bug->use) = pair.earlier;
    if (is_stale || !read)
        return is_settled;
    return blame_other_use(bug, record, pair) ||
           (blame_half_update(bug, record, pair) && is_settled);
}

/* Whether @use finds another value than the same thread's @check did, though no step wrote it. */
static bool changes_unseen(const ResRecord *record, uint32_t check, uint32_t use) {
    if (check == RES_NO_MOVE)
        return false;
    const ResTouch *first = res_record_contested(record, check, false),
                   *again = res_record_contested(record, use, false);
    return first && again && again->range.start == first->range.start &&
           again->writer == first->writer && res_bits_conflict(again->before, first->before) &&
           is_stale_check(record, check, use);
}

/* Looks for such a change just before @read, or from there on. */
static bool blame_unseen_change(ResBug *bug, const ResRecord *record, uint32_t read) {
    uint32_t thread = res_record_move(record, read)->thread;
    for (uint32_t use = read; use != RES_NO_MOVE; use = res_record_move(record, use)->next) {
        uint32_t check = is_access_by(record, use, thread, contested_touch(record, read))
                             ? find_check(record, thread, use, use)
                             : RES_NO_MOVE;
        if (changes_unseen(record, check, use)) {
            *bug = (ResBug){RES_BUG_ATOMICITY, RES_GUESSED, false, check, RES_NO_MOVE, use};
            return true;
        }
    }
    return false;
}

/* The read came before a write that had yet to happen.  If the writer had made the same check, each
 * was about to act on what it saw. */
static void blame_early_read(ResBug *bug, const ResRecord *record, const ResTrial *trial) {
    uint32_t read = trial->plan.pair.earlier, writer = trial->steps.items[trial->reversal].thread,
             twin = record->moves.count;
    do
        twin = find_check(record, writer, read, twin);
    while (twin != RES_NO_MOVE && !res_record_contested(record, twin, true) &&
           res_record_move(record, twin)->pc != res_record_move(record, read)->pc);
    if (twin == RES_NO_MOVE || res_record_contested(record, twin, true))
        *bug = (ResBug){RES_BUG_ORDER, RES_GUESSED, false, RES_NO_MOVE, RES_NO_MOVE, read};
    else
        *bug = (ResBug){RES_BUG_ATOMICITY, RES_GUESSED,     false,
                        MIN(read, twin),   MAX(read, twin), RES_NO_MOVE};
}

static bool blame_pair(ResBug *bug, ResRecord *record, const ResTrial *trial) {
    ResPair pair = trial->plan.pair;
    if (pair.later == RES_NO_MOVE) {
        if (!blame_unseen_change(bug, record, pair.earlier))
            blame_early_read(bug, record, trial);
        return false;
    }
    bug->is_race = res_pair_races(record, pair);
    bug->remote = pair.earlier;
    bug->use = pair.later;
    if (res_record_move(record, pair.later)->thread == record->failing)
        return blame_remote(bug, record, trial);
    if (res_record_move(record, pair.earlier)->thread != record->failing) {
        bug->kind = bug->is_race ? RES_BUG_DATA_RACE : RES_BUG_ORDER;
        return true;
    }
    return blame_own(bug, record, pair);
}

/* Whether @write overwrites another thread's, which its own thread's last read came before. */
static bool loses_update(ResBug *bug, const ResRecord *record, uint32_t write) {
    const ResTouch *touch = res_record_contested(record, write, true);
    uint32_t thread = res_record_move(record, write)->thread;
    if (!touch || touch->writer == RES_NO_MOVE || res_record_contested(record, write, false))
        return false;
    uint32_t read = res_record_access_before(record, thread, touch->range, write);
    if (read >= touch->writer || res_record_contested(record, read, true))
        return false;
    *bug = (ResBug){RES_BUG_ATOMICITY,
                    RES_GUESSED,
                    res_pair_races(record, (ResPair){touch->writer, write}),
                    read,
                    touch->writer,
                    write};
    return true;
}

/* The failing thread may only be the one to notice that an update was lost.  That is the bug if
 * the pair that was reversed is a part of it. */
static bool blame_lost_update(ResBug *bug, const ResRecord *record, ResPair pair) {
    for (uint32_t write = pair.later; write < record->moves.count; write++) {
        ResBug lost;
        if (!loses_update(&lost, record, write))
            continue;
        uint32_t other = res_record_move(record, lost.remote)->thread;
        const uint32_t parts[] = {lost.check, lost.remote, lost.use,
                                  find_check(record, other, lost.remote, lost.remote)};
        unsigned shared = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            shared += parts[i] == pair.earlier || parts[i] == pair.later;
        if (shared == 2 && parts[3] != RES_NO_MOVE &&
            res_record_contested(record, parts[3], false)) {
            *bug = lost;
            return true;
        }
    }
    return false;
}

/* What is forced says little where some of the writes are missing. */
static bool has_unseen_writer(const ResRecord *record, uint32_t move) {
    const ResTouch *touch = contested_touch(record, move);
    const GArray *unseen = record->schedule->unseen;
    for (guint i = 0; touch && i < unseen->len; i++) {
        const ResUnseenWrite *write = &g_array_index(unseen, ResUnseenWrite, i);
        if (write->position == res_record_move(record, move)->position &&
            res_range_overlaps(write->range, touch->range))
            return true;
    }
    return false;
}

static bool order_is_forced(const ResRecord *record, const ResBug *bug) {
    return !has_unseen_writer(record, bug->use) &&
           is_forced(record, MIN(bug->remote, bug->use), MAX(bug->remote, bug->use)) &&
           (bug->check == RES_NO_MOVE || is_forced(record, bug->check, bug->remote));
}

/* Without a schedule that passes */

/* The last read by another thread of what @write left. */
static uint32_t find_reader(const ResRecord *record, uint32_t write) {
    for (uint32_t i = record->moves.count; i-- > write;) {
        const ResTouch *read = res_record_contested(record, i, false);
        if (read && read->writer == write && !res_record_is_overwritten(record, write, i) &&
            res_record_move(record, i)->thread != res_record_move(record, write)->thread)
            return i;
    }
    return RES_NO_MOVE;
}

static bool suspect_write(ResBug *bug, ResRecord *record, uint32_t write) {
    const ResPair pair = {write, find_reader(record, write)};
    if (pair.later == RES_NO_MOVE ||
        res_record_move(record, write)->position > record->schedule->horizon)
        return false;
    uint32_t check = res_record_move(record, pair.later)->thread == record->failing
                         ? find_check(record, record->failing, write, write)
                         : RES_NO_MOVE;
    bool is_race = res_pair_races(record, pair) && !res_pair_has_single_order(record, pair);
    if (check != RES_NO_MOVE && is_stale_check(record, check, pair.later))
        *bug = (ResBug){RES_BUG_ATOMICITY, RES_GUESSED, is_race, check, write, pair.later};
    else if (is_race)
        *bug = (ResBug){RES_BUG_DATA_RACE, RES_GUESSED, true, RES_NO_MOVE, write, pair.later};
    return bug->kind != RES_BUG_NONE;
}

/* The failing thread read the memory twice, and no step explains why it found something else. */
static bool suspect_unseen_write(ResBug *bug, const ResRecord *record, uint32_t use) {
    const ResRecordedMove *move = res_record_move(record, use);
    const GArray *unseen = record->schedule->unseen;
    for (guint i = 0; i < unseen->len && move->thread == record->failing; i++) {
        const ResUnseenWrite *write = &g_array_index(unseen, ResUnseenWrite, i);
        uint32_t check = write->position == move->position
                             ? res_record_access_before(record, move->thread, write->range, use)
                             : RES_NO_MOVE;
        if (check != RES_NO_MOVE && is_stale_check(record, check, use)) {
            *bug = (ResBug){RES_BUG_ATOMICITY, RES_GUESSED, false, check, RES_NO_MOVE, use};
            return true;
        }
    }
    return false;
}

/* A lineage follows one operand of each computation, and a race may lie behind the other. */
static void add_other_operands(ResLineage *lineage, ResTrail *trail) {
    for (unsigned i = 0, count = lineage->hops->len; i < count; i++) {
        const ResHop hop = *res_lineage_hop(lineage, i);
        for (unsigned index = 0;
             hop.kind == RES_HOP_COMPUTE && hop.source.kind == RES_SOURCE_OPERATION && index < 2;
             index++) {
            const ResDatum operand = res_source_operand(&hop.source, index);
            if (operand.slot != RES_SLOT_NONE && operand.slot != RES_SLOT_IMMEDIATE)
                res_lineage_follow(lineage, trail, operand, RES_ROLE_CONTEXT);
        }
    }
}

/* Looks at each place where the failing value passed from one thread to another. */
static void suspect_lineage(ResBug *bug, ResRecord *record) {
    ResTrail trail;
    res_trail_init(&trail, record->trail.suffix);
    ResSubject subject;
    res_subject_init(&subject, &trail, &record->failure);
    add_other_operands(&subject.lineage, &trail);
    for (unsigned i = 0; i < subject.lineage.hops->len; i++) {
        uint32_t move = res_record_move_at(record, res_lineage_hop(&subject.lineage, i)->position);
        if (move != RES_NO_MOVE &&
            (loses_update(bug, record, move) || suspect_write(bug, record, move) ||
             suspect_unseen_write(bug, record, move)))
            break;
    }
    res_subject_deinit(&subject);
    res_trail_deinit(&trail);
}

/* Whether a mutex was left locked, or no thread is left that could wake another.  The kernel itself
 * ends a join, so its futex is not private. */
static bool hangs(const ResRecord *record) {
    const ResCore *core = record->trail.core;
    bool all_sleep = true;
    for (int i = 0; i < (int)record->waits->len; i++) {
        const ResWait *wait = res_wait_of(record->waits, i);
        ResFutexWait futex;
        bool is_stuck = res_futex_wait_read(core, res_core_thread(core, (size_t)i), &futex) &&
                        !futex.has_timeout && !futex.has_changed &&
                        (futex.is_private || wait->holder != RES_NO_THREAD);
        if (is_stuck && wait->gone_owner)
            return true;
        all_sleep &= is_stuck;
    }
    return all_sleep;
}

ResBug res_bug_diagnose(ResRecord *record, const ResAvoidance *avoidance) {
    ResBug bug = {RES_BUG_NONE, RES_GUESSED, false, RES_NO_MOVE, RES_NO_MOVE, RES_NO_MOVE};
    if (record->deadlocked != RES_NO_THREAD) {
        bug.kind = RES_BUG_DEADLOCK;
    } else if (avoidance->trial) {
        if ((blame_lost_update(&bug, record, avoidance->trial->plan.pair) ||
             blame_pair(&bug, record, avoidance->trial)) &&
            !avoidance->trial->assumed &&
            res_trial_next_victim(avoidance->trial) != record->failing &&
            order_is_forced(record, &bug))
            bug.grade = RES_LIKELY;
    } else if (record->failing != RES_NO_MOVE) {
        suspect_lineage(&bug, record);
    } else if (hangs(record)) {
        bug.kind = RES_BUG_HANG;
        bug.grade = RES_LIKELY;
    }
    return bug;
}
