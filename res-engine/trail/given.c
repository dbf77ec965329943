#include "trail/given.h"

#include "trail/branch.h"
#include "x86/abi.h"

/* Bounds on the time that one question takes. */
enum { MOST_STEPS = 4096, MOST_BRANCHES = 24, MOST_DATA = 512, MOST_GIVEN = 16 };

static void add_number(ResTrail *trail, GArray *given, const ResSource *source) {
    ResBits bits = source->datum.bits;
    if (!res_bits_is_exact(bits) || res_trail_is_mapped(trail, bits.value))
        return;
    guint index = 0;
    while (index < given->len && g_array_index(given, ResSource, index).position < source->position)
        index++;
    g_array_insert_val(given, index, *source);
}

/* The oldest step of the stretch of foreign code that leads to @position. */
static ResPosition find_entry(ResTrail *trail, ResPosition position) {
    ResPosition own = position;
    res_trail_step_out_to_own(trail, &own);
    for (ResPosition at = own; at - position < MOST_STEPS && res_trail_step_over(trail, &at) &&
                               res_trail_share_line(trail, at, position);)
        own = at;
    return own;
}

static void add_operands(GArray *pending, const ResSource *source) {
    unsigned code = source->values.op->code;
    unsigned count = code < RES_OP_COUNT ? res_operator_arity(code) : code == RES_IR_LOAD;
    for (unsigned i = 0; i < count; i++) {
        ResDatum operand = res_source_operand(source, i);
        if (operand.slot != RES_SLOT_NONE && operand.slot != RES_SLOT_IMMEDIATE &&
            operand.slot != RES_RSP && operand.slot != RES_FLOAT_CONTROL)
            g_array_append_val(pending, operand);
    }
}

static void add_compared(ResTrail *trail, GArray *pending, ResPosition newest, ResPosition oldest) {
    unsigned branches = 0;
    for (ResPosition at = newest;
         at <= MIN(oldest, newest + MOST_STEPS) && branches < MOST_BRANCHES;
         at = res_trail_before(trail, at)) {
        const ResInstruction *step = res_trail_instruction(trail, at);
        ResSource comparison;
        if (step && step->control == RES_CONTROL_BRANCH && !res_trail_summary(trail, at) &&
            res_trail_is_foreign(trail, res_trail_pc(trail, at)) &&
            res_trail_find_comparison(trail, at, &comparison)) {
            add_operands(pending, &comparison);
            branches++;
        }
    }
}

GArray *res_trail_given_to_checks(ResTrail *trail, const ResSource *last) {
    GArray *given = g_array_new(FALSE, FALSE, sizeof(ResSource));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(ResDatum));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ResPosition entry = find_entry(trail, last->position);
    add_operands(pending, last);
    add_compared(trail, pending, last->position, entry);
    for (guint i = 0; i < MIN(pending->len, MOST_DATA) && given->len < MOST_GIVEN; i++) {
        ResSource source = res_trail_source(trail, g_array_index(pending, ResDatum, i));
        ResDatum from;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(source.position * RES_SLOT_COUNT + source.op)))
            continue;
        if (source.kind != RES_SOURCE_OPERATION || source.position > entry ||
            !res_trail_is_foreign(trail, res_trail_pc(trail, source.position))) {
            add_number(trail, given, &source);
            continue;
        }
        bool copies = res_source_copies(&source, &from);
        if (copies && from.slot != RES_SLOT_IMMEDIATE)
            g_array_append_val(pending, from);
        /* A key may only choose the address from which a table is read. */
        if (!copies ||
            (res_source_is(&source, RES_IR_LOAD) && !res_source_uses_frame(trail, &source)))
            add_operands(pending, &source);
    }
    return given;
}

GArray *res_trail_given_to_call(ResTrail *trail, ResPosition position) {
    GArray *given = g_array_new(FALSE, FALSE, sizeof(ResSource));
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++) {
        ResSource source = res_trail_source(
            trail, res_datum_in_register(position, res_abi_argument(i), RES_ABI_WORD));
        /* What an earlier call has left in the register is no argument, nor is any after it. */
        ResPosition at = position;
        while (at < source.position && at - position < MOST_STEPS &&
               res_trail_step_over(trail, &at))
            ;
        if (at != source.position || source.kind != RES_SOURCE_OPERATION)
            break;
        add_number(trail, given, &source);
    }
    return given;
}
