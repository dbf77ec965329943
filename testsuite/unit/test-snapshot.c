/* Accesses are added as a search adds them: the latest first. */
#include "snapshot/snapshot.h"
#include "testsuite/unit/fake_core.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { FIRST = FAKE_DATA, SECOND = FAKE_DATA + 8, SHARED = FAKE_DATA + 64 };
static const uint64_t words[] = {0x1122334455667788, 0x99aabbccddeeff00, 0x0102030405060708};

static ResCore *core;
static ResRange shared_range = {SHARED, SHARED + 8};
static const ResRanges shared = {&shared_range, 1, 1}, nothing;

static int open_core(G_GNUC_UNUSED void **state) {
    core = fake_core_open(&(FakeCore){.data = words,
                                      .data_size = sizeof words,
                                      .rodata = words,
                                      .rodata_size = sizeof words,
                                      .general[RES_RAX] = 5});
    return 0;
}

static int close_core(G_GNUC_UNUSED void **state) {
    res_core_free(core);
    return 0;
}

static int start(void **state, bool assuming) {
    const ResSnapshotSetup setup = {
        .core = core, .shared = &shared, .steady = &nothing, .assuming = assuming};
    res_snapshot_init(*state = g_new(ResSnapshot, 1), &setup, &res_core_thread(core, 0)->registers);
    return 0;
}

static int start_strict(void **state) {
    return start(state, false);
}

static int start_assuming(void **state) {
    return start(state, true);
}

static int finish(void **state) {
    res_snapshot_deinit(*state);
    g_free(*state);
    return 0;
}

static ResTerm unknown(ResSnapshot *snapshot) {
    return res_solver_term(&snapshot->solver, RES_BITS_UNKNOWN);
}

static ResFeasibility settle(ResSnapshot *snapshot) {
    ResSuspect suspect;
    return res_snapshot_settle(snapshot, &suspect);
}

static ResFeasibility learn(ResSnapshot *snapshot, ResTerm term, uint64_t value) {
    res_solver_observe(&snapshot->solver, term, res_bits_exact(value), 0, 0);
    return settle(snapshot);
}

/* Returns the value, of which nothing is given. */
static ResTerm add(ResSnapshot *snapshot, ResAccessKind kind, ResTerm base, uint64_t offset,
                   unsigned size) {
    ResTerm value =
        res_solver_term(&snapshot->solver, res_bits_truncate(RES_BITS_UNKNOWN, 8 * size));
    res_snapshot_access(
        snapshot,
        &(ResAccess){.kind = kind, .base = base, .offset = offset, .size = size, .value = value});
    assert_int_equal(settle(snapshot), RES_FEASIBLE);
    return value;
}

static ResTerm load(ResSnapshot *snapshot, uint64_t address) {
    return add(snapshot, RES_ACCESS_LOAD, 0, address, 8);
}

static ResTerm store_through(ResSnapshot *snapshot, ResTerm pointer) {
    return add(snapshot, RES_ACCESS_STORE, pointer, 0, 8);
}

static ResBits bits_of(const ResSnapshot *snapshot, ResTerm term) {
    return res_solver_bits(&snapshot->solver, term);
}

static uint64_t value_of(const ResSnapshot *snapshot, ResTerm term) {
    assert_true(res_bits_is_exact(bits_of(snapshot, term)));
    return bits_of(snapshot, term).value;
}

static void a_store_hides_only_the_bytes_that_it_wrote(void **state) {
    ResTerm stored = add(*state, RES_ACCESS_STORE, 0, FIRST + 6, 4);
    assert_int_equal(value_of(*state, stored), 0xff001122);
    ResBits before = bits_of(*state, load(*state, FIRST));
    assert_int_equal(before.known, 0xffffffffffff);
    assert_int_equal(before.value, 0x334455667788);
}

static void a_load_and_the_store_before_it_share_a_value(void **state) {
    res_snapshot_clobber(*state, res_range(FIRST, 8));
    ResTerm loaded = load(*state, FIRST), stored = add(*state, RES_ACCESS_STORE, 0, FIRST, 8);
    assert_int_equal(bits_of(*state, stored).known, 0);
    assert_int_equal(learn(*state, loaded, 77), RES_FEASIBLE);
    assert_int_equal(value_of(*state, stored), 77);
    assert_int_equal(learn(*state, stored, 78), RES_INFEASIBLE);
}

static void shared_memory_is_tied_to_nothing(void **state) {
    assert_int_equal(learn(*state, load(*state, SHARED), 1), RES_FEASIBLE);
    assert_int_equal(learn(*state, load(*state, SHARED), 2), RES_FEASIBLE);
}

static void only_constant_memory_outlasts_an_unknown_write(void **state) {
    res_snapshot_clobber_unknown(*state);
    assert_int_equal(bits_of(*state, load(*state, FIRST)).known, 0);
    assert_int_equal(value_of(*state, load(*state, FAKE_RODATA)), words[0]);
}

static void no_access_went_through_null(void **state) {
    ResTerm pointer = unknown(*state);
    add(*state, RES_ACCESS_LOAD, pointer, 8, 8);
    assert_int_equal(learn(*state, pointer, 0), RES_INFEASIBLE);
}

static void a_load_waits_for_the_address_of_an_open_store(void **state) {
    ResTerm pointer = unknown(*state), stored = store_through(*state, pointer);
    ResTerm loaded = load(*state, FIRST);
    assert_int_equal(bits_of(*state, loaded).known, 0);
    assert_int_equal(res_snapshot_blocker(*state, 2), 1);

    ResSnapshotMark mark = res_snapshot_mark(*state);
    assert_int_equal(learn(*state, pointer, SECOND), RES_FEASIBLE);
    assert_int_equal(value_of(*state, loaded), words[0]);
    assert_int_equal(value_of(*state, stored), words[1]);

    res_snapshot_undo(*state, &mark);
    assert_int_equal(res_snapshot_blocker(*state, 2), 1);
    assert_int_equal(learn(*state, pointer, FIRST), RES_FEASIBLE);
    assert_int_equal(bits_of(*state, loaded).known, 0);
    assert_int_equal(value_of(*state, stored), words[0]);
}

static void bounds_keep_an_open_store_out_of_the_way(void **state) {
    ResSnapshot *snapshot = *state;
    ResTerm pointer = unknown(snapshot);
    res_solver_bound(&snapshot->solver, pointer, SECOND, SECOND + 8);
    store_through(snapshot, pointer);
    assert_int_equal(value_of(snapshot, load(snapshot, FIRST)), words[0]);
    assert_int_equal(bits_of(snapshot, load(snapshot, SECOND + 15)).known & 0xff, 0);
}

/* The core would show a store that had hit, unless it wrote what is there. */
static void a_store_is_separated_only_if_its_value_cannot_fit(void **state) {
    ResSnapshotMark mark = res_snapshot_mark(*state);
    for (int fits = 0; fits < 2; fits++) {
        ResTerm stored = store_through(*state, unknown(*state));
        assert_int_equal(learn(*state, stored, fits ? words[0] : 0x5a5a5a5a5a5a5a5a), RES_FEASIBLE);
        ResTerm loaded = load(*state, FIRST);
        assert_int_equal(res_snapshot_separate(*state, &mark), RES_FEASIBLE);
        assert_int_equal(bits_of(*state, loaded).known, fits ? 0 : UINT64_MAX);
        res_snapshot_undo(*state, &mark);
    }
}

static void undo_restores_registers_and_memory(void **state) {
    ResSnapshotMark mark = res_snapshot_mark(*state);
    res_snapshot_set_register(*state, RES_RAX, load(*state, SECOND));
    res_snapshot_clobber(*state, res_range(FIRST, 4096));
    store_through(*state, unknown(*state));
    res_snapshot_undo(*state, &mark);
    assert_int_equal(value_of(*state, res_snapshot_register(*state, RES_RAX)), 5);
    assert_null(res_snapshot_next_access(*state, SECOND));
    assert_int_equal(value_of(*state, load(*state, FIRST)), words[0]);
}

static void a_guess_stands_if_the_store_went_elsewhere(void **state) {
    ResSnapshot *snapshot = *state;
    ResTerm pointer = unknown(snapshot);
    store_through(snapshot, pointer);
    ResTerm loaded = load(snapshot, FIRST);
    assert_int_equal(value_of(snapshot, loaded), words[0]);
    assert_int_equal(snapshot->solver.terms.items[loaded].guess, 2);
    assert_int_equal(learn(snapshot, pointer, SECOND), RES_FEASIBLE);
    assert_int_equal(value_of(snapshot, loaded), words[0]);
}

static void a_guess_is_withdrawn_if_the_store_hit(void **state) {
    ResSnapshot *snapshot = *state;
    ResTerm pointer = unknown(snapshot);
    store_through(snapshot, pointer);
    load(snapshot, FIRST);
    res_solver_observe(&snapshot->solver, pointer, res_bits_exact(FIRST + 7), 0, 0);
    ResSuspect suspect;
    assert_int_equal(res_snapshot_settle(snapshot, &suspect), RES_GUESS_DOUBTED);
    assert_int_equal(suspect.guess, 2);
}

static void a_conflict_with_a_guess_rules_nothing_out(void **state) {
    ResSnapshot *snapshot = *state;
    store_through(snapshot, unknown(snapshot));
    ResSnapshotMark mark = res_snapshot_mark(snapshot);
    assert_int_equal(learn(snapshot, load(snapshot, FIRST), 1), RES_GUESS_DOUBTED);

    res_snapshot_undo(snapshot, &mark);
    ResTerm loaded = unknown(snapshot);
    res_snapshot_access(
        snapshot,
        &(ResAccess){.kind = RES_ACCESS_LOAD, .offset = FIRST, .size = 8, .value = loaded});
    res_snapshot_be_careful(snapshot, 2);
    assert_int_equal(settle(snapshot), RES_FEASIBLE);
    assert_int_equal(learn(snapshot, loaded, 1), RES_FEASIBLE);
}

/* Makes up accesses that end in the core, and reveals their addresses in a random order. */
static void check_random_accesses(ResSnapshot *snapshot, GRand *random) {
    enum { COUNT = 8 };
    uint8_t memory[sizeof words];
    memcpy(memory, words, sizeof memory);
    struct {
        uint64_t address, value;
        ResTerm pointer, term;
    } made[COUNT] = {0};
    ResSnapshotMark mark = res_snapshot_mark(snapshot);
    for (int i = 0; i < COUNT; i++) {
        unsigned size = 1U << g_rand_int_range(random, 0, 4);
        unsigned at = g_rand_int_range(random, 0, (int)(sizeof memory - size + 1));
        bool stores = g_rand_boolean(random);
        made[i].address = FIRST + at;
        memcpy(&made[i].value, memory + at, size);
        for (unsigned byte = 0; stores && byte < size; byte++)
            memory[at + byte] = g_rand_int(random);
        made[i].pointer = unknown(snapshot);
        if (g_rand_boolean(random))
            learn(snapshot, made[i].pointer, made[i].address);
        made[i].term =
            add(snapshot, stores ? RES_ACCESS_STORE : RES_ACCESS_LOAD, made[i].pointer, 0, size);
        if (g_rand_boolean(random))
            assert_int_equal(learn(snapshot, made[i].term, made[i].value), RES_FEASIBLE);
    }
    assert_int_equal(res_snapshot_separate(snapshot, &mark), RES_FEASIBLE);
    for (int shown = 0; shown < COUNT; shown++) {
        int i = g_rand_int_range(random, 0, COUNT);
        assert_int_equal(learn(snapshot, made[i].pointer, made[i].address), RES_FEASIBLE);
    }
    for (int i = 0; i < COUNT; i++)
        assert_false(
            res_bits_conflict(bits_of(snapshot, made[i].term), res_bits_exact(made[i].value)));
    res_snapshot_undo(snapshot, &mark);
}

static void all_that_a_strict_snapshot_knows_is_true(void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++)
        check_random_accesses(*state, random);
}

#define STRICT(name) cmocka_unit_test_setup_teardown(name, start_strict, finish)
#define ASSUMING(name) cmocka_unit_test_setup_teardown(name, start_assuming, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        STRICT(a_store_hides_only_the_bytes_that_it_wrote),
        STRICT(a_load_and_the_store_before_it_share_a_value),
        STRICT(shared_memory_is_tied_to_nothing),
        STRICT(only_constant_memory_outlasts_an_unknown_write),
        STRICT(no_access_went_through_null),
        STRICT(a_load_waits_for_the_address_of_an_open_store),
        STRICT(bounds_keep_an_open_store_out_of_the_way),
        STRICT(a_store_is_separated_only_if_its_value_cannot_fit),
        STRICT(undo_restores_registers_and_memory),
        STRICT(all_that_a_strict_snapshot_knows_is_true),
        ASSUMING(a_guess_stands_if_the_store_went_elsewhere),
        ASSUMING(a_guess_is_withdrawn_if_the_store_hit),
        ASSUMING(a_conflict_with_a_guess_rules_nothing_out),
    };
    return cmocka_run_group_tests(tests, open_core, close_core);
}
