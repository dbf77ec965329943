#include "testsuite/unit/flow_fixture.h"

#include <dwarf.h>
#include <string.h>

#define LABEL(offset) (FAKE_CODE + (offset))
#define DISTANCE(offset) (LABEL(offset) - FAKE_RODATA)

static void assert_cases(const Fixture *fixture, size_t jump, size_t first, size_t count) {
    assert_int_equal(fixture->routine->open_jump_count, 0);
    for (size_t offset = first; offset < first + count; offset++)
        assert_true(has_edge(fixture->routine, jump, offset, RES_EDGE_TABLE));
    assert_false(has_edge(fixture->routine, jump, first + count, RES_EDGE_TABLE));
}

static void stops_at_the_compared_bound(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x80, 0x3f, 0x01,                       /*  0: cmpb $1,(%rdi) */
        0x77, 0x0c,                             /*  3: ja 17 */
        0x0f, 0xb6, 0x07,                       /*  5: movzbl (%rdi),%eax */
        0xff, 0x24, 0xc5, BYTES32(FAKE_RODATA), /*  8: jmp *table(,%rax,8) */
        0xc3,                                   /* 15: ret */
        0xc3,                                   /* 16: ret */
        0xc3,                                   /* 17: ret */
    };
    static const uint64_t table[] = {LABEL(15), LABEL(16), LABEL(17)};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(table)});
    assert_cases(&fixture, 8, 15, 2);
}

static void distrusts_a_bound_on_memory_that_changed(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x80, 0x3f, 0x01,                       /*  0: cmpb $1,(%rdi) */
        0x77, 0x0e,                             /*  3: ja 19 */
        0x88, 0x06,                             /*  5: mov %al,(%rsi) */
        0x0f, 0xb6, 0x07,                       /*  7: movzbl (%rdi),%eax */
        0xff, 0x24, 0xc5, BYTES32(FAKE_RODATA), /* 10: jmp *table(,%rax,8) */
        0xc3,                                   /* 17: ret */
        0xc3,                                   /* 18: ret */
        0xc3,                                   /* 19: ret */
    };
    static const uint64_t table[] = {LABEL(17), LABEL(18), LABEL(19)};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(table)});
    assert_cases(&fixture, 10, 17, 3);
}

static const uint8_t hoisted[] = {
    0x48,        0x8d, 0x15, RELATIVE(FAKE_RODATA, 7), /*  0: lea table(%rip),%rdx */
    CALL(7, 24),                                       /*  7: call 24 */
    0x48,        0x63, 0x04, 0x82,                     /* 12: movslq (%rdx,%rax,4),%rax */
    0x48,        0x01, 0xd0,                           /* 16: add %rdx,%rax */
    0xff,        0xe0,                                 /* 19: jmp *%rax */
    0xc3,                                              /* 21: ret */
    0xeb,        0xef,                                 /* 22: jmp 7 */
    0x31,        0xc0,                                 /* 24: xor %eax,%eax */
    0xc3,                                              /* 26: ret */
};
static const FakeFunction hoisted_functions[] = {{.size = 24}, {.offset = 24, .size = 3}};
/* The third entry is in the middle of an instruction, so the fourth is not of this table. */
static const int32_t hoisted_table[] = {DISTANCE(21), DISTANCE(22), DISTANCE(23), DISTANCE(12)};

static void keeps_a_base_across_a_call_that_spares_it(void **state G_GNUC_UNUSED) {
    g_auto(Fixture) fixture = fixture_open((FakeCore){
        WITH_CODE(hoisted), WITH_RODATA(hoisted_table), WITH_FUNCTIONS(hoisted_functions)});
    assert_cases(&fixture, 19, 21, 2);
    assert_false(has_edge(fixture.routine, 19, 12, RES_EDGE_TABLE));
}

static void loses_a_base_across_a_call_that_changes_it(void **state G_GNUC_UNUSED) {
    uint8_t code[sizeof hoisted];
    memcpy(code, hoisted, sizeof code);
    code[25] = 0xd2; /* xor %edx,%edx */
    g_auto(Fixture) fixture = fixture_open(
        (FakeCore){WITH_CODE(code), WITH_RODATA(hoisted_table), WITH_FUNCTIONS(hoisted_functions)});
    assert_int_equal(fixture.routine->open_jump_count, 1);
}

static void reads_labels_beyond_holes(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x0f, 0xb6, 0x07,                       /*  0: movzbl (%rdi),%eax */
        0xff, 0x24, 0xc5, BYTES32(FAKE_RODATA), /*  3: jmp *table(,%rax,8) */
        0xc3,                                   /* 10: ret */
        0xc3,                                   /* 11: ret */
        0xc3,                                   /* 12: ret */
        0xc3,                                   /* 13: ret */
    };
    /* A byte cannot reach the last. */
    static const uint64_t table[] = {LABEL(10), 0, LABEL(11), 1, LABEL(12), [256] = LABEL(13)};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(table)});
    assert_cases(&fixture, 3, 10, 3);
}

static void joins_the_ways_to_a_shared_jump(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0xb8, BYTES32(LABEL(14)), /*  0: mov $14,%eax */
        0x74, 0x05,               /*  5: je 12 */
        0xb8, BYTES32(LABEL(15)), /*  7: mov $15,%eax */
        0xff, 0xe0,               /* 12: jmp *%rax */
        0xc3,                     /* 14: ret */
        0xc3,                     /* 15: ret */
        0xc3,                     /* 16: ret */
    };
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code)});
    assert_cases(&fixture, 12, 14, 2);
}

static void leaves_a_writable_table_open(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x53,                                 /*  0: push %rbx */
        0x74, 0x07,                           /*  1: je 10 */
        0xff, 0x24, 0xc5, BYTES32(FAKE_DATA), /*  3: jmp *table(,%rax,8) */
        0xff, 0xc0,                           /* 10: inc %eax */
        0xeb, 0x00,                           /* 12: jmp 14 */
        0x5b,                                 /* 14: pop %rbx */
        0xc3,                                 /* 15: ret */
        0xeb, 0xfc,                           /* 16: jmp 14 */
    };
    static const uint64_t table[] = {LABEL(10)};
    static const uint8_t frame[] = {DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16};
    static const FakeFunction functions[] = {{"f", 0, sizeof code, frame, sizeof frame, 0}};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_FUNCTIONS(functions),
                                                      .data = table, .data_size = sizeof table});
    const ResRoutine *routine = fixture.routine;
    assert_int_equal(routine->open_jump_count, 1);
    const ResBlock *jump = routine->open_jumps[0], *exit = block_at(routine, 14);
    assert_true(res_flow_open_jump_reaches(fixture.flow, jump, exit, 0));
    assert_false(res_flow_open_jump_reaches(fixture.flow, jump, exit, 1));
    assert_ptr_equal(exit->dominator, routine->entry);

    /* Nothing but the open jump leads here. */
    assert_int_equal(block_at(routine, 16)->predecessor_count, 0);
    assert_int_equal(height_at(routine, 16), 8);
    assert_true(has_edge(routine, 16, 14, RES_EDGE_JUMP));
}

static void leaves_an_unbounded_table_of_functions_open(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0xff, 0x24, 0xc5, BYTES32(FAKE_RODATA), /*  0: jmp *table(,%rax,8) */
        0xc3,                                   /*  7: ret */
    };
    static const uint64_t table[] = {LABEL(7), LABEL(0)};
    static const FakeFunction functions[] = {{.size = 7}, {.offset = 7, .size = 1}};
    g_auto(Fixture) fixture =
        fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(table), WITH_FUNCTIONS(functions)});
    assert_int_equal(fixture.routine->open_jump_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stops_at_the_compared_bound),
        cmocka_unit_test(distrusts_a_bound_on_memory_that_changed),
        cmocka_unit_test(keeps_a_base_across_a_call_that_spares_it),
        cmocka_unit_test(loses_a_base_across_a_call_that_changes_it),
        cmocka_unit_test(reads_labels_beyond_holes),
        cmocka_unit_test(joins_the_ways_to_a_shared_jump),
        cmocka_unit_test(leaves_a_writable_table_open),
        cmocka_unit_test(leaves_an_unbounded_table_of_functions_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
