/* The first two passes, on threads that run the same made-up code. */
#include "fake_core.h"
#include "schedule/strand.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char program[] = "\x48\x8b\x07"     /* mov (%rdi), %rax */
                              "\x48\x8b\x0f"     /* mov (%rdi), %rcx */
                              "\x48\x8b\x13"     /* FAULT: mov (%rbx), %rdx */
                              "\x48\x89\x47\x08" /* mov %rax, 8(%rdi) */
                              "\xf0\xff\x47\x10" /* lock incl 16(%rdi) */
                              "\x0f\x0b";        /* ud2 */
enum { FAULT = FAKE_CODE + 6 };
static const uint64_t data[3];

static void assert_only(const ResRanges *ranges, ResRange range) {
    assert_int_equal(ranges->count, 1);
    assert_memory_equal(ranges->items, &range, sizeof range);
}

static ResCore *open_core(void) {
    return fake_core_open(&(FakeCore){.code = program,
                                      .code_size = sizeof program - 1,
                                      .data = data,
                                      .data_size = sizeof data,
                                      .pc = FAULT,
                                      .general = {[RES_RAX] = 5, [RES_RDI] = FAKE_DATA}});
}

static void a_forward_run_goes_past_a_fault(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = open_core();
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    ResCast *cast = res_cast_new(code);
    ResScene scene;
    res_scene_init(&scene, cast, res_core_thread(core, 0));
    ResUsage usage = {0};
    res_usage_run_forward(&usage, &scene);
    assert_only(&usage.written, res_range(FAKE_DATA + 8, 12));
    assert_only(&usage.exposed, res_range(FAKE_DATA + 16, 4));
    res_usage_deinit(&usage);
    res_scene_deinit(&scene);
    res_cast_free(cast);
}

static void only_what_one_writes_and_another_uses_is_contested(void **state G_GNUC_UNUSED) {
    ResUsage usages[3] = {0};
    res_usage_note(&usages[0], res_range(0, 16), false, false);
    res_usage_note(&usages[1], res_range(0, 8), false, false);
    res_usage_note(&usages[2], res_range(12, 8), true, false);
    res_usage_note(&usages[1], res_range(32, 8), true, false);
    res_usage_note(&usages[1], res_range(32, 8), false, false);
    g_auto(ResRanges) contested = {0};
    res_usage_find_contested(usages, G_N_ELEMENTS(usages), &contested);
    assert_only(&contested, res_range(12, 4));
    for (size_t i = 0; i < G_N_ELEMENTS(usages); i++)
        res_usage_deinit(&usages[i]);
}

static void a_strand_may_read_two_values_and_exposes_the_place(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCore) core = open_core();
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    ResCast *cast = res_cast_new(code);
    cast->threaded = true;
    ResStrand *strand = res_strand_new(cast, res_core_thread(core, 0));
    ResUsage usage = {0};
    res_strand_update(strand, res_search_extend(strand->search, &(ResSearchLimits){.steps = 2}),
                      &usage);
    assert_int_equal(res_strand_steps(strand), 2);
    assert_int_equal(strand->touches.count, 2);
    assert_only(&usage.exposed, res_range(FAKE_DATA, 8));
    res_usage_deinit(&usage);
    res_strand_free(strand);
    res_cast_free(cast);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forward_run_goes_past_a_fault),
        cmocka_unit_test(only_what_one_writes_and_another_uses_is_contested),
        cmocka_unit_test(a_strand_may_read_two_values_and_exposes_the_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
