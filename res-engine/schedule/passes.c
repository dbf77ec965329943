#include "schedule/passes.h"

#include "schedule/addresses.h"
#include "schedule/candidates.h"
#include "schedule/creation.h"
#include "schedule/weave.h"
#include "trail/failure.h"
#include "trail/origin.h"

#include <math.h>

/* Each thread's steps at first, and by what factor they grow while the cause is not among them. */
enum { FIRST_STEPS = 300, GROWTH = 3 };

/* The steps for which a thread is followed past the cause, in search of a race. */
enum { RACE_STEPS = 2000 };

/* How often the second pass is run at most, when it keeps finding more contested memory. */
enum { MAX_ROUNDS = 4 };

enum { DEFAULT_PREEMPTIONS = 8 };

/* The steps that a strand may have after taking another candidate, and the parts into which its
 * share of the time is divided for the trials. */
enum { MOST_CANDIDATE_STEPS = 3 * FIRST_STEPS, CANDIDATE_SHARES = 4 };

/* The shares of the time that is left for the failing thread, and for all the others.  The rest
 * goes into interleaving them. */
static const double FAILING_SHARE = 0.4, OTHERS_SHARE = 0.25;

struct ResPasses {
    ResCast *cast;
    ResRoster roster;
    ResStrand *strands[RES_MAX_STRANDS];
    ResUsage usages[RES_MAX_STRANDS];
    uint32_t count;
    ResRanges contested; /* all that has been found, which may be more than the strands know */
    uint64_t forward_bytes;
    unsigned rounds;
    bool handed;    /* the strands cannot start over any more */
    ResTurns turns; /* of the steps that have been handed over */
};

/* One call's limits. */
typedef struct {
    ResPasses *passes;
    const ResSearchLimits *limits;
    int64_t deadline; /* in microseconds; INT64_MAX if there is none */
    uint64_t others;  /* the steps of the strands that are not being searched */
    bool interrupted;
} Effort;

static Effort effort_new(ResPasses *passes, const ResSearchLimits *limits) {
    double seconds = limits->seconds > 0 ? limits->seconds
                     : limits->steps     ? INFINITY
                                         : RES_DEFAULT_SECONDS;
    double deadline = (double)g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    return (Effort){.passes = passes,
                    .limits = limits,
                    .deadline = deadline < (double)INT64_MAX ? (int64_t)deadline : INT64_MAX};
}

static bool report_progress(void *context, uint64_t steps) {
    Effort *effort = context;
    const ResSearchLimits *limits = effort->limits;
    effort->interrupted |=
        limits->progress && !limits->progress(limits->context, effort->others + steps);
    return !effort->interrupted;
}

static size_t thread_index(const ResPasses *passes, uint32_t strand) {
    return g_array_index(passes->roster.chosen, size_t, strand);
}

/* Makes the strands that are missing, and runs the first pass on those of threads that are new. */
static void make_strands(ResPasses *passes) {
    ResCast *cast = passes->cast;
    for (uint32_t i = 0; i < passes->roster.chosen->len; i++)
        res_ranges_add(
            &cast->stacks,
            res_thread_stack(cast->core, res_core_thread(cast->core, thread_index(passes, i))));
    for (uint32_t i = 0; i < passes->roster.chosen->len; i++) {
        if (!passes->strands[i])
            passes->strands[i] =
                res_strand_new(cast, res_core_thread(cast->core, thread_index(passes, i)));
        if (i >= passes->count)
            res_usage_run_forward(&passes->usages[i], passes->strands[i]->scene);
    }
    passes->count = passes->roster.chosen->len;
    res_usage_find_contested(passes->usages, passes->count, &passes->contested);
}

static void start_over(ResPasses *passes) {
    for (uint32_t i = 0; i < passes->count; i++)
        g_clear_pointer(&passes->strands[i], res_strand_free);
    res_ranges_add_all(&passes->cast->contested, &passes->contested);
    passes->cast->knows_contested = true;
    passes->rounds++;
    make_strands(passes);
}

ResPasses *res_passes_new(ResCast *cast) {
    ResPasses *passes = g_new0(ResPasses, 1);
    passes->cast = cast;
    passes->rounds = 1;
    res_roster_init(&passes->roster, cast->core);
    make_strands(passes);
    passes->forward_bytes = res_ranges_size(&passes->contested);
    return passes;
}

void res_passes_free(ResPasses *passes) {
    for (uint32_t i = 0; i < passes->count; i++) {
        res_strand_free(passes->strands[i]);
        res_usage_deinit(&passes->usages[i]);
    }
    res_roster_deinit(&passes->roster);
    res_ranges_deinit(&passes->contested);
    g_free(passes->turns.list.items);
    g_free(passes);
}

static void update(ResPasses *passes, uint32_t thread, ResSuffix *suffix) {
    uint64_t same = res_strand_update(passes->strands[thread], suffix, &passes->usages[thread]);
    if (same < passes->turns.taken[thread])
        res_turns_cut(&passes->turns, res_turns_position(&passes->turns, thread, same + 1) - 1);
}

static uint64_t all_steps(const ResPasses *passes) {
    uint64_t steps = 0;
    for (uint32_t i = 0; i < passes->count; i++)
        steps += res_strand_steps(passes->strands[i]);
    return steps;
}

static ResSearchLimits share_of(Effort *effort, uint32_t thread, uint64_t steps, int64_t since) {
    const ResPasses *passes = effort->passes;
    double share = thread ? OTHERS_SHARE / (passes->count - 1) : FAILING_SHARE;
    effort->others = all_steps(passes) - res_strand_steps(passes->strands[thread]);
    return (ResSearchLimits){
        .seconds = effort->deadline == INT64_MAX
                       ? 0
                       : share * (double)MAX(effort->deadline - since, 1) / G_USEC_PER_SEC,
        .steps = steps,
        .memory_mib =
            MAX((effort->limits->memory_mib ? effort->limits->memory_mib : RES_DEFAULT_MEMORY_MIB) /
                    (passes->count + 1),
                1),
        .progress = report_progress,
        .context = effort};
}

static unsigned preemption_bound(const Effort *effort) {
    return effort->limits->preemption_limit ? effort->limits->preemption_limit - 1
                                            : DEFAULT_PREEMPTIONS;
}

static void guess_addresses(ResPasses *passes, unsigned bound) {
    const ResStrands strands = {passes->strands, passes->count, &passes->contested};
    res_actions_free(res_addresses_guess(&strands, bound));
}

static void find_contested(const Effort *effort) {
    ResPasses *passes = effort->passes;
    if (passes->cast->knows_contested && !passes->handed)
        guess_addresses(passes, preemption_bound(effort));
    for (uint32_t i = 0; i < passes->count; i++)
        res_addresses_note(passes->strands[i], &passes->usages[i]);
    res_usage_find_contested(passes->usages, passes->count, &passes->contested);
    for (uint32_t i = 0; i < passes->count; i++)
        for (uint32_t other = 0; other < passes->count; other++)
            if (other != i)
                res_creation_find_contested(passes->strands[i],
                                            passes->strands[other]->scene->thread,
                                            &passes->usages[other], &passes->contested);
}

/* Takes each strand up to @each steps further back, and all of them up to @total. */
static void deepen(Effort *effort, uint64_t each, uint64_t total) {
    ResPasses *passes = effort->passes;
    int64_t since = g_get_monotonic_time();
    /* The failing thread goes last, to get the steps that the others leave. */
    uint64_t fair = total / 2 / MAX(passes->count - 1, 1);
    for (uint32_t thread = passes->count; thread-- > 0;) {
        ResStrand *strand = passes->strands[thread];
        uint64_t before = res_strand_steps(strand), steps = MIN(each, thread ? fair : total);
        ResSearchLimits limits = share_of(effort, thread, steps, since);
        update(passes, thread,
               steps ? res_search_extend(strand->search, &limits)
                     : res_search_current(strand->search));
        total -= MIN(total, res_strand_steps(strand) - MIN(before, res_strand_steps(strand)));
    }
    find_contested(effort);
}

/* If a sleeper that stands for others wrote what the failing thread read, any of them may have. */
static void widen_roster(ResPasses *passes) {
    for (uint32_t i = 1; i < passes->count; i++) {
        const ResUsage *usage = &passes->usages[i];
        g_auto(ResRanges) common = {0};
        res_ranges_add_common(&common, &usage->written, &passes->usages[0].read);
        for (size_t j = 0; j < usage->exposed.count; j++)
            res_ranges_remove(&common, usage->exposed.items[j]);
        for (uint32_t j = 0; j < passes->strands[i]->calls.count; j++)
            res_ranges_remove(&common, passes->strands[i]->calls.items[j].first);
        for (size_t j = 0; j < common.count; j++) {
            const ResModule *module = res_core_module_at(passes->cast->core, common.items[j].start);
            if (!(module && module->is_runtime) &&
                !res_ranges_overlap(&passes->cast->stacks, common.items[j]))
                res_roster_widen(&passes->roster, thread_index(passes, i));
        }
    }
}

static bool may_go_on(const Effort *effort) {
    return !effort->interrupted && g_get_monotonic_time() < effort->deadline;
}

static bool has_failed(const ResPasses *passes) {
    ResFailureKind kind = res_failure_read(passes->cast->code).kind;
    return kind != RES_FAILURE_NONE && kind != RES_FAILURE_SENT;
}

/* The second pass.  Its first round takes all memory to be contested, and so assumes nothing.
 * Unless it @is_last, the caller deepens the strands, which completes their proofs. */
static void search_strands(Effort *effort, uint64_t steps, uint64_t total, bool is_last) {
    ResPasses *passes = effort->passes;
    uint64_t wanted = res_strand_steps(passes->strands[0]) + steps;
    passes->cast->is_drafting = !passes->handed && wanted <= RACE_STEPS;
    deepen(effort, steps, total);
    while (!passes->handed && passes->rounds < MAX_ROUNDS && may_go_on(effort) &&
           !(passes->cast->knows_contested &&
             res_ranges_equal(&passes->cast->contested, &passes->contested))) {
        widen_roster(passes);
        start_over(passes);
        deepen(effort, wanted, total);
    }
    /* A candidate has a length of its own, which a limit in steps cannot allow. */
    if (!passes->handed && total > (uint64_t)passes->count * MOST_CANDIDATE_STEPS &&
        has_failed(passes) && may_go_on(effort)) {
        ResSearchLimits limits = share_of(effort, passes->count - 1, 0, g_get_monotonic_time());
        limits.seconds /= CANDIDATE_SHARES;
        res_candidates_try(passes->strands, passes->count, &passes->contested,
                           preemption_bound(effort), &limits);
    }
    if (passes->cast->is_drafting) {
        passes->cast->is_drafting = false;
        if (is_last)
            deepen(effort, 0, 0);
    }
}

static void keep_within(ResSchedule *schedule, uint64_t steps) {
    guint events = 0, kept = 0;
    while (events < schedule->events->len &&
           MAX(res_schedule_event(schedule, events)->position,
               res_schedule_event(schedule, events)->call) <= steps)
        events++;
    g_array_set_size(schedule->events, events);
    for (guint i = 0; i < schedule->orderings->len; i++)
        if (g_array_index(schedule->orderings, ResOrdering, i).earlier < events)
            g_array_index(schedule->orderings, ResOrdering, kept++) =
                g_array_index(schedule->orderings, ResOrdering, i);
    g_array_set_size(schedule->orderings, kept);
    while (schedule->unseen->len &&
           g_array_index(schedule->unseen, ResUnseenWrite, schedule->unseen->len - 1).position >
               steps)
        g_array_set_size(schedule->unseen, schedule->unseen->len - 1);
    schedule->horizon = MIN(schedule->horizon, steps);
}

/* The third pass.  Sets @turns to those that were handed over, followed by the rest. */
static ResSuffix *interleave(const Effort *effort, ResTurns *turns) {
    const ResPasses *passes = effort->passes;
    const ResStrands strands = {passes->strands, passes->count, &passes->contested};
    g_free(turns->list.items);
    *turns = (ResTurns){.horizon = passes->turns.horizon};
    for (uint32_t i = 0; i < passes->turns.list.count; i++)
        res_turns_add(turns, passes->turns.list.items[i].thread, passes->turns.list.items[i].to);
    ResBlurs blurs = {0};

    ResSchedule *schedule = res_interleave(&strands, preemption_bound(effort), turns, &blurs);
    ResSuffix *suffix;
    for (uint64_t sound; !(suffix = res_weave(&strands, turns, &blurs, &sound));)
        res_turns_cut(turns, sound);
    g_free(blurs.items);
    keep_within(schedule, turns->steps);
    schedule->tallies[RES_TALLY_FORWARD_BYTES] = passes->forward_bytes;
    schedule->tallies[RES_TALLY_ROUNDS] = passes->rounds;
    schedule->tallies[RES_TALLY_IDLE_THREADS] =
        res_core_thread_count(passes->cast->core) - passes->count;
    res_suffix_set_schedule(suffix, schedule);
    return suffix;
}

/* A limit that held back any thread counts, and failing that, what ended the failing thread's. */
static ResStop find_stop(const Effort *effort, const ResSuffix *suffix) {
    const ResPasses *passes = effort->passes;
    if (res_suffix_steps(suffix) < all_steps(passes))
        return RES_STOP_CONTRADICTION;
    ResStop stop = res_suffix_stop(passes->strands[0]->suffix);
    for (uint32_t i = 1; i < passes->count && stop > RES_STOP_INTERRUPT; i++)
        if (res_suffix_stop(passes->strands[i]->suffix) <= RES_STOP_INTERRUPT)
            stop = res_suffix_stop(passes->strands[i]->suffix);
    return effort->interrupted ? RES_STOP_INTERRUPT : stop;
}

static bool is_failing_access(const ResSuffix *suffix, int lwp, const ResEvent *event) {
    return res_event_is_access(event->kind) &&
           res_suffix_segment_at(suffix, event->position)->lwp == lwp;
}

/* Whether another thread wrote the memory of event @use after thread @lwp's last access before. */
static bool follows_intrusion(const ResSuffix *suffix, int lwp, uint32_t use) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    bool is_written = false;
    for (uint32_t i = use + 1; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (!res_range_overlaps(event->range, res_schedule_event(schedule, use)->range))
            continue;
        if (is_failing_access(suffix, lwp, event))
            return is_written;
        is_written |= res_event_writes(event->kind);
    }
    return false;
}

static bool is_short(const ResStrand *strand) {
    return res_strand_steps(strand) < RACE_STEPS &&
           res_suffix_stop(strand->suffix) == RES_STOP_STEPS;
}

/* Whether no other thread is seen to meet the failing one yet, and one can be followed further. */
static bool writer_may_be_older(const ResPasses *passes, const ResSuffix *suffix) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    int lwp = passes->strands[0]->scene->thread->lwp;
    for (uint32_t i = 0; i < schedule->orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
        if (is_failing_access(suffix, lwp, res_schedule_event(schedule, ordering->later)) ||
            is_failing_access(suffix, lwp, res_schedule_event(schedule, ordering->earlier)))
            return false;
    }
    for (uint32_t i = 1; i < passes->count; i++)
        if (is_short(passes->strands[i]))
            return true;
    return false;
}

/* The failing value may be the thread's own, and yet come of a race that steered it.  So one that
 * reads the program's contested memory is followed further, until some such race shows. */
static bool may_hide_race(const ResPasses *passes, const ResSuffix *suffix) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    const ResStrand *failing = passes->strands[0];
    int lwp = failing->scene->thread->lwp;
    bool reads = false;
    for (uint32_t i = 0; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (!is_failing_access(suffix, lwp, event) || !res_event_reads(event->kind) ||
            res_ranges_overlap(&failing->scene->runtime_data, event->range))
            continue;
        if (follows_intrusion(suffix, lwp, i))
            return false;
        reads = true;
    }
    return reads && has_failed(passes) && passes->count > 1 && !schedule->unseen->len &&
           (is_short(failing) || writer_may_be_older(passes, suffix));
}

static ResSuffix *search_to_cause(Effort *effort, ResTurns *turns) {
    for (uint64_t steps = MAX(FIRST_STEPS, res_strand_steps(effort->passes->strands[0]));;
         steps *= GROWTH) {
        int64_t start = g_get_monotonic_time();
        search_strands(effort, steps, UINT64_MAX, true);
        ResSuffix *suffix = interleave(effort, turns);
        ResStop stop = find_stop(effort, suffix);
        int64_t now = g_get_monotonic_time();
        /* It is only a strand's share of the time that has run out. */
        if (stop == RES_STOP_TIMEOUT)
            stop = RES_STOP_STEPS;
        bool is_late = now + (now - start) > effort->deadline;
        if (stop == RES_STOP_STEPS && res_trail_reaches_origin(suffix, effort->limits->follow) &&
            (is_late || !may_hide_race(effort->passes, suffix)))
            stop = RES_STOP_CAUSE;
        else if (stop == RES_STOP_STEPS && is_late)
            stop = RES_STOP_TIMEOUT;
        res_suffix_set_stop(suffix, stop);
        if (stop != RES_STOP_STEPS)
            return suffix;
        res_suffix_free(suffix);
    }
}

static ResSuffix *search_to_limit(Effort *effort, ResTurns *turns) {
    ResPasses *passes = effort->passes;
    uint64_t total = effort->limits->steps ? effort->limits->steps : UINT64_MAX,
             before = all_steps(passes);
    /* Later the strands cannot start over, whatever their older steps show to be contested. */
    if (!passes->handed)
        search_strands(effort, effort->limits->steps ? FIRST_STEPS : GROWTH * FIRST_STEPS, total,
                       false);
    deepen(effort, UINT64_MAX, total - MIN(total, all_steps(passes) - before));
    ResSuffix *suffix = interleave(effort, turns);
    res_suffix_set_stop(suffix, find_stop(effort, suffix));
    return suffix;
}

ResSuffix *res_passes_extend(ResPasses *passes, const ResSearchLimits *limits) {
    Effort effort = effort_new(passes, limits);
    ResTurns turns = {0};
    ResSuffix *suffix = limits->seconds > 0 || limits->steps ? search_to_limit(&effort, &turns)
                                                             : search_to_cause(&effort, &turns);
    g_free(passes->turns.list.items);
    passes->turns = turns;
    passes->handed = true;
    return suffix;
}

/* The count, if there is no such strand. */
static uint32_t strand_of(const ResPasses *passes, int lwp) {
    uint32_t thread = 0;
    while (thread < passes->count && passes->strands[thread]->scene->thread->lwp != lwp)
        thread++;
    return thread;
}

void res_passes_adopt(ResPasses *passes, ResSuffix *suffix) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    ResCore *core = passes->cast->core;
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_suffix_step_before(suffix, res_core_thread(core, i)->lwp, 0))
            res_roster_choose(&passes->roster, i);
    if (schedule)
        res_ranges_add_all(&passes->contested, &schedule->contested);
    start_over(passes);
    ResTurns *turns = &passes->turns;
    res_turns_cut(turns, 0);
    for (uint32_t thread = 0; thread < passes->count; thread++) {
        ResStrand *strand = passes->strands[thread];
        g_autoptr(ResSuffix) own = res_unweave(suffix, strand->scene->thread->lwp);
        res_search_adopt(strand->search, own);
        update(passes, thread, res_search_current(strand->search));
    }
    /* A file does not keep the addresses that were guessed. */
    guess_addresses(passes, schedule ? (unsigned)schedule->tallies[RES_TALLY_PREEMPTION_BOUND]
                                     : DEFAULT_PREEMPTIONS);
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        uint32_t thread = strand_of(passes, segment->lwp);
        if (thread == passes->count ||
            turns->taken[thread] + segment->steps > res_strand_steps(passes->strands[thread]))
            break;
        res_turns_add(turns, thread, turns->taken[thread] + segment->steps);
    }
    turns->horizon = MIN(turns->steps, schedule ? schedule->horizon : 0);
    passes->handed = true;
}

ResSuffix *res_passes_switch(ResPasses *passes, const ResAlternative *alternative,
                             const ResSearchLimits *limits, GError **error) {
    if (!alternative->newest || alternative->newest > passes->turns.steps) {
        res_fail(error, RES_ERROR_HISTORY, "that alternative does not fit the core after all");
        return NULL;
    }
    const ResTurn *turn = res_turns_at(&passes->turns, alternative->newest);
    uint32_t thread = turn->thread;
    ResAlternative own = *alternative;
    own.newest = alternative->newest - turn->after + turn->from;
    Effort effort = effort_new(passes, limits);
    ResSearchLimits share = share_of(&effort, thread, 1, g_get_monotonic_time());
    ResSuffix *suffix = res_search_switch(passes->strands[thread]->search, &own, &share, error);
    if (!suffix)
        return NULL;
    update(passes, thread, suffix);
    return res_passes_extend(passes, limits);
}

ResSearch *res_passes_search(ResPasses *passes, int lwp) {
    uint32_t thread = strand_of(passes, lwp);
    return thread < passes->count ? passes->strands[thread]->search : NULL;
}

ResIntrusion res_passes_intrude(ResPasses *passes, int lwp, const ResSpan *spans, size_t count,
                                bool assumes) {
    const ResStrands strands = {passes->strands, passes->count, &passes->contested};
    ResTurns other = {0};
    ResIntrusion intrusion =
        res_intrusion_find(&strands, &passes->turns, strand_of(passes, lwp), spans, count, &other);
    if (assumes && intrusion.kind == RES_INTRUSION_POSSIBLE) {
        ResTurns replaced = passes->turns;
        passes->turns = other;
        other = replaced;
    }
    g_free(other.list.items);
    return intrusion;
}
