/* The string comparisons of SSE4.2.  They work on masks with one bit for each character, and cut
 * those off at the string's end, so that unknown bytes beyond it do not matter. */
#include "x86/vector.h"

/* The variant. */
enum { GIVES_MASK = 1, HAS_LENGTHS = 2 };

/* The immediate byte. */
enum { WORDS = 0x01, SIGNED = 0x02, NEGATES = 0x10, ONLY_WITHIN = 0x20, HIGHEST_OR_WIDE = 0x40 };
enum { ANY_OF, IN_RANGES, EACH_EQUAL, SUBSTRING };

typedef struct {
    Vector characters;
    Value within; /* the characters before the end */
    Value ends;   /* whether there are fewer than fit */
} Text;

typedef struct {
    Lifter *lifter;
    unsigned control;
    unsigned width, count; /* of the characters */
    Text pattern, subject;
} Comparison;

static Value compare(const Comparison *comparison, ResOperator op, Vector a, Vector b) {
    Lifter *lifter = comparison->lifter;
    return res_x86_signs(lifter, comparison->width,
                         res_x86_map(lifter, op, comparison->width, a, b));
}

static Value both(const Comparison *comparison, Value a, Value b) {
    return binary(comparison->lifter, RES_OP_AND, comparison->count, a, b);
}

static Value either(const Comparison *comparison, Value a, Value b) {
    return binary(comparison->lifter, RES_OP_OR, comparison->count, a, b);
}

static Value opposite(const Comparison *comparison, Value a) {
    return invert(comparison->lifter, comparison->count, a);
}

static Value magnitude(Lifter *lifter, ResRegister slot) {
    unsigned width = lifter->decoded->instruction.operand_width == 64 ? 64 : 32;
    Value negated = binary(lifter, RES_OP_SUB, width, constant(0), old_value(slot));
    return choose(lifter, width, is_negative(lifter, width, old_value(slot)), negated,
                  old_value(slot));
}

static Text read_text(const Comparison *comparison, unsigned index, ResRegister length_slot) {
    Lifter *lifter = comparison->lifter;
    Text text = {.characters = res_x86_read_vector(lifter, &lifter->operands[index])};
    Value length;
    if (lifter->row->variant & HAS_LENGTHS) {
        length = magnitude(lifter, length_slot);
        text.ends = binary(lifter, RES_OP_BELOW, 64, length, constant(comparison->count));
    } else {
        Value nulls = compare(comparison, RES_OP_PACKED_EQUAL, text.characters, zero_vector());
        length = unary(lifter, RES_OP_TRAILING_ZEROS, comparison->count, nulls);
        text.ends = is_nonzero(lifter, comparison->count, nulls);
    }
    text.within = opposite(
        comparison, binary(lifter, RES_OP_SHL, comparison->count, constant(UINT64_MAX), length));
    return text;
}

static Vector pattern_character(const Comparison *comparison, unsigned index) {
    Lifter *lifter = comparison->lifter;
    Value character =
        res_x86_element(lifter, &comparison->pattern.characters, comparison->width, index);
    return res_x86_uniform(res_x86_replicate(lifter, comparison->width, character));
}

static Value occurrences(const Comparison *comparison, unsigned index) {
    return compare(comparison, RES_OP_PACKED_EQUAL, comparison->subject.characters,
                   pattern_character(comparison, index));
}

static Value if_in_pattern(const Comparison *comparison, unsigned index, Value then,
                           uint64_t otherwise) {
    Lifter *lifter = comparison->lifter;
    return choose(lifter, comparison->count, extract(lifter, 1, comparison->pattern.within, index),
                  then, constant(otherwise));
}

static Value match_any(const Comparison *comparison) {
    Value matches = constant(0);
    for (unsigned i = 0; i < comparison->count; i++)
        matches = either(comparison, matches,
                         if_in_pattern(comparison, i, occurrences(comparison, i), 0));
    return both(comparison, matches, comparison->subject.within);
}

static Value match_ranges(const Comparison *comparison) {
    ResOperator less = comparison->control & SIGNED ? RES_OP_PACKED_LESS : RES_OP_PACKED_BELOW;
    Vector subject = comparison->subject.characters;
    Value matches = constant(0);
    for (unsigned i = 0; i < comparison->count; i += 2) {
        Value under = compare(comparison, less, subject, pattern_character(comparison, i));
        Value over = compare(comparison, less, pattern_character(comparison, i + 1), subject);
        Value inside = opposite(comparison, either(comparison, under, over));
        matches = either(comparison, matches, if_in_pattern(comparison, i + 1, inside, 0));
    }
    return both(comparison, matches, comparison->subject.within);
}

/* Two strings that have both ended count as equal from there on. */
static Value match_each(const Comparison *comparison) {
    const Text *a = &comparison->pattern;
    const Text *b = &comparison->subject;
    Value equal = compare(comparison, RES_OP_PACKED_EQUAL, a->characters, b->characters);
    Value ended = opposite(comparison, either(comparison, a->within, b->within));
    return either(comparison, both(comparison, equal, both(comparison, a->within, b->within)),
                  ended);
}

/* A match may run past the end of the register. */
static Value match_substring(const Comparison *comparison) {
    unsigned count = comparison->count;
    Value starts = constant(res_width_mask(count));
    for (unsigned i = 0; i < count; i++) {
        Value found = both(comparison, occurrences(comparison, i), comparison->subject.within);
        Value moved = binary(comparison->lifter, RES_OP_SHR, count, found, constant(i));
        Value allowed = either(comparison, moved, constant(~res_width_mask(count - i)));
        starts = both(comparison, starts, if_in_pattern(comparison, i, allowed, UINT64_MAX));
    }
    return starts;
}

static Value match(const Comparison *comparison) {
    static Value (*const methods[])(const Comparison *) = {
        [ANY_OF] = match_any,
        [IN_RANGES] = match_ranges,
        [EACH_EQUAL] = match_each,
        [SUBSTRING] = match_substring,
    };
    Value matches = methods[comparison->control >> 2 & 3](comparison);
    if (!(comparison->control & NEGATES))
        return matches;
    if (!(comparison->control & ONLY_WITHIN))
        return opposite(comparison, matches);
    return binary(comparison->lifter, RES_OP_XOR, comparison->count, matches,
                  comparison->subject.within);
}

static void write_index(const Comparison *comparison, Value matches) {
    Lifter *lifter = comparison->lifter;
    unsigned count = comparison->count;
    Value index = unary(lifter, RES_OP_TRAILING_ZEROS, count, matches);
    if (comparison->control & HIGHEST_OR_WIDE) {
        Value above = unary(lifter, RES_OP_LEADING_ZEROS, count, matches);
        index = choose(lifter, 8, is_zero(lifter, count, matches), constant(count),
                       binary(lifter, RES_OP_XOR, 8, above, constant(count - 1)));
    }
    assign(lifter, RES_RCX, index);
}

static void write_xmm0(const Comparison *comparison, Value matches) {
    Lifter *lifter = comparison->lifter;
    Vector mask = zero_vector();
    mask.lanes[0] = matches;
    if (comparison->control & HIGHEST_OR_WIDE)
        mask = res_x86_spread(lifter, comparison->width, matches);
    for (unsigned i = 0; i < (is_legacy(lifter) ? BLOCK_LANES : RES_VECTOR_LANES); i++)
        assign(lifter, res_vector_lane(0, i), mask.lanes[i]);
}

static void lift_compare_strings(Lifter *lifter) {
    Comparison comparison = {.lifter = lifter, .control = immediate_byte(lifter)};
    comparison.width = comparison.control & WORDS ? 16 : 8;
    comparison.count = BLOCK_BITS / comparison.width;
    comparison.pattern = read_text(&comparison, 0, RES_RAX);
    comparison.subject = read_text(&comparison, 1, RES_RDX);

    Value matches = match(&comparison);
    if (lifter->row->variant & GIVES_MASK)
        write_xmm0(&comparison, matches);
    else
        write_index(&comparison, matches);
    res_x86_clear_flags(lifter);
    assign(lifter, RES_CF, is_nonzero(lifter, comparison.count, matches));
    assign(lifter, RES_ZF, comparison.subject.ends);
    assign(lifter, RES_SF, comparison.pattern.ends);
    res_x86_set_overflow(lifter, low_bits(lifter, 1, matches));
}

static const Row rows[] = {
    {"pcmpistri", .lift = lift_compare_strings},
    {"pcmpistrm", lift_compare_strings, .variant = GIVES_MASK},
    {"pcmpestri", lift_compare_strings, .variant = HAS_LENGTHS},
    {"pcmpestrm", lift_compare_strings, .variant = HAS_LENGTHS | GIVES_MASK},
};

const Table res_x86_text = {rows, G_N_ELEMENTS(rows), .vector = true};
