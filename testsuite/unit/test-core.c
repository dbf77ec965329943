#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "testsuite/unit/fake_core.h"

#include <elf.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const uint8_t code[] = {0x90, 0xc3};
static const FakeCore plain = {.code = code,
                               .code_size = sizeof code,
                               .data = "data",
                               .data_size = 4,
                               .general[RES_R9] = 9,
                               .rflags = 0x841,
                               .fault_address = 0x18};

typedef struct {
    char *program, *path, *bytes;
    size_t size;
} Files;

static void files_deinit(Files *files) {
    g_free(files->program);
    g_free(files->path);
    g_free(files->bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Files, files_deinit)

static Files write_files(const FakeCore *fake) {
    const char *folder = fake_core_write(fake);
    Files files = {.program = g_build_filename(folder, "program", NULL),
                   .path = g_build_filename(folder, "core", NULL)};
    assert_true(g_file_get_contents(files.path, &files.bytes, &files.size, NULL));
    return files;
}

static void assert_refused(const char *program, const char *path, const char *pattern) {
    g_autoptr(GError) error = NULL;
    assert_null(res_core_open(program, path, NULL, &error));
    if (!g_pattern_match_simple(pattern, error->message))
        fail_msg("%s", error->message);
}

static void reads_the_process(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = fake_core_open(&plain);
    assert_null(res_core_warnings(core)[0]);
    assert_int_equal(res_core_process(core)->signal, SIGSEGV);
    assert_int_equal(res_core_process(core)->fault_address, 0x18);
    const ResThread *thread = res_core_thread(core, 0);
    assert_int_equal(thread->syscall, -1);
    assert_int_equal(thread->registers.slots[RES_R9].value, 9);
    assert_int_equal(thread->registers.slots[RES_LESS].value, 1);
    assert_int_equal(res_registers_rflags(&thread->registers).value, 0x841);
    assert_string_equal(res_register_name(res_vector_lane(3, 2)), "zmm3.2");
    assert_string_equal(res_core_module(core, 0)->build_id, "face0000");
}

static void reads_memory_from_core_and_program(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = fake_core_open(&plain);
    uint8_t bytes[8];
    assert_int_equal(res_core_read(core, FAKE_CODE, 2, bytes), 2);
    assert_memory_equal(bytes, code, 2);
    assert_int_equal(res_core_read(core, FAKE_DATA - 4, 8, bytes), 8);
    assert_memory_equal(bytes, "\0\0\0\0data", 8);
    assert_int_equal(res_core_read(core, FAKE_DATA + FAKE_AREA_SIZE - 3, 8, bytes), 3);
    assert_int_equal(res_core_mapping_at(core, FAKE_RODATA)->kind, RES_MEMORY_CONSTANT);
    assert_int_equal(res_core_mapping_at(core, FAKE_DATA)->kind, RES_MEMORY_PRIVATE);
    assert_null(res_core_mapping_at(core, UINT64_MAX));
}

static void refuses_the_wrong_files(void **state G_GNUC_UNUSED) {
    g_auto(Files) files = write_files(&plain), rebuilt = write_files(&(FakeCore){.build = 1});
    const char *program = files.program, *path = files.path;
    assert_refused(program, "/absent\033", "cannot read /absent\\x1b: No such file*");
    assert_refused(fake_folder(), path, "*Not a regular file*");
    assert_refused(program, program, "*is not a core*");
    assert_refused(path, program, "*give the program first*");
    assert_refused(path, path, "*is not an ELF program*");
    assert_refused(rebuilt.program, path, "*has build ID face0001, the core expects face0000*");
    fake_file_write(rebuilt.program, "#!/bin/sh\n", 10);
    assert_refused(rebuilt.program, path, "*is a script*");

    fake_file_write(path, files.bytes, 600);
    assert_refused(program, path, "*its registers are lost*");
    fake_file_write(path, "", 0);
    assert_refused(program, path, "*is empty*");
    fake_file_write(path, "\x28\xb5\x2f\xfd", 4);
    assert_refused(program, path, "*is truncated or damaged (*");
    files.bytes[offsetof(Elf64_Ehdr, e_machine)] = (char)EM_AARCH64;
    fake_file_write(path, files.bytes, files.size);
    assert_refused(program, path, "*is a core for AArch64*");
}

static void truncated_memory_is_missing(void **state G_GNUC_UNUSED) {
    g_auto(Files) files = write_files(&plain);
    fake_file_write(files.path, files.bytes, files.size - 2UL * FAKE_AREA_SIZE + 3);
    g_autoptr(ResCore) core = res_core_open(files.program, files.path, NULL, NULL);
    assert_non_null(strstr(res_core_warnings(core)[0], "32765 bytes of memory are missing"));
    uint8_t bytes[8];
    assert_int_equal(res_core_read(core, FAKE_DATA, 8, bytes), 3);
    assert_int_equal(res_core_read(core, FAKE_SP, 8, bytes), 0);
    assert_non_null(res_core_mapping_at(core, FAKE_SP));
}

static void check_usable(ResCore *core) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (size_t i = 1; i < count; i++)
        assert_true(mappings[i - 1].range.end <= mappings[i].range.start);
    assert_true(res_core_module(core, 0)->is_program);
    const ResRegisters *registers = &res_core_thread(core, 0)->registers;
    g_autoptr(GArray) frames = res_core_unwind(core, registers, 100, NULL);
    assert_int_equal(g_array_index(frames, ResFrame, 0).pc, registers->pc);
    g_autofree char *place = res_core_describe(core, registers->pc);
    assert_true(g_utf8_validate(place, -1, NULL));
    res_core_fde_at(core, registers->pc);
}

static void damage_gives_an_error_or_a_usable_core(void **state G_GNUC_UNUSED) {
    /* The core's headers and notes, and its copy of the program's headers. */
    static const ResRange targets[] = {{0, 0x800}, {0x1000, 0x1220}};
    g_auto(Files) files = write_files(&plain);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 1000; round++) {
        g_autofree uint8_t *bytes = g_memdup2(files.bytes, files.size);
        for (int i = 0; i < 6; i++) {
            ResRange target = targets[g_rand_boolean(random)];
            bytes[g_rand_int_range(random, (int)target.start, (int)target.end)] =
                g_rand_int(random);
        }
        fake_file_write(files.path, bytes, files.size);
        g_autoptr(GError) error = NULL;
        g_autoptr(ResCore) core = res_core_open(files.program, files.path, NULL, &error);
        if (core)
            check_usable(core);
        else
            assert_null(strpbrk(error->message, "\n\033"));
    }
}

/* Each word of the XSAVE area holds its own offset. */
static ResBits xsave_slot(size_t size, uint64_t features, uint64_t in_use, ResRegister slot) {
    g_autofree uint64_t *area = g_malloc(size);
    for (size_t i = 0; i < size / 8; i++)
        area[i] = 8 * i;
    area[464 / 8] = features;
    area[512 / 8] = in_use;
    area[520 / 8] = 0;
    g_autoptr(ResCore) core = fake_core_open(&(FakeCore){.xsave = area, .xsave_size = size});
    return res_core_thread(core, 0)->registers.slots[slot];
}

static void reads_xsave_only_where_its_layout_is_known(void **state G_GNUC_UNUSED) {
    enum { AMD = 2432, INTEL = 2688, STRANGE = 3000, ALL = 0xe7, AVX = 7 };
    assert_int_equal(xsave_slot(AMD, ALL, ALL, res_vector_lane(1, 1)).value, 160 + 24);
    assert_int_equal(xsave_slot(AMD, ALL, ALL, res_vector_lane(1, 4)).value, 896 + 32);
    assert_int_equal(xsave_slot(AMD, ALL, ALL, RES_MASK0 + 1).value, 832 + 8);
    assert_int_equal(xsave_slot(INTEL, ALL, ALL, res_vector_lane(17, 0)).value, 1664 + 64);
    assert_int_equal(xsave_slot(STRANGE, ALL, ALL, res_vector_lane(0, 2)).value, 576);
    assert_int_equal(xsave_slot(STRANGE, ALL, ALL, RES_MASK0).known, 0);
    assert_int_equal(xsave_slot(AMD, AVX, AVX, RES_MASK0).known, 0);
    ResBits initial = xsave_slot(AMD, ALL, AVX, RES_MASK0);
    assert_true(res_bits_is_exact(initial) && initial.value == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_process),
        cmocka_unit_test(reads_memory_from_core_and_program),
        cmocka_unit_test(refuses_the_wrong_files),
        cmocka_unit_test(truncated_memory_is_missing),
        cmocka_unit_test(damage_gives_an_error_or_a_usable_core),
        cmocka_unit_test(reads_xsave_only_where_its_layout_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
