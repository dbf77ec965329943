#include "reorder/locks.h"

#include <pthread.h>

uint64_t res_sync_lock(const ResSyncModel *sync, const ResBits *registers) {
    if (!sync ||
        !(res_sync_acquires(sync) || sync->role == RES_SYNC_UNLOCK || sync->role == RES_SYNC_WAIT))
        return 0;
    ResBits lock = registers[sync->role == RES_SYNC_WAIT ? RES_RSI : RES_RDI];
    return res_bits_is_exact(lock) ? lock.value : 0;
}

const ResHold *res_holds_obstacle(const ResHolds *holds, ResHold wanted) {
    for (uint32_t i = 0; i < holds->count; i++) {
        const ResHold *hold = &holds->items[i];
        if (hold->lock == wanted.lock && hold->thread != wanted.thread &&
            !(hold->shared && wanted.shared))
            return hold;
    }
    return NULL;
}

void res_holds_release(ResHolds *holds, uint32_t thread, uint64_t lock) {
    for (uint32_t i = holds->count; i-- > 0;) {
        if (holds->items[i].thread == thread && holds->items[i].lock == lock) {
            memmove(&holds->items[i], &holds->items[i + 1], (--holds->count - i) * sizeof(ResHold));
            return;
        }
    }
}

void res_holds_release_newest(ResHolds *holds, uint32_t thread) {
    for (uint32_t i = holds->count; i-- > 0;) {
        if (holds->items[i].thread == thread) {
            res_holds_release(holds, thread, holds->items[i].lock);
            return;
        }
    }
}

const ResHold *res_holds_of(const ResHolds *holds, uint32_t thread) {
    for (uint32_t i = 0; i < holds->count; i++)
        if (holds->items[i].thread == thread)
            return &holds->items[i];
    return NULL;
}

static bool is_first_use(const ResRecord *record, uint32_t move, uint32_t thread, uint64_t lock) {
    while (move-- > 0) {
        const ResRecordedMove *earlier = res_record_move(record, move);
        if (earlier->thread == thread && res_sync_lock(earlier->sync, earlier->registers) == lock)
            return false;
    }
    return true;
}

static bool owns_in_core(const ResRecord *record, uint32_t thread, uint64_t lock) {
    pthread_mutex_t mutex;
    return res_core_read(record->trail.core, lock, sizeof mutex, &mutex) == sizeof mutex &&
           mutex.__data.__owner == record->threads[thread]->lwp;
}

/* A thread held a lock from the start if it first releases it, or never uses it and yet owns it in
 * the core. */
static void add_initial_holds(const ResRecord *record, ResHolds *holds) {
    for (uint32_t i = 0; i < record->moves.count; i++) {
        const ResRecordedMove *move = res_record_move(record, i);
        uint64_t lock = res_sync_lock(move->sync, move->registers);
        if (lock && !res_sync_acquires(move->sync) && is_first_use(record, i, move->thread, lock))
            RES_PUSH(*holds) = (ResHold){lock, move->thread, RES_NO_MOVE, false};
        for (uint32_t owner = 0; lock && !move->effect && owner < record->thread_count; owner++)
            if (owns_in_core(record, owner, lock) &&
                is_first_use(record, record->moves.count, owner, lock))
                RES_PUSH(*holds) = (ResHold){lock, owner, RES_NO_MOVE, false};
    }
}

bool res_call_was_refused(const ResRecord *record, const ResRecordedMove *move) {
    if (!move->sync->may_fail)
        return false;
    const ResBits *after;
    res_record_after(record, move, &after);
    ResBits result = res_bits_truncate(after[RES_RAX], 32);
    return !res_bits_is_exact(result) || result.value;
}

void res_holds_before(const ResRecord *record, uint32_t move, ResHolds *holds) {
    holds->count = 0;
    add_initial_holds(record, holds);
    for (uint32_t i = 0; i < move; i++) {
        const ResRecordedMove *done = res_record_move(record, i);
        uint64_t lock = res_sync_lock(done->sync, done->registers);
        if (!lock && done->sync && done->sync->role == RES_SYNC_UNLOCK)
            res_holds_release_newest(holds, done->thread);
        if (lock && !res_sync_acquires(done->sync))
            res_holds_release(holds, done->thread, lock);
        if (lock && done->effect && done->sync->role != RES_SYNC_UNLOCK &&
            !res_call_was_refused(record, done))
            RES_PUSH(*holds) =
                (ResHold){lock, done->thread, i, done->sync->role == RES_SYNC_READ_LOCK};
    }
}

/* Returns false if @holds has no lock that a release of @lock, which may be 0, could be for. */
static bool release_any(ResHolds *holds, uint32_t thread, uint64_t lock) {
    uint32_t count = holds->count;
    res_holds_release(holds, thread, lock);
    if (holds->count == count && lock)
        res_holds_release(holds, thread, 0);
    else if (holds->count == count)
        res_holds_release_newest(holds, thread);
    return holds->count < count;
}

/* What the thread of @move holds there, with 0 for a lock whose address is not known.  A history
 * may begin inside a critical section, which then shows only by its end. */
static void find_own_holds(const ResRecord *record, uint32_t move, ResHolds *own) {
    uint32_t thread = res_record_move(record, move)->thread;
    ResHolds holds = {0};
    for (uint32_t i = 0; i < record->moves.count; i++) {
        const ResRecordedMove *call = res_record_move(record, i);
        for (uint32_t j = 0; i == move && j < holds.count; j++)
            RES_PUSH(*own) = holds.items[j];
        if (call->thread != thread || !call->sync)
            continue;
        ResSyncRole role = call->sync->role;
        const ResHold hold = {res_sync_lock(call->sync, call->registers), thread, i,
                              role == RES_SYNC_READ_LOCK};
        if ((role == RES_SYNC_UNLOCK || role == RES_SYNC_WAIT) &&
            !release_any(&holds, thread, hold.lock) && i > move)
            RES_PUSH(*own) = hold;
        if ((res_sync_acquires(call->sync) || role == RES_SYNC_WAIT) &&
            !res_call_was_refused(record, call))
            RES_PUSH(holds) = hold;
    }
    g_free(holds.items);
}

static bool may_exclude(const ResRecord *record, const ResHolds *own, const ResHolds *other,
                        uint32_t other_thread) {
    for (const ResHold *hold = own->items; hold && hold < own->items + own->count; hold++) {
        if (hold->lock ? res_holds_obstacle(other, *hold) != NULL : other->count > 0)
            return true;
        if (owns_in_core(record, other_thread, hold->lock) &&
            is_first_use(record, record->moves.count, other_thread, hold->lock))
            return true;
    }
    return false;
}

bool res_moves_may_share_lock(const ResRecord *record, uint32_t a, uint32_t b) {
    ResHolds of_a = {0}, of_b = {0};
    find_own_holds(record, a, &of_a);
    find_own_holds(record, b, &of_b);
    bool shares = may_exclude(record, &of_a, &of_b, res_record_move(record, b)->thread) ||
                  may_exclude(record, &of_b, &of_a, res_record_move(record, a)->thread);
    g_free(of_a.items);
    g_free(of_b.items);
    return shares;
}

void res_blockages_find(const ResRecord *record, ResBlockages *blockages) {
    ResHolds holds = {0};
    res_holds_before(record, record->moves.count, &holds);
    for (uint32_t i = record->moves.count; i-- > 0 && !res_record_move(record, i)->effect;) {
        const ResRecordedMove *move = res_record_move(record, i);
        if (!res_sync_acquires(move->sync))
            continue;
        const ResHold *hold = res_holds_obstacle(
            &holds, (ResHold){res_sync_lock(move->sync, move->registers), move->thread, i,
                              move->sync->role == RES_SYNC_READ_LOCK});
        if (hold)
            RES_PUSH(*blockages) = (ResBlockage){i, hold->move};
    }
    g_free(holds.items);
}
