#include "suffix/cursor.h"
#include "testsuite/unit/assembly.h"
#include "testsuite/unit/fake_core.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The core is that of a run from ecx = 5 and ebx = 7. */
ASSEMBLY(program, "1: mov %ebx, DATA; dec %ecx; jnz 1b; ud2");
enum { BRANCH = FAKE_CODE + 9, END = BRANCH + 2, ROUNDS = 5, STEPS = 3 * ROUNDS };

static ResCore *core;
static ResCode *code;

static int open_core(void **state G_GNUC_UNUSED) {
    core = fake_core_open(&(FakeCore){.code = program,
                                      .code_size = ASSEMBLY_SIZE(program),
                                      .data = "\7",
                                      .data_size = 1,
                                      .pc = END,
                                      .general[RES_RBX] = 7,
                                      .rflags = 0x46});
    code = res_code_new(core, res_x86_lift);
    return 0;
}

static int close_core(void **state G_GNUC_UNUSED) {
    res_code_free(code);
    res_core_free(core);
    return 0;
}

static void prepend_rounds(ResSuffix *suffix, ResGrade grade, uint64_t rounds, uint64_t branches) {
    g_autoptr(ResPath) path = res_path_new();
    while (branches-- > 0)
        res_path_add(path, res_code_at(code, BRANCH), FAKE_CODE);
    const ResSegment segment = {
        .lwp = FAKE_PID, .grade = grade, .steps = 3 * rounds, .pc = FAKE_CODE};
    res_suffix_prepend(suffix, &segment, path);
}

static ResSuffix *whole_run(ResGrade grade) {
    ResSuffix *suffix = res_suffix_new(code);
    prepend_rounds(suffix, grade, ROUNDS, ROUNDS - 1);
    return suffix;
}

static void tell(ResSuffix *suffix, ResGrade layer, ResPosition position, ResFactKind kind,
                 uint64_t where, uint64_t value) {
    res_suffix_add_fact(suffix, layer, &(ResFact){position, kind, where, 4, res_bits_exact(value)});
}

static void assert_replays(ResSuffix *suffix) {
    ResConflict conflict;
    assert_true(res_suffix_check(suffix, &conflict));
    assert_true(res_suffix_replayed(suffix));
}

static void assert_conflict(ResSuffix *suffix, ResConflict expected) {
    ResConflict conflict;
    assert_false(res_suffix_check(suffix, &conflict));
    assert_false(res_suffix_replayed(suffix));
    assert_int_equal(conflict.layer, expected.layer);
    assert_int_equal(conflict.position, expected.position);
    assert_int_equal(conflict.in_memory, expected.in_memory);
    assert_int_equal(conflict.where, expected.where);
}

static size_t fact_count(const ResSuffix *suffix, ResGrade layer) {
    size_t count = 0;
    res_suffix_facts(suffix, layer, &count);
    return count;
}

static ResBits register_at(ResSuffix *suffix, ResGrade layer, ResPosition position,
                           ResRegister slot) {
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, layer);
    res_cursor_seek(cursor, position);
    return res_cursor_registers(cursor)->slots[slot];
}

static void finds_a_branch_that_goes_the_other_way(void **state G_GNUC_UNUSED) {
    for (uint64_t count = 1; count <= ROUNDS + 1; count++) {
        g_autoptr(ResSuffix) suffix = whole_run(RES_LIKELY);
        tell(suffix, RES_LIKELY, STEPS, RES_FACT_REGISTER, RES_RCX, count);
        ResPosition branch = STEPS + 1 - 3 * MIN(count, ROUNDS);
        if (count == ROUNDS)
            assert_replays(suffix);
        else
            assert_conflict(suffix, (ResConflict){RES_LIKELY, branch, false, RES_SLOT_CONDITION});
    }
}

static void finds_a_path_that_runs_out_or_ends_elsewhere(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) short_path = res_suffix_new(code), elsewhere = res_suffix_new(code);
    prepend_rounds(short_path, RES_LIKELY, ROUNDS, 2);
    assert_conflict(short_path, (ResConflict){RES_LIKELY, 7, false, RES_SLOT_TARGET});
    res_suffix_prepend(elsewhere, &(ResSegment){.lwp = FAKE_PID, .steps = 1, .pc = FAKE_CODE},
                       NULL);
    assert_conflict(elsewhere, (ResConflict){RES_PROVEN, 1, false, RES_SLOT_TARGET});
}

static void finds_a_fact_that_disagrees_and_then_drops_none(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) suffix = whole_run(RES_PROVEN);
    tell(suffix, RES_GUESSED, 4, RES_FACT_MEMORY, FAKE_DATA, 8);
    tell(suffix, RES_GUESSED, 9, RES_FACT_REGISTER, RES_RBX, 7);
    tell(suffix, RES_GUESSED, STEPS, RES_FACT_REGISTER, RES_RBX, 7);
    assert_conflict(suffix, (ResConflict){RES_GUESSED, 4, true, FAKE_DATA});
    assert_int_equal(fact_count(suffix, RES_GUESSED), 3);
}

static void finds_an_end_that_is_not_the_core(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) suffix = whole_run(RES_PROVEN);
    tell(suffix, RES_PROVEN, STEPS, RES_FACT_REGISTER, RES_RBX, 6);
    assert_conflict(suffix, (ResConflict){RES_PROVEN, 0, false, RES_RBX});
    tell(suffix, RES_PROVEN, 1, RES_FACT_SET_REGISTER, RES_RBX, 7);
    assert_conflict(suffix, (ResConflict){RES_PROVEN, 0, true, FAKE_DATA});
    tell(suffix, RES_PROVEN, 0, RES_FACT_FORGET_MEMORY, FAKE_DATA, 0);
    assert_replays(suffix);
}

static void drops_facts_that_add_nothing(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) suffix = whole_run(RES_PROVEN);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        tell(suffix, layer, 6, RES_FACT_REGISTER, RES_RCX, 2);
        tell(suffix, layer, STEPS, RES_FACT_REGISTER, RES_RCX, ROUNDS);
        tell(suffix, layer, 5, RES_FACT_FORGET_MEMORY, FAKE_SP, 0);
    }
    assert_replays(suffix);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        assert_int_equal(fact_count(suffix, layer), 2);
        assert_int_equal(register_at(suffix, layer, 6, RES_RCX).value, 2);
    }
}

static void a_layer_runs_only_steps_of_its_grade_or_better(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) suffix = res_suffix_new(code);
    prepend_rounds(suffix, RES_PROVEN, 2, 1);
    assert_replays(suffix);
    prepend_rounds(suffix, RES_LIKELY, 3, 2);
    assert_false(res_suffix_replayed(suffix));
    tell(suffix, RES_LIKELY, STEPS, RES_FACT_REGISTER, RES_RCX, ROUNDS);
    assert_replays(suffix);
    assert_int_equal(register_at(suffix, RES_LIKELY, 6, RES_RCX).known, UINT64_MAX);
    assert_int_equal(register_at(suffix, RES_PROVEN, 6, RES_RCX).known, 0);
    assert_int_equal(register_at(suffix, RES_PROVEN, 3, RES_RCX).known, ~(uint64_t)UINT32_MAX);
}

static void shared_memory_is_known_only_in_the_core(void **state G_GNUC_UNUSED) {
    g_autoptr(ResSuffix) suffix = whole_run(RES_PROVEN);
    tell(suffix, RES_PROVEN, STEPS, RES_FACT_REGISTER, RES_RBX, 7);
    res_suffix_set_shared(suffix, &(ResRanges){&(ResRange){FAKE_DATA, FAKE_DATA + 1}, 1, 1});
    assert_replays(suffix);
    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_PROVEN);
    assert_int_equal(res_cursor_load(cursor, FAKE_DATA, 4).value, 7);
    res_cursor_seek(cursor, 1);
    assert_int_equal(res_cursor_load(cursor, FAKE_DATA, 4).known, ~UINT64_C(0xff));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_branch_that_goes_the_other_way),
        cmocka_unit_test(finds_a_path_that_runs_out_or_ends_elsewhere),
        cmocka_unit_test(finds_a_fact_that_disagrees_and_then_drops_none),
        cmocka_unit_test(finds_an_end_that_is_not_the_core),
        cmocka_unit_test(drops_facts_that_add_nothing),
        cmocka_unit_test(a_layer_runs_only_steps_of_its_grade_or_better),
        cmocka_unit_test(shared_memory_is_known_only_in_the_core),
    };
    return cmocka_run_group_tests(tests, open_core, close_core);
}
