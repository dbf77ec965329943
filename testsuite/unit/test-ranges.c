#include "corefile/ranges.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SPACE = 48 };

static uint64_t bits_of(ResRange range) {
    uint64_t bits = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        bits |= (uint64_t)(range.start <= bit && bit < range.end) << bit;
    return bits;
}

static ResRange random_range(GRand *random) {
    return res_range(g_rand_int_range(random, 0, SPACE), g_rand_int_range(random, 0, 12));
}

static void agrees_with_a_bit_set(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(ResRanges) set = {0};
    uint64_t expected = 0;
    for (int round = 0; round < 5000; round++) {
        ResRange range = random_range(random);
        assert_int_equal(res_ranges_overlap(&set, range), (expected & bits_of(range)) != 0);
        if (g_rand_boolean(random)) {
            res_ranges_add(&set, range);
            expected |= bits_of(range);
        } else {
            res_ranges_remove(&set, range);
            expected &= ~bits_of(range);
        }
        uint64_t found = 0;
        for (size_t i = 0; i < set.count; i++) {
            assert_true(set.items[i].start < set.items[i].end);
            assert_true(i == 0 || set.items[i - 1].end < set.items[i].start);
            found |= bits_of(set.items[i]);
        }
        assert_int_equal(found, expected);
    }
}

static void spans_the_address_space(void **state G_GNUC_UNUSED) {
    assert_int_equal(res_range(UINT64_MAX - 1, 8).end, UINT64_MAX);
    g_auto(ResRanges) set = {0}, copy = {0};
    res_ranges_add(&set, RES_RANGE_ALL);
    res_ranges_remove(&set, res_range(16, 16));
    res_ranges_add_all(&copy, &set);
    assert_int_equal(copy.count, 2);
    assert_int_equal(res_ranges_search(&copy, 15), 0);
    assert_int_equal(res_ranges_search(&copy, 16), 1);
    assert_int_equal(res_ranges_search(&copy, UINT64_MAX), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_bit_set),
        cmocka_unit_test(spans_the_address_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
