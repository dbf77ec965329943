/* The newest part of a history, as moves that can be run again in another order.
 *
 * A move is one step, or one whole call to the library's functions for threads.  Values are those
 * of the guessed layer. */
#pragma once

#include "models/sync.h"
#include "reorder/writers.h"
#include "snapshot/vector.h"
#include "suffix/schedule.h"
#include "trail/failure.h"
#include "trail/trail.h"
#include "trail/waits.h"

/* Registers from this one up are not recorded. */
enum { RES_RECORDED_REGISTERS = RES_MASK0 };

typedef struct {
    ResRange range;
    ResBits before; /* unknown if the range is longer than a word */
    bool writes;
    uint32_t writer; /* of contested memory, the move that last wrote it; else RES_NO_MOVE */
} ResTouch;

typedef struct {
    ResPosition position; /* of its first step */
    ResPosition effect;   /* of the step by which it has taken effect; 0 if it never did */
    uint32_t thread;
    uint32_t next; /* its thread's next move */
    /* Of a wait at a barrier, the first move to leave it in the same round; else RES_NO_MOVE. */
    uint32_t round;
    uint64_t pc;
    uint64_t callers; /* a hash of the calls that it is inside */
    ResSummaryKind summary;
    const ResSyncModel *sync; /* or NULL */
    bool is_unfinished;       /* the thread is still inside that call in the core */
    ResBits registers[RES_RECORDED_REGISTERS];
    uint32_t first_touch, touch_count;
} ResRecordedMove;

typedef struct {
    ResTrail trail;
    const ResSchedule *schedule;
    ResFailure failure;
    RES_VECTOR(ResRecordedMove) moves; /* in the order of their effects, oldest first */
    RES_VECTOR(ResTouch) touches;
    uint32_t thread_count;
    const ResThread **threads; /* by the suffix's numbers */
    uint32_t failing;          /* the thread that failed by itself, or RES_NO_MOVE */
    GArray *waits;             /* see trail/waits.h */
    int deadlocked;            /* if a cycle of waits is the failure, one of the core's threads */
} ResRecord;

/* @suffix must have a schedule, and outlive the record. */
void res_record_init(ResRecord *record, ResSuffix *suffix);
void res_record_deinit(ResRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResRecord, res_record_deinit)

/* The move that begins with step @position, or RES_NO_MOVE. */
uint32_t res_record_move_at(const ResRecord *record, ResPosition position);
/* The first of @move's reads, or writes, of contested memory; or NULL. */
const ResTouch *res_record_contested(const ResRecord *record, uint32_t move, bool writes);
/* Whether the thread of @move runs it again, inside the same calls, up to move @last. */
bool res_record_repeats(const ResRecord *record, uint32_t move, uint32_t last);
/* Whether an unseen write came between moves @write and @read. */
bool res_record_is_overwritten(const ResRecord *record, uint32_t write, uint32_t read);
/* The last access of @thread to contested @range before move @end, within the horizon; or
 * RES_NO_MOVE. */
uint32_t res_record_access_before(const ResRecord *record, uint32_t thread, ResRange range,
                                  uint32_t end);
/* The pc of @move's thread after it, and its first RES_RECORDED_REGISTERS @registers. */
uint64_t res_record_after(const ResRecord *record, const ResRecordedMove *move,
                          const ResBits **registers);
/* The name of the function that @instruction calls or jumps to, or NULL. */
const char *res_record_callee(ResRecord *record, const ResInstruction *instruction);
/* Whether only the record tells what @move does: it is a summary or a system call. */
bool res_record_is_opaque(const ResRecord *record, const ResRecordedMove *move);

typedef RES_VECTOR(ResFact) ResFactList;
/* Appends what opaque @move does to memory that is not contested. */
void res_record_effects(const ResRecord *record, const ResRecordedMove *move, ResFactList *facts);
/* Memory just before @move, with what later steps show of it.  The caller frees it. */
ResMemory *res_record_memory_before(ResRecord *record, uint32_t move);

static inline const ResTouch *res_record_touch(const ResRecord *record, const ResRecordedMove *move,
                                               uint32_t index) {
    return &record->touches.items[move->first_touch + index];
}

static inline bool res_record_is_contested(const ResRecord *record, ResRange range) {
    return res_ranges_overlap(&record->schedule->contested, range);
}

static inline const ResRecordedMove *res_record_move(const ResRecord *record, uint32_t move) {
    return &record->moves.items[move];
}
