/* The inside of a ResSuffix. */
#pragma once

#include "suffix/schedule.h"

typedef enum { RES_SUFFIX_UNCHECKED, RES_SUFFIX_CONTRADICTED, RES_SUFFIX_REPLAYED } ResSuffixState;

struct ResSuffix {
    unsigned references;
    ResCode *code;
    GBytes *data;     /* or NULL */
    GArray *segments; /* of ResSegment, newest first */
    GPtrArray *paths; /* one for each segment */
    GArray *facts[RES_GRADE_COUNT];
    GArray *alternatives;
    GPtrArray *threads; /* for each, an array of the indexes of its segments, as guint */
    ResRanges shared, always_shared;
    ResSchedule *schedule; /* or NULL */
    ResStop stop;
    ResMemory *imagined_memory; /* NULL in a history */
    ResPosition end;
    ResLifeNotes life_notes;

    /* Of ResCheckpoint, oldest first: states of the likely layer of a whole life, which are taken
     * on trust so that it need not be replayed.  Of their tracks, only the positions count. */
    GPtrArray *waypoints;

    /* What res_suffix_check leaves for cursors. */
    ResSuffixState state;
    uint64_t unknown_stores;                 /* that the likely layer had to drop */
    GArray *marks;                           /* of ResTrack; see track.h */
    GPtrArray *checkpoints[RES_GRADE_COUNT]; /* of ResCheckpoint, oldest first */
};

/* The index of the segment that holds step @position, which is not 0. */
size_t res_suffix_segment_index(const ResSuffix *suffix, ResPosition position);
/* The core's thread of this id, or NULL. */
const ResThread *res_suffix_find_thread(const ResSuffix *suffix, int lwp);
/* Whether the thread of segment @index takes no step after it. */
bool res_suffix_ends_thread(const ResSuffix *suffix, size_t index);
/* Adds @segment, which is about to be the oldest, to its thread's, and fills in what follows. */
void res_suffix_note_thread(ResSuffix *suffix, ResSegment *segment);
/* The registers at position 0. */
const ResRegisters *res_suffix_end_registers(const ResSuffix *suffix);

/* The position just after the newest step of @segment. */
static inline ResPosition res_segment_end(const ResSegment *segment) {
    return segment->position - segment->steps;
}

/* What reads as unknown in @layer. */
static inline const ResRanges *res_layer_shared(const ResSuffix *suffix, ResGrade layer) {
    return layer == RES_PROVEN ? &suffix->shared : &suffix->always_shared;
}

static inline bool res_layer_is_unpinned(const ResSuffix *suffix, ResGrade layer) {
    return layer != RES_PROVEN && suffix->stop == RES_STOP_START;
}

/* Whether @layer runs the steps of @segment, or only moves the pc. */
static inline bool res_layer_runs(ResGrade layer, const ResSegment *segment) {
    return segment->grade <= layer &&
           (segment->summary == RES_SUMMARY_NONE || segment->summary == RES_SUMMARY_SIGNAL);
}
