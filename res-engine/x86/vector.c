#include "x86/vector.h"

Vector res_x86_uniform(Value lane) {
    Vector vector;
    for (unsigned i = 0; i < RES_VECTOR_LANES; i++)
        vector.lanes[i] = lane;
    return vector;
}

Value res_x86_replicate(Lifter *lifter, unsigned width, Value element) {
    if (width == 32)
        return insert(lifter, 32, element, element, 32);
    if (width == LANE_BITS)
        return element;
    return binary(lifter, RES_OP_MUL, LANE_BITS, low_bits(lifter, width, element),
                  constant(UINT64_MAX / res_width_mask(width)));
}

static unsigned register_lanes(const Operand *operand) {
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / LANE_BITS;
}

unsigned res_x86_lane_count(const Lifter *lifter) {
    unsigned count = BLOCK_LANES;
    for (unsigned i = 0; i < lifter->decoded->visible_count; i++)
        if (is_vector(&lifter->operands[i]))
            count = MAX(count, register_lanes(&lifter->operands[i]));
    return count;
}

const Operand *res_x86_source(const Lifter *lifter, unsigned before) {
    const Operand *last = last_operand(lifter);
    return last - (last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) - before;
}

static Value write_mask(const Lifter *lifter) {
    return old_value(res_x86_slot(lifter->decoded->instruction.avx.mask.reg));
}

static Value bits_for_lane(Lifter *lifter, unsigned width, Value bits, unsigned lane) {
    return extract(lifter, LANE_BITS / width, bits, lane * LANE_BITS / width);
}

/* Elements that the write mask leaves out are not accessed, so they cannot fault. */
static Value accessed_bytes(Lifter *lifter, unsigned lane) {
    if (!is_masked(lifter))
        return NO_VALUE;
    unsigned width = lifter->row->width;
    Value bits = bits_for_lane(lifter, width, write_mask(lifter), lane);
    if (width == 8)
        return bits;
    return unary(lifter, RES_OP_PACKED_SIGNS, 8, unary(lifter, RES_OP_PACKED_MASK, width, bits));
}

static Vector load_vector(Lifter *lifter, const Operand *operand) {
    if (has_embedded_broadcast(lifter))
        return res_x86_uniform(
            res_x86_replicate(lifter, operand->size, res_x86_read(lifter, operand)));
    Vector vector = zero_vector();
    Address address = res_x86_address(lifter, operand);
    for (unsigned i = 0; i * LANE_BITS < operand->size; i++)
        vector.lanes[i] =
            res_builder_load(&lifter->builder, MIN(operand->size, LANE_BITS), address.base,
                             address.offset + UINT64_C(8) * i, accessed_bytes(lifter, i));
    return vector;
}

Vector res_x86_read_vector(Lifter *lifter, const Operand *operand) {
    if (is_memory(operand))
        return load_vector(lifter, operand);
    Vector vector = zero_vector();
    unsigned count = is_vector(operand) ? register_lanes(operand) : 1;
    for (unsigned i = 0; i < count; i++)
        vector.lanes[i] = old_value(res_x86_slot(operand->reg.value) + i);
    return vector;
}

Sources res_x86_read_sources(Lifter *lifter) {
    Vector a = res_x86_read_vector(lifter, res_x86_source(lifter, 1));
    return (Sources){a, res_x86_read_vector(lifter, res_x86_source(lifter, 0))};
}

static void store_vector(Lifter *lifter, const Operand *operand, Vector vector) {
    Address address = res_x86_address(lifter, operand);
    for (unsigned i = 0; i * LANE_BITS < operand->size; i++)
        res_builder_store(&lifter->builder, MIN(operand->size, LANE_BITS), address.base,
                          address.offset + UINT64_C(8) * i, vector.lanes[i],
                          accessed_bytes(lifter, i));
}

void res_x86_write_vector(Lifter *lifter, Vector vector) {
    const Operand *destination = &lifter->operands[0];
    if (is_memory(destination)) {
        store_vector(lifter, destination, vector);
        return;
    }
    if (is_masked(lifter)) {
        bool zeroes = lifter->decoded->instruction.avx.mask.mode == ZYDIS_MASK_MODE_ZEROING;
        Vector mask = res_x86_spread(lifter, lifter->row->width, write_mask(lifter));
        vector = res_x86_blend(lifter, mask, vector,
                               zeroes ? zero_vector() : res_x86_read_vector(lifter, destination));
    }
    unsigned written = is_legacy(lifter) ? BLOCK_LANES : RES_VECTOR_LANES;
    for (unsigned i = 0; i < written; i++)
        assign(lifter, res_x86_slot(destination->reg.value) + i,
               i < register_lanes(destination) ? vector.lanes[i] : constant(0));
}

void res_x86_write_mask(Lifter *lifter, Value bits) {
    if (is_masked(lifter))
        bits = binary(lifter, RES_OP_AND, LANE_BITS, bits, write_mask(lifter));
    res_x86_write(lifter, &lifter->operands[0], bits);
}

Value res_x86_element(Lifter *lifter, const Vector *vector, unsigned width, unsigned index) {
    Value lane = vector->lanes[index * width / LANE_BITS];
    unsigned position = index * width % LANE_BITS;
    return position == 0 ? lane : extract(lifter, width, lane, position);
}

void res_x86_set_element(Lifter *lifter, Vector *vector, unsigned width, unsigned index,
                         Value element) {
    Value *lane = &vector->lanes[index * width / LANE_BITS];
    *lane = insert(lifter, width, *lane, element, index * width % LANE_BITS);
}

Vector res_x86_map(Lifter *lifter, ResOperator op, unsigned width, Vector a, Vector b) {
    Vector result = zero_vector();
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++)
        result.lanes[i] = binary(lifter, op, width, a.lanes[i], b.lanes[i]);
    return result;
}

Vector res_x86_blend(Lifter *lifter, Vector mask, Vector then, Vector otherwise) {
    Vector taken = res_x86_map(lifter, RES_OP_AND, LANE_BITS, mask, then);
    Vector kept =
        res_x86_map(lifter, RES_OP_AND, LANE_BITS, invert_vector(lifter, mask), otherwise);
    return res_x86_map(lifter, RES_OP_OR, LANE_BITS, taken, kept);
}

Value res_x86_signs(Lifter *lifter, unsigned width, Vector vector) {
    unsigned per_lane = LANE_BITS / width;
    Value bits = constant(0);
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++)
        bits = insert(lifter, per_lane, bits,
                      unary(lifter, RES_OP_PACKED_SIGNS, width, vector.lanes[i]), i * per_lane);
    return bits;
}

Vector res_x86_spread(Lifter *lifter, unsigned width, Value bits) {
    Vector vector = zero_vector();
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++)
        vector.lanes[i] =
            unary(lifter, RES_OP_PACKED_MASK, width, bits_for_lane(lifter, width, bits, i));
    return vector;
}
