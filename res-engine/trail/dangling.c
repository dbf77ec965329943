#include "trail/dangling.h"

enum { MOST_HOPS = 64 };

static bool is_on_stack(ResTrail *trail, ResPosition position, uint64_t address) {
    ResBits sp = res_trail_register(trail, RES_GUESSED, position, RES_RSP);
    const ResMapping *stack = res_core_mapping_at(trail->core, sp.value);
    return res_bits_is_exact(sp) && stack && res_range_contains(stack->range, address);
}

static bool takes_local_address(ResTrail *trail, const ResSource *source) {
    return (res_source_is(source, RES_OP_ADD) || res_source_is(source, RES_OP_COPY)) &&
           res_trail_is_frame_base(trail, res_trail_pc(trail, source->position),
                                   source->values.op->args[0]);
}

/* Whether step @taken_at is part of a call that had returned by @used_at, and @address lay in the
 * frame of that call. */
static bool has_returned(ResTrail *trail, ResPosition taken_at, ResPosition used_at,
                         uint64_t address) {
    /* Where the history begins inside that call, this ends just after its return. */
    while (used_at < taken_at && res_trail_step_over(trail, &used_at))
        ;
    ResBits sp = res_trail_register(trail, RES_GUESSED, used_at, RES_RSP);
    return used_at != taken_at && res_bits_is_exact(sp) && address < sp.value;
}

static bool find_stack_operand(ResTrail *trail, const ResSource *source, ResDatum *operand) {
    for (unsigned i = 0; res_source_is(source, RES_OP_ADD) && i < 2; i++) {
        *operand = res_source_operand(source, i);
        if (is_on_stack(trail, source->position, operand->bits.value))
            return true;
    }
    return false;
}

bool res_lineage_blame_escape(ResLineage *lineage, ResTrail *trail, const ResSource *load) {
    uint64_t address = load->values.address.value;
    if (!is_on_stack(trail, load->position, address))
        return false;
    unsigned kept = lineage->hops->len;
    ResDatum pointer = res_source_operand(load, 0);
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, pointer);
        ResHop hop = {RES_HOP_ESCAPE, RES_ROLE_ADDRESS, source.position, source};
        if (takes_local_address(trail, &source)) {
            if (!has_returned(trail, source.position, load->position, address))
                break;
            lineage->cause = (int)lineage->hops->len;
            g_array_append_val(lineage->hops, hop);
            return true;
        }
        hop.kind = res_source_copies(&source, &pointer) ? RES_HOP_COPY : RES_HOP_ADJUST;
        if (hop.kind == RES_HOP_ADJUST && !find_stack_operand(trail, &source, &pointer))
            break;
        g_array_append_val(lineage->hops, hop);
    }
    g_array_set_size(lineage->hops, kept);
    return false;
}
