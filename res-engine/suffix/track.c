#include "suffix/track.h"

#include "ir/block.h"
#include "suffix/path.h"

static bool leaves(const ResPcFilter *filter, ResRange pcs) {
    return filter->within.start < filter->within.end &&
           (pcs.start < filter->within.start || pcs.end > filter->within.end);
}

static bool breaks_in(const ResPcFilter *filter, uint64_t start, uint64_t size) {
    for (size_t i = 0; i < filter->breakpoint_count; i++)
        if (filter->breakpoints[i] - start < size)
            return true;
    return false;
}

bool res_pc_filter_breaks_at(const ResPcFilter *filter, uint64_t pc) {
    return breaks_in(filter, pc, 1);
}

bool res_pc_filter_matches(const ResPcFilter *filter, uint64_t pc) {
    return breaks_in(filter, pc, 1) || leaves(filter, res_range(pc, 1));
}

static ResTrack segment_start(const ResSuffix *suffix, size_t index) {
    const ResSegment *segment = res_suffix_segment(suffix, index);
    return (ResTrack){.position = segment->position,
                      .pc = segment->pc,
                      .segment = index,
                      .path = {.path = res_suffix_segment_path(suffix, index)}};
}

static ResTrack suffix_end(const ResSuffix *suffix) {
    return (ResTrack){.pc = res_suffix_end_registers(suffix)->pc};
}

static bool can_go_to(const ResInstruction *from, uint64_t to) {
    return res_instruction_is_computed(from) || to == res_instruction_successor(from) ||
           (from->control == RES_CONTROL_BRANCH && to == res_instruction_end(from));
}

bool res_track_step(ResTrack *track, const ResSuffix *suffix) {
    const ResSegment *segment = res_suffix_segment(suffix, track->segment);
    const ResInstruction *instruction = res_code_at(suffix->code, track->pc);
    int64_t depth = track->depth + res_life_step_depth(segment, track->position, instruction),
            least_depth = MIN(depth, track->least_depth);
    track->depth = depth;
    track->least_depth = least_depth;
    if (--track->position > res_segment_end(segment))
        return instruction && res_path_next(&track->path, instruction, &track->pc);
    *track = track->position ? segment_start(suffix, track->segment - 1) : suffix_end(suffix);
    track->depth = depth;
    track->least_depth = least_depth;
    return segment->summary != RES_SUMMARY_NONE ||
           (instruction && can_go_to(instruction, segment->next_pc));
}

/* Moves over whole blocks in which no pc can match @filter, short of the segment's newest step. */
static void glide(ResTrack *track, const ResSuffix *suffix, ResPosition bound,
                  const ResPcFilter *filter) {
    bound = MAX(bound, res_segment_end(res_suffix_segment(suffix, track->segment)) + 1);
    if (track->position <= bound + 1)
        return;
    ResTrack at = *track;
    ResBlock *block = res_code_block(suffix->code, at.pc);
    while (block->steps > 0 && block->steps <= at.position - bound) {
        if (filter && (breaks_in(filter, block->address, block->size) ||
                       leaves(filter, (ResRange){block->address, block->address + block->size})))
            break;
        uint64_t to = 0;
        if (!res_path_next_inline(&at.path, block->last, &to))
            break;
        at.position -= block->steps;
        at.pc = to;
        at.depth += res_instruction_depth(block->last);
        at.least_depth = MIN(at.least_depth, at.depth);
        block = res_block_next(suffix->code, block, to);
    }
    *track = at;
}

/* Whether the step at @track begins a block, as far as a caller that moves by steps can tell.
 * Gliding from anywhere else would compile a block for each address. */
static bool follows_transfer(const ResTrack *track, const ResSuffix *suffix, uint64_t previous_pc) {
    const ResInstruction *previous = res_code_at(suffix->code, previous_pc);
    return track->position > 0 && previous && res_instruction_transfers(previous);
}

typedef enum { ARRIVED, MATCHED, BROKEN } Outcome;

static Outcome travel(ResTrack *track, const ResSuffix *suffix, ResPosition bound,
                      const ResPcFilter *filter) {
    while (track->position > bound) {
        uint64_t pc = track->pc;
        if (!res_track_step(track, suffix))
            return BROKEN;
        if (follows_transfer(track, suffix, pc))
            glide(track, suffix, bound, filter);
        if (filter && res_pc_filter_matches(filter, track->pc))
            return MATCHED;
    }
    return ARRIVED;
}

bool res_track_find(ResTrack *track, const ResSuffix *suffix, ResPosition bound,
                    const ResPcFilter *filter) {
    Outcome outcome = BROKEN;
    while (outcome == BROKEN)
        outcome = travel(track, suffix, bound, filter);
    return outcome == MATCHED;
}

/* Marks are kept oldest first, the last of a whole set being at RES_MARK_INTERVAL. */
static const ResTrack *mark_before(const ResSuffix *suffix, ResPosition position) {
    uint64_t number = (position + RES_MARK_INTERVAL - 1) / RES_MARK_INTERVAL;
    uint64_t index = res_suffix_steps(suffix) / RES_MARK_INTERVAL - number;
    return index < suffix->marks->len ? &g_array_index(suffix->marks, ResTrack, index) : NULL;
}

const ResTrack *res_track_mark(const ResSuffix *suffix, ResPosition position) {
    return position && position % RES_MARK_INTERVAL == 0 ? mark_before(suffix, position) : NULL;
}

/* The nearest track that is at hand at or before @position. */
static ResTrack track_before(const ResSuffix *suffix, ResPosition position) {
    if (position == 0)
        return suffix_end(suffix);
    ResTrack start = segment_start(suffix, res_suffix_segment_index(suffix, position));
    const ResTrack *mark = mark_before(suffix, position);
    return mark && mark->position < start.position ? *mark : start;
}

ResTrack res_track_at(const ResSuffix *suffix, ResPosition position) {
    ResTrack track = track_before(suffix, position);
    res_track_find(&track, suffix, position, NULL);
    return track;
}

void res_track_seek(ResTrack *track, const ResSuffix *suffix, ResPosition position) {
    if (track->position > position + 1) {
        ResTrack nearer = track_before(suffix, position);
        if (nearer.position < track->position)
            *track = nearer;
    }
    res_track_find(track, suffix, position, NULL);
}

bool res_track_mark_suffix(ResSuffix *suffix, ResPosition *position) {
    g_array_set_size(suffix->marks, 0);
    uint64_t steps = res_suffix_steps(suffix);
    ResTrack track = track_before(suffix, steps);
    for (ResPosition mark = steps - steps % RES_MARK_INTERVAL;; mark -= RES_MARK_INTERVAL) {
        if (travel(&track, suffix, mark, NULL) == BROKEN) {
            *position = track.position + 1;
            return false;
        }
        if (mark == 0)
            return true;
        g_array_append_val(suffix->marks, track);
        track.least_depth = track.depth;
    }
}
