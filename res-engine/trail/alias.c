#include "trail/alias.h"

/* Bounds on the time that one question takes. */
enum { MOST_COPIES = 32, MOST_STEPS = 20000, MOST_STORES = 32 };

/* What made the pointer that @access goes through. */
static ResSource find_pointer(ResTrail *trail, const ResSource *access) {
    return res_trail_maker(trail, res_source_operand(access, 0), MOST_COPIES);
}

static bool is_same_value(const ResSource *a, const ResSource *b) {
    return a->kind == b->kind && a->position == b->position && a->op == b->op &&
           a->datum.slot == b->datum.slot && a->datum.where == b->datum.where;
}

static bool is_blind(const ResSource *access) {
    return access->values.op->args[0] != RES_SLOT_NONE &&
           !res_bits_is_exact(access->values.address);
}

/* Sets @store if step @position writes as @load reads, through some pointer that is lost. */
static bool find_like_store(ResTrail *trail, const ResIrOp *load, ResPosition position,
                            ResSource *store) {
    const ResInstruction *step = res_trail_instruction(trail, position);
    if (!step || res_trail_summary(trail, position))
        return false;
    for (unsigned i = 0; i < step->op_count; i++) {
        const ResIrOp *op = &step->ops[i];
        if (op->code != RES_IR_STORE || op->width != load->width ||
            op->immediate != load->immediate ||
            res_trail_is_frame_base(trail, step->address, op->args[0]))
            continue;
        *store = (ResSource){.kind = RES_SOURCE_OPERATION,
                             .position = position,
                             .op = i,
                             .values = res_trail_operation(trail, RES_GUESSED, position, i)};
        store->datum = res_source_operand(store, 1);
        return is_blind(store);
    }
    return false;
}

bool res_trail_find_alias(ResTrail *trail, const ResSource *load, ResSource *store) {
    if (!res_source_is(load, RES_IR_LOAD) || !is_blind(load) || load->datum.where)
        return false;
    const ResSource pointer = find_pointer(trail, load);
    ResPosition oldest = MIN(pointer.position, load->position + MOST_STEPS);
    for (ResPosition at = load->position + 1, stores = 0; at <= oldest && stores < MOST_STORES;
         at++) {
        if (!find_like_store(trail, load->values.op, at, store))
            continue;
        stores++;
        const ResSource other = find_pointer(trail, store);
        if (is_same_value(&pointer, &other))
            return !res_bits_conflict(
                res_bits_truncate(store->datum.bits, res_datum_width(&load->datum)),
                load->datum.bits);
    }
    return false;
}
