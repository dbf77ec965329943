/* Who runs next.  A thread goes on until it waits or has gone on too long, and then the next one in
 * turn runs; except where the scenario has a detour. */
#include "repro/replica.h"

#include <errno.h>

/* How long a thread may go on at first: in steps, and if brisk in passes of one point.  Both double
 * each time that it is cut short. */
enum { FIRST_QUANTUM = 50000, FIRST_PASSES = 4, MOST_DOUBLINGS = 20 };

/* For a run of no effort. */
enum { CUTS_PER_THREAD = 5, FIRST_STINTS = 2000 };

/* So many instructions from a goal, a thread is as good as there. */
enum { NEAR = 40 };

typedef struct {
    uint64_t ready, timed; /* a bit for each thread that can run now, or after some time */
} Candidates;

static uint64_t bit_of(unsigned thread) {
    return UINT64_C(1) << thread;
}

static Candidates find_candidates(const ResReplica *replica) {
    Candidates found = {0};
    for (unsigned thread = 0; thread < replica->actors.count; thread++) {
        const ResActor *actor = &replica->actors.items[thread];
        if (actor->state == RES_ACTOR_READY || res_replica_is_signalled(replica, thread) ||
            (actor->awaits_descriptor &&
             !res_guest_would_block(replica->guest, actor->call, actor->arguments)) ||
            res_actor_is_woken(actor, replica->guest->memory))
            found.ready |= bit_of(thread);
        else if (actor->state == RES_ACTOR_WAITS && actor->deadline != RES_NEVER)
            found.timed |= bit_of(thread);
    }
    return found;
}

/* The first of @threads after the running one, going round. */
static unsigned next_among(const ResReplica *replica, uint64_t threads) {
    uint64_t later = threads & ~(2 * bit_of(replica->current) - 1);
    return (unsigned)__builtin_ctzll(later ? later : threads);
}

static unsigned first_to_wake(const ResReplica *replica, uint64_t threads) {
    unsigned first = (unsigned)__builtin_ctzll(threads);
    for (unsigned thread = first; thread < replica->actors.count; thread++)
        if (threads & bit_of(thread) &&
            replica->actors.items[thread].deadline < replica->actors.items[first].deadline)
            first = thread;
    return first;
}

static uint64_t unparked(const ResReplica *replica, uint64_t threads) {
    for (unsigned thread = 0; thread < replica->actors.count; thread++)
        if (replica->actors.items[thread].is_parked)
            threads &= ~bit_of(thread);
    return threads;
}

/* Notes the chance, and returns the thread that the scenario has run at it. */
static unsigned choose(ResReplica *replica, unsigned usual, Candidates candidates, bool preempts) {
    uint64_t others = (candidates.ready | candidates.timed) & ~bit_of(usual);
    if (!others || replica->chances.count == RES_MOST_CHANCES)
        return usual;
    const ResScenario *scenario = replica->scenario;
    uint64_t pc = replica->guest->registers->pc, site = res_replica_site(replica, pc);
    uint32_t number = replica->chances.count;
    RES_PUSH(replica->chances) = (ResChance){res_mix(site, replica->current), others, preempts,
                                             res_replica_distance(replica, site, pc) < NEAR};
    if (replica->next_detour == scenario->detours.count ||
        scenario->detours.items[replica->next_detour].chance != number)
        return usual;
    unsigned thread = scenario->detours.items[replica->next_detour++].thread;
    return others & bit_of(thread) ? thread : usual;
}

static void hand_over(ResReplica *replica, ResStintEnd end, unsigned thread) {
    ResGuest *guest = replica->guest;
    RES_LAST(replica->stints).end = end;
    RES_LAST(replica->stints).pc = guest->registers->pc;
    RES_PUSH(replica->stints) = (ResStint){.thread = thread};
    replica->stint_start = replica->steps;
    replica->stage->stints++;
    replica->careful_steps = 0;
    if (replica->stints.count > (uint64_t)FIRST_STINTS << 2 * replica->scenario->effort &&
        !replica->pause)
        replica->ending = RES_ENDING_LIMIT;
    ResActor *from = res_replica_actor(replica), *to = &replica->actors.items[thread];
    from->registers = *guest->registers;
    from->x87 = guest->unit.x87;
    from->signal_stack = guest->signal_stack;
    from->blocked = guest->blocked;
    *guest->registers = to->registers;
    guest->unit.x87 = to->x87;
    guest->signal_stack = to->signal_stack;
    guest->blocked = to->blocked;
    if (replica->shadow) {
        memcpy(from->slots, replica->shadow->slots, sizeof from->slots);
        memcpy(replica->shadow->slots, to->slots, sizeof to->slots);
    }
    to->is_parked = false;
    replica->current = thread;
    res_replica_take_signals(replica);
}

void res_replica_end_stint(ResReplica *replica, ResStintEnd end) {
    Candidates candidates = find_candidates(replica);
    if (!candidates.ready && res_replica_ring_alarm(replica, candidates.timed))
        candidates = find_candidates(replica);
    if (!(candidates.ready | candidates.timed)) {
        hand_over(replica, end, replica->current);
        replica->stints.count--;
        replica->ending = RES_ENDING_EXIT;
        for (unsigned thread = 0; thread < replica->actors.count; thread++)
            if (replica->actors.items[thread].state == RES_ACTOR_WAITS)
                replica->ending = RES_ENDING_HANG;
        return;
    }
    uint64_t moving = unparked(replica, candidates.ready);
    unsigned usual = end == RES_UNTIL_SPAWN ? replica->current
                     : candidates.ready ? next_among(replica, moving ? moving : candidates.ready)
                                        : first_to_wake(replica, candidates.timed);
    hand_over(replica, end, choose(replica, usual, candidates, false));
}

void res_replica_wait_until(ResReplica *replica, uint64_t deadline, int64_t result) {
    ResActor *actor = res_replica_actor(replica);
    if (actor->state == RES_ACTOR_READY) {
        actor->state = RES_ACTOR_WAITS;
        actor->deadline = deadline;
        res_replica_end_stint(replica, RES_UNTIL_WAIT);
        return;
    }
    if (result != -EAGAIN)
        replica->slept += actor->deadline - MIN(actor->deadline, res_replica_now(replica));
    actor->state = RES_ACTOR_READY;
    actor->futex = 0;
    res_replica_return(replica, result);
}

/* Returns whether another thread runs now. */
static bool cut_short(ResReplica *replica) {
    Candidates candidates = find_candidates(replica);
    uint64_t others = (candidates.ready | candidates.timed) & ~bit_of(replica->current);
    ResActor *actor = res_replica_actor(replica);
    actor->cuts = MIN(actor->cuts + 1, MOST_DOUBLINGS);
    if (!others)
        return false;
    if (++replica->cuts > (CUTS_PER_THREAD + 2 * replica->scenario->effort) * replica->actors.count)
        replica->ending = RES_ENDING_LIMIT;
    candidates.ready &= others;
    hand_over(replica, RES_UNTIL_ARRIVAL,
              choose(replica, next_among(replica, others), candidates, false));
    return true;
}

bool res_replica_put_off_exit(ResReplica *replica) {
    ResActor *actor = res_replica_actor(replica);
    uint64_t others = find_candidates(replica).ready & ~bit_of(replica->current);
    if (!others || actor->is_exiting || replica->scenario->pace == RES_PACE_UNBROKEN)
        return false;
    actor->is_exiting = true;
    hand_over(replica, RES_UNTIL_ARRIVAL,
              choose(replica, next_among(replica, others), (Candidates){others, 0}, false));
    return true;
}

uint64_t res_replica_allowance(ResReplica *replica) {
    if (replica->scenario->pace == RES_PACE_UNBROKEN)
        return UINT64_MAX;
    for (;;) {
        uint64_t quantum = (uint64_t)FIRST_QUANTUM << res_replica_actor(replica)->cuts,
                 used = replica->steps - replica->stint_start;
        if (used < quantum || res_replica_actor(replica)->state != RES_ACTOR_READY)
            return MAX(quantum - MIN(used, quantum), 1);
        if (!cut_short(replica) && res_replica_actor(replica)->cuts == MOST_DOUBLINGS)
            return quantum;
    }
}

/* Whether the thread is about to make a call in which the core has one waiting. */
static bool is_where_core_waits(const ResReplica *replica) {
    const ResActor *actor = res_replica_actor(replica);
    const ResStage *stage = replica->stage;
    uint64_t signature = 0, object = replica->guest->registers->slots[RES_RDI].value;
    if (res_is_own_code(stage->core, replica->guest->registers->pc))
        return false;
    for (uint32_t i = actor->calls.count; i-- > 0;)
        if (res_is_own_code(stage->core, actor->calls.items[i].return_address))
            signature = res_mix(signature, actor->calls.items[i].return_address);
    for (uint32_t i = 0; i < stage->crash->stacks.count; i++) {
        /* Only a global is sure to be where it was. */
        enum { LOCK_SIZE = 56 };
        uint64_t word = stage->crash->stacks.items[i].waited_for;
        if (stage->crash->stacks.items[i].signature == signature &&
            (!res_core_module_at(stage->core, word) || word - object < LOCK_SIZE))
            return true;
    }
    return false;
}

bool res_replica_pass_point(ResReplica *replica) {
    const ResScenario *scenario = replica->scenario;
    ResPoint *point = g_hash_table_lookup(replica->stage->points,
                                          GSIZE_TO_POINTER(replica->guest->registers->pc));
    if (!point || point->generation > scenario->generation ||
        replica->steps == replica->stint_start)
        return false;
    point->hits = point->stint == replica->stage->stints ? point->hits + 1 : 1;
    point->stint = replica->stage->stints;
    if (scenario->pace == RES_PACE_BRISK && point->hits > (uint32_t)FIRST_PASSES
                                                              << res_replica_actor(replica)->cuts)
        return cut_short(replica);
    Candidates candidates = find_candidates(replica);
    uint64_t moving = unparked(replica, candidates.ready) & ~bit_of(replica->current);
    bool parks = scenario->parks && moving && is_where_core_waits(replica);
    unsigned thread =
        choose(replica, parks ? next_among(replica, moving) : replica->current, candidates, true);
    if (thread == replica->current)
        return false;
    res_replica_actor(replica)->is_parked = parks;
    hand_over(replica, RES_UNTIL_ARRIVAL, thread);
    return true;
}
