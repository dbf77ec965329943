#include "trail/bound.h"

#include "trail/branch.h"

enum { MOST_HOPS = 8, MOST_BRANCHES = 8 };

static bool is_made_by(ResTrail *trail, ResDatum datum, const ResIrOp *op) {
    ResSource maker = res_trail_maker(trail, datum, MOST_HOPS);
    return maker.kind == RES_SOURCE_OPERATION && maker.values.op == op;
}

/* Whether @datum is a counter: the operation that made it had made its own operand. */
static bool counts(ResTrail *trail, ResDatum datum) {
    ResSource step = res_trail_maker(trail, datum, MOST_HOPS);
    return (res_source_is(&step, RES_OP_ADD) || res_source_is(&step, RES_OP_SUB)) &&
           is_made_by(trail, res_source_operand(&step, 0), step.values.op);
}

/* The newest branch before @position that compares a counter with a variable that is none. */
static bool find_test(ResTrail *trail, ResPosition position, ResHop *test, ResDatum *bound) {
    for (unsigned i = 0; i < MOST_BRANCHES && res_trail_find_branch(trail, &position); i++) {
        *test = (ResHop){.kind = RES_HOP_BRANCH, .role = RES_ROLE_INDEX, .position = position};
        if (!res_trail_find_comparison(trail, position, &test->source))
            continue;
        for (unsigned side = 0; side < 2; side++) {
            *bound = res_source_operand(&test->source, 1 - side);
            if (bound->slot != RES_SLOT_IMMEDIATE &&
                counts(trail, res_source_operand(&test->source, side)) && !counts(trail, *bound))
                return true;
        }
    }
    return false;
}

void res_lineage_follow_bound(ResLineage *lineage, ResTrail *trail, ResPosition used_at) {
    int step = lineage->cause;
    const ResHop *cause = step == RES_NO_CAUSE ? NULL : res_lineage_hop(lineage, (unsigned)step);
    ResHop test;
    ResDatum bound;
    if (!cause || cause->kind != RES_HOP_COMPUTE || !counts(trail, cause->source.datum) ||
        !find_test(trail, used_at, &test, &bound))
        return;
    ResRole role = cause->role;
    g_array_set_size(lineage->hops, (unsigned)step + 1);
    g_array_append_val(lineage->hops, test);
    lineage->cause = RES_NO_CAUSE;
    res_lineage_follow(lineage, trail, bound, role);
    if (lineage->cause == RES_NO_CAUSE && !lineage->is_stale)
        lineage->cause = step;
}
