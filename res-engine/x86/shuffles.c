/* Instructions that rearrange the elements of vectors, or combine neighbours. */
#include "x86/vector.h"

enum { LOW, HIGH };

/* Where an element of the result comes from.  Without a vector, it is zero. */
typedef struct {
    const Vector *vector;
    unsigned index;
} Pick;

/* The element of the result that is being picked. */
typedef struct {
    const Vector *a, *b;
    unsigned control; /* the immediate byte */
    unsigned variant;
    unsigned index;
    unsigned per_block, block_start, in_block;
} Place;

/* A run of bits that moves as one. */
typedef struct {
    Value lane;
    unsigned from, to, width;
} Field;

static Field field_for(Pick pick, unsigned width, unsigned to) {
    if (!pick.vector)
        return (Field){constant(0), to, to, width};
    unsigned from = pick.index * width;
    return (Field){pick.vector->lanes[from / LANE_BITS], from % LANE_BITS, to, width};
}

/* Later fields replace all of the lane above the first, which therefore need not be cut to size. */
static Value add_field(Lifter *lifter, Value lane, Field field) {
    Value bits =
        field.from == 0 ? field.lane : extract(lifter, field.width, field.lane, field.from);
    return field.to == 0 ? bits : insert(lifter, field.width, lane, bits, field.to);
}

static Value assemble_lane(Lifter *lifter, unsigned width, const Pick *picks) {
    Value lane = NO_VALUE;
    Field run = field_for(picks[0], width, 0);
    for (unsigned i = 1; i < LANE_BITS / width; i++) {
        Field next = field_for(picks[i], width, i * width);
        if (same_value(next.lane, run.lane) && next.from == run.from + run.width) {
            run.width += width;
            continue;
        }
        lane = add_field(lifter, lane, run);
        run = next;
    }
    return add_field(lifter, lane, run);
}

static Vector rearranged(Lifter *lifter, const Sources *in, unsigned variant,
                         Pick (*pick)(const Place *)) {
    unsigned width = lifter->row->width;
    Place place = {&in->a, &in->b, .variant = variant, .per_block = BLOCK_BITS / width};
    if (last_operand(lifter)->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        place.control = immediate_byte(lifter);

    Vector result = zero_vector();
    for (unsigned lane = 0; lane < res_x86_lane_count(lifter); lane++) {
        Pick picks[LANE_BITS / 8] = {0};
        for (unsigned i = 0; i < LANE_BITS / width; i++, place.index++) {
            place.in_block = place.index % place.per_block;
            place.block_start = place.index - place.in_block;
            picks[i] = pick(&place);
        }
        result.lanes[lane] = assemble_lane(lifter, width, picks);
    }
    return result;
}

static void rearrange_two(Lifter *lifter, Pick (*pick)(const Place *)) {
    Sources in = res_x86_read_sources(lifter);
    res_x86_write_vector(lifter, rearranged(lifter, &in, lifter->row->variant, pick));
}

/* With one source, both a and b are that. */
static void rearrange_one(Lifter *lifter, Pick (*pick)(const Place *)) {
    Vector source = res_x86_read_vector(lifter, res_x86_source(lifter, 0));
    res_x86_write_vector(
        lifter, rearranged(lifter, &(Sources){source, source}, lifter->row->variant, pick));
}

static unsigned one_of_four(const Place *place) {
    return place->control >> 2 * (place->index % 4) & 3;
}

/* The lower half of each block comes from a, and the upper half from b. */
static Pick pick_selected(const Place *place) {
    unsigned choice =
        place->per_block == 2 ? place->control >> place->index & 1 : one_of_four(place);
    return (Pick){place->in_block < place->per_block / 2 ? place->a : place->b,
                  place->block_start + choice};
}

static void lift_select_from_two(Lifter *lifter) {
    rearrange_two(lifter, pick_selected);
}

static void lift_select(Lifter *lifter) {
    /* vpermilps and vpermilpd also have a form that takes its selectors from a vector. */
    if (last_operand(lifter)->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        rearrange_one(lifter, pick_selected);
    else
        lifter->declined = true;
}

static Pick pick_among_four(const Place *place) {
    return (Pick){place->a, place->index / 4 * 4 + one_of_four(place)};
}

static void lift_select_lanes(Lifter *lifter) {
    if (last_operand(lifter)->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        rearrange_one(lifter, pick_among_four);
    else
        lifter->declined = true;
}

static Pick pick_in_half(const Place *place) {
    return place->in_block / 4 == place->variant ? pick_among_four(place)
                                                 : (Pick){place->a, place->index};
}

static void lift_select_in_half(Lifter *lifter) {
    rearrange_one(lifter, pick_in_half);
}

static Pick pick_block(const Place *place) {
    enum { UPPER_BLOCK = 1, FROM_B = 2, ZEROES = 8 };
    unsigned selector = place->control >> (place->block_start == 0 ? 0 : 4);
    if (selector & ZEROES)
        return (Pick){NULL, 0};
    return (Pick){selector & FROM_B ? place->b : place->a,
                  (selector & UPPER_BLOCK) * place->per_block + place->in_block};
}

static void lift_select_blocks(Lifter *lifter) {
    rearrange_two(lifter, pick_block);
}

static Pick pick_duplicate(const Place *place) {
    return (Pick){place->a, place->index / 2 * 2 + place->variant};
}

static void lift_duplicate(Lifter *lifter) {
    rearrange_one(lifter, pick_duplicate);
}

static Pick pick_interleaved(const Place *place) {
    unsigned start = place->block_start + place->variant * place->per_block / 2;
    return (Pick){place->index % 2 ? place->b : place->a, start + place->in_block / 2};
}

static void lift_interleave(Lifter *lifter) {
    rearrange_two(lifter, pick_interleaved);
}

/* Element by element, these would take up to sixteen operations a lane. */
static void lift_interleave_small(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Vector result = zero_vector();
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++) {
        unsigned from = i / BLOCK_LANES * BLOCK_LANES + lifter->row->variant;
        unsigned half = i % BLOCK_LANES + 2 * from;
        Value a = res_x86_element(lifter, &in.a, 32, half);
        Value b = res_x86_element(lifter, &in.b, 32, half);
        result.lanes[i] = binary(lifter, RES_OP_PACKED_INTERLEAVE, lifter->row->width, a, b);
    }
    res_x86_write_vector(lifter, result);
}

static Pick pick_blended(const Place *place) {
    return (Pick){place->control >> place->index % 8 & 1 ? place->b : place->a, place->index};
}

static void lift_blend(Lifter *lifter) {
    rearrange_two(lifter, pick_blended);
}

/* An @index beyond the block, on either side, gives zero. */
static Pick pick_in_block(const Place *place, const Vector *vector, unsigned index) {
    return (Pick){index < place->per_block ? vector : NULL, place->block_start + index};
}

static Pick pick_shifted(const Place *place) {
    return pick_in_block(place, place->a,
                         place->variant == HIGH ? place->in_block - place->control
                                                : place->in_block + place->control);
}

static void lift_shift_bytes(Lifter *lifter) {
    rearrange_one(lifter, pick_shifted);
}

static Pick pick_aligned(const Place *place) {
    unsigned index = place->in_block + place->control;
    return index < place->per_block ? pick_in_block(place, place->b, index)
                                    : pick_in_block(place, place->a, index - place->per_block);
}

static void lift_align(Lifter *lifter) {
    rearrange_two(lifter, pick_aligned);
}

static void lift_shuffle_bytes(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Vector result = zero_vector();
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++) {
        const Value *block = &in.a.lanes[i - i % BLOCK_LANES];
        result.lanes[i] =
            ternary(lifter, RES_OP_PACKED_SHUFFLE, 8, block[0], block[1], in.b.lanes[i]);
    }
    res_x86_write_vector(lifter, result);
}

static void lift_blend_by_signs(Lifter *lifter) {
    const Operand *first = &lifter->operands[is_legacy(lifter) ? 0 : 1];
    Vector a = res_x86_read_vector(lifter, first);
    Vector b = res_x86_read_vector(lifter, first + 1);
    /* The legacy forms have xmm0 here, as a hidden operand. */
    Vector signs = res_x86_read_vector(lifter, first + 2);
    Vector mask = res_x86_map(lifter, RES_OP_PACKED_LESS, lifter->row->width, signs, zero_vector());
    res_x86_write_vector(lifter, res_x86_blend(lifter, mask, b, a));
}

static void lift_narrow(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Vector result = zero_vector();
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++) {
        const Value *block = &(i % BLOCK_LANES ? &in.b : &in.a)->lanes[i - i % BLOCK_LANES];
        result.lanes[i] = binary(lifter, lifter->row->op, lifter->row->width, block[0], block[1]);
    }
    res_x86_write_vector(lifter, result);
}

/* The even or the odd elements of a, then of b. */
static Pick pick_alternate(const Place *place) {
    unsigned index = 2 * place->in_block + place->variant;
    return (Pick){index < place->per_block ? place->a : place->b,
                  place->block_start + index % place->per_block};
}

Sources res_x86_read_neighbours(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Vector even = rearranged(lifter, &in, LOW, pick_alternate);
    return (Sources){even, rearranged(lifter, &in, HIGH, pick_alternate)};
}

static void lift_horizontal(Lifter *lifter) {
    Sources in = res_x86_read_neighbours(lifter);
    res_x86_write_vector(lifter,
                         res_x86_map(lifter, lifter->row->op, lifter->row->width, in.a, in.b));
}

static Vector map_constant(Lifter *lifter, ResOperator op, unsigned width, Vector a, uint64_t b) {
    return res_x86_map(lifter, op, width, a, res_x86_uniform(constant(b)));
}

static Vector multiply_upper_words(Lifter *lifter, Vector a, Vector b) {
    a = map_constant(lifter, RES_OP_PACKED_SAR, 32, a, 16);
    b = map_constant(lifter, RES_OP_PACKED_SAR, 32, b, 16);
    return res_x86_map(lifter, RES_OP_PACKED_MUL, 32, a, b);
}

static void lift_multiply_and_add(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Vector odd = multiply_upper_words(lifter, in.a, in.b);
    in.a = map_constant(lifter, RES_OP_SHL, LANE_BITS, in.a, 16);
    in.b = map_constant(lifter, RES_OP_SHL, LANE_BITS, in.b, 16);
    Vector even = multiply_upper_words(lifter, in.a, in.b);
    res_x86_write_vector(lifter, res_x86_map(lifter, RES_OP_PACKED_ADD, 32, even, odd));
}

static void lift_sum_differences(Lifter *lifter) {
    const uint64_t each_word = UINT64_MAX / UINT16_MAX;
    Sources in = res_x86_read_sources(lifter);
    Vector larger = res_x86_map(lifter, RES_OP_PACKED_MAX, 8, in.a, in.b);
    Vector smaller = res_x86_map(lifter, RES_OP_PACKED_MIN, 8, in.a, in.b);
    Vector distances = res_x86_map(lifter, RES_OP_PACKED_SUB, 8, larger, smaller);
    Vector even = map_constant(lifter, RES_OP_AND, LANE_BITS, distances, each_word * UINT8_MAX);
    Vector odd = map_constant(lifter, RES_OP_PACKED_SHR, 16, distances, 8);
    Vector pairs = res_x86_map(lifter, RES_OP_ADD, LANE_BITS, even, odd);
    /* The product has the sum of the four words in its top word. */
    Vector sums = map_constant(lifter, RES_OP_MUL, LANE_BITS, pairs, each_word);
    res_x86_write_vector(lifter, map_constant(lifter, RES_OP_SHR, LANE_BITS, sums, 48));
}

static const Row rows[] = {
    {"shufps", lift_select_from_two, .width = 32},
    {"shufpd", lift_select_from_two, .width = 64},
    {"pshufd vpermilps", lift_select, .width = 32},
    {"vpermilpd", lift_select, .width = 64},
    {"vpermq vpermpd", lift_select_lanes, .width = 64},
    {"pshuflw", lift_select_in_half, .width = 16, .variant = LOW},
    {"pshufhw", lift_select_in_half, .width = 16, .variant = HIGH},
    {"vperm2i128 vperm2f128", lift_select_blocks, .width = 64},
    {"movsldup", lift_duplicate, .width = 32, .variant = LOW},
    {"movshdup", lift_duplicate, .width = 32, .variant = HIGH},
    {"movddup", lift_duplicate, .width = 64, .variant = LOW},
    {"punpcklbw", lift_interleave_small, .width = 8, .variant = LOW},
    {"punpckhbw", lift_interleave_small, .width = 8, .variant = HIGH},
    {"punpcklwd", lift_interleave_small, .width = 16, .variant = LOW},
    {"punpckhwd", lift_interleave_small, .width = 16, .variant = HIGH},
    {"punpckldq unpcklps", lift_interleave, .width = 32, .variant = LOW},
    {"punpckhdq unpckhps", lift_interleave, .width = 32, .variant = HIGH},
    {"punpcklqdq unpcklpd", lift_interleave, .width = 64, .variant = LOW},
    {"punpckhqdq unpckhpd", lift_interleave, .width = 64, .variant = HIGH},
    {"pblendw", lift_blend, .width = 16},
    {"blendps vpblendd", lift_blend, .width = 32},
    {"blendpd", lift_blend, .width = 64},
    {"pblendvb", lift_blend_by_signs, .width = 8},
    {"blendvps", lift_blend_by_signs, .width = 32},
    {"blendvpd", lift_blend_by_signs, .width = 64},
    {"pslldq", lift_shift_bytes, .width = 8, .variant = HIGH},
    {"psrldq", lift_shift_bytes, .width = 8, .variant = LOW},
    {"palignr", lift_align, .width = 8},
    {"pshufb", .lift = lift_shuffle_bytes},
    {"packuswb", lift_narrow, RES_OP_PACKED_NARROW, .width = 16},
    {"packusdw", lift_narrow, RES_OP_PACKED_NARROW, .width = 32},
    {"packsswb", lift_narrow, RES_OP_PACKED_NARROW_SIGNED, .width = 16},
    {"packssdw", lift_narrow, RES_OP_PACKED_NARROW_SIGNED, .width = 32},
    {"phaddw", lift_horizontal, RES_OP_PACKED_ADD, .width = 16},
    {"phaddd", lift_horizontal, RES_OP_PACKED_ADD, .width = 32},
    {"phsubw", lift_horizontal, RES_OP_PACKED_SUB, .width = 16},
    {"phsubd", lift_horizontal, RES_OP_PACKED_SUB, .width = 32},
    {"pmaddwd", .lift = lift_multiply_and_add},
    {"psadbw", .lift = lift_sum_differences},
};

const Table res_x86_shuffles = {rows, G_N_ELEMENTS(rows), .vector = true};
