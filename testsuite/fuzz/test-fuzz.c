/* Runs each target on its seeds, and on the same few hundred mutations of them every time. */
#include "fuzz.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { MUTANTS = 400, MOST_EDITS = 4 };

static size_t pick(GRand *random, size_t count) {
    return (size_t)g_rand_int_range(random, 0, (gint32)count);
}

/* Returns the new size. */
static size_t mutate(GRand *random, uint8_t *bytes, size_t size) {
    static const uint64_t edges[] = {0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    /* Most structure is near the start. */
    size_t at = pick(random, pick(random, size) + 1);
    size_t width = 1U << pick(random, 4);
    switch (pick(random, 8)) {
    case 0: return at + 1;
    case 1:
    case 2:
        memcpy(bytes + at, &edges[pick(random, G_N_ELEMENTS(edges))], MIN(width, size - at));
        break;
    case 3:
    case 4: bytes[at] = (uint8_t)g_rand_int(random); break;
    default: bytes[at] ^= 1U << pick(random, 8);
    }
    return size;
}

static void survives_mutations(void **state) {
    const FuzzTarget *target = *state;
    g_autoptr(GPtrArray) seeds = fuzz_prepare(target);
    for (unsigned i = 0; i < seeds->len; i++)
        assert_true(target->run(g_bytes_get_data(seeds->pdata[i], NULL),
                                g_bytes_get_size(seeds->pdata[i])));

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned refused = 0;
    for (unsigned i = 0; seeds->len && i < MUTANTS; i++) {
        size_t size;
        g_autofree uint8_t *bytes =
            g_bytes_unref_to_data(g_bytes_ref(seeds->pdata[i % seeds->len]), &size);
        for (size_t edits = pick(random, MOST_EDITS) + 1; edits > 0; edits--)
            size = mutate(random, bytes, size);
        refused += !target->run(bytes, size);
    }
    assert_in_range(refused, 1, MUTANTS - 1);
}

int main(void) {
    int failures = 0;
    for (const FuzzTarget *const *at = fuzz_targets; *at; at++) {
        const struct CMUnitTest tests[] = {
            {.name = (*at)->name, .test_func = survives_mutations, .initial_state = (void *)*at}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
