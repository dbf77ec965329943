#include "reorder/conflicts.h"

#include "reorder/locks.h"

bool res_events_conflict(const ResEvent *a, const ResEvent *b) {
    return res_event_is_access(a->kind) && res_event_is_access(b->kind) &&
           (res_event_writes(a->kind) || res_event_writes(b->kind)) &&
           res_range_overlaps(a->range, b->range);
}

bool res_ordering_pair(const ResRecord *record, const ResOrdering *ordering, ResPair *pair) {
    const ResEvent *earlier = res_schedule_event(record->schedule, ordering->earlier),
                   *later = res_schedule_event(record->schedule, ordering->later);
    if (!res_events_conflict(earlier, later))
        return false;
    *pair = (ResPair){res_record_move_at(record, earlier->position),
                      res_record_move_at(record, later->position)};
    return pair->earlier < pair->later && pair->later != RES_NO_MOVE;
}

static bool has_access(const ResRecord *record, uint32_t move) {
    return move == RES_NO_MOVE || res_record_move(record, move)->sync ||
           res_record_contested(record, move, false) || res_record_contested(record, move, true);
}

bool res_pair_is_runnable(const ResRecord *record, ResPair pair) {
    return has_access(record, pair.earlier) && has_access(record, pair.later);
}

static bool is_atomic(const ResRecord *record, const ResRecordedMove *move) {
    const ResInstruction *by = res_code_at(record->trail.code, move->pc);
    return by && (by->atomic || by->control == RES_CONTROL_SYSCALL);
}

/* What has come after one move. */
typedef struct {
    const ResRecord *record;
    bool creates;      /* a thread that follows it has started another */
    ResRanges objects; /* that such threads have released */
    ResRanges rounds;  /* of barriers, in which they have arrived */
} Sequel;

static ResRange object_of(const ResRecordedMove *call) {
    uint64_t lock = res_sync_lock(call->sync, call->registers);
    return res_range(lock ? lock : call->registers[RES_RDI].value, 1);
}

static bool acquires(const Sequel *sequel, const ResRecordedMove *move) {
    if (move->round != RES_NO_MOVE)
        return res_ranges_overlap(&sequel->rounds, res_range(move->round, 1));
    if (move->sync)
        return move->sync->role != RES_SYNC_UNLOCK && move->sync->role != RES_SYNC_POST &&
               move->sync->role != RES_SYNC_SIGNAL &&
               res_ranges_overlap(&sequel->objects, object_of(move));
    /* On x86 an acquiring load is a plain one. */
    for (uint32_t i = 0; i < move->touch_count; i++) {
        const ResTouch *touch = res_record_touch(sequel->record, move, i);
        if (!touch->writes && res_ranges_overlap(&sequel->objects, touch->range))
            return true;
    }
    return false;
}

static void release(Sequel *sequel, const ResRecordedMove *move) {
    const ResRecord *record = sequel->record;
    if (move->sync && (move->sync->role == RES_SYNC_UNLOCK || move->sync->role == RES_SYNC_POST))
        res_ranges_add(&sequel->objects, object_of(move));
    sequel->creates |= move->sync && move->sync->role == RES_SYNC_CREATE;
    for (uint32_t i = 0; i < move->touch_count && is_atomic(record, move); i++)
        res_ranges_add(&sequel->objects, res_record_touch(record, move, i)->range);
    /* A wait stands where it ends, but releases as soon as it begins. */
    const ResRecordedMove *next =
        move->next == RES_NO_MOVE ? NULL : res_record_move(record, move->next);
    if (next && next->round != RES_NO_MOVE)
        res_ranges_add(&sequel->rounds, res_range(next->round, 1));
    else if (next && next->sync && next->sync->role == RES_SYNC_WAIT)
        res_ranges_add(&sequel->objects, object_of(next));
}

static bool happens_before(const ResRecord *record, ResPair pair) {
    g_autofree bool *threads = g_new0(bool, record->thread_count);
    g_autofree bool *has_moved = g_new0(bool, record->thread_count);
    Sequel sequel = {.record = record};
    for (uint32_t i = 0; i < pair.later; i++) {
        const ResRecordedMove *move = res_record_move(record, i);
        threads[move->thread] |= i == pair.earlier || acquires(&sequel, move) ||
                                 (sequel.creates && !has_moved[move->thread]);
        has_moved[move->thread] = true;
        if (threads[move->thread])
            release(&sequel, move);
    }
    res_ranges_deinit(&sequel.objects);
    res_ranges_deinit(&sequel.rounds);
    return threads[res_record_move(record, pair.later)->thread];
}

/* An atomic load is a plain one, so a read does not race with an atomic write. */
bool res_pair_races(const ResRecord *record, ResPair pair) {
    const uint32_t moves[] = {pair.earlier, pair.later};
    bool writes_plainly = false;
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        writes_plainly |= res_record_contested(record, moves[i], true) &&
                          !is_atomic(record, res_record_move(record, moves[i]));
    return writes_plainly &&
           res_record_move(record, pair.earlier)->position <= record->schedule->horizon &&
           !happens_before(record, pair) &&
           !res_moves_may_share_lock(record, pair.earlier, pair.later);
}
