/* Cores of dumper.c, linked in several ways and dumped by gdb and by the kernel. */
#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "testsuite/unit/fake_core.h"
#include "testsuite/unit/real_core.h"

#include <elf.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define BY_KERNEL "ulimit -c unlimited; "
#define PLAIN_CORE_PATTERN                                                                         \
    "grep -qx core /proc/sys/kernel/core_pattern && grep -qx 0 /proc/sys/kernel/core_uses_pid"

static const char *dump(const char *flags, const char *command) {
    return real_core_dump(DUMPER_SOURCE, flags, command);
}

static const ResMapping *mapping_behind(ResCore *core, const char *variable) {
    ResSymbol symbol;
    uint64_t address;
    assert_true(res_core_find_symbol(core, variable, &symbol));
    assert_true(res_core_read_word(core, symbol.range.start, &address));
    return res_core_mapping_at(core, address);
}

static void check_memory(ResCore *core) {
    assert_int_equal(mapping_behind(core, "shared")->kind, RES_MEMORY_EXTERNAL);
    assert_int_equal(mapping_behind(core, "memfd")->kind, RES_MEMORY_EXTERNAL);
    assert_int_equal(mapping_behind(core, "own_file")->kind, RES_MEMORY_EXTERNAL);
    assert_int_equal(mapping_behind(core, "generated")->kind, RES_MEMORY_PRIVATE);
    uint64_t vdso, word;
    size_t fdes;
    assert_true(res_core_auxv(core, AT_SYSINFO_EHDR, &vdso));
    assert_int_equal(res_core_mapping_at(core, vdso)->kind, RES_MEMORY_CONSTANT);
    assert_non_null(res_core_fdes(core, res_core_module_at(core, vdso), &fdes));
    assert_int_equal(res_core_mapping_at(core, vdso - 8)->kind, RES_MEMORY_EXTERNAL);
    assert_false(res_core_read_word(core, vdso - 8, &word));
}

static void check_frames(ResCore *core) {
    bool complete;
    g_autoptr(GArray) list =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, SIZE_MAX, &complete);
    const ResFrame *frames = (const ResFrame *)list->data, *fault = &frames[2];
    assert_true(complete);
    assert_in_range(list->len, 100004, 100010);
    assert_true(res_core_fde_at(core, frames[1].pc)->is_signal_return);
    assert_true(fault->interrupted);
    assert_int_equal(fault->general[RES_RAX].value, 0x1234);

    ResRegisters saved;
    assert_true(res_core_signal_context(core, fault->context, &saved));
    assert_int_equal(saved.pc, fault->pc);
    assert_memory_equal(saved.slots, fault->general, sizeof fault->general);
    assert_int_equal(saved.slots[res_vector_lane(7, 0)].value, 0x1234);

    ResSymbol symbol;
    ResLine line;
    assert_true(res_core_symbol_at(core, fault->pc, &symbol));
    assert_string_equal(symbol.name, "descend");
    assert_memory_equal(&res_core_fde_at(core, fault->pc)->range, &symbol.range, sizeof(ResRange));
    assert_true(res_core_line_at(core, fault->pc, &line));
    assert_true(res_range_contains(line.range, fault->pc));
    g_autofree char *source = NULL;
    assert_true(g_file_get_contents(line.file, &source, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
    assert_non_null(strstr(lines[line.line - 1], "__asm__"));
}

static void check(const char *flags, const char *command) {
    g_autoptr(ResCore) core = real_core_open(dump(flags, command), NULL);
    assert_null(res_core_warnings(core)[0]);
    assert_int_equal(res_core_process(core)->signal, SIGILL);
    assert_true(res_core_always_single_threaded(core));
    check_memory(core);
    check_frames(core);
}

static void reads_cores_from_gdb(void **state G_GNUC_UNUSED) {
    check("-pie -fPIE", BY_GDB "./program");
    check("-no-pie -Wl,-z,noseparate-code", BY_GDB "./program");
    check("-static", BY_GDB "./program");
}

static void reads_cores_from_the_kernel(void **state G_GNUC_UNUSED) {
    if (!real_core_run(NULL, PLAIN_CORE_PATTERN " && " BY_KERNEL))
        skip();
    check("-pie -fPIE", BY_KERNEL "./program");
    check("-no-pie -Wl,-z,noseparate-code", BY_KERNEL "./program");
    check("-static-pie", BY_KERNEL "./program");
    check("", BY_KERNEL "/lib64/ld-linux-x86-64.so.2 ./program");
}

static void finds_a_separate_debug_file(void **state G_GNUC_UNUSED) {
    check("", "objcopy --only-keep-debug program debug && "
              "objcopy --strip-all --add-gnu-debuglink=debug program && " BY_GDB "./program");
}

static bool always_single_threaded(const char *flags, const char *command) {
    g_autoptr(ResCore) core = real_core_open(dump(flags, command), NULL);
    assert_int_equal(res_core_thread_count(core), 1);
    return res_core_always_single_threaded(core);
}

static void notices_a_thread_that_has_ended(void **state G_GNUC_UNUSED) {
    assert_false(always_single_threaded("", BY_GDB "./program thread"));
    assert_false(always_single_threaded("-static -s", BY_GDB "./program thread"));
    assert_true(always_single_threaded("-static -s", BY_GDB "./program"));
}

static bool has_libc_code(const char *folder, const ResCoreOptions *options, const char *warning) {
    g_autoptr(ResCore) core = real_core_open(folder, options);
    const char *first = res_core_warnings(core)[0];
    assert_true(g_pattern_match_simple(warning, first ? first : ""));
    const ResModule *libc = res_core_module(core, 1);
    assert_true(libc->is_runtime && !libc->is_loader);
    size_t count, available;
    const ResMapping *code = res_core_mappings(core, &count);
    while (code->module != libc || code->file_offset == 0)
        code++;
    return res_core_bytes(core, code->range.start, &available) != NULL;
}

static void takes_only_the_right_library(void **state G_GNUC_UNUSED) {
    const char *folder = dump("-Wl,-rpath,'$ORIGIN'",
                              "cp $(cc -print-file-name=libc.so.6) . && " BY_GDB "./program");
    const char *sysroot = fake_folder();
    g_autofree char *moved = g_build_filename(sysroot, "libc.so.6", NULL);
    g_autofree char *move = g_strdup_printf("mv libc.so.6 '%s'", moved);
    assert_true(real_core_run(folder, move));
    assert_false(has_libc_code(folder, NULL, "*/libc.so.6 is missing*"));
    assert_true(real_core_run(folder, "cp program libc.so.6"));
    assert_false(has_libc_code(folder, NULL, "*/libc.so.6 has build ID *, the core expects *"));
    assert_true(has_libc_code(folder, &(ResCoreOptions){.sysroot = sysroot}, ""));
    assert_true(
        has_libc_code(folder, &(ResCoreOptions){.libraries = (const char *[]){moved, NULL}}, ""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_cores_from_gdb),
        cmocka_unit_test(reads_cores_from_the_kernel),
        cmocka_unit_test(finds_a_separate_debug_file),
        cmocka_unit_test(notices_a_thread_that_has_ended),
        cmocka_unit_test(takes_only_the_right_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
