#include "snapshot/smt.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static int make_solver(void **state) {
    res_solver_init(*state = g_new(ResSolver, 1));
    return 0;
}

static int free_solver(void **state) {
    res_solver_deinit(*state);
    g_free(*state);
    return 0;
}

static ResTerm unknown(ResSolver *solver) {
    return res_solver_term(solver, RES_BITS_UNKNOWN);
}

static ResTerm constant(ResSolver *solver, uint64_t value) {
    return res_solver_term(solver, res_bits_exact(value));
}

static ResTerm apply(ResSolver *solver, ResOperator op, ResTerm a, uint64_t b) {
    return res_solver_compute(solver, op, 64, a, constant(solver, b));
}

static bool learn(ResSolver *solver, ResTerm term, uint64_t value) {
    res_solver_observe(solver, term, res_bits_exact(value), 0, 0);
    return res_solver_propagate(solver);
}

static uint64_t value_of(const ResSolver *solver, ResTerm term) {
    assert_true(res_bits_is_exact(res_solver_bits(solver, term)));
    return res_solver_bits(solver, term).value;
}

/* Each operator here can be undone. */
static ResTerm scramble(ResSolver *solver, ResTerm term) {
    return apply(solver, RES_OP_XOR,
                 apply(solver, RES_OP_MUL, apply(solver, RES_OP_ADD, term, 5), 3), 0xff);
}

static void values_flow_forward(void **state) {
    ResTerm in = unknown(*state), out = scramble(*state, in);
    assert_true(learn(*state, in, 10));
    assert_int_equal(value_of(*state, out), 45 ^ 0xff);
}

static void values_flow_backward(void **state) {
    ResTerm in = unknown(*state), out = scramble(*state, in);
    assert_true(learn(*state, out, 45 ^ 0xff));
    assert_int_equal(value_of(*state, in), 10);
}

static void bits_that_were_lost_stay_unknown(void **state) {
    ResTerm masked = unknown(*state), shifted = unknown(*state), narrow = unknown(*state);
    assert_true(learn(*state, apply(*state, RES_OP_AND, masked, 0xf0), 0x30));
    assert_true(learn(*state, apply(*state, RES_OP_SHR, shifted, 8), 1));
    assert_true(
        learn(*state, res_solver_compute(*state, RES_OP_ADD, 32, narrow, constant(*state, 1)), 0));
    assert_int_equal(res_solver_bits(*state, masked).known, 0xf0);
    assert_int_equal(res_solver_bits(*state, shifted).known, ~UINT64_C(0xff));
    assert_int_equal(res_solver_bits(*state, narrow).known, UINT32_MAX);
    assert_int_equal(res_solver_bits(*state, narrow).value, UINT32_MAX);
}

static void comparisons_close_in_on_a_value(void **state) {
    ResTerm term = unknown(*state);
    assert_true(learn(*state, apply(*state, RES_OP_BELOW, term, 11), true));
    assert_int_equal(res_solver_domain(*state, term)->high, 10);
    assert_true(learn(*state, apply(*state, RES_OP_BELOW, term, 10), false));
    assert_int_equal(value_of(*state, term), 10);
}

static void a_conflict_lasts_until_it_is_undone(void **state) {
    ResTerm in = unknown(*state), out = scramble(*state, in);
    ResSolverMark mark = res_solver_mark(*state);
    res_solver_observe(*state, in, res_bits_exact(10), 0, 0);
    assert_false(learn(*state, out, 0));
    assert_false(learn(*state, unknown(*state), 1));
    res_solver_undo(*state, &mark);
    assert_int_equal(res_solver_bits(*state, in).known, 0);
    assert_true(learn(*state, in, 11));
    assert_int_equal(value_of(*state, out), 48 ^ 0xff);
}

static void undo_drops_only_the_newer_constraints(void **state) {
    ResTerm a = unknown(*state), b = unknown(*state), c = unknown(*state);
    ResSolverMark outer = res_solver_mark(*state);
    res_solver_equate(*state, a, b, 0);
    ResSolverMark inner = res_solver_mark(*state);
    res_solver_equate(*state, b, c, 0);
    res_solver_undo(*state, &inner);
    assert_true(learn(*state, a, 7));
    assert_int_equal(value_of(*state, b), 7);
    assert_int_equal(res_solver_bits(*state, c).known, 0);
    res_solver_undo(*state, &outer);
    assert_true(learn(*state, a, 1) && learn(*state, b, 2));
}

static void a_conflict_blames_the_guesses_that_it_rests_on(void **state) {
    enum { FIRST = 3, SECOND = 5, UNRELATED = 9 };
    ResSolver *solver = *state;
    ResTerm a = unknown(solver), b = unknown(solver), c = unknown(solver);
    res_solver_equate(solver, a, b, FIRST);
    res_solver_equate(solver, b, c, SECOND);
    res_solver_equate(solver, a, unknown(solver), UNRELATED);
    assert_true(learn(solver, a, 1));
    assert_false(learn(solver, c, 2));
    ResGuess blamed[4];
    assert_int_equal(res_solver_split(solver, solver->blame, blamed, 4), 2);
    assert_int_equal(MIN(blamed[0], blamed[1]), FIRST);
    assert_int_equal(MAX(blamed[0], blamed[1]), SECOND);
}

static void evidence_is_earned_by_agreeing_and_not_by_inferring(void **state) {
    ResSolver *solver = *state;
    ResTerm in = unknown(solver);
    res_solver_observe(solver, apply(solver, RES_OP_ADD, in, 1), res_bits_exact(8), 4, 0);
    assert_true(res_solver_propagate(solver));
    assert_float_equal(solver->evidence, 0, 0);
    ResSolverMark mark = res_solver_mark(solver);
    for (int again = 0; again < 2; again++) {
        res_solver_equate(solver, in, constant(solver, 7), 0);
        assert_float_equal(solver->evidence, 4, 0);
    }
    res_solver_undo(solver, &mark);
    assert_float_equal(solver->evidence, 0, 0);
}

static void an_alarm_rings_when_the_last_bit_is_known(void **state) {
    ResSolver *solver = *state;
    ResTerm term = unknown(solver);
    res_solver_set_alarm(solver, term, 42);
    assert_true(learn(solver, apply(solver, RES_OP_SHR, term, 1), 4));
    assert_int_equal(solver->alarms.count, 0);
    assert_true(learn(solver, apply(solver, RES_OP_AND, term, 1), 1));
    assert_int_equal(solver->alarms.count, 1);
    assert_int_equal(solver->alarms.items[0], 42);
}

static bool z3_refutes(ResSolver *solver, const ResSolverMark *since) {
    assert_true(res_solver_propagate(solver));
    ResSmt *smt = res_smt_new();
    bool refuted = res_smt_refutes(smt, solver, since);
    res_smt_free(smt);
    return refuted;
}

static void z3_finds_a_conflict_that_propagation_misses(void **state) {
    ResTerm a = unknown(*state), b = unknown(*state);
    ResSolverMark mark = res_solver_mark(*state);
    learn(*state, res_solver_compute(*state, RES_OP_XOR, 8, a, b), 1);
    learn(*state, res_solver_compute(*state, RES_OP_AND, 8, a, b), 0);
    assert_false(z3_refutes(*state, &mark));
    learn(*state, res_solver_compute(*state, RES_OP_EQUAL, 8, a, b), true);
    assert_true(z3_refutes(*state, &mark));
}

static ResTerm hash(ResSolver *solver, ResTerm term) {
    for (int round = 0; round < 8; round++) {
        term =
            res_solver_compute(solver, RES_OP_XOR, 64, term, apply(solver, RES_OP_SHR, term, 29));
        term = apply(solver, RES_OP_MUL, term, UINT64_C(0x9e3779b97f4a7c15));
    }
    return term;
}

/* The hash is one to one, so there is no collision; but to show that takes far too much work. */
static void z3_giving_up_rules_nothing_out(void **state) {
    ResTerm a = unknown(*state), b = unknown(*state);
    ResSolverMark mark = res_solver_mark(*state);
    learn(*state, res_solver_compute(*state, RES_OP_EQUAL, 64, a, b), false);
    res_solver_equate(*state, hash(*state, a), hash(*state, b), 0);
    assert_false(z3_refutes(*state, &mark));
}

static uint64_t random_word(GRand *random) {
    uint64_t word = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return (g_rand_boolean(random) ? word : ~UINT64_C(0) << 60) >> g_rand_int_range(random, 0, 64);
}

/* Builds the same random expressions twice: on known inputs, and on unknown ones. */
static void check_random_expressions(ResSolver *solver, ResSmt *smt, GRand *random) {
    enum { INPUTS = 3, TERMS = 10 };
    static const ResOperator operators[] = {RES_OP_ADD, RES_OP_SUB,   RES_OP_MUL,   RES_OP_AND,
                                            RES_OP_OR,  RES_OP_XOR,   RES_OP_SHL,   RES_OP_SHR,
                                            RES_OP_SAR, RES_OP_EQUAL, RES_OP_BELOW, RES_OP_LESS};
    ResSolverMark mark = res_solver_mark(solver);
    ResTerm truths[TERMS], terms[TERMS];
    for (int i = 0; i < INPUTS; i++) {
        truths[i] = constant(solver, random_word(random));
        terms[i] = unknown(solver);
    }
    for (int i = INPUTS; i < TERMS; i++) {
        ResOperator op = operators[g_rand_int_range(random, 0, G_N_ELEMENTS(operators))];
        unsigned width = 8U << g_rand_int_range(random, 0, 4);
        int a = g_rand_int_range(random, 0, i), b = g_rand_int_range(random, 0, i);
        truths[i] = res_solver_compute(solver, op, width, truths[a], truths[b]);
        terms[i] = res_solver_compute(solver, op, width, terms[a], terms[b]);
    }
    for (int shown = 0; shown < TERMS / 2; shown++) {
        int i = g_rand_int_range(random, 0, TERMS);
        uint64_t known = g_rand_boolean(random) ? UINT64_MAX : random_word(random);
        res_solver_observe(solver, terms[i], (ResBits){value_of(solver, truths[i]) & known, known},
                           0, 0);
        assert_true(res_solver_propagate(solver));
    }
    for (int i = 0; i < TERMS; i++) {
        const ResDomain *domain = res_solver_domain(solver, terms[i]);
        uint64_t truth = value_of(solver, truths[i]);
        assert_int_equal(domain->bits.value, truth & domain->bits.known);
        assert_true(domain->low <= truth && truth <= domain->high);
    }
    assert_false(smt && res_smt_refutes(smt, solver, &mark));
    res_solver_undo(solver, &mark);
}

static void the_truth_is_never_ruled_out(void **state) {
    enum { ROUNDS = 100000, ROUNDS_WITH_Z3 = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    ResSmt *smt = res_smt_new();
    for (int round = 0; round < ROUNDS; round++)
        check_random_expressions(*state, round < ROUNDS_WITH_Z3 ? smt : NULL, random);
    res_smt_free(smt);
}

static double evidence_of_match(ResSolver *solver, uint64_t value) {
    double before = solver->evidence;
    assert_true(learn(solver, apply(solver, RES_OP_EQUAL, unknown(solver), value), true));
    return solver->evidence - before;
}

static void a_match_with_a_random_number_is_doubted(void **state) {
    ResSolver *solver = *state;
    solver->doubts_coincidences = true;
    solver->canary = 0x9e3779b97f4a7c00;
    const uint64_t random[] = {0x9e3779b97f4a7c15, 0x003779b97f4a7c15, 0xff3779b97f4a7c15,
                               0x8e3779b97f4a7c00, 0x1e3779397f4a7c15};
    const uint64_t ordinary[] = {0x7ffff7ab45b8, (uint64_t)-77777, 0x676e697274732061,
                                 0x40c3885555000000, solver->canary};
    for (size_t i = 0; i < G_N_ELEMENTS(random); i++)
        assert_true(evidence_of_match(solver, random[i]) < 0);
    for (size_t i = 0; i < G_N_ELEMENTS(ordinary); i++)
        assert_true(evidence_of_match(solver, ordinary[i]) == 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_solver, free_solver)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(values_flow_forward),
        TEST(a_match_with_a_random_number_is_doubted),
        TEST(values_flow_backward),
        TEST(bits_that_were_lost_stay_unknown),
        TEST(comparisons_close_in_on_a_value),
        TEST(a_conflict_lasts_until_it_is_undone),
        TEST(undo_drops_only_the_newer_constraints),
        TEST(a_conflict_blames_the_guesses_that_it_rests_on),
        TEST(evidence_is_earned_by_agreeing_and_not_by_inferring),
        TEST(an_alarm_rings_when_the_last_bit_is_known),
        TEST(z3_finds_a_conflict_that_propagation_misses),
        TEST(z3_giving_up_rules_nothing_out),
        TEST(the_truth_is_never_ruled_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
