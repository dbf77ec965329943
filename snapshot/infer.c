/* What each operator's result says about its arguments, and what bounds say about its result. */
#include "snapshot/domain.h"

#include <glib.h>

unsigned res_operator_view(ResOperator op, unsigned width, unsigned index) {
    switch (op) {
    case RES_OP_EXTRACT: return 64;
    case RES_OP_INSERT: return index == 1 ? width : 64;
    case RES_OP_SELECT: return index == 0 ? 1 : width;
    case RES_OP_SIGN_EXTEND:
    case RES_OP_SHL:
    case RES_OP_SHR:
    case RES_OP_SAR:
    case RES_OP_ROTATE_LEFT: return index == 0 ? width : 64;
    default: return op < RES_OP_PACKED_EQUAL ? width : 64;
    }
}

static bool learn_bits(ResDomain *domain, ResBits bits) {
    return res_domain_learn(domain, bits.value, bits.known);
}

static bool learn_exact(ResDomain *domain, uint64_t value) {
    return res_domain_learn(domain, value, UINT64_MAX);
}

static bool equate(ResDomain *a, ResDomain *b) {
    return res_domain_meet(a, b) && res_domain_meet(b, a);
}

static bool exclude(ResDomain *domain, uint64_t value) {
    if (res_domain_is_exact(domain))
        return domain->low != value;
    uint64_t open = ~domain->bits.known;
    if (!(open & (open - 1)) && (value & ~open) == domain->bits.value)
        return learn_exact(domain, value ^ open);
    return res_domain_bound(domain, domain->low + (domain->low == value),
                            domain->high - (domain->high == value));
}

static bool disjoint(const ResDomain *a, const ResDomain *b) {
    return res_bits_conflict(a->bits, b->bits) || a->high < b->low || b->high < a->low;
}

/* out = a + b or a - b.  Bounds carry over where both ends wrap alike. */
static bool infer_sum(ResOperator op, unsigned width, ResDomain *out, const ResDomain *a,
                      const ResDomain *b) {
    uint64_t mask = res_width_mask(width), spread_a = a->high - a->low, spread_b = b->high - b->low;
    uint64_t low = (op == RES_OP_ADD ? a->low + b->low : a->low - b->high) & mask;
    bool whole = spread_b <= mask - spread_a && spread_a + spread_b <= mask - low;
    return learn_bits(out, res_operator_apply(op, width, a->bits, b->bits, RES_BITS_UNKNOWN)) &&
           (!whole || res_domain_bound(out, low, low + spread_a + spread_b));
}

static bool infer_addition(unsigned width, ResDomain *sum, ResDomain *a, ResDomain *b) {
    return infer_sum(RES_OP_ADD, width, sum, a, b) && infer_sum(RES_OP_SUB, width, a, sum, b) &&
           infer_sum(RES_OP_SUB, width, b, sum, a);
}

static bool infer_factor(unsigned width, ResDomain *out, ResDomain *a, const ResDomain *b) {
    if (!res_domain_is_exact(b) || !b->low)
        return true;
    uint64_t mask = res_width_mask(width), factor = b->low;
    if (a->high <= mask / factor && !(res_domain_bound(out, a->low * factor, a->high * factor) &&
                                      res_domain_bound(a, out->low / factor, out->high / factor)))
        return false;
    /* An odd factor has an inverse, which Newton's method finds three bits at first, doubling. */
    unsigned shift = (unsigned)__builtin_ctzll(factor);
    uint64_t odd = factor >> shift, inverse = odd;
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    uint64_t open = ~out->bits.known & mask;
    unsigned settled = open ? (unsigned)__builtin_ctzll(open) : width;
    return settled <= shift || res_domain_learn(a, (out->bits.value >> shift) * inverse,
                                                res_width_mask(settled - shift));
}

static uint64_t zeros(const ResDomain *domain) {
    return domain->bits.known & ~domain->bits.value;
}

static bool infer_logic(ResOperator op, const ResDomain *out, ResDomain *a, const ResDomain *b) {
    uint64_t ones = out->bits.value;
    if (op == RES_OP_AND)
        return res_domain_learn(a, ones, ones | (zeros(out) & b->bits.value));
    if (op == RES_OP_OR)
        return res_domain_learn(a, ones, zeros(out) | (ones & zeros(b)));
    return res_domain_learn(a, ones ^ b->bits.value, out->bits.known & b->bits.known);
}

static bool infer_shift(ResOperator op, unsigned width, ResDomain *out, ResDomain *a,
                        uint64_t count) {
    uint64_t mask = res_width_mask(width), known = out->bits.known & mask;
    if (op == RES_OP_ROTATE_LEFT)
        return learn_bits(a, res_operator_apply(op, width, out->bits,
                                                res_bits_exact(width - count % width),
                                                RES_BITS_UNKNOWN));
    if (count >= width)
        return true;
    if (op == RES_OP_SHL) {
        ResDomain factor = res_domain_of(res_bits_exact(UINT64_C(1) << count));
        return res_domain_learn(a, out->bits.value >> count, known >> count) &&
               infer_factor(width, out, a, &factor);
    }
    if (!res_domain_learn(a, out->bits.value << count, known << count & mask))
        return false;
    return op == RES_OP_SAR ||
           (res_domain_bound(out, a->low >> count, a->high >> count) &&
            res_domain_bound(a, out->low << count, out->high << count | res_width_mask(count)));
}

static bool infer_equal(ResDomain *out, ResDomain *a, ResDomain *b) {
    if (disjoint(a, b))
        return learn_exact(out, 0);
    if (!res_domain_is_exact(out))
        return true;
    if (out->low)
        return equate(a, b);
    return (!res_domain_is_exact(b) || exclude(a, b->low)) &&
           (!res_domain_is_exact(a) || exclude(b, a->low));
}

static bool infer_below(ResDomain *out, ResDomain *a, ResDomain *b) {
    if (a->high < b->low || a->low >= b->high)
        return learn_exact(out, a->high < b->low);
    if (!res_domain_is_exact(out))
        return true;
    if (out->low)
        return res_domain_bound(a, 0, b->high - 1) && res_domain_bound(b, a->low + 1, UINT64_MAX);
    return res_domain_bound(a, b->low, UINT64_MAX) && res_domain_bound(b, 0, a->high);
}

/* Flipping the sign bit turns signed order into unsigned order, and back. */
static ResDomain flip_sign(const ResDomain *domain, unsigned width) {
    uint64_t sign = UINT64_C(1) << (width - 1);
    ResBits bits = {domain->bits.value ^ (sign & domain->bits.known), domain->bits.known};
    if (!(bits.known & sign))
        return res_domain_of(bits);
    return (ResDomain){bits, domain->low ^ sign, domain->high ^ sign};
}

static bool infer_less(unsigned width, ResDomain *out, ResDomain *a, ResDomain *b) {
    ResDomain left = flip_sign(a, width), right = flip_sign(b, width);
    if (!infer_below(out, &left, &right))
        return false;
    left = flip_sign(&left, width);
    right = flip_sign(&right, width);
    return res_domain_meet(a, &left) && res_domain_meet(b, &right);
}

static bool infer_select(ResDomain *out, ResDomain args[3]) {
    if (disjoint(out, &args[1]) && !learn_exact(&args[0], 0))
        return false;
    if (disjoint(out, &args[2]) && !learn_exact(&args[0], 1))
        return false;
    if (res_domain_is_exact(&args[0]))
        return equate(out, &args[args[0].low ? 1 : 2]);
    return res_domain_bound(out, MIN(args[1].low, args[2].low), MAX(args[1].high, args[2].high));
}

static bool infer_sign_extend(unsigned width, ResDomain *out, ResDomain *a, unsigned to) {
    uint64_t sign = UINT64_C(1) << (width - 1), copies = res_width_mask(to) & ~(sign - 1);
    if (!res_domain_learn(a, out->bits.value, out->bits.known & res_width_mask(width)))
        return false;
    if (out->bits.known & copies && !res_domain_learn(a, out->bits.value & copies ? sign : 0, sign))
        return false;
    return !(zeros(a) & sign) || equate(out, a);
}

static bool infer_packed_equal(unsigned width, ResDomain *out, ResDomain *a, ResDomain *b) {
    for (unsigned at = 0; at < 64; at += width) {
        uint64_t element = res_width_mask(width) << at;
        if (out->bits.value & element) {
            if (!res_domain_learn(out, element, element) ||
                !res_domain_learn(a, b->bits.value, b->bits.known & element) ||
                !res_domain_learn(b, a->bits.value, a->bits.known & element))
                return false;
        } else if (out->bits.known & element && !res_domain_learn(out, 0, element)) {
            return false;
        }
    }
    return true;
}

/* Bit i of @mask is the sign of element i of @elements. */
static bool infer_signs(unsigned width, ResDomain *mask, ResDomain *elements) {
    ResBits signs = RES_BITS_UNKNOWN;
    for (unsigned i = 0; i < 64 / width; i++) {
        signs.value |= (mask->bits.value >> i & 1) << ((i + 1) * width - 1);
        signs.known |= (mask->bits.known >> i & 1) << ((i + 1) * width - 1);
    }
    return learn_bits(elements, signs);
}

static bool infer_zero_run(ResOperator op, unsigned width, ResDomain *out, ResDomain *a) {
    if (!res_domain_bound(out, 0, width))
        return false;
    if (out->low == width)
        return learn_exact(a, 0);
    unsigned run = (unsigned)out->low;
    bool leading = op == RES_OP_LEADING_ZEROS;
    uint64_t clear = leading ? ~res_width_mask(width - run) : res_width_mask(run);
    uint64_t set = res_domain_is_exact(out) ? UINT64_C(1) << (leading ? width - 1 - run : run) : 0;
    return res_domain_learn(a, set, clear | set);
}

static bool infer_arguments(ResOperator op, unsigned width, ResDomain *out, ResDomain args[3]) {
    ResDomain *a = &args[0], *b = &args[1], *c = &args[2];
    uint64_t mask = res_width_mask(width);
    switch (op) {
    case RES_OP_COPY: return equate(out, a);
    case RES_OP_SIGN_EXTEND: return infer_sign_extend(width, out, a, (unsigned)b->low);
    case RES_OP_EXTRACT:
        return res_domain_learn(a, out->bits.value << b->low, (out->bits.known & mask) << b->low);
    case RES_OP_INSERT:
        return res_domain_learn(a, out->bits.value, out->bits.known & ~(mask << c->low)) &&
               res_domain_learn(b, out->bits.value >> c->low, out->bits.known >> c->low & mask);
    case RES_OP_SELECT: return infer_select(out, args);
    case RES_OP_ADD: return infer_addition(width, out, a, b);
    case RES_OP_SUB: return infer_addition(width, a, out, b);
    case RES_OP_MUL: return infer_factor(width, out, a, b) && infer_factor(width, out, b, a);
    case RES_OP_AND:
    case RES_OP_OR:
    case RES_OP_XOR: return infer_logic(op, out, a, b) && infer_logic(op, out, b, a);
    case RES_OP_SHL:
    case RES_OP_SHR:
    case RES_OP_SAR:
    case RES_OP_ROTATE_LEFT:
        return !res_domain_is_exact(b) || infer_shift(op, width, out, a, b->low);
    case RES_OP_EQUAL: return infer_equal(out, a, b);
    case RES_OP_BELOW: return infer_below(out, a, b);
    case RES_OP_LESS: return infer_less(width, out, a, b);
    case RES_OP_TRAILING_ZEROS:
    case RES_OP_LEADING_ZEROS: return infer_zero_run(op, width, out, a);
    case RES_OP_SWAP_BYTES:
        return learn_bits(a, res_operator_apply(op, width, out->bits, b->bits, c->bits));
    case RES_OP_PACKED_EQUAL: return infer_packed_equal(width, out, a, b);
    case RES_OP_PACKED_SIGNS: return infer_signs(width, out, a);
    default: return true;
    }
}

static bool infer_result(ResOperator op, unsigned width, ResDomain *out, const ResDomain args[3]) {
    return learn_bits(out, res_operator_apply(op, width, args[0].bits, args[1].bits, args[2].bits));
}

bool res_operator_infer(ResOperator op, unsigned width, ResDomain *out, ResDomain args[3]) {
    if (!infer_result(op, width, out, args))
        return false;
    uint64_t before = args[0].bits.known & args[1].bits.known & args[2].bits.known;
    if (before == UINT64_MAX)
        return true;
    ResBits a = args[0].bits, b = args[1].bits, c = args[2].bits;
    if (!infer_arguments(op, width, out, args))
        return false;
    bool learnt = a.known != args[0].bits.known || b.known != args[1].bits.known ||
                  c.known != args[2].bits.known;
    return !learnt || infer_result(op, width, out, args);
}
