/* What kind of bug the schedules that fail and pass point to. */
#pragma once

#include "reorder/avoid.h"

typedef enum {
    RES_BUG_NONE,
    RES_BUG_DATA_RACE,
    RES_BUG_ATOMICITY,
    RES_BUG_ORDER,
    RES_BUG_DEADLOCK,
    RES_BUG_HANG, /* a wait that can never end, and is in no cycle */
} ResBugKind;

typedef struct {
    ResBugKind kind;
    ResGrade grade; /* not for a deadlock, whose waits have their own */
    bool is_race;
    /* Moves, or RES_NO_MOVE.  Another thread's access @remote conflicts with the failing thread's
     * @use, and comes after its @check of the same memory.  A use that came before a write that had
     * yet to happen has no @remote, and a check whose memory is not read again has no @use.  In a
     * race among other threads, @use is the later access.  In a lost update all three may be other
     * threads', and @use is the write.  Where the failing thread saw half of an update, its read is
     * @remote, between the two writes.  A @check and a @use have no @remote if its writer is
     * unseen. */
    uint32_t check, remote, use;
} ResBug;

ResBug res_bug_diagnose(ResRecord *record, const ResAvoidance *avoidance);
