/* Most conditions are about one byte, and trying its values is far quicker than Z3. */
#include "repro/solve.h"

/* Lengths that are tried in turn. */
enum { TRIED_LENGTHS = 4200 };

/* Of so few symbols, each is tried by itself first. */
enum { FEW_SYMBOLS = 3 };

/* With more symbols than this, only the latest ones are free. */
enum { MOST_FREE_SYMBOLS = 256 };

typedef struct {
    const ResFlip *flip;
    const ResFormula *formula;
    uint32_t size;   /* of the part of the formula that matters */
    GArray *symbols; /* that are free */
    GArray *kept;    /* the earlier decisions' nodes that depend on them */
    bool *varies;
    uint64_t *values;
    uint32_t *stamps, stamp; /* a value counts if it has the current stamp */
} Problem;

static ResAssignment *symbol_at(const Problem *problem, guint index) {
    return &g_array_index(problem->symbols, ResAssignment, index);
}

static uint64_t evaluate(Problem *problem, ResNodeId id) {
    const ResFormulaNode *node = res_node(problem->formula, id);
    if (!problem->varies[id])
        return node->value;
    if (problem->stamps[id] != problem->stamp) {
        uint64_t args[3];
        for (unsigned i = 0; i < 3; i++)
            args[i] = evaluate(problem, node->args[i]);
        problem->values[id] = res_formula_compute(problem->formula, node, args);
        problem->stamps[id] = problem->stamp;
    }
    return problem->values[id];
}

static bool holds(Problem *problem) {
    problem->stamp++;
    for (guint i = 0; i < problem->symbols->len; i++) {
        problem->values[symbol_at(problem, i)->symbol] = symbol_at(problem, i)->value;
        problem->stamps[symbol_at(problem, i)->symbol] = problem->stamp;
    }
    uint64_t value = evaluate(problem, problem->flip->node);
    for (uint32_t i = 0; i < problem->flip->avoided_count; i++)
        if (problem->flip->avoided[i] == value)
            return false;
    for (guint i = problem->kept->len; i-- > 0;) {
        ResNodeId id = g_array_index(problem->kept, ResNodeId, i);
        if (evaluate(problem, id) != res_node(problem->formula, id)->value)
            return false;
    }
    return true;
}

/* Frees the symbols of the flipped node and of those in .kept, and lists what depends on them. */
static void widen(Problem *problem) {
    g_autofree bool *reached = g_new0(bool, problem->size);
    reached[problem->flip->node] = true;
    for (guint i = 0; i < problem->kept->len; i++)
        reached[g_array_index(problem->kept, ResNodeId, i)] = true;
    for (ResNodeId id = problem->size; id-- > 1;) {
        const ResFormulaNode *node = res_node(problem->formula, id);
        if (!reached[id])
            continue;
        reached[node->args[0]] = reached[node->args[1]] = reached[node->args[2]] = true;
        if (node->op == RES_NODE_SYMBOL && !problem->varies[id] &&
            (node->bits == 8 || !problem->flip->keeps_lengths) &&
            problem->symbols->len < MOST_FREE_SYMBOLS) {
            g_array_append_val(problem->symbols, ((ResAssignment){id, node->value}));
            problem->varies[id] = true;
        }
    }
    bool *varies = problem->varies;
    for (ResNodeId id = 1; id < problem->size; id++) {
        const ResNodeId *args = res_node(problem->formula, id)->args;
        varies[id] |= varies[args[0]] || varies[args[1]] || varies[args[2]];
    }
    g_array_set_size(problem->kept, 0);
    for (uint32_t i = 0; i < problem->flip->count; i++) {
        const ResDecision *decision = &problem->flip->before[i];
        if (decision->kind != RES_DECISION_PROBE && varies[decision->node])
            g_array_append_val(problem->kept, decision->node);
    }
}

/* Letters come first, since people will read the input. */
static bool try_values(Problem *problem, ResAssignment *symbol) {
    const ResFormulaNode *node = res_node(problem->formula, symbol->symbol);
    bool is_byte = node->bits == 8;
    for (unsigned i = 0; i < (is_byte ? RES_BYTE_VALUES : TRIED_LENGTHS); i++) {
        enum { LETTERS = 0x7f - 'a', PRINTABLE = 0x7f - ' ' };
        symbol->value = !is_byte        ? (node->value + i) % TRIED_LENGTHS
                        : i < LETTERS   ? 'a' + i
                        : i < PRINTABLE ? ' ' + i - LETTERS
                                        : (0x7f + i - PRINTABLE) % RES_BYTE_VALUES;
        if (holds(problem))
            return true;
    }
    symbol->value = node->value;
    return false;
}

static bool ask_z3(ResModelFinder *finder, Problem *problem) {
    if (!res_model_finder_find(finder, problem->flip, problem->kept, problem->varies,
                               problem->symbols))
        return false;
    for (guint i = 0; i < problem->symbols->len; i++) {
        ResAssignment *symbol = symbol_at(problem, i);
        uint64_t found = symbol->value;
        symbol->value = res_node(problem->formula, symbol->symbol)->value;
        if (symbol->value != found && !holds(problem))
            symbol->value = found;
    }
    return true;
}

static bool solve(ResModelFinder *finder, Problem *problem) {
    widen(problem);
    guint count = problem->symbols->len;
    for (guint i = 0; i < count && count <= FEW_SYMBOLS; i++)
        if (try_values(problem, symbol_at(problem, i)))
            return true;
    if (problem->flip->is_quick)
        return false;
    if (count > 1 && ask_z3(finder, problem))
        return true;
    widen(problem);
    return problem->symbols->len > count && ask_z3(finder, problem);
}

GArray *res_flip_solve(ResModelFinder *finder, const ResFlip *flip) {
    uint32_t size = flip->node + 1;
    for (uint32_t i = 0; i < flip->count; i++)
        size = MAX(size, flip->before[i].node + 1);
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(ResAssignment));
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(ResNodeId));
    g_autofree bool *varies = g_new0(bool, size);
    g_autofree uint64_t *values = g_new(uint64_t, size);
    g_autofree uint32_t *stamps = g_new0(uint32_t, size);
    Problem problem = {flip, flip->formula, size, symbols, kept, varies, values, stamps, 0};
    if (!solve(finder, &problem))
        return NULL;
    for (guint i = symbols->len; i-- > 0;)
        if (symbol_at(&problem, i)->value ==
            res_node(flip->formula, symbol_at(&problem, i)->symbol)->value)
            g_array_remove_index_fast(symbols, i);
    return g_steal_pointer(&symbols);
}
