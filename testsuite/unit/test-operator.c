/* What the operators claim about partly known arguments must hold for every way to complete them.
 * Their results on known arguments are compared with the CPU, by way of the instructions. */
#include "snapshot/operator.h"
#include "testsuite/unit/x86_state.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROUNDS = 4000, COMPLETIONS = 8 };

static unsigned between(GRand *random, unsigned lowest, unsigned highest) {
    return (unsigned)g_rand_int_range(random, (int)lowest, (int)highest + 1);
}

static unsigned random_width(ResOperator op, GRand *random) {
    if (op >= RES_OP_FLOAT_ADD)
        return 32U << between(random, 0, 1);
    if (op == RES_OP_PACKED_NARROW || op == RES_OP_PACKED_NARROW_SIGNED)
        return 16U << between(random, 0, 1);
    if (op == RES_OP_PACKED_INTERLEAVE ||
        (op >= RES_OP_PACKED_ADD_SATURATE && op <= RES_OP_PACKED_AVERAGE))
        return 8U << between(random, 0, 2);
    bool whole_bytes = op >= RES_OP_SWAP_BYTES && op <= RES_OP_PACKED_SHUFFLE;
    return whole_bytes || g_rand_boolean(random) ? 8U << between(random, 0, 3)
                                                 : between(random, 1, 64);
}

static ResBits partly_known(GRand *random) {
    const uint64_t unknown[] = {0, 0, UINT64_C(1) << between(random, 0, 63), random_word(random),
                                ~random_word(random)};
    uint64_t known = ~unknown[between(random, 0, G_N_ELEMENTS(unknown) - 1)];
    return (ResBits){random_word(random) & known, known};
}

static void choose_arguments(ResOperator op, unsigned width, GRand *random, ResBits args[3]) {
    for (unsigned i = 0; i < 3; i++)
        args[i] = partly_known(random);
    if (between(random, 0, 3) == 0)
        args[1].value = args[0].value & args[1].known;
    if (op >= RES_OP_FLOAT_ADD && op != RES_OP_FLOAT_MUL_ADD && g_rand_boolean(random))
        args[res_operator_arity(op) - 1] = res_bits_exact(0);
    switch (op) {
    case RES_OP_SIGN_EXTEND: args[1] = res_bits_exact(between(random, width, 64)); break;
    case RES_OP_EXTRACT: args[1] = res_bits_exact(between(random, 0, 64 - width)); break;
    case RES_OP_INSERT: args[2] = res_bits_exact(between(random, 0, 64 - width)); break;
    case RES_OP_FLOAT_ROUND: args[1] = res_bits_exact(between(random, 0, 3)); break;
    case RES_OP_FLOAT_TO_INTEGER:
    case RES_OP_FLOAT_TRUNCATE: args[1] = res_bits_exact(32U << between(random, 0, 1)); break;
    default: break;
    }
}

/* The extremes are where reasoning about ranges goes wrong. */
static ResBits complete(ResBits bits, GRand *random) {
    const uint64_t fillings[] = {0, UINT64_MAX, random_word(random), ~random_word(random)};
    return res_bits_exact(bits.value | (fillings[between(random, 0, 3)] & ~bits.known));
}

static void check_round(ResOperator op, GRand *random) {
    unsigned width = random_width(op, random);
    ResBits args[3];
    choose_arguments(op, width, random, args);
    ResBits claim = res_operator_apply(op, width, args[0], args[1], args[2]);
    assert_int_equal(claim.value & ~claim.known, 0);
    for (unsigned completion = 0; completion < COMPLETIONS; completion++) {
        ResBits full[3];
        for (unsigned i = 0; i < 3; i++)
            full[i] = complete(args[i], random);
        ResBits truth = res_operator_apply(op, width, full[0], full[1], full[2]);
        if (res_bits_conflict(claim, truth) || (claim.known & ~truth.known) != 0)
            fail_msg("%s.%u of %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 " is not as claimed",
                     res_operator_name(op), width, full[0].value, full[1].value, full[2].value);
    }
}

static void claims_hold_for_every_completion(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (ResOperator op = 0; op < RES_OP_COUNT; op++)
        for (unsigned round = 0; round < ROUNDS; round++)
            check_round(op, random);
}

static void expect(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits expected) {
    ResBits result = res_operator_apply(op, width, a, b, RES_BITS_UNKNOWN);
    assert_int_equal(result.known, expected.known);
    assert_int_equal(result.value, expected.value);
}

static void known_bits_survive_unknown_neighbours(void **state G_GNUC_UNUSED) {
    const ResBits low_byte_is_0x14 = {0x14, 0xff};
    const ResBits any = RES_BITS_UNKNOWN;
    expect(RES_OP_ADD, 64, low_byte_is_0x14, res_bits_exact(0xf0), (ResBits){0x04, 0xff});
    expect(RES_OP_AND, 64, any, res_bits_exact(0x0f), (ResBits){0, ~UINT64_C(0x0f)});
    expect(RES_OP_MUL, 64, any, res_bits_exact(24), (ResBits){0, 0x07});
    expect(RES_OP_EQUAL, 64, low_byte_is_0x14, res_bits_exact(0), res_bits_exact(0));
    expect(RES_OP_BELOW, 64, res_bits_exact(0x13), low_byte_is_0x14, res_bits_exact(1));
    expect(RES_OP_TRAILING_ZEROS, 32, low_byte_is_0x14, any, res_bits_exact(2));
    /* The string "a", followed by anything. */
    expect(RES_OP_PACKED_EQUAL, 8, (ResBits){'a', 0xffff}, res_bits_exact(0),
           (ResBits){0xff00, 0xffff});
    expect(RES_OP_PACKED_MIN, 8, (ResBits){0, 0xff}, any, (ResBits){0, 0xff});
}

static void a_division_that_faults_has_no_result(void **state G_GNUC_UNUSED) {
    const ResBits zero = res_bits_exact(0);
    const ResBits minus_one = res_bits_exact(UINT64_MAX);
    const ResBits lowest = res_bits_exact(UINT64_C(1) << 63);
    assert_int_equal(res_operator_apply(RES_OP_DIVIDE, 64, zero, lowest, zero).known, 0);
    assert_int_equal(res_operator_apply(RES_OP_REMAINDER, 64, lowest, zero, lowest).known, 0);
    assert_int_equal(
        res_operator_apply(RES_OP_DIVIDE_SIGNED, 64, minus_one, lowest, minus_one).known, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claims_hold_for_every_completion),
        cmocka_unit_test(known_bits_survive_unknown_neighbours),
        cmocka_unit_test(a_division_that_faults_has_no_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
