#include "snapshot/smt.h"

#include <z3.h>

/* Leaving constraints out can only lose a refutation, and these keep a question near 5 ms. */
enum { MAX_RELATED = 120, WORK_LIMIT = 30000 };

/* Z3 keeps every expression until its context goes, so that is renewed now and then. */
enum { QUESTIONS_PER_CONTEXT = 200 };

struct ResSmt {
    Z3_context z3;
    Z3_solver solver;
    unsigned questions;
};

typedef struct {
    ResSmt *smt;
    const ResSolver *solver;
    GHashTable *variables; /* ResTerm to Z3_ast */
    GHashTable *seen;      /* constraint indices */
    GArray *related;       /* the same, in the order found */
} Question;

ResSmt *res_smt_new(void) {
    return g_new0(ResSmt, 1);
}

static void stop(ResSmt *smt) {
    if (!smt->z3)
        return;
    Z3_solver_dec_ref(smt->z3, smt->solver);
    Z3_del_context(smt->z3);
    *smt = (ResSmt){0};
}

void res_smt_free(ResSmt *smt) {
    stop(smt);
    g_free(smt);
}

static void start(ResSmt *smt) {
    Z3_config config = Z3_mk_config();
    Z3_context z3 = smt->z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(z3, NULL); /* the default one exits */
    smt->solver = Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, smt->solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "rlimit"), WORK_LIMIT);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    Z3_solver_set_params(z3, smt->solver, params);
    Z3_params_dec_ref(z3, params);
}

static Z3_ast number(Z3_context z3, uint64_t value, unsigned width) {
    return Z3_mk_unsigned_int64(z3, value & res_width_mask(width), Z3_mk_bv_sort(z3, width));
}

static void require(const Question *question, Z3_ast truth) {
    Z3_solver_assert(question->smt->z3, question->smt->solver, truth);
}

static void relate(Question *question, uint32_t constraint) {
    if (question->related->len < MAX_RELATED &&
        question->solver->constraints.items[constraint].op < RES_OP_SUM_NEGATIVE &&
        g_hash_table_add(question->seen, GUINT_TO_POINTER(constraint)))
        g_array_append_val(question->related, constraint);
}

static Z3_ast variable(Question *question, ResTerm term) {
    Z3_context z3 = question->smt->z3;
    const ResTermState *state = &question->solver->terms.items[term];
    const ResDomain *domain = &state->domain;
    if (!term || res_domain_is_exact(domain))
        return number(z3, domain->low, 64);
    Z3_ast ast = g_hash_table_lookup(question->variables, GUINT_TO_POINTER(term));
    if (ast)
        return ast;
    ast = Z3_mk_const(z3, Z3_mk_int_symbol(z3, (int)term), Z3_mk_bv_sort(z3, 64));
    ast = Z3_mk_bvor(z3, Z3_mk_bvand(z3, ast, number(z3, ~domain->bits.known, 64)),
                     number(z3, domain->bits.value, 64));
    g_hash_table_insert(question->variables, GUINT_TO_POINTER(term), ast);
    if (domain->low > domain->bits.value)
        require(question, Z3_mk_bvuge(z3, ast, number(z3, domain->low, 64)));
    if (domain->high < (domain->bits.value | ~domain->bits.known))
        require(question, Z3_mk_bvule(z3, ast, number(z3, domain->high, 64)));
    for (uint32_t link = state->watchers; link;
         link = question->solver->constraints.items[link / 4].next[link % 4])
        relate(question, link / 4);
    return ast;
}

static Z3_ast resize(Z3_context z3, Z3_ast ast, unsigned width) {
    unsigned had = Z3_get_bv_sort_size(z3, Z3_get_sort(z3, ast));
    return had < width ? Z3_mk_zero_ext(z3, width - had, ast)
                       : Z3_mk_extract(z3, width - 1, 0, ast);
}

static Z3_ast truth_value(Z3_context z3, Z3_ast truth) {
    return Z3_mk_ite(z3, truth, number(z3, 1, 1), number(z3, 0, 1));
}

/* The result at its own width, or NULL where it is not worth Z3's time. */
static Z3_ast translate(Question *question, const ResConstraint *constraint) {
    Z3_context z3 = question->smt->z3;
    unsigned width = constraint->width;
    Z3_ast whole[3], cut[3];
    for (unsigned i = 0; i < 3; i++) {
        whole[i] = variable(question, constraint->terms[i + 1]);
        cut[i] = resize(z3, whole[i], width);
    }
    const ResDomain *b = res_solver_domain(question->solver, constraint->terms[2]);
    switch (constraint->op) {
    case RES_OP_COPY: return cut[0];
    case RES_OP_SIGN_EXTEND: return Z3_mk_sign_ext(z3, (unsigned)b->low - width, cut[0]);
    case RES_OP_EXTRACT: return resize(z3, Z3_mk_bvlshr(z3, whole[0], whole[1]), width);
    case RES_OP_INSERT: {
        Z3_ast field = Z3_mk_bvshl(z3, number(z3, res_width_mask(width), 64), whole[2]);
        return Z3_mk_bvor(z3, Z3_mk_bvand(z3, whole[0], Z3_mk_bvnot(z3, field)),
                          Z3_mk_bvshl(z3, resize(z3, cut[1], 64), whole[2]));
    }
    case RES_OP_SELECT:
        return Z3_mk_ite(z3, Z3_mk_eq(z3, resize(z3, whole[0], 1), number(z3, 1, 1)), cut[1],
                         cut[2]);
    case RES_OP_ADD: return Z3_mk_bvadd(z3, cut[0], cut[1]);
    case RES_OP_SUB: return Z3_mk_bvsub(z3, cut[0], cut[1]);
    case RES_OP_MUL: return res_domain_is_exact(b) ? Z3_mk_bvmul(z3, cut[0], cut[1]) : NULL;
    case RES_OP_AND: return Z3_mk_bvand(z3, cut[0], cut[1]);
    case RES_OP_OR: return Z3_mk_bvor(z3, cut[0], cut[1]);
    case RES_OP_XOR: return Z3_mk_bvxor(z3, cut[0], cut[1]);
    case RES_OP_SHL: return resize(z3, Z3_mk_bvshl(z3, whole[0], whole[1]), width);
    case RES_OP_SHR: return Z3_mk_bvlshr(z3, resize(z3, cut[0], 64), whole[1]);
    case RES_OP_SAR:
        return resize(z3, Z3_mk_bvashr(z3, Z3_mk_sign_ext(z3, 64 - width, cut[0]), whole[1]),
                      width);
    case RES_OP_EQUAL: return truth_value(z3, Z3_mk_eq(z3, cut[0], cut[1]));
    case RES_OP_BELOW: return truth_value(z3, Z3_mk_bvult(z3, cut[0], cut[1]));
    case RES_OP_LESS: return truth_value(z3, Z3_mk_bvslt(z3, cut[0], cut[1]));
    default: return NULL;
    }
}

bool res_smt_refutes(ResSmt *smt, const ResSolver *solver, const ResSolverMark *since) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) related = g_array_new(false, false, sizeof(uint32_t));
    Question question = {smt, solver, variables, seen, related};
    for (uint32_t i = since->constraints; i < solver->constraints.count; i++)
        relate(&question, i);
    if (related->len < 2)
        return false;
    if (++smt->questions > QUESTIONS_PER_CONTEXT)
        stop(smt);
    if (!smt->z3)
        start(smt);
    Z3_context z3 = smt->z3;
    Z3_solver_push(z3, smt->solver);
    for (guint i = 0; i < related->len; i++) {
        const ResConstraint *constraint =
            &solver->constraints.items[g_array_index(related, uint32_t, i)];
        Z3_ast result = translate(&question, constraint);
        if (result)
            require(&question, Z3_mk_eq(z3, variable(&question, constraint->terms[0]),
                                        resize(z3, result, 64)));
    }
    bool refuted = Z3_solver_check(z3, smt->solver) == Z3_L_FALSE && Z3_get_error_code(z3) == Z3_OK;
    Z3_solver_pop(z3, smt->solver, 1);
    return refuted;
}
