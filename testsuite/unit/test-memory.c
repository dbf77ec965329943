#include "ir/memory.h"
#include "testsuite/unit/fake_core.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

/* The model covers the end of the constant data, all writable data, and a gap after it. */
enum { PAGE = 0x1000, START = FAKE_DATA - PAGE, END = FAKE_DATA + FAKE_AREA_SIZE + PAGE };
enum { SIZE = END - START, COPIES = 3 };

static ResRange shared_range = {FAKE_DATA + 2 * PAGE - 5, FAKE_DATA + 2 * PAGE + 11};
static const ResRanges shared = {&shared_range, 1, 1};

typedef struct {
    ResMemory *memory;
    uint8_t value[SIZE], known[SIZE];
} Model;

static ResCore *patterned_core(void) {
    uint8_t pattern[FAKE_AREA_SIZE];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i * 7 + i / 256;
    return fake_core_open(&(FakeCore){.rodata = pattern,
                                      .rodata_size = sizeof pattern,
                                      .data = pattern,
                                      .data_size = sizeof pattern});
}

static void model_set(Model *model, uint64_t address, uint8_t value, uint8_t known) {
    if (address >= FAKE_DATA && !res_range_contains(shared_range, address)) {
        model->value[address - START] = value;
        model->known[address - START] = known;
    }
}

static void model_reset(Model *model, const ResCore *core, ResRange range) {
    for (uint64_t address = MAX(range.start, START); address < MIN(range.end, END); address++) {
        uint8_t value = 0;
        bool known = core && res_core_read(core, address, 1, &value);
        model_set(model, address, value, known ? UINT8_MAX : 0);
    }
}

static uint64_t random_word(GRand *random) {
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

/* Near the edge of a page, where the cases differ. */
static uint64_t random_address(GRand *random) {
    int page = g_rand_int_range(random, 1, SIZE / PAGE);
    return START + page * PAGE + g_rand_int_range(random, -16, 16);
}

static ResRange random_range(GRand *random) {
    uint64_t a = random_address(random), b = random_address(random);
    return (ResRange){g_rand_int(random) % 8 ? MIN(a, b) : 0,
                      g_rand_int(random) % 8 ? MAX(a, b) : UINT64_MAX};
}

static void store_and_load(Model *model, GRand *random) {
    uint64_t address = random_address(random), known = random_word(random);
    ResBits bits = {random_word(random) & known, known};
    unsigned size = g_rand_int_range(random, 1, 9);
    res_memory_store(model->memory, address, size, bits);
    for (unsigned i = 0; i < size; i++)
        model_set(model, address + i, bits.value >> 8 * i, bits.known >> 8 * i);

    address = random_address(random);
    ResBits expected = res_bits_exact(0), loaded = res_memory_load(model->memory, address, size);
    memcpy(&expected.value, model->value + address - START, size);
    memcpy(&expected.known, model->known + address - START, size);
    assert_memory_equal(&loaded, &expected, sizeof loaded);
}

static void assert_follows_model(const Model *model) {
    static uint8_t value[SIZE], known[SIZE];
    res_memory_read(model->memory, START, SIZE, value, known);
    assert_memory_equal(value, model->value, SIZE);
    assert_memory_equal(known, model->known, SIZE);
}

static void behaves_like_flat_arrays(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = patterned_core();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static Model models[COPIES];
    for (Model *model = models; model < models + COPIES; model++) {
        model->memory = res_memory_new(core, &shared);
        res_core_read(core, START, PAGE, model->value);
        memset(model->known, UINT8_MAX, PAGE);
        model_reset(model, core, RES_RANGE_ALL);
    }
    for (int round = 0; round < 2000; round++) {
        Model *model = &models[g_rand_int(random) % COPIES], *other = &models[round % COPIES];
        ResRange range = random_range(random);
        unsigned action = g_rand_int(random) % 4;
        if (action == 0) {
            res_memory_forget(model->memory, range);
            model_reset(model, NULL, range);
        } else if (action == 1) {
            res_memory_restore(model->memory, range);
            model_reset(model, core, range);
        } else if (action == 2 && other != model) {
            res_memory_free(model->memory);
            *model = *other;
            model->memory = res_memory_fork(other->memory);
        }
        for (int i = 0; i < 10; i++)
            store_and_load(&models[g_rand_int(random) % COPIES], random);
        assert_follows_model(model);
    }
    for (Model *model = models; model < models + COPIES; model++)
        res_memory_free(model->memory);
}

static void finds_the_first_known_bit_that_differs(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = fake_core_open(&(FakeCore){0});
    g_autoptr(ResMemory) memory = res_memory_new(core, NULL);
    uint64_t address = 0;
    res_memory_store(memory, FAKE_DATA, 8, (ResBits){0, 0xff00});
    res_memory_store(memory, END, 8, res_bits_exact(1));
    assert_false(res_memory_contradicts_core(memory, &address));
    res_memory_store(memory, FAKE_SP, 8, res_bits_exact(1));
    res_memory_store(memory, FAKE_DATA + PAGE, 8, (ResBits){0x10000, 0x10000});
    assert_true(res_memory_contradicts_core(memory, &address));
    assert_int_equal(address, FAKE_DATA + PAGE + 2);
}

static void permits_what_the_mappings_allow(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = fake_core_open(&(FakeCore){0});
    g_autoptr(ResMemory) memory = res_memory_new(core, NULL);
    assert_true(res_memory_permits(memory, res_range(FAKE_DATA - 4, 8), false));
    assert_false(res_memory_permits(memory, res_range(FAKE_DATA - 4, 8), true));
    assert_true(res_memory_permits(memory, res_range(FAKE_DATA, FAKE_AREA_SIZE), true));
    assert_false(res_memory_permits(memory, res_range(FAKE_DATA, FAKE_AREA_SIZE + 1), false));
    assert_false(res_memory_permits(memory, res_range(UINT64_MAX, 8), false));
}

static void reaches_both_ends_of_the_address_space(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = fake_core_open(&(FakeCore){0});
    g_autoptr(ResMemory) memory = res_memory_new(core, NULL);
    assert_int_equal(res_memory_load(memory, 0, 8).known, 0);
    res_memory_store(memory, UINT64_MAX - 3, 8, res_bits_exact(0x1122334455667788));
    assert_int_equal(res_memory_load(memory, UINT64_MAX - 3, 4).value, 0x55667788);
    assert_int_equal(res_memory_load(memory, 0, 4).value, 0x11223344);
    res_memory_forget(memory, RES_RANGE_ALL);
    assert_int_equal(res_memory_load(memory, UINT64_MAX - 3, 8).known, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(behaves_like_flat_arrays),
        cmocka_unit_test(finds_the_first_known_bit_that_differs),
        cmocka_unit_test(permits_what_the_mappings_allow),
        cmocka_unit_test(reaches_both_ends_of_the_address_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
