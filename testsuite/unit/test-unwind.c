#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "testsuite/unit/fake_core.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { LEAF = 0, SAVER = 0x10, FRAMED = 0x20, START = 0x30, PLT = 0x40, CODE_SIZE = 0x50 };
enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RIP = 16 };

static const uint8_t pushes_rbx[] = {DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16,
                                     DW_CFA_offset | DWARF_RBX, 2};
static const uint8_t uses_rbp[] = {DW_CFA_def_cfa, DWARF_RBP, 16, DW_CFA_offset | DWARF_RBP, 2};
static const uint8_t outermost[] = {DW_CFA_undefined, DWARF_RIP};
/* As the linker writes it: a PLT entry has pushed one word once it is 11 bytes in. */
static const uint8_t plt[] = {DW_CFA_def_cfa_expression,
                              11,
                              DW_OP_breg7,
                              8,
                              DW_OP_breg16,
                              0,
                              DW_OP_lit15,
                              DW_OP_and,
                              DW_OP_lit11,
                              DW_OP_ge,
                              DW_OP_lit3,
                              DW_OP_shl,
                              DW_OP_plus};

static const FakeFunction functions[] = {
    {"saver", SAVER, 16, pushes_rbx, sizeof pushes_rbx, FAKE_RODATA},
    {"leaf\033", LEAF, 8, NULL, 0, 0},
    {"framed", FRAMED, 16, uses_rbp, sizeof uses_rbp, 0},
    {"_start", START, 16, outermost, sizeof outermost, 0},
    {NULL, PLT, 16, plt, sizeof plt, 0},
};

static ResCore *open_core(FakeCore fake) {
    static const uint8_t code[CODE_SIZE];
    fake.code = code;
    fake.code_size = sizeof code;
    fake.functions = functions;
    fake.function_count = G_N_ELEMENTS(functions);
    return fake_core_open(&fake);
}

static GArray *unwind(FakeCore fake, size_t limit, bool *complete) {
    g_autoptr(ResCore) core = open_core(fake);
    return res_core_unwind(core, &res_core_thread(core, 0)->registers, limit, complete);
}

static void indexes_fdes(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = open_core((FakeCore){0});
    size_t count;
    const ResFde *fdes = res_core_fdes(core, res_core_module(core, 0), &count);
    assert_int_equal(count, G_N_ELEMENTS(functions));
    assert_int_equal(fdes[0].range.end, FAKE_CODE + 8);
    assert_int_equal(fdes[0].lsda, 0);
    assert_int_equal(fdes[1].lsda, FAKE_RODATA);
    assert_ptr_equal(res_core_fde_at(core, FAKE_CODE + SAVER + 15), &fdes[1]);
    assert_null(res_core_fde_at(core, FAKE_CODE + 8));
    assert_null(res_core_fde_at(core, 0));
}

static void assert_described(ResCore *core, uint64_t address, const char *expected) {
    g_autofree char *text = res_core_describe(core, address);
    assert_string_equal(text, expected);
}

static void names_addresses(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = open_core((FakeCore){0});
    assert_described(core, FAKE_CODE + SAVER, "saver");
    assert_described(core, FAKE_CODE + 7, "leaf\\x1b+0x7");
    assert_described(core, FAKE_CODE + 8, "program+0x404008");
    assert_described(core, 0x10, "0x10");
    ResSymbol symbol;
    assert_true(res_core_find_symbol(core, "framed", &symbol));
    assert_int_equal(symbol.range.start, FAKE_CODE + FRAMED);
    assert_false(res_core_find_symbol(core, "absent", &symbol));
}

static void assert_rule(ResCore *core, uint64_t place, ResRegister base, int64_t offset) {
    ResRegister found_base;
    int64_t found_offset;
    assert_true(res_core_cfa_rule(core, FAKE_CODE + place, &found_base, &found_offset));
    assert_int_equal(found_base, base);
    assert_int_equal(found_offset, offset);
}

static void gives_cfa_rules(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = open_core((FakeCore){0});
    assert_rule(core, SAVER, RES_RSP, 8);
    assert_rule(core, SAVER + 1, RES_RSP, 16);
    assert_rule(core, FRAMED, RES_RBP, 16);
    assert_rule(core, PLT + 10, RES_RSP, 8);
    assert_rule(core, PLT + 11, RES_RSP, 16);
    assert_false(res_core_cfa_rule(core, FAKE_CODE + 8, &(ResRegister){0}, &(int64_t){0}));
}

static void carries_only_callee_saved_registers(void **state G_GNUC_UNUSED) {
    /* The call in saver is its last instruction. */
    const uint64_t stack[] = {0, FAKE_CODE + SAVER + 16, 77, FAKE_CODE + START + 5};
    const FakeCore fake = {.pc = FAKE_CODE + PLT + 11,
                           .stack = stack,
                           .stack_count = 4,
                           .general = {[RES_RAX] = 1, [RES_RBX] = 2, [RES_R12] = 3}};
    bool complete;
    g_autoptr(GArray) list = unwind(fake, SIZE_MAX, &complete);
    const ResFrame *frames = (const ResFrame *)list->data;
    assert_true(complete);
    assert_int_equal(list->len, 3);
    assert_int_equal(frames[1].general[RES_RAX].known, 0);
    assert_int_equal(frames[1].general[RES_RBX].value, 2);
    assert_int_equal(frames[2].general[RES_RBX].value, 77);
    assert_int_equal(frames[2].general[RES_R12].value, 3);
    assert_int_equal(frames[2].general[RES_RSP].value, FAKE_SP + 32);

    g_autoptr(GArray) cut = unwind(fake, 2, &complete);
    assert_int_equal(cut->len, 2);
    assert_false(complete);
}

static void assert_stops_after(FakeCore fake, size_t count) {
    bool complete;
    g_autoptr(GArray) frames = unwind(fake, SIZE_MAX, &complete);
    assert_int_equal(frames->len, count);
    assert_false(complete);
}

static void stops_at_damage(void **state G_GNUC_UNUSED) {
    const uint64_t sound[] = {FAKE_CODE + START + 5}, smashed[] = {FAKE_DATA};
    const uint64_t cycle[] = {FAKE_SP, FAKE_CODE + FRAMED + 5};
    assert_stops_after((FakeCore){.pc = 0x10, .stack = sound, .stack_count = 1}, 1);
    assert_stops_after((FakeCore){.stack = smashed, .stack_count = 1}, 1);
    assert_stops_after((FakeCore){.pc = FAKE_CODE + FRAMED,
                                  .general[RES_RBP] = FAKE_SP,
                                  .stack = cycle,
                                  .stack_count = 2},
                       2);
}

static bool has_rule(const uint8_t *rules, size_t size) {
    const FakeFunction function = {"hostile", 0, 1, rules, size, 0};
    g_autoptr(ResCore) core = fake_core_open(
        &(FakeCore){.code = "\xc3", .code_size = 1, .functions = &function, .function_count = 1});
    return res_core_cfa_rule(core, FAKE_CODE, &(ResRegister){0}, &(int64_t){0});
}

static void bounds_what_rules_cost(void **state G_GNUC_UNUSED) {
    const uint8_t huge_register[] = {DW_CFA_undefined, 0xff, 0xff, 0xff, 0xff, 0x0f};
    const uint8_t cut[] = {DW_CFA_def_cfa_expression, 100}, unbalanced[] = {DW_CFA_restore_state};
    uint8_t nested[17];
    memset(nested, DW_CFA_remember_state, sizeof nested);
    assert_true(has_rule(huge_register, sizeof huge_register));
    assert_true(has_rule(nested, sizeof nested - 1));
    assert_false(has_rule(nested, sizeof nested));
    assert_false(has_rule(cut, sizeof cut));
    assert_false(has_rule(unbalanced, sizeof unbalanced));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indexes_fdes),    cmocka_unit_test(names_addresses),
        cmocka_unit_test(gives_cfa_rules), cmocka_unit_test(carries_only_callee_saved_registers),
        cmocka_unit_test(stops_at_damage), cmocka_unit_test(bounds_what_rules_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
