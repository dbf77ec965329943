#include "search/retrace.h"

#include "search/choices.h"
#include "suffix/cursor.h"

typedef struct {
    ResBeam *beam;
    ResLoops *loops;
    ResSuffix *suffix;
    ResCursor *cursor;
} Retracing;

static uint64_t pc_at(const Retracing *retracing, ResPosition position) {
    res_cursor_seek(retracing->cursor, position);
    return res_cursor_registers(retracing->cursor)->pc;
}

/* Finds a move whose newest step is at @pc, and is a summary of that @kind or none. */
static bool find_move(ResBeam *beam, uint64_t pc, ResSummaryKind kind, ResMove *move) {
    ResWalker *walker = &beam->tree.walker;
    ResStop stop;
    if (kind == RES_SUMMARY_STRETCH)
        return res_choice_of_foothold(walker->scene, walker->at.place, move, &stop) &&
               move->to.pc == pc;
    uint32_t index;
    const ResRoutine *routine = walker->at.place.activation->routine;
    const ResBlock *call = kind == RES_SUMMARY_CALL && walker->scene->ring && routine
                               ? res_routine_find(routine, pc, &index)
                               : NULL;
    /* With breadcrumbs, even a call that could be entered may have been summarised. */
    if (call && res_instruction_end(res_block_last(call)) == walker->at.place.pc) {
        *move = res_move_summary(res_place_at_last(walker->at.place.activation, call), kind);
        return true;
    }
    res_priors_find(&beam->priors, walker, beam->habits, beam->best->context);
    for (uint32_t i = 0; i < beam->priors.moves.count; i++) {
        *move = beam->priors.moves.items[i];
        bool is_alike =
            move->summary == kind || (move->presumes_bound && kind == RES_SUMMARY_BINDING);
        if (!move->steps || (is_alike && res_move_last(move)->address == pc))
            return true;
    }
    return kind == RES_SUMMARY_NONE && res_choice_from(walker->scene, walker->at.place, pc, move);
}

static bool always(G_GNUC_UNUSED void *context) {
    return true;
}

/* Splices that follow each other look like one, so any that does not overshoot will do. */
static bool retrace_splice(const Retracing *retracing, const ResSegment *segment) {
    ResPosition after = retracing->beam->best->steps, end = segment->position;
    while (end < res_suffix_steps(retracing->suffix) &&
           res_suffix_segment_at(retracing->suffix, end + 1)->spliced)
        end = res_suffix_segment_at(retracing->suffix, end + 1)->position;
    ResSpliceLimits limits = {.least = segment->position - after, .most = end, .may_go_on = always};
    retracing->loops->wasted = 0;
    return res_loops_force(retracing->loops, retracing->beam, limits);
}

static bool retrace_move(const Retracing *retracing) {
    ResPosition after = retracing->beam->best->steps;
    const ResSegment *segment = res_suffix_segment_at(retracing->suffix, after + 1);
    if (segment->spliced && segment->position - segment->steps == after &&
        retrace_splice(retracing, segment))
        return true;
    ResMove move;
    ResSummaryKind kind =
        segment->summary == RES_SUMMARY_SIGNAL ? RES_SUMMARY_NONE : segment->summary;
    if (!find_move(retracing->beam, pc_at(retracing, after + 1), kind, &move))
        return false;
    if (move.kind == RES_MOVE_RUN) {
        uint64_t steps = 1;
        while (steps < move.steps && after + steps < res_suffix_steps(retracing->suffix) &&
               !res_suffix_segment_at(retracing->suffix, after + steps + 1)->spliced &&
               (res_suffix_segment_at(retracing->suffix, after + steps + 1)->grade ==
                RES_GUESSED) == (segment->grade == RES_GUESSED) &&
               res_suffix_segment_at(retracing->suffix, after + steps + 1)->summary !=
                   RES_SUMMARY_STRETCH &&
               pc_at(retracing, after + steps + 1) == res_move_part(&move, steps, 1).to.pc)
            steps++;
        move = res_move_part(&move, 0, steps);
    }
    return retracing->beam->tree.walker.scene->ring ? res_beam_insist(retracing->beam, &move)
                                                    : res_beam_force(retracing->beam, &move);
}

void res_retrace_doubt(ResSearch *search, ResPosition oldest) {
    ResBeam *beam = &search->beam;
    uint32_t fork = search->grader.depth;
    ResDoubt doubt = {
        .alternative = {.newest = res_tree_at(&beam->tree, fork)->steps + 1, .oldest = oldest},
        .fork = fork};
    res_register_set_note_call(&doubt.registers);
    RES_PUSH(beam->doubts) = doubt;
    search->guessing = true;
}

static bool is_guessed(const ResSuffix *suffix, ResPosition position) {
    return position <= res_suffix_steps(suffix) &&
           res_suffix_segment_at(suffix, position)->grade == RES_GUESSED;
}

void res_retrace(ResSearch *search, ResSuffix *suffix) {
    ResBeam *beam = &search->beam;
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_PROVEN);
    Retracing retracing = {beam, &search->loops, suffix, cursor};
    while (beam->best->steps < res_suffix_steps(suffix) && retrace_move(&retracing)) {
        ResPosition position = beam->best->steps;
        if (!position || !is_guessed(suffix, position)) {
            search->grader.depth = beam->best->depth;
        } else if (position < res_suffix_steps(suffix) && !is_guessed(suffix, position + 1)) {
            res_retrace_doubt(search, position);
            search->guessing = !res_grader_close(&search->grader, beam);
        }
    }
    if (search->grader.depth < beam->best->depth)
        res_retrace_doubt(search, 0);
    size_t count;
    const ResAlternative *alternatives = res_suffix_alternatives(suffix, &count);
    for (size_t i = 0; i < count && alternatives[i].newest <= beam->best->steps; i++)
        RES_PUSH(search->grader.alternatives) = alternatives[i];
}

/* Walks the moves of @tip from the beam's own on, up to @depth, and then that of @alternative. */
static bool branch_off(ResBeam *beam, ResNode *tip, uint32_t depth,
                       const ResAlternative *alternative) {
    while (beam->best->depth < depth)
        if (!res_beam_force(beam, &res_node_ancestor(tip, beam->best->depth + 1)->move))
            return false;
    ResMove move;
    for (ResSummaryKind kind = RES_SUMMARY_NONE; kind < RES_SUMMARY_COUNT; kind++)
        if (find_move(beam, alternative->pc, kind, &move) && res_beam_force(beam, &move))
            return true;
    return false;
}

bool res_retrace_switch(ResSearch *search, const ResAlternative *alternative) {
    ResBeam *beam = &search->beam;
    ResTree *tree = &beam->tree;
    uint32_t fork = res_tree_depth_at(tree, alternative->newest - 1),
             start = MIN(fork, search->grader.depth);
    if (fork + 1 >= tree->trail.count || res_tree_at(tree, fork)->steps + 1 != alternative->newest)
        return false;
    while (res_tree_at(tree, start)->region && !res_tree_at(tree, start)->ends_region)
        start--;
    ResAlternative left = {alternative->newest, 0,
                           res_move_last(&res_tree_at(tree, fork + 1)->move)->address, 0,
                           -alternative->margin};
    ResNode *tip = res_node_ref(beam->best), *turn = res_tree_at(tree, fork);
    res_beam_restart(beam, res_tree_at(tree, start));
    bool fits = branch_off(beam, turn, fork, alternative);
    if (fits) {
        beam->doubts.count = 0;
        res_grader_rewind(&search->grader, tree, fork);
        search->grader.depth = start;
        if (fork < search->assumed)
            search->assumed = 0;
        search->ended = false;
        res_retrace_doubt(search, 0);
        RES_PUSH(beam->doubts) = (ResDoubt){.alternative = {.newest = left.newest}, .fork = fork};
        RES_PUSH(search->grader.alternatives) = left;
    } else {
        res_beam_restart(beam, tip);
    }
    res_node_unref(tip);
    return fits;
}

void res_retrace_assume(ResSearch *search, uint32_t fork) {
    const ResTree *tree = &search->beam.tree;
    search->beam.doubts.count = 0;
    res_grader_rewind(&search->grader, tree, fork);
    search->assumed = search->assumed ? MIN(search->assumed, fork + 1) : fork + 1;
    search->guessing = true;
    search->ended = false;
    search->handed = search->beam.best->steps;
}
