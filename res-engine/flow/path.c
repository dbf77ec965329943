#include "flow/path.h"

#include <string.h>

/* A longer path forgets what it computes from there on. */
enum { MAX_TERMS = 4096, MAX_STORES = 64, MAX_GUARDS = 16 };
/* Terms share arguments, so the work of looking into one doubles with each level. */
enum { MAX_DEPTH = 8 };

typedef struct {
    const Term *base; /* or NULL */
    uint64_t offset;
} Address;

typedef struct {
    Address address;
    unsigned width;
    const Term *value; /* NULL if anything may have changed */
} Store;

/* The low @width bits of @subject are at most @most. */
typedef struct {
    const Term *subject;
    unsigned width;
    uint64_t most;
} Guard;

struct Path {
    Term terms[MAX_TERMS];
    Store stores[MAX_STORES]; /* a ring */
    Guard guards[MAX_GUARDS];
    unsigned term_count, store_count, guard_count;
    const Term *slots[RES_SLOT_COUNT]; /* NULL until read or written */
};

/* Equal to nothing, itself included. */
static const Term forgotten = {.code = RES_IR_UNKNOWN, .width = 64};

Path *res_flow_path_new(void) {
    return g_new(Path, 1);
}

void res_flow_path_free(Path *path) {
    g_free(path);
}

static const Term *make(Path *path, Term term) {
    if (path->term_count == MAX_TERMS)
        return &forgotten;
    path->terms[path->term_count] = term;
    return &path->terms[path->term_count++];
}

static const Term *constant(Path *path, uint64_t number) {
    return make(path, (Term){.code = TERM_CONSTANT, .width = 64, .number = number});
}

static const Term *opaque(Path *path, unsigned width) {
    return make(path, (Term){.code = TERM_OPAQUE, .width = width});
}

static bool is_constant(const Term *term) {
    return term && term->code == TERM_CONSTANT;
}

static bool same(const Term *a, const Term *b, unsigned depth) {
    if (a == b)
        return a != &forgotten;
    if (!a || !b || !depth || a->code != b->code || a->code == TERM_OPAQUE ||
        a->width != b->width || a->number != b->number || a->version != b->version)
        return false;
    for (unsigned i = 0; i < 3; i++)
        if (!same(a->args[i], b->args[i], depth - 1))
            return false;
    return true;
}

/* The simplest term that has the same low @width bits. */
static const Term *low_part(const Term *term, unsigned width) {
    while (term->width >= width) {
        if (term->code == RES_OP_COPY || term->code == RES_OP_SIGN_EXTEND)
            term = term->args[0];
        else if (term->code == RES_OP_INSERT && term->args[2]->number == 0)
            term = term->args[1];
        else
            break;
    }
    return term;
}

/* Running */

static const Term *argument(Path *path, const ResIrOp *op, unsigned index) {
    ResSlot slot = op->args[index];
    if (slot == RES_SLOT_NONE)
        return NULL;
    if (slot == RES_SLOT_IMMEDIATE)
        return constant(path, op->immediate);
    if (!path->slots[slot])
        path->slots[slot] = opaque(path, 64);
    return path->slots[slot];
}

static Address address_of(Path *path, const ResIrOp *op) {
    Address address = {argument(path, op, 0), op->immediate};
    while (address.base && address.base->code == RES_OP_ADD && address.base->width == 64 &&
           is_constant(address.base->args[1]))
        address = (Address){address.base->args[0], address.offset + address.base->args[1]->number};
    return is_constant(address.base) ? (Address){NULL, address.offset + address.base->number}
                                     : address;
}

static void store(Path *path, Store written) {
    path->stores[path->store_count++ % MAX_STORES] = written;
}

static const Term *load(Path *path, Address address, unsigned width) {
    unsigned version = path->store_count;
    for (; version && path->store_count - version < MAX_STORES; version--) {
        const Store *earlier = &path->stores[(version - 1) % MAX_STORES];
        if (!earlier->value || !same(earlier->address.base, address.base, MAX_DEPTH))
            break;
        uint64_t distance = address.offset - earlier->address.offset;
        if (distance == 0 && width <= earlier->width)
            return width == 64 ? earlier->value
                               : make(path, (Term){RES_OP_COPY, width, .args = {earlier->value}});
        if (distance < earlier->width / 8 || -distance < width / 8)
            break;
    }
    return make(path, (Term){RES_IR_LOAD, width, {address.base}, address.offset, version});
}

static const Term *apply(Path *path, const ResIrOp *op) {
    Term term = {.code = op->code, .width = op->width};
    ResBits bits[3];
    bool all_constant = true;
    for (unsigned i = 0; i < 3; i++) {
        term.args[i] = argument(path, op, i);
        all_constant &= !term.args[i] || is_constant(term.args[i]);
        bits[i] = res_bits_exact(term.args[i] ? term.args[i]->number : 0);
        if (term.args[i] == &forgotten)
            return &forgotten;
    }
    if (op->code == RES_OP_COPY && op->width == 64)
        return term.args[0];
    ResBits result = all_constant
                         ? res_operator_apply(op->code, op->width, bits[0], bits[1], bits[2])
                         : RES_BITS_UNKNOWN;
    return res_bits_is_exact(result) ? constant(path, result.value) : make(path, term);
}

static void run_op(Path *path, const ResIrOp *op) {
    if (op->code < RES_OP_COUNT)
        path->slots[op->out] = apply(path, op);
    else if (op->code == RES_IR_LOAD && op->args[1] == RES_SLOT_NONE)
        path->slots[op->out] = load(path, address_of(path, op), op->width);
    else if (op->code <= RES_IR_LOAD)
        path->slots[op->out] = opaque(path, op->width);
    else if (op->code == RES_IR_STORE && op->args[2] == RES_SLOT_NONE)
        store(path, (Store){address_of(path, op), op->width, argument(path, op, 1)});
    else
        store(path, (Store){0});
}

static void run_site(Path *path, const Site *site) {
    const ResInstruction *instruction = site->instruction;
    if (instruction->control == RES_CONTROL_CALL) {
        for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
            if (!res_call_preserves(site, slot))
                path->slots[slot] = NULL;
    } else {
        for (unsigned i = 0; i < instruction->op_count; i++)
            run_op(path, &instruction->ops[i]);
    }
    if (instruction->control == RES_CONTROL_CALL || instruction->control == RES_CONTROL_SYSCALL)
        store(path, (Store){0});
}

/* Notes that @subject is at most @limit, or below it if @strictly. */
static void add_guard(Path *path, const Term *subject, const Term *limit, unsigned width,
                      bool strictly) {
    uint64_t most = limit->number & res_width_mask(width);
    if (is_constant(limit) && most >= strictly && path->guard_count < MAX_GUARDS)
        path->guards[path->guard_count++] = (Guard){subject, width, most - strictly};
}

static bool compare_the_same(const Term *a, const Term *b) {
    return a->width == b->width && same(a->args[0], b->args[0], MAX_DEPTH) &&
           same(a->args[1], b->args[1], MAX_DEPTH);
}

static void assume(Path *path, const Term *condition, bool holds) {
    condition = low_part(condition, 1);
    const Term *a = condition->args[0], *b = condition->args[1];
    if (condition->code == RES_OP_XOR && is_constant(b)) {
        assume(path, a, holds ^ (b->number & 1));
    } else if (condition->code == RES_OP_BELOW) {
        add_guard(path, holds ? a : b, holds ? b : a, condition->width, holds);
    } else if (condition->code == RES_OP_OR && a->code == RES_OP_BELOW && b->code == RES_OP_EQUAL &&
               compare_the_same(a, b)) {
        add_guard(path, a->args[!holds], a->args[holds], a->width, !holds);
    }
}

const Term *res_flow_path_run(Path *path, const Link *links, unsigned count) {
    path->term_count = path->store_count = path->guard_count = 0;
    memset((void *)path->slots, 0, sizeof path->slots);
    const Values *start = &links[count - 1].node->values;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (start->constant >> slot & 1)
            path->slots[slot] = constant(path, start->values[slot]);
    for (unsigned i = count; i-- > 0;) {
        const Node *node = links[i].node;
        for (const Site *site = node->first; site; site = res_site_following(site))
            run_site(path, site);
        if (node->last->instruction->control == RES_CONTROL_BRANCH &&
            path->slots[RES_SLOT_CONDITION])
            assume(path, path->slots[RES_SLOT_CONDITION], links[i].kind == RES_EDGE_JUMP);
    }
    return path->slots[RES_SLOT_TARGET] ? path->slots[RES_SLOT_TARGET] : &forgotten;
}

/* Bounds */

static Bound bound(const Path *path, const Term *term, unsigned width, unsigned depth);

static Bound tighter(Bound a, Bound b) {
    return a.most < b.most || (a.most == b.most && a.compared) ? a : b;
}

static Bound bound_by_shape(const Path *path, const Term *term, unsigned width, unsigned depth) {
    const Bound any = {res_width_mask(width), false};
    if (term->code == TERM_CONSTANT)
        return (Bound){term->number & any.most, false};
    if (!depth || term->code == RES_OP_INSERT)
        return any;
    const Term *a = term->args[0], *b = term->args[1];
    unsigned narrow = MIN(width, term->width);
    const Bound whole = {res_width_mask(narrow), false};
    switch (term->code) {
    case RES_OP_COPY: return bound(path, a, narrow, depth - 1);
    case RES_OP_SIGN_EXTEND: {
        Bound before = bound(path, a, narrow, depth - 1);
        return before.most <= whole.most / 2 ? before : any;
    }
    case RES_OP_AND:
        return tighter(bound(path, a, narrow, depth - 1), bound(path, b, narrow, depth - 1));
    case RES_OP_SHR: {
        if (!is_constant(b) || b->number >= 64)
            return whole;
        Bound before = bound(path, a, term->width, depth - 1);
        return tighter(whole, (Bound){before.most >> b->number, before.compared});
    }
    default: return whole;
    }
}

static Bound bound(const Path *path, const Term *term, unsigned width, unsigned depth) {
    term = low_part(term, width);
    Bound best = bound_by_shape(path, term, width, depth);
    for (const Guard *guard = path->guards; guard < path->guards + path->guard_count; guard++) {
        unsigned common = MIN(width, guard->width);
        /* Compilers check 32 bits and index with 64 where they know the rest to be zero. */
        bool covers = guard->width >= MIN(width, 32) || best.most <= res_width_mask(guard->width);
        if (covers && same(low_part(term, common), low_part(guard->subject, common), MAX_DEPTH))
            best = tighter(best, (Bound){guard->most, true});
    }
    return best;
}

Bound res_flow_path_bound(const Path *path, const Term *term) {
    return bound(path, term, 64, MAX_DEPTH);
}

/* Linear forms */

static Linear scaled(Linear linear, uint64_t factor) {
    return (Linear){linear.offset * factor, linear.scale * factor, linear.index};
}

static bool fits(const Path *path, Linear linear, unsigned width) {
    uint64_t most;
    return width == 64 || !linear.index ||
           (!__builtin_mul_overflow(res_flow_path_bound(path, linear.index).most, linear.scale,
                                    &most) &&
            !__builtin_add_overflow(most, linear.offset, &most) && most <= res_width_mask(width));
}

static Linear linear(const Path *path, const Term *term, unsigned depth) {
    const Linear itself = {0, 1, term};
    if (is_constant(term))
        return (Linear){term->number, 0, NULL};
    if (!depth ||
        (term->code != RES_OP_ADD && term->code != RES_OP_SHL && term->code != RES_OP_MUL))
        return itself;
    /* Taking a checked index apart would lose the check. */
    if (res_flow_path_bound(path, term).compared)
        return itself;
    Linear a = linear(path, term->args[0], depth - 1), b = linear(path, term->args[1], depth - 1);
    Linear result;
    if (term->code == RES_OP_ADD) {
        if (a.index && b.index && !same(a.index, b.index, MAX_DEPTH))
            return itself;
        result = (Linear){a.offset + b.offset, a.scale + b.scale, a.index ? a.index : b.index};
    } else if (b.index || b.offset >= 64) {
        return itself;
    } else {
        result = scaled(a, term->code == RES_OP_SHL ? UINT64_C(1) << b.offset : b.offset);
    }
    return fits(path, result, term->width) ? result : itself;
}

Linear res_flow_path_linear(const Path *path, const Term *term) {
    return term ? linear(path, term, MAX_DEPTH) : (Linear){0};
}
