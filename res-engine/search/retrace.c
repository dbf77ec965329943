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
    res_priors_find(&beam->priors, walker, beam->habits, beam->best->context);
    for (uint32_t i = 0; i < beam->priors.moves.count; i++) {
        *move = beam->priors.moves.items[i];
        if (!move->steps || (move->summary == kind && res_move_last(move)->address == pc))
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
    ResSpliceLimits limits = {
        .least = segment->position - after, .most = end - after, .may_go_on = always};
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
               res_suffix_segment_at(retracing->suffix, after + steps + 1)->summary !=
                   RES_SUMMARY_STRETCH &&
               pc_at(retracing, after + steps + 1) == res_move_part(&move, steps, 1).to.pc)
            steps++;
        move = res_move_part(&move, 0, steps);
    }
    return res_beam_force(retracing->beam, &move);
}

static void add_doubt(ResBeam *beam, ResAlternative alternative) {
    if (alternative.newest > beam->best->steps)
        return;
    ResDoubt doubt = {.alternative = alternative,
                      .fork = res_tree_depth_at(&beam->tree, alternative.newest - 1)};
    doubt.alternative.oldest = MIN(alternative.oldest, beam->best->steps);
    res_register_set_note_call(&doubt.registers);
    RES_PUSH(beam->doubts) = doubt;
}

void res_retrace(ResBeam *beam, ResLoops *loops, ResSuffix *suffix) {
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_PROVEN);
    Retracing retracing = {beam, loops, suffix, cursor};
    while (beam->best->steps < res_suffix_steps(suffix) && retrace_move(&retracing))
        continue;
    size_t count;
    const ResAlternative *alternatives = res_suffix_alternatives(suffix, &count);
    for (size_t i = 0; i < count; i++)
        if (alternatives[i].steps)
            add_doubt(beam, alternatives[i]);
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        if (segment->grade == RES_GUESSED)
            add_doubt(beam, (ResAlternative){.newest = segment->position - segment->steps + 1,
                                             .oldest = segment->position});
    }
}

bool res_retrace_switch(ResBeam *beam, const ResAlternative *alternative) {
    ResTree *tree = &beam->tree;
    uint32_t fork = res_tree_depth_at(tree, alternative->newest - 1);
    if (fork + 1 >= tree->trail.count || res_tree_at(tree, fork)->steps + 1 != alternative->newest)
        return false;
    ResNode *tip = res_node_ref(beam->best);
    ResDoubt doubt = {
        .alternative = {.newest = alternative->newest,
                        .pc = res_move_last(&res_tree_at(tree, fork + 1)->move)->address,
                        .margin = MIN(-alternative->margin, 0)},
        .fork = fork};
    ResDoubts doubts = beam->doubts;
    doubts.items = g_memdup2(doubts.items, RES_BYTES(doubts));
    doubts.capacity = doubts.count;
    res_beam_rewind(beam, fork);
    ResMove move;
    bool fits = false;
    for (ResSummaryKind kind = RES_SUMMARY_NONE; kind < RES_SUMMARY_COUNT && !fits; kind++)
        fits = find_move(beam, alternative->pc, kind, &move) && res_beam_force(beam, &move);
    if (fits) {
        RES_PUSH(beam->doubts) = doubt;
        g_free(doubts.items);
    } else {
        res_beam_restart(beam, tip);
        g_free(beam->doubts.items);
        beam->doubts = doubts;
    }
    res_node_unref(tip);
    return fits;
}
