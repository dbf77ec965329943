#include "schedule/candidates.h"

#include "schedule/actions.h"
#include "schedule/order.h"
#include "suffix/track.h"

/* Each trial costs two searches and an ordering, so only short strands get any. */
enum { MAX_TRIALS = 8, LONGEST_STRAND = 3000 };

/* How far a candidate is followed at least, beyond where it branches off. */
enum { FURTHER_STEPS = 300 };

/* What it weighs that no order explains an action: a likely one of the failing thread, and any
 * other.  A guess at the runtime's own paths is wrong too often to count. */
enum { FAILING_WEIGHT = 4, OTHER_WEIGHT = 1 };

static bool is_in_program(const ResStrand *strand, const ResAction *action) {
    const ResModule *module = res_core_module_at(
        strand->scene->core, res_track_at(strand->suffix, action->event.position).pc);
    return !action->hidden && module && !module->is_runtime;
}

static unsigned count_excuses(const ResStrands *strands, unsigned preemption_bound) {
    g_autoptr(ResActions) actions = res_actions_new(strands, RES_GUESSED);
    const ResBoard *board = &actions->board;
    res_order_search(&(ResOrder){.bound = preemption_bound}, &actions->board);
    unsigned count = 0;
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        if (action->excused && !action->thread && !action->guessed)
            count += FAILING_WEIGHT;
        else if (action->excused && is_in_program(strands->strands[action->thread], action))
            count += OTHER_WEIGHT;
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

/* The newest choice in the program's own code of @strand that is older than @after, or NULL. */
static const ResAlternative *next_choice(const ResStrand *strand, ResPosition after) {
    size_t count;
    const ResAlternative *all = res_suffix_alternatives(strand->suffix, &count);
    for (size_t i = 0; i < count && res_strand_steps(strand) <= LONGEST_STRAND; i++) {
        const ResModule *module = res_core_module_at(strand->scene->core, all[i].pc);
        if (all[i].newest > after && module && !module->is_runtime &&
            !res_flow_is_stub(strand->scene->flow, all[i].pc))
            return &all[i];
    }
    return NULL;
}

void res_candidates_try(ResStrand **strands, uint32_t count, const ResRanges *contested,
                        unsigned preemption_bound, const ResSearchLimits *limits) {
    const ResStrands all = {strands, count, contested};
    unsigned excuses = count_excuses(&all, preemption_bound), trials = 0;
    g_autofree ResPosition *tried = g_new0(ResPosition, count);
    for (unsigned before = 1; excuses && trials != before;) {
        before = trials;
        for (uint32_t thread = 1; thread < count && excuses && trials < MAX_TRIALS; thread++) {
            ResStrand *kept = strands[thread];
            const ResAlternative *choice = next_choice(kept, tried[thread]);
            if (!choice)
                continue;
            trials++;
            tried[thread] = choice->newest;
            ResStrand *trial = branch_off(kept, choice, *limits);
            if (!trial)
                continue;
            strands[thread] = trial;
            unsigned left = count_excuses(&all, preemption_bound);
            strands[thread] = left < excuses ? trial : kept;
            res_strand_free(left < excuses ? kept : trial);
            excuses = MIN(excuses, left);
        }
    }
}
