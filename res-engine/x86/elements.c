/* Moves of single elements and halves into and out of vector registers. */
#include "x86/vector.h"

enum { VEX_REGISTER_COUNT = 16 };

static void write_element(Lifter *lifter, unsigned width, Value element) {
    const Operand *destination = &lifter->operands[0];
    res_x86_write(lifter, destination,
                  is_memory(destination) ? element : low_bits(lifter, width, element));
}

/* movd and movq. */
static void lift_move_low(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Value element = res_x86_read(lifter, &lifter->operands[1]);
    if (!is_vector(&lifter->operands[0])) {
        write_element(lifter, width, element);
        return;
    }
    Vector result = zero_vector();
    res_x86_set_element(lifter, &result, width, 0, element);
    res_x86_write_vector(lifter, result);
}

static void replace_element(Lifter *lifter, unsigned index) {
    Sources in = res_x86_read_sources(lifter);
    res_x86_set_element(lifter, &in.a, lifter->row->width, index, in.b.lanes[0]);
    res_x86_write_vector(lifter, in.a);
}

/* movss and movsd keep the rest of the register, unless they load. */
static void lift_move_scalar(Lifter *lifter) {
    if (is_memory(&lifter->operands[0]) || is_memory(&lifter->operands[1]))
        lift_move_low(lifter);
    else
        replace_element(lifter, 0);
}

static void copy_out(Lifter *lifter, unsigned index) {
    unsigned width = lifter->row->width;
    Vector source = res_x86_read_vector(lifter, &lifter->operands[1]);
    write_element(lifter, width, res_x86_element(lifter, &source, width, index));
}

static void lift_move_lane(Lifter *lifter) {
    if (is_memory(&lifter->operands[0]))
        copy_out(lifter, lifter->row->variant);
    else
        replace_element(lifter, lifter->row->variant);
}

static void lift_high_to_low(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    in.a.lanes[0] = in.b.lanes[1];
    res_x86_write_vector(lifter, in.a);
}

static void lift_insert(Lifter *lifter) {
    replace_element(lifter, immediate_byte(lifter) % (BLOCK_BITS / lifter->row->width));
}

static void lift_extract(Lifter *lifter) {
    copy_out(lifter, immediate_byte(lifter) % (BLOCK_BITS / lifter->row->width));
}

static void lift_insert_single(Lifter *lifter) {
    unsigned control = immediate_byte(lifter);
    Sources in = res_x86_read_sources(lifter);
    unsigned from = is_memory(res_x86_source(lifter, 0)) ? 0 : control >> 6;
    res_x86_set_element(lifter, &in.a, 32, control >> 4 & 3,
                        res_x86_element(lifter, &in.b, 32, from));
    for (unsigned i = 0; i < 4; i++)
        if (control >> i & 1)
            res_x86_set_element(lifter, &in.a, 32, i, constant(0));
    res_x86_write_vector(lifter, in.a);
}

static unsigned first_lane_of_part(const Lifter *lifter) {
    unsigned width = lifter->row->width;
    return immediate_byte(lifter) * width / LANE_BITS % res_x86_lane_count(lifter);
}

static void lift_insert_part(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    for (unsigned i = 0; i < lifter->row->width / LANE_BITS; i++)
        in.a.lanes[first_lane_of_part(lifter) + i] = in.b.lanes[i];
    res_x86_write_vector(lifter, in.a);
}

static void lift_extract_part(Lifter *lifter) {
    Vector source = res_x86_read_vector(lifter, &lifter->operands[1]);
    Vector part = zero_vector();
    for (unsigned i = 0; i < lifter->row->width / LANE_BITS; i++)
        part.lanes[i] = source.lanes[first_lane_of_part(lifter) + i];
    res_x86_write_vector(lifter, part);
}

static void lift_broadcast(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Vector vector = res_x86_read_vector(lifter, &lifter->operands[1]);
    if (width < LANE_BITS)
        vector.lanes[0] = res_x86_replicate(lifter, width, vector.lanes[0]);
    unsigned period = MAX(width / LANE_BITS, 1);
    for (unsigned i = period; i < RES_VECTOR_LANES; i++)
        vector.lanes[i] = vector.lanes[i - period];
    res_x86_write_vector(lifter, vector);
}

/* The variant is the width of the source's elements. */
static void lift_widen(Lifter *lifter) {
    unsigned width = lifter->row->width;
    unsigned narrow = lifter->row->variant;
    Vector source = res_x86_read_vector(lifter, &lifter->operands[1]);
    Vector result = zero_vector();
    for (unsigned i = 0; i < element_count(lifter, width); i++) {
        Value element = res_x86_element(lifter, &source, narrow, i);
        res_x86_set_element(lifter, &result, width, i,
                            lifter->row->op == RES_OP_SIGN_EXTEND
                                ? sign_extend(lifter, narrow, element, width)
                                : low_bits(lifter, narrow, element));
    }
    res_x86_write_vector(lifter, result);
}

static void lift_zero_from_lane(Lifter *lifter) {
    for (unsigned vector = 0; vector < VEX_REGISTER_COUNT; vector++)
        for (unsigned lane = lifter->row->variant; lane < RES_VECTOR_LANES; lane++)
            assign(lifter, res_vector_lane(vector, lane), constant(0));
}

static const Row rows[] = {
    {"movd", lift_move_low, .width = 32},
    {"movq", lift_move_low, .width = 64},
    {"movss", lift_move_scalar, .width = 32},
    {"movsd", lift_move_scalar, .width = 64},
    {"movlps movlpd", lift_move_lane, .width = 64, .variant = 0},
    {"movhps movhpd movlhps", lift_move_lane, .width = 64, .variant = 1},
    {"movhlps", .lift = lift_high_to_low},
    {"pinsrb", lift_insert, .width = 8},
    {"pinsrw", lift_insert, .width = 16},
    {"pinsrd", lift_insert, .width = 32},
    {"pinsrq", lift_insert, .width = 64},
    {"insertps", .lift = lift_insert_single},
    {"pextrb", lift_extract, .width = 8},
    {"pextrw", lift_extract, .width = 16},
    {"pextrd extractps", lift_extract, .width = 32},
    {"pextrq", lift_extract, .width = 64},
    {"vinserti128 vinsertf128 vinserti32x4 vinserti64x2", lift_insert_part, .width = 128},
    {"vinserti32x8 vinserti64x4", lift_insert_part, .width = 256},
    {"vextracti128 vextractf128 vextracti32x4 vextracti64x2", lift_extract_part, .width = 128},
    {"vextracti32x8 vextracti64x4", lift_extract_part, .width = 256},
    {"vpbroadcastb", lift_broadcast, .width = 8},
    {"vpbroadcastw", lift_broadcast, .width = 16},
    {"vpbroadcastd vbroadcastss", lift_broadcast, .width = 32},
    {"vpbroadcastq vbroadcastsd", lift_broadcast, .width = 64},
    {"vbroadcasti128 vbroadcastf128 vbroadcasti32x4", lift_broadcast, .width = 128},
    {"pmovzxbw", lift_widen, RES_OP_COPY, 16, 8},
    {"pmovzxbd", lift_widen, RES_OP_COPY, 32, 8},
    {"pmovzxbq", lift_widen, RES_OP_COPY, 64, 8},
    {"pmovzxwd", lift_widen, RES_OP_COPY, 32, 16},
    {"pmovzxwq", lift_widen, RES_OP_COPY, 64, 16},
    {"pmovzxdq", lift_widen, RES_OP_COPY, 64, 32},
    {"pmovsxbw", lift_widen, RES_OP_SIGN_EXTEND, 16, 8},
    {"pmovsxbd", lift_widen, RES_OP_SIGN_EXTEND, 32, 8},
    {"pmovsxbq", lift_widen, RES_OP_SIGN_EXTEND, 64, 8},
    {"pmovsxwd", lift_widen, RES_OP_SIGN_EXTEND, 32, 16},
    {"pmovsxwq", lift_widen, RES_OP_SIGN_EXTEND, 64, 16},
    {"pmovsxdq", lift_widen, RES_OP_SIGN_EXTEND, 64, 32},
    {"vzeroupper", lift_zero_from_lane, .variant = BLOCK_LANES},
    {"vzeroall", lift_zero_from_lane, .variant = 0},
};

const Table res_x86_elements = {rows, G_N_ELEMENTS(rows), .vector = true};
