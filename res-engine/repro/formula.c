#include "repro/formula.h"

#include "repro/tally.h"

#include <string.h>

/* Beyond these, values count as constants: that bounds a run's memory, and every recursion. */
enum { MOST_NODES = 1 << 20, MOST_TABLES = 1 << 13, DEEPEST = 6000 };

enum { FIRST_INDEX_SIZE = 1 << 10, BOUND_DEPTH = 6 };

void res_formula_init(ResFormula *formula) {
    *formula = (ResFormula){.index = g_new0(ResNodeId, FIRST_INDEX_SIZE),
                            .index_size = FIRST_INDEX_SIZE,
                            .domains = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            .symbols = g_hash_table_new(NULL, NULL),
                            .parts = g_hash_table_new(NULL, NULL)};
    RES_PUSH(formula->nodes) = (ResFormulaNode){.op = RES_NODE_CONSTANT};
}

void res_formula_deinit(ResFormula *formula) {
    g_free(formula->nodes.items);
    g_free(formula->tables.items);
    g_free(formula->index);
    g_hash_table_destroy(formula->domains);
    g_hash_table_destroy(formula->symbols);
    g_hash_table_destroy(formula->parts);
}

static ResNodeId *place_in_index(const ResFormula *formula, const ResFormulaNode *node) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (node->symbol ? node->width : node->value) * odd + node->op;
    for (unsigned i = 0; i < 3; i++)
        hash = (hash + node->args[i]) * odd;
    for (hash >>= 32;; hash++) {
        ResNodeId *place = &formula->index[hash & (formula->index_size - 1)];
        const ResFormulaNode *there = res_node(formula, *place);
        if (!*place ||
            (there->op == node->op && there->width == node->width && there->value == node->value &&
             !memcmp(there->args, node->args, sizeof node->args)))
            return place;
    }
}

static ResNodeId intern(ResFormula *formula, ResFormulaNode node) {
    if (2 * formula->nodes.count > formula->index_size) {
        g_free(formula->index);
        formula->index = g_new0(ResNodeId, formula->index_size *= 4);
        for (ResNodeId id = 1; id < formula->nodes.count; id++)
            if (res_node(formula, id)->op != RES_NODE_SYMBOL)
                *place_in_index(formula, res_node(formula, id)) = id;
    }
    ResNodeId *place = place_in_index(formula, &node);
    if (!*place) {
        *place = formula->nodes.count;
        RES_PUSH(formula->nodes) = node;
    }
    return *place;
}

ResNodeId res_formula_constant(ResFormula *formula, uint64_t value) {
    return intern(formula, (ResFormulaNode){.op = RES_NODE_CONSTANT,
                                            .bits = (uint8_t)(value ? g_bit_storage(value) : 0),
                                            .shape = (uint32_t)res_mix(1, value),
                                            .value = value});
}

ResNodeId res_formula_symbol(ResFormula *formula, ResInputPart part, uint64_t value) {
    gpointer key = GSIZE_TO_POINTER((uint64_t)part.input << 32 | part.offset);
    ResNodeId id = GPOINTER_TO_UINT(g_hash_table_lookup(formula->symbols, key));
    if (id)
        return id;
    id = formula->nodes.count;
    uint8_t bits = part.offset == RES_OFFSET_LENGTH ? 32 : 8;
    RES_PUSH(formula->nodes) = (ResFormulaNode){
        .op = RES_NODE_SYMBOL, .width = bits, .bits = bits, .symbol = id, .value = value};
    g_hash_table_insert(formula->symbols, key, GUINT_TO_POINTER(id));
    g_hash_table_insert(formula->parts, GUINT_TO_POINTER(id), key);
    return id;
}

ResInputPart res_formula_part(const ResFormula *formula, ResNodeId symbol) {
    uint64_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(formula->parts, GUINT_TO_POINTER(symbol)));
    return (ResInputPart){(uint32_t)(key >> 32), (uint32_t)key};
}

uint64_t res_formula_compute(const ResFormula *formula, const ResFormulaNode *node,
                             const uint64_t *args) {
    if (node->op == RES_NODE_TABLE)
        return formula->tables.items[args[1]].entries[args[0] % RES_BYTE_VALUES];
    return res_operator_apply(node->op, node->width, res_bits_exact(args[0]),
                              res_bits_exact(args[1]), res_bits_exact(args[2]))
        .value;
}

static unsigned result_bits(const ResFormula *formula, const ResFormulaNode *node) {
    const ResFormulaNode *a = res_node(formula, node->args[0]),
                         *b = res_node(formula, node->args[1]),
                         *c = res_node(formula, node->args[2]);
    switch (node->op) {
    case RES_OP_SIGN_EXTEND: return (unsigned)b->value;
    case RES_OP_INSERT: return MAX(a->bits, (unsigned)c->value + node->width);
    case RES_OP_SELECT: return MAX(b->bits, c->bits);
    case RES_OP_AND: return MIN(a->bits, b->bits);
    case RES_OP_OR:
    case RES_OP_XOR: return MAX(a->bits, b->bits);
    case RES_OP_EQUAL ... RES_OP_EVEN_PARITY: return 1;
    case RES_OP_PACKED_SIGNS: return 64 / MAX(node->width, 1U);
    default: return node->op < RES_OP_PACKED_EQUAL ? node->width : 64;
    }
}

static ResNodeId make(ResFormula *formula, unsigned op, unsigned width, const ResNodeId *args) {
    ResFormulaNode node = {.op = (uint8_t)op, .width = (uint8_t)width, .shape = op << 8 | width};
    uint64_t values[3];
    for (unsigned i = 0; i < 3; i++) {
        const ResFormulaNode *arg = res_node(formula, node.args[i] = args[i]);
        values[i] = arg->value;
        node.shape = (uint32_t)res_mix(node.shape, (uint64_t)arg->shape << 32);
        node.depth = (uint16_t)MAX(node.depth, arg->depth + 1);
        if (arg->symbol)
            node.symbol =
                node.symbol && node.symbol != arg->symbol ? RES_MANY_SYMBOLS : arg->symbol;
    }
    node.value = res_formula_compute(formula, &node, values);
    node.bits = (uint8_t)MIN(result_bits(formula, &node), 64);
    if (!node.symbol || !node.bits || node.depth > DEEPEST || formula->nodes.count > MOST_NODES)
        return res_formula_constant(formula, node.value);
    return intern(formula, node);
}

ResNodeId res_formula_bits(ResFormula *formula, ResNodeId id, unsigned shift, unsigned width) {
    ResFormulaNode node = *res_node(formula, id);
    if (shift >= node.bits)
        return res_formula_constant(formula, 0);
    if (!shift && width >= node.bits)
        return id;
    width = MIN(width, node.bits - shift);
    unsigned from = (unsigned)res_node(formula, node.args[node.op == RES_OP_INSERT ? 2 : 1])->value;
    if (node.op == RES_OP_EXTRACT)
        return res_formula_bits(formula, node.args[0], from + shift, width);
    if (node.op == RES_OP_INSERT && shift >= from && shift + width <= from + node.width)
        return res_formula_bits(formula, node.args[1], shift - from, width);
    if ((node.op == RES_OP_INSERT && (shift + width <= from || shift >= from + node.width)) ||
        (node.op == RES_OP_SIGN_EXTEND && shift + width <= node.width))
        return res_formula_bits(formula, node.args[0], shift, width);
    return make(formula, RES_OP_EXTRACT, width,
                (ResNodeId[]){id, res_formula_constant(formula, shift), 0});
}

static bool is_zero(const ResFormula *formula, ResNodeId id) {
    return !res_node(formula, id)->bits;
}

ResNodeId res_formula_apply(ResFormula *formula, ResOperator op, unsigned width, ResNodeId a,
                            ResNodeId b, ResNodeId c) {
    if (op == RES_OP_COPY || op == RES_OP_EXTRACT)
        return res_formula_bits(formula, a, op == RES_OP_COPY ? 0 : res_node(formula, b)->value,
                                width);
    /* Bits that the operator ignores would only add inputs that do not matter. */
    bool shifts = op >= RES_OP_SHL && op <= RES_OP_ROTATE_LEFT;
    if (op < RES_OP_PACKED_EQUAL) {
        a = op == RES_OP_INSERT ? a
                                : res_formula_bits(formula, a, 0, op == RES_OP_SELECT ? 1 : width);
        b = shifts || op == RES_OP_SIGN_EXTEND ? b : res_formula_bits(formula, b, 0, width);
        c = op == RES_OP_INSERT ? c : res_formula_bits(formula, c, 0, width);
    }
    bool adds = op == RES_OP_ADD || op == RES_OP_OR || op == RES_OP_XOR;
    if (op == RES_OP_SELECT && (!res_node(formula, a)->symbol || b == c))
        return res_node(formula, a)->value ? b : c;
    if (((adds || shifts || op == RES_OP_SUB) && is_zero(formula, b)) ||
        ((op == RES_OP_AND || op == RES_OP_OR) && a == b) ||
        (op == RES_OP_SIGN_EXTEND && res_node(formula, a)->bits < width))
        return a;
    if (adds && is_zero(formula, a))
        return b;
    if ((op == RES_OP_XOR || op == RES_OP_SUB) && a == b)
        return res_formula_constant(formula, 0);
    return make(formula, op, width, (ResNodeId[]){a, b, c});
}

ResNodeId res_formula_with(ResFormula *formula, ResOperator op, unsigned width, ResNodeId a,
                           uint64_t b) {
    return res_formula_apply(formula, op, width, a, res_formula_constant(formula, b), 0);
}

ResNodeId res_formula_join(ResFormula *formula, const ResNodeId *bytes, unsigned count) {
    /* Most loads read back what one store wrote. */
    const ResFormulaNode *first = res_node(formula, bytes[0]);
    ResNodeId whole = first->op == RES_OP_EXTRACT ? first->args[0] : bytes[0];
    unsigned same = 0;
    while (same < count && res_formula_bits(formula, whole, 8 * same, 8) == bytes[same])
        same++;
    ResNodeId joined = same ? res_formula_bits(formula, whole, 0, 8 * same) : bytes[0];
    for (unsigned i = MAX(same, 1); i < count; i++)
        if (!is_zero(formula, bytes[i]))
            joined = res_formula_apply(formula, RES_OP_INSERT, 8, joined, bytes[i],
                                       res_formula_constant(formula, (uint64_t)8 * i));
    return joined;
}

ResNodeId res_formula_look_up(ResFormula *formula, ResNodeId symbol, const ResNodeTable *table) {
    enum { RECENT = 8 };
    uint32_t count = formula->tables.count, number = count - MIN(count, RECENT);
    while (number < count && memcmp(&formula->tables.items[number], table, sizeof *table) != 0)
        number++;
    if (number == MOST_TABLES)
        return res_formula_constant(formula, table->entries[res_node(formula, symbol)->value]);
    if (number == count)
        RES_PUSH(formula->tables) = *table;
    ResNodeId id = make(formula, RES_NODE_TABLE, 64,
                        (ResNodeId[]){symbol, res_formula_constant(formula, number), 0});
    /* A table's number varies from run to run. */
    uint64_t shape = 0;
    for (unsigned byte = 0; byte < RES_BYTE_VALUES; byte++)
        shape = res_mix(shape + 1, table->entries[byte]);
    res_node(formula, id)->shape = (uint32_t)shape;
    return id;
}

bool *res_formula_assign(ResFormula *formula, const GArray *changes) {
    bool *changed = g_new0(bool, formula->nodes.count);
    ResNodeId first = formula->nodes.count;
    for (guint i = 0; i < changes->len; i++) {
        ResAssignment change = g_array_index(changes, ResAssignment, i);
        res_node(formula, change.symbol)->value = change.value;
        changed[change.symbol] = true;
        first = MIN(first, change.symbol);
    }
    for (ResNodeId id = first; id < formula->nodes.count; id++) {
        ResFormulaNode *node = res_node(formula, id);
        if (!changed[node->args[0]] && !changed[node->args[1]] && !changed[node->args[2]])
            continue;
        uint64_t old = node->value, args[3];
        for (unsigned i = 0; i < 3; i++)
            args[i] = res_node(formula, node->args[i])->value;
        node->value = res_formula_compute(formula, node, args);
        changed[id] = node->value != old;
        if (changed[id])
            g_hash_table_remove(formula->domains, GUINT_TO_POINTER(id));
    }
    return changed;
}

ResNodeId res_formula_sole_byte(const ResFormula *formula, ResNodeId id) {
    ResNodeId symbol = res_node(formula, id)->symbol;
    return symbol != RES_MANY_SYMBOLS && res_node(formula, symbol)->bits == 8 ? symbol : 0;
}

static const ResNodeTable *tabulate(const ResFormula *formula, ResNodeId id, GHashTable *done) {
    ResNodeTable *table = g_hash_table_lookup(done, GUINT_TO_POINTER(id));
    if (table)
        return table;
    const ResFormulaNode *node = res_node(formula, id);
    g_hash_table_insert(done, GUINT_TO_POINTER(id), table = g_new(ResNodeTable, 1));
    if (node->op == RES_NODE_CONSTANT || node->op == RES_NODE_SYMBOL) {
        for (unsigned byte = 0; byte < RES_BYTE_VALUES; byte++)
            table->entries[byte] = node->symbol ? byte : node->value;
        return table;
    }
    const ResNodeTable *a = tabulate(formula, node->args[0], done),
                       *b = tabulate(formula, node->args[1], done),
                       *c = tabulate(formula, node->args[2], done);
    for (unsigned byte = 0; byte < RES_BYTE_VALUES; byte++)
        table->entries[byte] = res_formula_compute(
            formula, node, (uint64_t[]){a->entries[byte], b->entries[byte], c->entries[byte]});
    return table;
}

void res_formula_tabulate(const ResFormula *formula, ResNodeId id, ResNodeTable *table) {
    g_autoptr(GHashTable) done = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    *table = *tabulate(formula, id, done);
}

const ResByteSet *res_formula_domain(const ResFormula *formula, ResNodeId id) {
    ResByteSet *set = g_hash_table_lookup(formula->domains, GUINT_TO_POINTER(id));
    if (set)
        return set;
    g_hash_table_insert(formula->domains, GUINT_TO_POINTER(id), set = g_new0(ResByteSet, 1));
    ResNodeTable table;
    res_formula_tabulate(formula, id, &table);
    for (unsigned byte = 0; byte < RES_BYTE_VALUES; byte++)
        set->words[byte / 64] |= (uint64_t)(table.entries[byte] == res_node(formula, id)->value)
                                 << byte % 64;
    return set;
}

static void bound(const ResFormula *formula, ResNodeId id, unsigned depth, uint64_t ends[2]) {
    const ResFormulaNode *node = res_node(formula, id);
    ends[0] = node->symbol ? 0 : node->value;
    ends[1] = node->symbol ? res_width_mask(node->bits) : node->value;
    if (node->op == RES_OP_TRAILING_ZEROS || node->op == RES_OP_LEADING_ZEROS)
        ends[1] = node->width;
    if (!depth || !node->symbol || node->op == RES_NODE_SYMBOL)
        return;
    uint64_t a[2], b[2], c[2], high;
    bound(formula, node->args[0], depth - 1, a);
    bound(formula, node->args[1], depth - 1, b);
    if (node->op == RES_OP_ADD && g_uint64_checked_add(&high, a[1], b[1]) && high <= ends[1]) {
        ends[0] = a[0] + b[0];
        ends[1] = high;
    } else if (node->op == RES_OP_SHL && b[1] < 32 && a[1] <= ends[1] >> b[1]) {
        ends[0] = a[0] << b[0];
        ends[1] = a[1] << b[1];
    } else if ((node->op == RES_OP_EXTRACT && !b[1] && a[1] <= ends[1]) ||
               (node->op == RES_OP_SIGN_EXTEND && a[1] <= res_width_mask(node->width - 1U))) {
        memcpy(ends, a, sizeof a);
    } else if (node->op == RES_OP_SELECT) {
        bound(formula, node->args[2], depth - 1, c);
        ends[0] = MIN(b[0], c[0]);
        ends[1] = MAX(b[1], c[1]);
    }
}

void res_formula_bound(const ResFormula *formula, ResNodeId id, uint64_t *low, uint64_t *high) {
    uint64_t ends[2];
    bound(formula, id, BOUND_DEPTH, ends);
    *low = ends[0];
    *high = ends[1];
}
