/* Adds nodes to a builder, leaving out those whose result is plain without them. */
#include "x86/builder.h"

void res_builder_init(Builder *builder) {
    *builder = (Builder){.nodes = g_array_sized_new(FALSE, FALSE, sizeof(Node), 16)};
}

void res_builder_deinit(Builder *builder) {
    g_array_unref(builder->nodes);
}

static Value append(Builder *builder, Node node, unsigned result_bits) {
    g_array_append_val(builder->nodes, node);
    return (Value){VALUE_RESULT, result_bits, builder->nodes->len - 1};
}

static Value in_slot(Builder *builder, Value value) {
    if (value.kind != VALUE_CONSTANT)
        return value;
    return append(builder, (Node){RES_OP_COPY, 64, RES_SLOT_NONE, {value}, 0}, value.bits);
}

static Value truncated(Builder *builder, Value value, unsigned width) {
    if (value.bits <= width)
        return value;
    if (value.kind == VALUE_CONSTANT)
        return constant(value.number & res_width_mask(width));
    return append(builder, (Node){RES_OP_COPY, (uint8_t)width, RES_SLOT_NONE, {value}, 0}, width);
}

static bool is_constant(Value value, uint64_t number, unsigned width) {
    return value.kind == VALUE_CONSTANT && ((value.number ^ number) & res_width_mask(width)) == 0;
}

static Value fold_same_arguments(Builder *builder, unsigned code, unsigned width, Value a) {
    switch (code) {
    case RES_OP_AND:
    case RES_OP_OR: return truncated(builder, a, width);
    case RES_OP_XOR:
    case RES_OP_SUB:
    case RES_OP_PACKED_SUB:
    case RES_OP_PACKED_LESS: return constant(0);
    case RES_OP_PACKED_EQUAL: return constant(UINT64_MAX);
    default: return NO_VALUE;
    }
}

/* For when @other is constant and @value need not be. */
static Value fold_commutative(Builder *builder, unsigned code, unsigned width, Value value,
                              Value other) {
    bool zero = is_constant(other, 0, width);
    bool ones = is_constant(other, UINT64_MAX, width);
    if ((code == RES_OP_AND && zero) || (code == RES_OP_OR && ones))
        return truncated(builder, other, width);
    if (code == RES_OP_AND ? ones : zero)
        return truncated(builder, value, width);
    return NO_VALUE;
}

static Value fold_identity(Builder *builder, unsigned code, unsigned width, const Value args[3]) {
    Value a = args[0];
    Value b = args[1];
    switch (code) {
    case RES_OP_COPY: return truncated(builder, a, width);
    case RES_OP_SELECT:
        return a.kind == VALUE_CONSTANT ? truncated(builder, a.number & 1 ? b : args[2], width)
                                        : NO_VALUE;
    case RES_OP_INSERT:
        return a.bits <= width && args[2].number == 0 ? truncated(builder, b, width) : NO_VALUE;
    case RES_OP_SIGN_EXTEND: return b.number == width ? truncated(builder, a, width) : NO_VALUE;
    case RES_OP_EXTRACT:
    case RES_OP_SUB:
    case RES_OP_SHL:
    case RES_OP_SHR: return is_constant(b, 0, 64) ? truncated(builder, a, width) : NO_VALUE;
    case RES_OP_ADD:
    case RES_OP_AND:
    case RES_OP_OR:
    case RES_OP_XOR:
        return a.kind == VALUE_CONSTANT ? fold_commutative(builder, code, width, b, a)
                                        : fold_commutative(builder, code, width, a, b);
    default: return NO_VALUE;
    }
}

/* What the operator gives for any run, from the constants and widths of its arguments alone. */
static ResBits foresee(unsigned code, unsigned width, const Value args[3]) {
    ResBits bits[3];
    for (unsigned i = 0; i < 3; i++)
        bits[i] = args[i].kind == VALUE_CONSTANT
                      ? res_bits_exact(args[i].number)
                      : res_bits_truncate(RES_BITS_UNKNOWN, args[i].bits);
    return res_operator_apply((ResOperator)code, width, bits[0], bits[1], bits[2]);
}

Value res_builder_apply(Builder *builder, unsigned code, unsigned width, Value a, Value b,
                        Value c) {
    Node node = {(uint8_t)code, (uint8_t)width, RES_SLOT_NONE, {a, b, c}, 0};
    unsigned result_bits = width;
    if (code < RES_OP_COUNT) {
        ResBits result = foresee(code, width, node.args);
        if (res_bits_is_exact(result))
            return constant(result.value);
        result_bits = constant(result.value | ~result.known).bits;

        Value folded = same_value(a, b) ? fold_same_arguments(builder, code, width, a) : NO_VALUE;
        if (folded.kind == VALUE_NONE)
            folded = fold_identity(builder, code, width, node.args);
        if (folded.kind != VALUE_NONE)
            return folded;
    }

    /* There is room for one immediate.  The last gets it, as some operators require. */
    Value immediate = NO_VALUE;
    for (unsigned i = 3; i-- > 0;) {
        if (immediate.kind == VALUE_NONE && node.args[i].kind == VALUE_CONSTANT)
            immediate = node.args[i];
        if (!same_value(node.args[i], immediate))
            node.args[i] = in_slot(builder, node.args[i]);
    }
    return append(builder, node, result_bits);
}

Value res_builder_load(Builder *builder, unsigned width, Value base, uint64_t offset, Value bytes) {
    Node node = {RES_IR_LOAD, (uint8_t)width, RES_SLOT_NONE, {NO_VALUE}, offset};
    node.args[0] = in_slot(builder, base);
    node.args[1] = in_slot(builder, bytes);
    return append(builder, node, width);
}

void res_builder_store(Builder *builder, unsigned width, Value base, uint64_t offset, Value value,
                       Value bytes) {
    Node node = {RES_IR_STORE, (uint8_t)width, RES_SLOT_NONE, {NO_VALUE}, offset};
    node.args[0] = in_slot(builder, base);
    node.args[1] = in_slot(builder, value);
    node.args[2] = in_slot(builder, bytes);
    append(builder, node, 0);
}
