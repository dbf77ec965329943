#include "schedule/candidates.h"

#include "schedule/addresses.h"
#include "schedule/creation.h"
#include "search/choices.h"
#include "search/locking.h"
#include "search/search_private.h"
#include "suffix/track.h"
#include "trail/library.h"

/* Each trial costs two searches and an ordering, so only short strands get any. */
enum { MAX_TRIALS = 8, LONGEST_STRAND = 3000 };

/* How far a candidate is followed at least, beyond where it branches off. */
enum { FURTHER_STEPS = 300 };

/* What it weighs that no order explains an action: a likely one of the failing thread, a guessed
 * one, and any other.  A guess at the runtime's own paths is wrong too often to count. */
enum { FAILING_WEIGHT = 6, GUESSED_FAILING_WEIGHT = 3, OTHER_WEIGHT = 1 };

/* What it weighs that nothing wrote the failing value, or freed the block. */
enum { WRITER_WEIGHT = 2 };

static bool is_in_program(const ResStrand *strand, uint64_t pc) {
    const ResModule *module = res_core_module_at(strand->scene->core, pc);
    return module && !module->is_runtime && !res_flow_is_stub(strand->scene->flow, pc);
}

/* Whether the failing value came out of contested memory that no action had written. */
static bool lacks_writer(const ResBoard *board, ResRange origin) {
    bool is_read = false;
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        if (!res_event_is_access(action->event.kind) ||
            !res_range_overlaps(action->event.range, origin))
            continue;
        if (is_read && res_event_writes(action->event.kind))
            return false;
        is_read |= !action->thread && res_event_reads(action->event.kind);
    }
    return is_read;
}

/* Whether the failing thread met a free block, and no other is seen to free anything. */
static bool lacks_free(const ResStrands *strands) {
    for (uint32_t i = 1; i < strands->count && strands->strands[0]->lacks_free; i++) {
        g_auto(ResTrail) trail;
        res_trail_init(&trail, strands->strands[i]->suffix);
        ResCall call;
        if (res_trail_find_call(&trail, 0, res_call_frees, &call) &&
            call.position < res_creation_newest(strands->strands[i]))
            return false;
    }
    return strands->strands[0]->lacks_free;
}

static unsigned count_excuses(const ResStrands *strands, unsigned preemption_bound) {
    g_autoptr(ResActions) actions = res_addresses_guess(strands, preemption_bound);
    const ResBoard *board = &actions->board;
    unsigned count =
        lacks_writer(board, strands->strands[0]->origin) || lacks_free(strands) ? WRITER_WEIGHT : 0;
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        const ResStrand *strand = strands->strands[action->thread];
        if (action->excused && !action->thread && !action->guessed)
            count += FAILING_WEIGHT;
        else if (action->excused && !action->hidden &&
                 is_in_program(strand, res_track_at(strand->suffix, action->event.position).pc))
            count += action->thread ? OTHER_WEIGHT : GUESSED_FAILING_WEIGHT;
    }
    return count;
}

/* The search is run anew, since going back to its first path would leave that guessed. */
static ResStrand *branch_off(const ResStrand *strand, const ResAlternative *alternative,
                             ResSearchLimits limits) {
    ResStrand *trial = res_strand_new(strand->scene->cast, strand->scene->thread);
    res_search_adopt(trial->search, strand->suffix);
    limits.steps = MAX(res_strand_steps(strand) - alternative->newest, FURTHER_STEPS);
    ResSuffix *suffix = res_search_switch(trial->search, alternative, &limits, NULL);
    if (!suffix) {
        res_strand_free(trial);
        return NULL;
    }
    ResUsage usage = {0};
    res_strand_update(trial, suffix, &usage);
    res_usage_deinit(&usage);
    return trial;
}

typedef RES_VECTOR(ResAlternative) Choices;

/* One round of a loop stands for the others. */
static bool was_tried(const Choices *tried, const ResAlternative *choice) {
    for (uint32_t i = 0; i < tried->count; i++)
        if (tried->items[i].pc == choice->pc)
            return true;
    return false;
}

/* Adds the other ways to the place that the history reaches at @fork. */
static void list_rivals(const ResStrand *strand, const ResNode *fork, const ResNode *kept,
                        Choices *choices) {
    ResMoves moves = {0};
    res_choices_before(strand->scene, fork->move.to, RES_BITS_UNKNOWN, false, &moves);
    for (uint32_t i = 0; i < moves.count; i++) {
        const ResMove move = moves.items[i];
        bool is_entered = move.summary == RES_SUMMARY_CALL &&
                          !res_locking_summarises(strand->scene, res_move_last(&move));
        /* This appends the callee's returns. */
        if (is_entered)
            res_choices_of_exit(strand->scene, &move, NULL, &moves);
        else if (move.steps && res_move_last(&move) != res_move_last(&kept->move))
            RES_PUSH(*choices) =
                (ResAlternative){.newest = fork->steps + 1, .pc = res_move_last(&move)->address};
    }
    g_free(moves.items);
}

/* Sets @choice to the newest guess in the program's own code of @strand that is not among @tried.
 * Evidence favours short paths, which spare the stale stack, so the search's own rivals would not
 * do. */
static bool next_choice(const ResStrand *strand, const Choices *tried, ResAlternative *choice) {
    const ResTree *tree = &strand->search->beam.tree;
    Choices choices = {0};
    bool found = false;
    for (uint32_t depth = 1; depth < tree->trail.count && !found; depth++) {
        const ResNode *fork = res_tree_at(tree, depth - 1), *kept = res_tree_at(tree, depth);
        if (fork->steps >= res_strand_steps(strand) || res_strand_steps(strand) > LONGEST_STRAND)
            break;
        if (!kept->move.steps || kept->move.kind == RES_MOVE_SPLICE ||
            !is_in_program(strand, fork->move.to.pc) ||
            res_suffix_segment_at(strand->suffix, fork->steps + 1)->grade != RES_GUESSED)
            continue;
        choices.count = 0;
        list_rivals(strand, fork, kept, &choices);
        for (uint32_t i = 0; i < choices.count && !found; i++) {
            *choice = choices.items[i];
            found = !was_tried(tried, choice);
        }
    }
    g_free(choices.items);
    return found;
}

void res_candidates_try(ResStrand **strands, uint32_t count, const ResRanges *contested,
                        unsigned preemption_bound, const ResSearchLimits *limits) {
    const ResStrands all = {strands, count, contested};
    unsigned excuses = count_excuses(&all, preemption_bound), trials = 0;
    g_autofree Choices *tried = g_new0(Choices, count);
    for (unsigned before = 1; excuses && trials != before;) {
        before = trials;
        for (uint32_t thread = 0; thread < count && excuses && trials < MAX_TRIALS; thread++) {
            ResStrand *kept = strands[thread];
            ResAlternative choice;
            if (!next_choice(kept, &tried[thread], &choice))
                continue;
            trials++;
            RES_PUSH(tried[thread]) = choice;
            ResStrand *trial = branch_off(kept, &choice, *limits);
            if (!trial)
                continue;
            strands[thread] = trial;
            unsigned left = count_excuses(&all, preemption_bound);
            /* The failing thread's other path may need another thread's too, to explain more. */
            bool is_better =
                left < excuses || (left == excuses && !thread && left >= FAILING_WEIGHT);
            strands[thread] = is_better ? trial : kept;
            res_strand_free(is_better ? kept : trial);
            excuses = MIN(excuses, left);
        }
    }
    for (uint32_t thread = 0; thread < count; thread++)
        g_free(tried[thread].items);
}
