/* Names for the memory of named.c, built in several ways. */
#include "corefile/variables.h"
#include "testsuite/unit/real_core.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static ResCore *core_of(const char *flags) {
    return real_core_open(real_core_dump(NAMED_SOURCE, flags, BY_GDB "./program"), NULL);
}

static ResState state_of(ResCore *core) {
    return (ResState){.core = core, .registers = &res_core_thread(core, 0)->registers};
}

static uint64_t mark(ResCore *core, unsigned index) {
    ResSymbol marks;
    uint64_t address;
    assert_true(res_core_find_symbol(core, "marks", &marks));
    assert_true(res_core_read_word(core, marks.range.start + index * sizeof address, &address));
    return address;
}

static const struct {
    unsigned mark, size;
    const char *text, *object, *function;
    ResStorage storage;
    uint64_t extent;
} expected[] = {
    {0, 4, "order->items[3].price", "*order", "inspect", RES_STORAGE_HEAP, 72},
    {1, 8, "order->next->number", "*order->next", "inspect", RES_STORAGE_HEAP, 72},
    {1, 1, "order->next->initial", "*order->next", "inspect", RES_STORAGE_HEAP, 72},
    {2, 8, "totals[70]", "*totals", "inspect", RES_STORAGE_HEAP, 808},
    {3, 2, "grid[2][1]", "grid", NULL, RES_STORAGE_GLOBAL, 24},
    {3, 64, "grid[2][1..3]", "grid", NULL, RES_STORAGE_GLOBAL, 24},
    {4, 1, "title->bytes[40]", "*title", NULL, RES_STORAGE_HEAP, 72},
    {5, 8, "line[8..15]", "line", "main", RES_STORAGE_LOCAL, 24},
    {6, 4, "recent.price", "recent", NULL, RES_STORAGE_GLOBAL, 8},
    {8, 4, "calls", "calls", NULL, RES_STORAGE_GLOBAL, 4},
    {9, 1, "(*order)+0x8", "*order", "inspect", RES_STORAGE_HEAP, 72},
};

static void check_names(ResCore *core, ResScope *scope) {
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_auto(ResName) name = {0};
        uint64_t address = mark(core, expected[i].mark);
        assert_true(res_scope_name(scope, res_range(address, expected[i].size), &name));
        assert_string_equal(name.text, expected[i].text);
        assert_string_equal(name.object, expected[i].object);
        assert_int_equal(
            g_strcmp0(name.function ? name.function->name : NULL, expected[i].function), 0);
        assert_int_equal(name.storage, expected[i].storage);
        assert_int_equal(name.range.start, address);
        assert_int_equal(name.extent.end - name.extent.start, expected[i].extent);
    }
    ResName none;
    assert_false(res_scope_name(scope, res_range(mark(core, 7), 1), &none));
    assert_false(res_scope_name(scope, res_range(0, 1), &none));
    assert_false(res_scope_name_variable(scope, res_range(mark(core, 0), 1), &none));
}

static void check_functions(ResCore *core, ResScope *scope) {
    const ResFunction *inlined = res_core_function_at(core, res_core_thread(core, 0)->registers.pc);
    assert_string_equal(inlined->name, "die");
    assert_string_equal(inlined->host->name, "inspect");
    assert_int_equal(inlined->call.line, inlined->host->declaration.line + 3);
    assert_null(res_function_result(inlined));
    assert_int_equal(res_function_result(inlined->host)->kind, RES_TYPE_SIGNED);

    const ResVariable *status = res_function_parameter(inlined, 0);
    const ResVariable *shade = res_function_parameter(inlined, 1);
    assert_null(res_function_parameter(inlined, 2));
    assert_int_equal(res_scope_locate(scope, 0, status).bits.value, 42);
    uint64_t value = res_scope_locate(scope, 0, shade).bits.value;
    assert_string_equal(res_type_enumerator(res_variable_type(shade), value), "DARK");

    ResScopeFrame frame;
    assert_true(res_scope_frame_holding(scope, mark(core, 5), &frame));
    assert_string_equal(res_core_function_at(core, frame.pc)->name, "main");
}

static void names_memory_from_debug_information(void **unused G_GNUC_UNUSED) {
    const char *const builds[] = {"-O0", "-O2", "-O2 -gdwarf-4 -static"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(ResCore) core = core_of(builds[i]);
        const ResState state = state_of(core);
        g_autoptr(ResScope) scope = res_scope_new(&state);
        check_names(core, scope);
        check_functions(core, scope);
    }
}

static ResBits load_nothing(void *context G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED,
                            unsigned size G_GNUC_UNUSED) {
    return RES_BITS_UNKNOWN;
}

static void reads_memory_only_through_the_state(void **unused G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = core_of("-O2");
    ResState state = state_of(core);
    state.load = load_nothing;
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    assert_false(res_scope_name(scope, res_range(mark(core, 1), 8), &name));
    assert_false(res_scope_name(scope, res_range(mark(core, 5), 1), &name));
    assert_true(res_scope_name(scope, res_range(mark(core, 0), 4), &name));
    assert_int_equal(name.storage, RES_STORAGE_POINTEE);
    assert_string_equal(res_scope_variable_in(scope, RES_RDI)->name, "order");
}

static void falls_back_on_symbols(void **unused G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = core_of("-g0");
    const ResState state = state_of(core);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    assert_true(res_scope_name(scope, res_range(mark(core, 3), 2), &name));
    assert_string_equal(name.text, "grid+0x12");
    assert_int_equal(name.extent.end - name.extent.start, 24);
    assert_null(name.type);
    assert_null(res_core_function_at(core, state.registers->pc));
}

static void demangles(void **unused G_GNUC_UNUSED) {
    const char *const pairs[][2] = {
        {"_ZNK4shop4Cart5totalEi", "shop::Cart::total"},
        {"_Z4pickIiET_S0_.cold", "pick<int>"},
        {"_ZN4CartclEPFviE", "Cart::operator()"},
        {"_ZN4CartltERKS_", "Cart::operator<"},
        {"_ZN12_GLOBAL__N_15countE", "(anonymous namespace)::count"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_Znot\033mangled", "_Znot\\x1bmangled"},
        {"_ZStplIcET_S0_", "std::operator+<char>"},
        {"_Znwm", "operator new"},
        {"i", "i"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *text = res_symbol_text(pairs[i][0]);
        assert_string_equal(text, pairs[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_memory_from_debug_information),
        cmocka_unit_test(reads_memory_only_through_the_state),
        cmocka_unit_test(falls_back_on_symbols),
        cmocka_unit_test(demangles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
