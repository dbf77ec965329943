/* A formula in Z3's terms.  Every node is 64 bits wide there. */
#include "repro/solve.h"

#include <z3.h>

/* Z3's own count of work: about a tenth of a second. */
enum { WORK_LIMIT = 500000 };

/* Z3 keeps every expression until its context goes, so that is renewed now and then. */
enum { NODES_PER_CONTEXT = 100000, MOST_TRANSLATED = 40000 };

struct ResModelFinder {
    Z3_context z3;
    unsigned translated;
    int64_t deadline;
};

typedef struct {
    Z3_context z3;
    const ResFormula *formula;
    const bool *varies;
    GHashTable *done;
} Translation;

typedef Z3_ast Binary(Z3_context, Z3_ast, Z3_ast);

ResModelFinder *res_model_finder_new(int64_t deadline) {
    return g_memdup2(&(ResModelFinder){.deadline = deadline}, sizeof(ResModelFinder));
}

void res_model_finder_free(ResModelFinder *finder) {
    g_clear_pointer(&finder->z3, Z3_del_context);
    g_free(finder);
}

static Z3_ast number(Z3_context z3, uint64_t value, unsigned width) {
    return Z3_mk_unsigned_int64(z3, value & res_width_mask(width), Z3_mk_bv_sort(z3, width));
}

static unsigned width_of(Z3_context z3, Z3_ast ast) {
    return Z3_get_bv_sort_size(z3, Z3_get_sort(z3, ast));
}

static Z3_ast resize(Z3_context z3, Z3_ast ast, unsigned width) {
    unsigned had = width_of(z3, ast);
    return had == width  ? ast
           : had < width ? Z3_mk_zero_ext(z3, width - had, ast)
                         : Z3_mk_extract(z3, width - 1, 0, ast);
}

static Z3_ast field(Z3_context z3, Z3_ast ast, unsigned shift, unsigned width) {
    return Z3_mk_extract(z3, shift + width - 1, shift, ast);
}

static Z3_ast above(Z3_context z3, Z3_ast high, Z3_ast low) {
    return low ? Z3_mk_concat(z3, high, low) : high;
}

static Z3_ast is_set(Z3_context z3, Z3_ast ast, unsigned bit) {
    return Z3_mk_eq(z3, field(z3, ast, bit, 1), number(z3, 1, 1));
}

static Z3_ast ones_if(Z3_context z3, Z3_ast truth, unsigned width) {
    return Z3_mk_ite(z3, truth, number(z3, UINT64_MAX, width), number(z3, 0, width));
}

static Z3_ast count_zeros(Z3_context z3, Z3_ast a, unsigned width, bool leading) {
    Z3_ast count = number(z3, width, 8);
    for (unsigned i = width; i-- > 0;)
        count = Z3_mk_ite(z3, is_set(z3, a, leading ? width - 1 - i : i), number(z3, i, 8), count);
    return count;
}

static Z3_ast divide(Z3_context z3, unsigned op, unsigned width, const Z3_ast *cut) {
    static Binary *const ways[] = {Z3_mk_bvudiv, Z3_mk_bvurem, Z3_mk_bvsdiv, Z3_mk_bvsrem};
    Z3_ast divisor =
        (op >= RES_OP_DIVIDE_SIGNED ? Z3_mk_sign_ext : Z3_mk_zero_ext)(z3, width, cut[2]);
    return resize(z3, ways[op - RES_OP_DIVIDE](z3, Z3_mk_concat(z3, cut[0], cut[1]), divisor),
                  width);
}

static Z3_ast packed_element(Z3_context z3, unsigned op, unsigned width, const Z3_ast *whole,
                             unsigned index) {
    Z3_ast a = field(z3, whole[0], index * width, width),
           b = field(z3, whole[1], index * width, width);
    switch (op) {
    case RES_OP_PACKED_EQUAL: return ones_if(z3, Z3_mk_eq(z3, a, b), width);
    case RES_OP_PACKED_SIGNS: return field(z3, a, width - 1, 1);
    case RES_OP_PACKED_MASK: return ones_if(z3, is_set(z3, whole[0], index), width);
    case RES_OP_PACKED_ADD: return Z3_mk_bvadd(z3, a, b);
    case RES_OP_PACKED_SUB: return Z3_mk_bvsub(z3, a, b);
    case RES_OP_PACKED_MUL: return Z3_mk_bvmul(z3, a, b);
    case RES_OP_PACKED_BELOW: return ones_if(z3, Z3_mk_bvult(z3, a, b), width);
    case RES_OP_PACKED_LESS: return ones_if(z3, Z3_mk_bvslt(z3, a, b), width);
    case RES_OP_PACKED_MIN: return Z3_mk_ite(z3, Z3_mk_bvult(z3, a, b), a, b);
    case RES_OP_PACKED_MAX: return Z3_mk_ite(z3, Z3_mk_bvult(z3, a, b), b, a);
    case RES_OP_PACKED_MIN_SIGNED: return Z3_mk_ite(z3, Z3_mk_bvslt(z3, a, b), a, b);
    case RES_OP_PACKED_MAX_SIGNED: return Z3_mk_ite(z3, Z3_mk_bvslt(z3, a, b), b, a);
    case RES_OP_PACKED_INTERLEAVE: return field(z3, whole[index % 2], index / 2 * width, width);
    default: return NULL;
    }
}

static Z3_ast packed(Z3_context z3, unsigned op, unsigned width, const Z3_ast *whole) {
    Z3_ast result = NULL;
    for (unsigned index = 0; (index + 1) * width <= 64; index++) {
        Z3_ast element = packed_element(z3, op, width, whole, index);
        if (!element)
            return NULL;
        result = above(z3, element, result);
    }
    return result;
}

/* At any width; NULL for an operator that Z3 is not told about. */
static Z3_ast operate(Z3_context z3, const ResFormula *formula, const ResFormulaNode *node,
                      const Z3_ast *whole) {
    static Binary *const plain[] = {Z3_mk_bvadd, Z3_mk_bvsub, Z3_mk_bvmul,
                                    Z3_mk_bvand, Z3_mk_bvor,  Z3_mk_bvxor};
    unsigned width = node->width;
    Z3_ast cut[3], result = NULL;
    for (unsigned i = 0; i < 3; i++)
        cut[i] = resize(z3, whole[i], width);
    unsigned b = (unsigned)res_node(formula, node->args[1])->value,
             c = (unsigned)res_node(formula, node->args[2])->value;
    switch (node->op) {
    case RES_OP_SIGN_EXTEND: return Z3_mk_sign_ext(z3, b - width, cut[0]);
    case RES_OP_EXTRACT: return field(z3, whole[0], b, width);
    case RES_OP_INSERT:
        result = above(z3, cut[1], c ? resize(z3, whole[0], c) : NULL);
        return c + width < 64 ? above(z3, field(z3, whole[0], c + width, 64 - c - width), result)
                              : result;
    case RES_OP_SELECT: return Z3_mk_ite(z3, is_set(z3, whole[0], 0), cut[1], cut[2]);
    case RES_OP_ADD ... RES_OP_XOR: return plain[node->op - RES_OP_ADD](z3, cut[0], cut[1]);
    case RES_OP_SHL: return resize(z3, Z3_mk_bvshl(z3, whole[0], whole[1]), width);
    case RES_OP_SHR: return Z3_mk_bvlshr(z3, whole[0], whole[1]);
    case RES_OP_SAR:
        return resize(z3, Z3_mk_bvashr(z3, Z3_mk_sign_ext(z3, 64 - width, cut[0]), whole[1]),
                      width);
    case RES_OP_ROTATE_LEFT: return Z3_mk_ext_rotate_left(z3, cut[0], cut[1]);
    case RES_OP_EQUAL: return ones_if(z3, Z3_mk_eq(z3, cut[0], cut[1]), 1);
    case RES_OP_BELOW: return ones_if(z3, Z3_mk_bvult(z3, cut[0], cut[1]), 1);
    case RES_OP_LESS: return ones_if(z3, Z3_mk_bvslt(z3, cut[0], cut[1]), 1);
    case RES_OP_SUM_NEGATIVE:
        return field(z3,
                     Z3_mk_bvadd(z3, Z3_mk_sign_ext(z3, 1, cut[0]), Z3_mk_sign_ext(z3, 1, cut[1])),
                     width, 1);
    case RES_OP_MUL_HIGH:
    case RES_OP_MUL_HIGH_SIGNED:
        for (unsigned i = 0; i < 2; i++)
            cut[i] =
                (node->op == RES_OP_MUL_HIGH ? Z3_mk_zero_ext : Z3_mk_sign_ext)(z3, width, cut[i]);
        return field(z3, Z3_mk_bvmul(z3, cut[0], cut[1]), width, width);
    case RES_OP_DIVIDE ... RES_OP_REMAINDER_SIGNED: return divide(z3, node->op, width, cut);
    case RES_OP_TRAILING_ZEROS: return count_zeros(z3, cut[0], width, false);
    case RES_OP_LEADING_ZEROS: return count_zeros(z3, cut[0], width, true);
    case RES_OP_COUNT_ONES:
        result = number(z3, 0, 8);
        for (unsigned bit = 0; bit < width; bit++)
            result = Z3_mk_bvadd(z3, result, resize(z3, field(z3, cut[0], bit, 1), 8));
        return result;
    case RES_OP_SWAP_BYTES:
        for (unsigned shift = width; shift > 0; shift -= 8)
            result = above(z3, field(z3, cut[0], shift - 8, 8), result);
        return result;
    case RES_OP_PACKED_EQUAL ... RES_OP_PACKED_SHUFFLE: return packed(z3, node->op, width, whole);
    default: return NULL;
    }
}

static Z3_ast variable(Z3_context z3, const ResFormula *formula, ResNodeId symbol) {
    return Z3_mk_const(z3, Z3_mk_int_symbol(z3, (int)symbol),
                       Z3_mk_bv_sort(z3, res_node(formula, symbol)->bits));
}

/* Any function of one byte, by its runs of equal values. */
static Z3_ast spell_out(const Translation *translation, ResNodeId id, ResNodeId symbol) {
    Z3_context z3 = translation->z3;
    ResNodeTable table;
    res_formula_tabulate(translation->formula, id, &table);
    Z3_ast byte = variable(z3, translation->formula, symbol),
           result = number(z3, table.entries[0], 64);
    for (unsigned value = 1; value < RES_BYTE_VALUES; value++)
        if (table.entries[value] != table.entries[value - 1])
            result = Z3_mk_ite(z3, Z3_mk_bvuge(z3, byte, number(z3, value, 8)),
                               number(z3, table.entries[value], 64), result);
    return result;
}

static Z3_ast translate(Translation *translation, ResNodeId id) {
    Z3_context z3 = translation->z3;
    const ResFormula *formula = translation->formula;
    const ResFormulaNode *node = res_node(formula, id);
    Z3_ast ast = g_hash_table_lookup(translation->done, GUINT_TO_POINTER(id));
    if (ast)
        return ast;
    if (!translation->varies[id] || g_hash_table_size(translation->done) > MOST_TRANSLATED)
        return number(z3, node->value, 64);
    if (node->op == RES_NODE_SYMBOL)
        return resize(z3, variable(z3, formula, id), 64);
    Z3_ast args[3];
    for (unsigned i = 0; i < 3; i++)
        args[i] = translate(translation, node->args[i]);
    ResNodeId byte = res_formula_sole_byte(formula, id);
    ast = operate(z3, formula, node, args);
    ast = ast    ? resize(z3, ast, 64)
          : byte ? spell_out(translation, id, byte)
                 : number(z3, node->value, 64);
    g_hash_table_insert(translation->done, GUINT_TO_POINTER(id), ast);
    return ast;
}

static void renew(ResModelFinder *finder) {
    g_clear_pointer(&finder->z3, Z3_del_context);
    Z3_config config = Z3_mk_config();
    *finder = (ResModelFinder){.z3 = Z3_mk_context(config), .deadline = finder->deadline};
    Z3_del_config(config);
    Z3_set_error_handler(finder->z3, NULL); /* the default one exits */
}

static Z3_solver new_solver(Z3_context z3, int64_t microseconds) {
    Z3_solver solver = Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_BV"));
    Z3_solver_inc_ref(z3, solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "rlimit"), WORK_LIMIT);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "timeout"),
                       (unsigned)CLAMP(microseconds / 1000, 1, G_MAXINT));
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    Z3_solver_set_params(z3, solver, params);
    Z3_params_dec_ref(z3, params);
    return solver;
}

static Z3_ast is_among(Z3_context z3, Z3_ast byte, const ResByteSet *set) {
    Z3_ast runs[RES_BYTE_VALUES / 2 + 1] = {Z3_mk_false(z3)};
    unsigned count = 1;
    for (unsigned low = 0, end; low < RES_BYTE_VALUES; low = end + 1) {
        for (end = low; end < RES_BYTE_VALUES && res_byte_set_has(set, end);)
            end++;
        if (end > low)
            runs[count++] = Z3_mk_and(z3, 2,
                                      (Z3_ast[]){Z3_mk_bvuge(z3, byte, number(z3, low, 8)),
                                                 Z3_mk_bvule(z3, byte, number(z3, end - 1, 8))});
    }
    return Z3_mk_or(z3, count, runs);
}

/* All conditions on a single byte come down to one set of values. */
static void require_domains(Z3_context z3, Z3_solver solver, const ResFormula *formula,
                            const GArray *kept) {
    g_autoptr(GHashTable) sets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < kept->len; i++) {
        ResNodeId id = g_array_index(kept, ResNodeId, i), byte = res_formula_sole_byte(formula, id);
        if (!byte)
            continue;
        const ResByteSet *domain = res_formula_domain(formula, id);
        ResByteSet *set = g_hash_table_lookup(sets, GUINT_TO_POINTER(byte));
        if (!set)
            g_hash_table_insert(sets, GUINT_TO_POINTER(byte),
                                set = g_memdup2(domain, sizeof *domain));
        for (size_t word = 0; word < G_N_ELEMENTS(set->words); word++)
            set->words[word] &= domain->words[word];
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, sets);
    for (gpointer byte, set; g_hash_table_iter_next(&all, &byte, &set);)
        Z3_solver_assert(z3, solver,
                         is_among(z3, variable(z3, formula, GPOINTER_TO_UINT(byte)), set));
}

static void read_model(Z3_context z3, Z3_model model, const ResFormula *formula, GArray *symbols) {
    Z3_model_inc_ref(z3, model);
    for (guint i = 0; i < symbols->len; i++) {
        ResAssignment *symbol = &g_array_index(symbols, ResAssignment, i);
        Z3_ast value;
        if (Z3_model_eval(z3, model, variable(z3, formula, symbol->symbol), false, &value) &&
            Z3_is_numeral_ast(z3, value))
            Z3_get_numeral_uint64(z3, value, &symbol->value);
    }
    Z3_model_dec_ref(z3, model);
}

bool res_model_finder_find(ResModelFinder *finder, const ResFlip *flip, const GArray *kept,
                           const bool *varies, GArray *symbols) {
    if (!finder->z3 || finder->translated > NODES_PER_CONTEXT)
        renew(finder);
    Z3_context z3 = finder->z3;
    const ResFormula *formula = flip->formula;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    Translation translation = {z3, formula, varies, done};
    Z3_solver solver = new_solver(z3, finder->deadline - g_get_monotonic_time());
    Z3_ast flipped = translate(&translation, flip->node);
    for (uint32_t i = 0; i < flip->avoided_count; i++)
        Z3_solver_assert(z3, solver,
                         Z3_mk_not(z3, Z3_mk_eq(z3, flipped, number(z3, flip->avoided[i], 64))));
    require_domains(z3, solver, formula, kept);
    for (guint i = kept->len; i-- > 0;) {
        ResNodeId id = g_array_index(kept, ResNodeId, i);
        if (res_formula_sole_byte(formula, id))
            continue;
        Z3_ast ast = translate(&translation, id);
        Z3_solver_assert(z3, solver,
                         Z3_mk_eq(z3, ast, number(z3, res_node(formula, id)->value, 64)));
    }
    for (guint i = 0; i < symbols->len; i++) {
        ResNodeId symbol = g_array_index(symbols, ResAssignment, i).symbol;
        if (res_node(formula, symbol)->bits > 8)
            Z3_solver_assert(
                z3, solver,
                Z3_mk_bvule(z3, variable(z3, formula, symbol), number(z3, RES_LONGEST_INPUT, 32)));
    }
    finder->translated += g_hash_table_size(done) + 1;
    bool found = Z3_solver_check(z3, solver) == Z3_L_TRUE;
    if (found)
        read_model(z3, Z3_solver_get_model(z3, solver), formula, symbols);
    Z3_solver_dec_ref(z3, solver);
    return found;
}
