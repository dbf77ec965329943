/* How the threads of a suffix affect each other, and how much of their order the core settles. */
#pragma once

#include "suffix/suffix.h"

typedef enum {
    /* Accesses to contested memory, outside the library's locking functions. */
    RES_EVENT_READ,
    RES_EVENT_WRITE,
    RES_EVENT_UPDATE, /* reads and then writes */
    /* For the rest the range is the first byte of a library's object. */
    RES_EVENT_ACQUIRE,        /* a call returns holding a lock */
    RES_EVENT_ACQUIRE_SHARED, /* the same, for reading */
    RES_EVENT_RELEASE,        /* a call that will release it begins */
    RES_EVENT_ARRIVE,         /* at a barrier */
    RES_EVENT_DEPART,
    RES_EVENT_NOTIFY, /* a call that posts a semaphore, or signals a condition variable, begins */
    RES_EVENT_WAKE,   /* a wait for one returns */
    RES_EVENT_CREATE, /* a call that starts a thread begins; the object is its pthread_t, or 0 */
    RES_EVENT_JOIN,   /* a wait for its end returns */
    RES_EVENT_KIND_COUNT,
} ResEventKind;

static inline bool res_event_is_access(ResEventKind kind) {
    return kind <= RES_EVENT_UPDATE;
}

static inline bool res_event_reads(ResEventKind kind) {
    return kind == RES_EVENT_READ || kind == RES_EVENT_UPDATE;
}

static inline bool res_event_writes(ResEventKind kind) {
    return kind == RES_EVENT_WRITE || kind == RES_EVENT_UPDATE;
}

typedef struct {
    ResPosition position;
    ResPosition call; /* the program's call that it is a part of; 0 for an access */
    ResRange range;
    ResEventKind kind;
    bool atomic; /* by a locked instruction, or by the kernel for a futex */
} ResEvent;

/* Two events of different threads whose order matters, with none between that matters to both. */
typedef struct {
    uint32_t earlier, later; /* indexes of events */
    bool forced;             /* the likely steps fit no other order; otherwise it is one choice */
} ResOrdering;

/* No step in the history accounts for what step @position, or the core, found in @range. */
typedef struct {
    ResPosition position;
    ResRange range;
} ResUnseenWrite;

/* What the passes did. */
typedef enum {
    RES_TALLY_FORWARD_BYTES, /* of contested memory that the first pass found */
    RES_TALLY_ROUNDS,        /* of the second pass */
    RES_TALLY_IDLE_THREADS,  /* that got no history */
    RES_TALLY_PREEMPTION_BOUND,
    RES_TALLY_PREEMPTIONS,
    RES_TALLY_SWITCHES_FOUND, /* by the third pass, before needless ones were removed */
    RES_TALLY_SWITCHES,
    RES_TALLY_COUNT,
} ResTally;

typedef struct {
    ResRanges contested; /* one thread writes it, and another uses it */
    /* Before this position the threads are only listed one after another, and contested memory is
     * unknown. */
    ResPosition horizon;
    GArray *events;    /* newest first; each thread's oldest ones may be left out */
    GArray *orderings; /* newest first by their later event */
    GArray *unseen;    /* newest first */
    uint64_t tallies[RES_TALLY_COUNT];
} ResSchedule;

ResSchedule *res_schedule_new(void);
void res_schedule_free(ResSchedule *schedule);

static inline const ResEvent *res_schedule_event(const ResSchedule *schedule, uint32_t index) {
    return &g_array_index(schedule->events, ResEvent, index);
}

/* Takes over @schedule. */
void res_suffix_set_schedule(ResSuffix *suffix, ResSchedule *schedule);
/* NULL if the process never had a second thread. */
const ResSchedule *res_suffix_schedule(const ResSuffix *suffix);

/* The event by which step @position writes, or NULL. */
const ResEvent *res_suffix_contested_write(const ResSuffix *suffix, ResPosition position);
/* Whether step @position is another thread's write to memory that thread @lwp uses both before and
 * after it. */
bool res_suffix_intrudes(const ResSuffix *suffix, ResPosition position, int lwp);
