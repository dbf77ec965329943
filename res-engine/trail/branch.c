#include "trail/branch.h"

/* A branch further back than this says little about a value, and takes long to find. */
enum { MOST_BRANCHES = 64, MOST_HOPS = 24 };
/* What it counts for that a search goes two ways. */
enum { JOIN_HOPS = 3 };

bool res_trail_find_branch(ResTrail *trail, ResPosition *position) {
    for (ResPosition at = *position, later = at; res_trail_step_over(trail, &at); later = at) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (at == res_trail_before(trail, later) && res_trail_enters_call(trail, at))
            return false;
        if (instruction && instruction->control == RES_CONTROL_BRANCH) {
            *position = at;
            return true;
        }
    }
    return false;
}

/* For each block, whether some way leads from it to a return without passing through @avoided. */
static bool *find_ways_around(const ResBlock *avoided) {
    const ResRoutine *routine = avoided->routine;
    bool *leads_around = g_new0(bool, routine->block_count);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (uint32_t i = 0; i < routine->exit_count; i++)
        g_ptr_array_add(pending, (void *)routine->exits[i]);
    for (uint32_t i = 0; i < routine->open_jump_count; i++)
        g_ptr_array_add(pending, (void *)routine->open_jumps[i]);
    while (pending->len > 0) {
        const ResBlock *block = g_ptr_array_steal_index(pending, pending->len - 1);
        if (block == avoided || leads_around[block->index])
            continue;
        leads_around[block->index] = true;
        for (uint32_t i = 0; i < block->predecessor_count; i++)
            g_ptr_array_add(pending, (void *)block->predecessors[i].from);
    }
    return leads_around;
}

bool res_trail_find_decision(ResTrail *trail, ResPosition *position) {
    uint64_t pc = res_trail_pc(trail, *position);
    uint32_t index;
    const ResRoutine *routine = res_flow_routine_around(trail->flow, pc);
    const ResBlock *decided = routine ? res_routine_find(routine, pc, &index) : NULL;
    if (!decided || routine->exit_count + routine->open_jump_count == 0)
        return res_trail_find_branch(trail, position);

    g_autofree bool *leads_around = find_ways_around(decided);
    ResPosition at = *position;
    for (unsigned count = 0; count < MOST_BRANCHES && res_trail_find_branch(trail, &at); count++) {
        const ResBlock *block = res_routine_find(routine, res_trail_pc(trail, at), &index);
        if (block && leads_around[block->index]) {
            *position = at;
            return true;
        }
    }
    return false;
}

static bool compares(const ResIrOp *op) {
    return op->width > 1 && (op->code == RES_OP_EQUAL || op->code == RES_OP_BELOW ||
                             op->code == RES_OP_LESS || op->code == RES_OP_FLOAT_COMPARE);
}

static bool has_constant(const ResOpValues *values, uint64_t constant) {
    return values->op->args[1] == RES_SLOT_IMMEDIATE && values->args[1].value == constant;
}

static bool find_comparison(ResTrail *trail, ResDatum datum, unsigned hops, ResSource *comparison);

/* Compilers make one branch of `a && b`, by joining the two truths.  The one that settled the
 * result counts, or else the later, as it would with two branches. */
static bool find_joined(ResTrail *trail, const ResSource *join, unsigned hops,
                        ResSource *comparison) {
    bool is_or = res_source_is(join, RES_OP_OR), settles[2];
    ResSource sides[2];
    if ((!is_or && !res_source_is(join, RES_OP_AND)) || join->values.op->width != 8 ||
        join->values.op->args[0] == join->values.op->args[1])
        return false;
    for (unsigned i = 0; i < 2; i++) {
        ResDatum side = res_source_operand(join, i);
        if (side.slot == RES_SLOT_IMMEDIATE || !find_comparison(trail, side, hops, &sides[i]))
            return false;
        settles[i] = side.bits.known & 1 && (side.bits.value & 1) == is_or;
    }
    *comparison =
        sides[settles[0] != settles[1] ? settles[1] : sides[1].position < sides[0].position];
    return true;
}

static bool find_comparison(ResTrail *trail, ResDatum datum, unsigned hops, ResSource *comparison) {
    bool found = false;
    for (; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, datum);
        if (source.kind != RES_SOURCE_OPERATION || res_source_is(&source, RES_IR_LOAD))
            break;
        const ResOpValues *values = &source.values;
        if (compares(values->op)) {
            *comparison = source;
            found = true;
        }
        /* Unoptimised code turns a comparison into a number, and then tests that. */
        bool is_logic = values->op->code == RES_OP_XOR || values->op->code == RES_OP_AND;
        if (res_source_copies(&source, &datum))
            continue;
        if (find_joined(trail, &source, hops + JOIN_HOPS, comparison))
            return true;
        if (values->op->args[0] == RES_SLOT_NONE ||
            !(values->op->width == 1 || (compares(values->op) && has_constant(values, 0)) ||
              (is_logic && has_constant(values, 1))))
            break;
        datum = res_source_operand(&source, 0);
    }
    return found;
}

bool res_trail_find_comparison(ResTrail *trail, ResPosition position, ResSource *comparison) {
    ResDatum datum = res_datum_in_register(position, RES_SLOT_CONDITION, 1);
    datum.op = res_trail_instruction(trail, position)->op_count;
    return find_comparison(trail, datum, 0, comparison);
}
