#include "testsuite/unit/flow_fixture.h"

#include <dwarf.h>

static const uint8_t one_word_pushed[] = {DW_CFA_def_cfa_offset, 16};
static const uint8_t pushes_one_word[] = {DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16};

static void cuts_a_diamond_into_blocks(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x85, 0xff, /*  0: test %edi,%edi */
        0x74, 0x04, /*  2: je 8 */
        0xff, 0xc0, /*  4: inc %eax */
        0xeb, 0x02, /*  6: jmp 10 */
        0xff, 0xc8, /*  8: dec %eax */
        0xc3,       /* 10: ret */
    };
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code)});
    const ResRoutine *routine = fixture.routine;
    assert_int_equal(routine->block_count, 4);
    assert_true(has_edge(routine, 2, 4, RES_EDGE_FALL));
    assert_true(has_edge(routine, 2, 8, RES_EDGE_JUMP));
    assert_true(has_edge(routine, 6, 10, RES_EDGE_JUMP));
    assert_true(has_edge(routine, 8, 10, RES_EDGE_FALL));
    assert_int_equal(routine->exit_count, 1);
    assert_ptr_equal(routine->exits[0]->dominator, routine->entry);
    assert_null(routine->entry->dominator);
    assert_null(block_at(routine, 1));
    assert_false(routine->partial || routine->returns_twice);
    assert_ptr_equal(res_flow_routine_around(fixture.flow, FAKE_CODE + 8), routine);
    assert_null(res_flow_routine(fixture.flow, FAKE_DATA));
}

static void finds_instructions_that_overlap(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x74, 0x01,       /*  0: je 3 */
        0xf0, 0xff, 0x07, /*  2: lock incl (%rdi) */
        0xc3,             /*  5: ret */
    };
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code)});
    assert_true(has_edge(fixture.routine, 2, 5, RES_EDGE_FALL));
    assert_true(has_edge(fixture.routine, 3, 5, RES_EDGE_FALL));
}

static void recovers_the_height_from_a_frame_pointer(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x55,                   /*  0: push %rbp */
        0x48, 0x89, 0xe5,       /*  1: mov %rsp,%rbp */
        0x48, 0x83, 0xec, 0x20, /*  4: sub $32,%rsp */
        0xff, 0xd0,             /*  8: call *%rax */
        0x48, 0x29, 0xfc,       /* 10: sub %rdi,%rsp */
        0xc9,                   /* 13: leave */
        0xc3,                   /* 14: ret */
    };
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code)});
    assert_int_equal(height_at(fixture.routine, 1), 8);
    assert_int_equal(height_at(fixture.routine, 10), 40);
    assert_int_equal(height_at(fixture.routine, 13), RES_HEIGHT_UNKNOWN);
    assert_int_equal(height_at(fixture.routine, 14), 0);
}

static void drops_returns_that_cannot_happen(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x74,         0x05, /*  0: je 7 */
        CALL(2, 19),        /*  2: call the trap */
        0x74,         0x05, /*  7: je 14 */
        CALL(9, 21),        /*  9: call the return */
        CALL(14, 21),       /* 14: the same, as the function's last instruction */
        0x0f,         0x0b, /* 19: ud2 */
        0xc3,               /* 21: ret */
    };
    static const FakeFunction functions[] = {
        {.size = 19}, {.offset = 19, .size = 2}, {.offset = 21, .size = 1}};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_FUNCTIONS(functions)});
    assert_false(has_edge(fixture.routine, 2, 7, RES_EDGE_RETURN));
    assert_true(has_edge(fixture.routine, 9, 14, RES_EDGE_RETURN));
    assert_null(block_at(fixture.routine, 19));
}

static void goes_on_after_a_breakpoint(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0xcc,       /*  0: int3 */
        0x0f, 0x0b, /*  1: ud2 */
        0xc3,       /*  3: ret */
    };
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code)});
    assert_true(has_edge(fixture.routine, 0, 1, RES_EDGE_FALL));
    assert_int_equal(fixture.routine->exit_count, 0);
}

static void is_partial_where_it_cannot_follow(void **state G_GNUC_UNUSED) {
    static const uint8_t undecodable[] = {0x90, 0x06};
    static const uint8_t push_and_return[] = {0x50, 0xc3};
    g_auto(Fixture) first = fixture_open((FakeCore){WITH_CODE(undecodable)});
    g_auto(Fixture) second = fixture_open((FakeCore){WITH_CODE(push_and_return)});
    assert_true(first.routine->partial);
    assert_true(second.routine->partial);
}

static void lands_with_pushed_arguments_dropped(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x53,       /*  0: push %rbx */
        0x50,       /*  1: push %rax */
        0xff, 0xd0, /*  2: call *%rax */
        0x58,       /*  4: pop %rax */
        0x5b,       /*  5: pop %rbx */
        0xc3,       /*  6: ret */
        0xeb, 0xfc, /*  7: jmp 5 */
    };
    static const uint8_t lsda[] = {DW_EH_PE_omit, DW_EH_PE_omit, DW_EH_PE_uleb128, 4, 2, 2, 7, 0};
    static const FakeFunction functions[] = {
        {"f", 0, sizeof code, pushes_one_word, sizeof pushes_one_word, FAKE_RODATA}};
    g_auto(Fixture) fixture =
        fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(lsda), WITH_FUNCTIONS(functions)});
    assert_true(has_edge(fixture.routine, 2, 7, RES_EDGE_LANDING));
    assert_int_equal(height_at(fixture.routine, 2), 16);
    assert_int_equal(height_at(fixture.routine, 7), 8);
    assert_false(fixture.routine->partial);
}

static void gives_a_cold_part_to_its_function(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x53,                          /*  0: push %rbx */
        0x0f,        0x84, BYTES32(2), /*  1: je 9 */
        0x5b,                          /*  7: pop %rbx */
        0xc3,                          /*  8: ret */
        0xff,        0xc0,             /*  9: inc %eax */
        JUMP(11, 7),                   /* 11: jmp 7 */
    };
    static const FakeFunction functions[] = {
        {NULL, 0, 9, pushes_one_word, sizeof pushes_one_word, 0},
        {NULL, 9, 7, one_word_pushed, sizeof one_word_pushed, 0}};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_FUNCTIONS(functions)});
    assert_ptr_equal(res_flow_routine_around(fixture.flow, FAKE_CODE + 11), fixture.routine);
    assert_false(block_at(fixture.routine, 9)->side_entry);
    assert_false(block_at(fixture.routine, 7)->side_entry);
    assert_ptr_equal(block_at(fixture.routine, 9)->dominator, fixture.routine->entry);
}

static void sees_jumps_from_other_functions(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0xff,       0xc0,                   /*  0: inc %eax */
        0xff,       0xc0,                   /*  2: inc %eax */
        0xc3,                               /*  4: ret */
        0x74,       0xfb,                   /*  5: je 2 */
        JUMP(7, 0),                         /*  7: jmp 0 */
        0xb8,       0xeb, 0xf1, 0x00, 0x00, /* 12: a constant that reads as jmp 0 */
        0xeb,       0xed,                   /* 17: jmp 0 */
    };
    static const FakeFunction functions[] = {
        {.size = 5}, {.offset = 5, .size = 7}, {.offset = 12, .size = 7}};
    g_auto(Fixture) fixture = fixture_open((FakeCore){WITH_CODE(code), WITH_FUNCTIONS(functions)});
    const ResBlock *shared = block_at(fixture.routine, 2);
    assert_true(shared->side_entry);
    assert_null(shared->dominator);
    assert_false(fixture.routine->entry->side_entry);

    size_t count;
    const ResInstruction *const *jumps = res_flow_jumps_to(fixture.flow, FAKE_CODE, &count);
    assert_int_equal(count, 2);
    assert_int_equal(jumps[0]->address, FAKE_CODE + 7);
    assert_int_equal(jumps[1]->address, FAKE_CODE + 17);

    const ResRoutine *caller = res_flow_routine(fixture.flow, FAKE_CODE + 12);
    assert_true(has_edge(caller, 17, 0, RES_EDGE_JUMP));
    assert_int_equal(caller->exit_count, 1);
}

static void knows_code_that_returns_twice(void **state G_GNUC_UNUSED) {
    static const uint8_t saves_return_address[] = {
        0x48, 0x8b, 0x04, 0x24, /*  0: mov (%rsp),%rax */
        0xc3,                   /*  4: ret */
    };
    static const uint8_t clones[] = {
        0xb8, BYTES32(56), /*  0: mov $56,%eax */
        0x0f, 0x05,        /*  5: syscall */
        0xc3,              /*  7: ret */
    };
    g_auto(Fixture) first = fixture_open((FakeCore){WITH_CODE(saves_return_address)});
    g_auto(Fixture) second = fixture_open((FakeCore){WITH_CODE(clones)});
    assert_true(first.routine->returns_twice);
    assert_true(second.routine->returns_twice);
    assert_int_equal(height_at(second.routine, 7), RES_HEIGHT_UNKNOWN);
}

static void finds_calls_and_their_targets(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0x41, 0xff, 0xd4,                     /*  0: call *%r12, which ends like call *%rsp */
        0xff, 0x15, RELATIVE(FAKE_RODATA, 9), /*  3: call through a constant */
        0xff, 0x15, RELATIVE(FAKE_DATA, 15),  /*  9: call through a variable */
        0xb8, 0x00, 0x00,
        0xff, 0xd0, /* 15: a constant that ends like call *%rax */
        0xc3,       /* 20: ret */
    };
    static const uint64_t pointer[] = {FAKE_CODE + 20};
    g_auto(Fixture) fixture = fixture_open((FakeCore){
        WITH_CODE(code), WITH_RODATA(pointer), .data = pointer, .data_size = sizeof pointer});
    ResFlow *flow = fixture.flow;
    assert_int_equal(res_flow_call_before(flow, FAKE_CODE + 3)->address, FAKE_CODE);
    assert_int_equal(res_flow_call_target(flow, res_flow_call_before(flow, FAKE_CODE + 3)), 0);
    assert_int_equal(res_flow_call_target(flow, res_flow_call_before(flow, FAKE_CODE + 9)),
                     FAKE_CODE + 20);
    assert_int_equal(res_flow_call_target(flow, res_flow_call_before(flow, FAKE_CODE + 15)), 0);
    assert_null(res_flow_call_before(flow, FAKE_CODE + 20));
    assert_null(res_flow_call_before(flow, FAKE_DATA + 8));
}

static void treats_each_stub_as_a_function(void **state G_GNUC_UNUSED) {
    static const uint8_t code[] = {
        0xff, 0x25, RELATIVE(FAKE_RODATA, 6), /*  0: jmp through a constant */
        0x66, 0x90,                           /*  6: nop */
        0xff, 0x25, RELATIVE(FAKE_DATA, 14),  /*  8: jmp through a variable */
        0x66, 0x90,                           /* 14: nop */
        0xc3,                                 /* 16: ret */
    };
    static const uint64_t pointer[] = {FAKE_CODE + 16};
    static const FakeFunction functions[] = {{.size = 16}, {.offset = 16, .size = 1}};
    g_auto(Fixture) fixture =
        fixture_open((FakeCore){WITH_CODE(code), WITH_RODATA(pointer), WITH_FUNCTIONS(functions),
                                .data = pointer, .data_size = sizeof pointer});
    assert_true(has_edge(fixture.routine, 0, 16, RES_EDGE_TABLE));
    const ResRoutine *second = res_flow_routine_around(fixture.flow, FAKE_CODE + 8);
    assert_int_equal(res_block_start(second->entry), FAKE_CODE + 8);
    assert_int_equal(second->block_count, 1);
    assert_int_equal(second->open_jump_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_a_diamond_into_blocks),
        cmocka_unit_test(finds_instructions_that_overlap),
        cmocka_unit_test(recovers_the_height_from_a_frame_pointer),
        cmocka_unit_test(drops_returns_that_cannot_happen),
        cmocka_unit_test(goes_on_after_a_breakpoint),
        cmocka_unit_test(is_partial_where_it_cannot_follow),
        cmocka_unit_test(lands_with_pushed_arguments_dropped),
        cmocka_unit_test(gives_a_cold_part_to_its_function),
        cmocka_unit_test(sees_jumps_from_other_functions),
        cmocka_unit_test(knows_code_that_returns_twice),
        cmocka_unit_test(finds_calls_and_their_targets),
        cmocka_unit_test(treats_each_stub_as_a_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
