/* Who holds which lock, in the record and in a run. */
#pragma once

#include "reorder/record.h"

typedef struct {
    uint64_t lock;
    uint32_t thread;
    uint32_t move; /* that took it; RES_NO_MOVE if that is not in the record */
    bool shared;
} ResHold;

typedef RES_VECTOR(ResHold) ResHolds;

static inline bool res_sync_acquires(const ResSyncModel *sync) {
    return sync && (sync->role == RES_SYNC_LOCK || sync->role == RES_SYNC_READ_LOCK);
}

/* The lock that a call with these @registers takes or releases; 0 if none, or it is not known. */
uint64_t res_sync_lock(const ResSyncModel *sync, const ResBits *registers);

/* Whether @move, a call that may fail, is not known to have succeeded. */
bool res_call_was_refused(const ResRecord *record, const ResRecordedMove *move);

/* Whether the threads of two moves hold the same lock there, or locks that may be the same. */
bool res_moves_may_share_lock(const ResRecord *record, uint32_t a, uint32_t b);

/* Replaces @holds with those just before @move, oldest first. */
void res_holds_before(const ResRecord *record, uint32_t move, ResHolds *holds);
/* A hold by another thread that keeps @wanted from being granted, or NULL. */
const ResHold *res_holds_obstacle(const ResHolds *holds, ResHold wanted);
void res_holds_release(ResHolds *holds, uint32_t thread, uint64_t lock);
/* For an unlock whose object is not known: locks mostly nest. */
void res_holds_release_newest(ResHolds *holds, uint32_t thread);
/* The oldest hold of @thread, or NULL. */
const ResHold *res_holds_of(const ResHolds *holds, uint32_t thread);

typedef struct {
    uint32_t waiting, taking; /* moves; the second is RES_NO_MOVE if it is not in the record */
} ResBlockage;
typedef RES_VECTOR(ResBlockage) ResBlockages;
/* Appends each wait for a lock that never ended, with the move by which the holder took it. */
void res_blockages_find(const ResRecord *record, ResBlockages *blockages);
