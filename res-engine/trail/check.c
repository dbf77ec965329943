#include "trail/check.h"

#include "trail/branch.h"
#include "trail/given.h"
#include "x86/abi.h"

/* How many frames above an abort are searched for the branch that led to it: the program may
 * report its errors through functions of its own. */
enum { MOST_REPORTING_FRAMES = 4 };
/* A bound on the time that weighing the values given to a library takes. */
static const uint64_t MOST_WORK = 8 << 20;

/* The stalest values, by how far each is from UINT64_MAX. */
enum { SET_CONSTANT = 3, NO_CAUSE = 2, OWN_LINE = 1, LITERAL = 0 };

/* Whether the value is a constant that no function chose as its result. */
static bool is_given(const ResLineage *lineage, bool *is_passed) {
    for (int i = 0; i <= lineage->cause; i++) {
        const ResHop *hop = res_lineage_hop(lineage, (unsigned)i);
        if ((hop->kind != RES_HOP_COPY && hop->kind != RES_HOP_CONSTANT) || hop->source.returned_at)
            return false;
        *is_passed |= hop->source.passed_at ||
                      (hop->kind == RES_HOP_COPY && res_datum_is_memory(&hop->source.datum));
    }
    return true;
}

/* Whether it was read from the head of the thread's own block, where the true canary is. */
static bool is_true_canary(const ResLineage *lineage) {
    const ResSource *first = lineage->hops->len ? &res_lineage_hop(lineage, 0)->source : NULL;
    return first && res_source_is(first, RES_IR_LOAD) && first->values.op->args[0] == RES_FS_BASE &&
           first->values.op->immediate == RES_ABI_CANARY_OFFSET;
}

/* Lower for the operand that is more likely to be the wrong one: a call's result, or else what was
 * computed last.  A constant is more often the limit. */
static uint64_t staleness(ResTrail *trail, const ResLineage *lineage, ResPosition compared_at) {
    if (is_true_canary(lineage))
        return UINT64_MAX;
    if (lineage->cause == RES_NO_CAUSE)
        return UINT64_MAX - NO_CAUSE;
    const ResHop *cause = res_lineage_hop(lineage, (unsigned)lineage->cause);
    bool is_passed = false, is_constant = is_given(lineage, &is_passed);
    if (is_constant && !is_passed)
        return UINT64_MAX - LITERAL;
    /* What the check works out for itself is more often the limit than the value. */
    if (res_trail_share_line(trail, cause->position, compared_at))
        return UINT64_MAX - OWN_LINE;
    if (is_constant)
        return UINT64_MAX - SET_CONSTANT - (trail->steps - cause->position);
    return cause->kind == RES_HOP_END ? cause->position : trail->steps + cause->position;
}

/* Makes @datum the subject if it is less stale than @best, which is then lowered. */
static bool prefer(ResSubject *subject, ResTrail *trail, ResDatum datum, ResPosition checked_at,
                   uint64_t *best) {
    g_auto(ResSubject) rival = *subject;
    res_lineage_init(&rival.lineage);
    res_subject_follow(&rival, trail, RES_SUBJECT_OPERAND, datum, RES_ROLE_VALUE);
    uint64_t stale = staleness(trail, &rival.lineage, checked_at);
    if (stale >= *best)
        return false;
    *best = stale;
    ResSubject replaced = *subject;
    *subject = rival;
    rival = replaced;
    return true;
}

/* Whether one of the values that the program @gave is less stale than @best. */
static bool prefer_given(ResSubject *subject, ResTrail *trail, const GArray *given,
                         ResPosition checked_at, uint64_t best) {
    uint64_t enough = trail->work + MOST_WORK;
    bool found = false;
    best = MIN(best, UINT64_MAX - OWN_LINE);
    for (guint i = 0; i < given->len && trail->work < enough; i++)
        found |=
            prefer(subject, trail, g_array_index(given, ResSource, i).datum, checked_at, &best);
    subject->is_inferred |= found;
    subject->is_compared &= !found;
    return found;
}

static bool is_foreign(ResTrail *trail, const ResSource *source) {
    return source->kind == RES_SOURCE_OPERATION && source->values.op &&
           res_trail_is_foreign(trail, res_trail_pc(trail, source->position));
}

static void follow_comparison(ResSubject *subject, ResTrail *trail) {
    const ResSource comparison = subject->comparison;
    res_subject_follow(subject, trail, RES_SUBJECT_OPERAND, res_source_operand(&comparison, 0),
                       RES_ROLE_VALUE);
    uint64_t best = staleness(trail, &subject->lineage, comparison.position);
    prefer(subject, trail, res_source_operand(&comparison, 1), comparison.position, &best);
    /* The check may also be of what such code has just returned, as of strcmp's result. */
    const ResSource last =
        best == UINT64_MAX - OWN_LINE && !is_foreign(trail, &comparison)
            ? res_lineage_hop(&subject->lineage, (unsigned)subject->lineage.cause)->source
            : comparison;
    if (!is_foreign(trail, &last))
        return;
    g_autoptr(GArray) given = res_trail_given_to_checks(trail, &last);
    /* A container's own pointers say nothing about the key that it lacks. */
    prefer_given(subject, trail, given, comparison.position,
                 res_trail_is_mapped(trail, subject->datum.bits.value) ? UINT64_MAX : best);
}

/* A call through an object's table that aborts has reached a pure virtual function. */
static bool follow_table(ResSubject *subject, ResTrail *trail) {
    enum { MOST_HOPS = 4 };
    const ResInstruction *call = res_trail_instruction(trail, subject->call.position);
    if (!call->indirect || res_transfer_slot(call))
        return false;
    ResDatum target = res_datum_in_register(subject->call.position, RES_SLOT_TARGET, RES_ABI_WORD);
    target.op = call->op_count;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, target);
        const ResMapping *table = res_core_mapping_at(trail->core, source.values.address.value);
        if (res_source_is(&source, RES_IR_LOAD) && table && !table->writable &&
            source.values.op->args[0] != RES_SLOT_NONE) {
            subject->is_inferred = true;
            res_subject_follow(subject, trail, RES_SUBJECT_OPERAND, res_source_operand(&source, 0),
                               RES_ROLE_VALUE);
            return true;
        }
        if (!res_source_copies(&source, &target))
            break;
    }
    return false;
}

/* A function that could have returned did not like its arguments. */
static bool follow_refused_call(ResSubject *subject, ResTrail *trail) {
    ResPosition at = subject->call.position;
    if (follow_table(subject, trail))
        return true;
    if (!res_flow_call_may_return(trail->flow, res_trail_instruction(trail, at)))
        return false;
    g_autoptr(GArray) given = res_trail_given_to_call(trail, at);
    return prefer_given(subject, trail, given, at, UINT64_MAX);
}

void res_subject_follow_check(ResSubject *subject, ResTrail *trail) {
    if (subject->in_call && follow_refused_call(subject, trail))
        return;
    ResPosition at = subject->in_call ? subject->call.position : subject->position;
    for (unsigned frames = 0; !res_trail_find_decision(trail, &at); frames++) {
        if (frames == MOST_REPORTING_FRAMES)
            return;
        bool was_library = res_trail_is_library(trail, res_trail_pc(trail, at));
        if (!res_trail_leave_frame(trail, &at)) {
            subject->lies_earlier = true;
            return;
        }
        /* The branches by which the C library comes to call main decide nothing. */
        if (!was_library && res_trail_is_library(trail, res_trail_pc(trail, at))) {
            subject->is_unconditional = true;
            return;
        }
    }
    subject->is_compared = res_trail_find_comparison(trail, at, &subject->comparison);
    if (subject->is_compared)
        follow_comparison(subject, trail);
    else
        subject->lies_earlier = true;
}
