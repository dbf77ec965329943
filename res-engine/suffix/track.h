/* A place on a suffix's path: the position and pc, without any values.
 *
 * Moving a track runs nothing, so it is many times faster than replay.  A track is plain data. */
#pragma once

#include "ir/control.h"
#include "suffix/suffix_private.h"

/* res_suffix_check keeps a track at each multiple of this, which bounds the cost of a seek. */
enum { RES_MARK_INTERVAL = 4096 };

typedef struct {
    ResPosition position;
    uint64_t pc;
    size_t segment; /* holds the step at the position; 0 at position 0 */
    ResPathReader path;
    /* These hold only in the marks of a whole life: the depth of calls, and the least that it was
     * from the mark before up to this one. */
    int64_t depth, least_depth;
} ResTrack;

/* The pcs that are among @breakpoints or, unless it is empty, outside @within. */
typedef struct {
    const uint64_t *breakpoints;
    size_t breakpoint_count;
    ResRange within;
} ResPcFilter;

bool res_pc_filter_breaks_at(const ResPcFilter *filter, uint64_t pc);
bool res_pc_filter_matches(const ResPcFilter *filter, uint64_t pc);

/* Fills the suffix's marks.  False, with the @position of the step at fault, if the path runs out,
 * leads where there is no instruction, or cannot reach the next segment. */
bool res_track_mark_suffix(ResSuffix *suffix, ResPosition *position);

ResTrack res_track_at(const ResSuffix *suffix, ResPosition position);
/* At the next step of thread @lwp from @position on, or else at its pc in the core. */
ResTrack res_track_of_thread(const ResSuffix *suffix, int lwp, ResPosition position);
/* The others move toward the core. */
void res_track_seek(ResTrack *track, const ResSuffix *suffix, ResPosition position);
/* Moves over one step.  False if the path is at fault there; the position moves all the same. */
bool res_track_step(ResTrack *track, const ResSuffix *suffix);
/* Moves over one step of thread @lwp and on to its next, or else to its pc in the core. */
void res_track_step_thread(ResTrack *track, const ResSuffix *suffix, int lwp);
/* Moves to the next position whose pc matches @filter and returns true, or else to @bound. */
bool res_track_find(ResTrack *track, const ResSuffix *suffix, ResPosition bound,
                    const ResPcFilter *filter);

/* The mark at @position, or NULL. */
const ResTrack *res_track_mark(const ResSuffix *suffix, ResPosition position);
/* By how much step @position of a whole life, which is in @segment, deepens the stack of calls. */
static inline int64_t res_life_step_depth(const ResSegment *segment, ResPosition position,
                                          const ResInstruction *instruction) {
    return (instruction && res_layer_runs(RES_GUESSED, segment) ? res_instruction_depth(instruction)
                                                                : 0) +
           (position == res_segment_end(segment) + 1 ? (int64_t)segment->frames : 0);
}
