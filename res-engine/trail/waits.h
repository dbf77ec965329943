/* What each of the core's threads waits for, which thread holds that, and where it took it. */
#pragma once

#include "suffix/suffix.h"

typedef enum {
    RES_WAIT_NONE,
    RES_WAIT_MUTEX,
    RES_WAIT_RWLOCK,
    RES_WAIT_JOIN,
    RES_WAIT_CONDITION, /* a condition variable, which may be part of a lock */
} ResWaitKind;

enum { RES_NO_THREAD = -1 };

typedef struct {
    ResWaitKind kind;
    uint64_t object;         /* the lock; for a join or a condition variable, the futex */
    int holder;              /* an index of the core's threads, or RES_NO_THREAD */
    ResGrade grade;          /* of the holder */
    ResPosition taken_at;    /* the holder's call that took the lock; 0 if not in the history */
    bool has_fingerprint;    /* the holder noted where it took the lock */
    uint64_t guessed_taking; /* without either, the address of the call that seems to have; or 0 */
    int gone_owner; /* the LWP that a mutex names, if that is no thread of the core; or 0 */
} ResWait;

/* One ResWait for each of the core's threads. */
GArray *res_waits_find(ResSuffix *suffix);

static inline const ResWait *res_wait_of(const GArray *waits, int thread) {
    return &g_array_index(waits, ResWait, thread);
}

static inline bool res_wait_is_for_lock(const ResWait *wait) {
    return wait->kind == RES_WAIT_MUTEX || wait->kind == RES_WAIT_RWLOCK;
}

/* Whether it is known where the lock was taken. */
static inline bool res_wait_shows_taking(const ResWait *wait) {
    return wait->taken_at || wait->has_fingerprint;
}

/* How many threads are in the cycle of waits that @thread is part of; or 0. */
unsigned res_waits_cycle_length(const GArray *waits, int thread);
/* The first thread that is in a cycle and waits for a lock, or RES_NO_THREAD. */
int res_waits_find_deadlock(const GArray *waits);
