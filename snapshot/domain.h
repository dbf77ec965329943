/* The values that an unknown may still have: some known bits, and unsigned bounds. */
#pragma once

#include "snapshot/operator.h"

typedef struct {
    ResBits bits;
    uint64_t low, high;
} ResDomain;

static inline ResDomain res_domain_of(ResBits bits) {
    return (ResDomain){bits, bits.value, bits.value | ~bits.known};
}

static inline bool res_domain_is_exact(const ResDomain *domain) {
    return domain->low == domain->high;
}

/* These narrow @domain, and return false if nothing is left of it. */

static inline bool res_domain_bound(ResDomain *domain, uint64_t low, uint64_t high) {
    if (low > domain->low)
        domain->low = low;
    if (high < domain->high)
        domain->high = high;
    if (domain->low > domain->high)
        return false;
    uint64_t differ = domain->low ^ domain->high;
    uint64_t common = differ ? ~(UINT64_MAX >> __builtin_clzll(differ)) : UINT64_MAX;
    ResBits prefix = {domain->low & common, common};
    if (res_bits_conflict(domain->bits, prefix))
        return false;
    domain->bits = res_bits_merge(domain->bits, prefix);
    if (!res_bits_is_exact(domain->bits))
        return true;
    bool inside = domain->low <= domain->bits.value && domain->bits.value <= domain->high;
    domain->low = domain->high = domain->bits.value;
    return inside;
}

static inline bool res_domain_learn(ResDomain *domain, uint64_t value, uint64_t known) {
    ResBits bits = {value & known, known};
    if (res_bits_conflict(domain->bits, bits))
        return false;
    if (!(known & ~domain->bits.known))
        return true;
    domain->bits = res_bits_merge(domain->bits, bits);
    return res_domain_bound(domain, domain->bits.value, domain->bits.value | ~domain->bits.known);
}

static inline bool res_domain_meet(ResDomain *domain, const ResDomain *other) {
    return res_domain_learn(domain, other->bits.value, other->bits.known) &&
           res_domain_bound(domain, other->low, other->high);
}

/* The domain of the low @width bits. */
static inline ResDomain res_domain_view(const ResDomain *domain, unsigned width) {
    uint64_t mask = res_width_mask(width);
    ResBits bits = res_bits_truncate(domain->bits, width);
    if ((domain->low ^ domain->high) & ~mask)
        return res_domain_of(bits);
    return (ResDomain){bits, domain->low & mask, domain->high & mask};
}

/* Applies what was learnt about such a view.  Its bounds carry over only if the rest is fixed. */
static inline bool res_domain_meet_view(ResDomain *domain, const ResDomain *view, unsigned width) {
    uint64_t mask = res_width_mask(width), upper = domain->low & ~mask;
    if (!res_domain_learn(domain, view->bits.value, view->bits.known & mask))
        return false;
    return upper != (domain->high & ~mask) ||
           res_domain_bound(domain, upper | view->low, upper | view->high);
}

/* How many low bits of argument @index the operator looks at. */
unsigned res_operator_view(ResOperator op, unsigned width, unsigned index);

/* Narrows @out and the views @args to what out = op(args) allows.  False if that is nothing. */
bool res_operator_infer(ResOperator op, unsigned width, ResDomain *out, ResDomain args[3]);
