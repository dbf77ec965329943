#include "res.h"
#include "testsuite/unit/assembly.h"
#include "testsuite/unit/fake_core.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

ASSEMBLY(program,
         "mov $5, %ecx; addq $2, DATA; add $3, %rbx; xor %eax, %eax; mov (%rax), %rax; ret");
enum { STEPS = 4, ADD_TO_MEMORY = 3, ADD_TO_RBX = 2 };

static ResSession *open_crash(void) {
    const char *folder = fake_core_write(&(FakeCore){.code = program,
                                                     .code_size = ASSEMBLY_SIZE(program),
                                                     .data = "\x09",
                                                     .data_size = 1,
                                                     .pc = FAKE_CODE + ASSEMBLY_SIZE(program) - 4,
                                                     .general = {[RES_RBX] = 10, [RES_RCX] = 5},
                                                     .rflags = 0x46});
    g_autofree char *path = g_build_filename(folder, "program", NULL);
    g_autofree char *core = g_build_filename(folder, "core", NULL);
    ResSession *session = res_session_open(path, core, NULL, NULL);
    assert_non_null(session);
    assert_null(res_session_warnings(session)[0]);
    return session;
}

static void assert_whole_history(ResSession *session) {
    assert_int_equal(res_session_step_count(session), STEPS);
    ResStep step;
    assert_false(res_session_step(session, 0, &step));
    assert_false(res_session_step(session, STEPS + 1, &step));
    assert_true(res_session_step(session, STEPS, &step));
    assert_int_equal(step.pc, FAKE_CODE);
    assert_int_equal(step.lwp, FAKE_PID);
    assert_int_equal(step.grade, RES_GRADE_PROVEN);
    assert_false(step.is_summary);

    uint64_t value = 0;
    assert_int_equal(res_session_register(session, ADD_TO_RBX, "rbx", &value), RES_GRADE_PROVEN);
    assert_int_equal(value, 7);
    assert_int_equal(res_session_memory(session, ADD_TO_MEMORY, FAKE_DATA, 8, &value),
                     RES_GRADE_PROVEN);
    assert_int_equal(value, 7);
    assert_int_equal(res_session_register(session, 1, "rax", &value), RES_GRADE_UNKNOWN);
}

static void synthesizes_saves_and_goes_on(void **state G_GNUC_UNUSED) {
    g_autofree char *path = g_build_filename(fake_folder(), "suffix", NULL);
    ResSession *session = open_crash();
    assert_int_equal(res_session_synthesize(session, 0, 2), 2);
    assert_true(res_session_save(session, path, NULL));
    res_session_synthesize(session, 0, 100);
    assert_whole_history(session);
    res_session_free(session);

    session = res_session_load(path, NULL);
    assert_int_equal(res_session_step_count(session), 2);
    res_session_synthesize(session, 0, 100);
    assert_whole_history(session);
    res_session_free(session);
}

static void reads_the_core_before_any_synthesis(void **state G_GNUC_UNUSED) {
    ResSession *session = open_crash();
    uint64_t value = 0;
    assert_int_equal(res_session_register(session, 0, "rbx", &value), RES_GRADE_PROVEN);
    assert_int_equal(res_session_register(session, 1, "rcx", &value), RES_GRADE_UNKNOWN);
    assert_int_equal(res_session_register(session, 0, "eax", &value), RES_GRADE_UNKNOWN);
    assert_int_equal(res_session_memory(session, 0, 0, 8, &value), RES_GRADE_UNKNOWN);
    assert_int_equal(res_session_memory(session, 0, FAKE_DATA, 0, &value), RES_GRADE_UNKNOWN);
    assert_int_equal(res_session_memory(session, 0, FAKE_DATA, 9, &value), RES_GRADE_UNKNOWN);
    assert_int_equal(value, 10);
    res_session_free(session);
}

static void assert_error(char *error, const char *part) {
    assert_non_null(strstr(error, part));
    free(error);
}

static void says_why_it_failed(void **state G_GNUC_UNUSED) {
    char *error = NULL;
    g_autofree char *path = g_build_filename(fake_folder(), "empty", NULL);
    assert_null(res_session_open(path, path, NULL, &error));
    assert_error(error, "No such file");
    fake_file_write(path, "", 0);
    assert_null(res_session_load(path, &error));
    assert_error(error, "not a suffix");
    assert_null(res_session_load(path, NULL));
    ResSession *session = open_crash();
    assert_false(res_session_save(session, fake_folder(), &error));
    assert_error(error, "not a regular file");
    res_session_free(session);
}

static void exports_only_its_header(void **state G_GNUC_UNUSED) {
    assert_non_null(dlsym(RTLD_DEFAULT, "res_session_open"));
    assert_null(dlsym(RTLD_DEFAULT, "res_suffix_load"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(synthesizes_saves_and_goes_on),
        cmocka_unit_test(reads_the_core_before_any_synthesis),
        cmocka_unit_test(says_why_it_failed),
        cmocka_unit_test(exports_only_its_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
