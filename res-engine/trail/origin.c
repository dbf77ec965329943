#include "trail/origin.h"

#include "suffix/schedule.h"
#include "trail/subject.h"
#include "trail/waits.h"

/* A history that has not come to a lock's taking in this many steps seldom does, and a guess at
 * the place will then do. */
enum { STEPS_BEFORE_GUESS = 800 };

static bool shows_held_locks(const GArray *waits, uint64_t steps) {
    for (int i = 0; i < (int)waits->len; i++) {
        const ResWait *wait = res_wait_of(waits, i);
        if (res_wait_is_for_lock(wait) && !res_wait_shows_taking(wait) && !wait->gone_owner &&
            !(wait->guessed_taking && steps >= STEPS_BEFORE_GUESS) &&
            (wait->holder == RES_NO_THREAD || res_waits_cycle_length(waits, i)))
            return false;
    }
    return true;
}

bool res_trail_reaches_origin(ResSuffix *suffix, ResRange follow) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    if (follow.start < follow.end)
        return res_trail_source(&trail, res_datum_in_memory(0, follow)).kind != RES_SOURCE_EARLIER;

    ResFailure failure = res_failure_read(trail.code);
    bool is_outside = failure.kind == RES_FAILURE_NONE || failure.kind == RES_FAILURE_SENT;
    if (res_suffix_schedule(suffix) &&
        (is_outside || failure.kind == RES_FAILURE_ABORT || failure.kind == RES_FAILURE_RAISED)) {
        g_autoptr(GArray) waits = res_waits_find(suffix);
        if (is_outside || res_waits_find_deadlock(waits) != RES_NO_THREAD)
            return shows_held_locks(waits, trail.steps);
    }
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &failure);
    return !subject.lies_earlier;
}

bool res_trail_guesses_origin(ResSuffix *suffix) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    ResFailure failure = res_failure_read(trail.code);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &failure);
    const ResLineage *lineage = &subject.lineage;
    if (lineage->is_stale)
        return !lineage->freed.in_history || lineage->freed.grade == RES_GUESSED;
    for (int i = 0; i <= lineage->cause; i++) {
        const ResHop *hop = res_lineage_hop(lineage, (unsigned)i);
        if (hop->kind == RES_HOP_COPY && res_trail_grade(&trail, &hop->source) == RES_GUESSED)
            return true;
    }
    return lineage->hops->len && lineage->cause == RES_NO_CAUSE;
}
