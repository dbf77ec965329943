#include "ir/machine.h"
#include "testsuite/unit/assembly.h"
#include "testsuite/unit/fake_core.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct {
    ResCore *core;
    ResCode *code;
    ResMachine *machine;
    ResBits *slots;
    ResRunCounts counts;
} Rig;

static Rig rig_new(const uint8_t *code, size_t size) {
    Rig rig = {.core = fake_core_open(&(FakeCore){
                   .code = code, .code_size = size, .data = "abcdefgh", .data_size = 8})};
    rig.code = res_code_new(rig.core, res_x86_lift);
    rig.machine = res_machine_new(rig.code, &res_core_thread(rig.core, 0)->registers,
                                  res_memory_new(rig.core, NULL));
    rig.slots = res_machine_registers(rig.machine)->slots;
    return rig;
}

static void rig_deinit(Rig *rig) {
    res_machine_free(rig->machine);
    res_code_free(rig->code);
    res_core_free(rig->core);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_deinit)

#define RIG(name) rig_new(name, ASSEMBLY_SIZE(name))

static ResHalt run(Rig *rig) {
    return res_machine_run(rig->machine, UINT64_MAX, 0, NULL, &rig->counts);
}

static ResBits word_at(const Rig *rig, uint64_t address) {
    return res_memory_load(res_machine_memory(rig->machine), address, 8);
}

static void assert_exact(ResBits bits, uint64_t value) {
    assert_int_equal(bits.known, UINT64_MAX);
    assert_int_equal(bits.value, value);
}

ASSEMBLY(sum, "   mov $100, %ecx\n"
              "1: add %rcx, DATA + 8; dec %ecx; jnz 1b\n"
              "   syscall; mov 0, %rbx; nop; ud2");
enum { SUM_LOOP = FAKE_CODE + 5, SUM_STEPS = 301 };

static void runs_up_to_a_system_call(void **state G_GNUC_UNUSED) {
    g_auto(Rig) rig = RIG(sum);
    assert_int_equal(run(&rig), RES_HALT_SYSCALL);
    assert_int_equal(rig.counts.steps, SUM_STEPS);
    assert_exact(word_at(&rig, FAKE_DATA + 8), 5050);
    assert_exact(rig.slots[RES_ZF], 1);
}

static void stops_at_a_breakpoint_but_not_where_it_starts(void **state G_GNUC_UNUSED) {
    g_auto(Rig) rig = RIG(sum);
    for (uint64_t steps = 1; steps < SUM_STEPS; steps += 3) {
        assert_int_equal(res_machine_run(rig.machine, 1000, SUM_LOOP, NULL, &rig.counts),
                         RES_HALT_BREAKPOINT);
        assert_int_equal(rig.counts.steps, steps);
    }
}

static bool leave_the_loop(void *context, const ResInstruction *from, ResBits outcome,
                           uint64_t *to) {
    *(ResBits *)context = outcome;
    *to = res_instruction_end(from);
    return true;
}

static void follows_where_it_is_steered_without_faulting(void **state G_GNUC_UNUSED) {
    g_auto(Rig) rig = RIG(sum);
    ResBits outcome = RES_BITS_UNKNOWN;
    assert_int_equal(
        res_machine_follow(rig.machine, 7, leave_the_loop, &outcome, NULL, &rig.counts),
        RES_HALT_LIMIT);
    assert_exact(outcome, SUM_LOOP);
    assert_int_equal(rig.slots[RES_RBX].known, 0);
    assert_int_equal(res_machine_registers(rig.machine)->pc, FAKE_CODE + ASSEMBLY_SIZE(sum) - 2);
}

ASSEMBLY(bad_store, "nop; mov $1, %eax; cmp $1, %eax; pop RODATA; xor %eax, %eax; ud2");
ASSEMBLY(bad_load, "nop; mov $1, %eax; cmp $1, %eax; push DATA + 0x3ffc; xor %eax, %eax; ud2");
ASSEMBLY(bad_division, "nop; mov $1, %eax; cmp $1, %eax; div %rbx; xor %eax, %eax; ud2");
ASSEMBLY(trap, "nop; mov $1, %eax; cmp $1, %eax; ud2");

static void a_fault_changes_nothing(void **state G_GNUC_UNUSED) {
    Rig rigs[] = {RIG(bad_store), RIG(bad_load), RIG(bad_division), RIG(trap)};
    for (Rig *rig = rigs; rig < rigs + G_N_ELEMENTS(rigs); rig++) {
        assert_int_equal(run(rig), RES_HALT_FAULT);
        assert_int_equal(rig->counts.steps, 3);
        assert_exact(rig->slots[RES_RAX], 1);
        assert_exact(rig->slots[RES_RSP], FAKE_SP);
        assert_exact(rig->slots[RES_ZF], 1);
        rig_deinit(rig);
    }
}

ASSEMBLY(masking, "and $0xf0, %eax; or $1, %eax; mov %rax, DATA + 8; mov %rcx, (%rax)\n"
                  "test $1, %al; jz 1f; test $0x10, %al; jz 1f; 1: ud2");

static void unknown_bits_go_only_as_far_as_they_matter(void **state G_GNUC_UNUSED) {
    g_auto(Rig) rig = RIG(masking);
    rig.slots[RES_RAX] = RES_BITS_UNKNOWN;
    assert_int_equal(run(&rig), RES_HALT_UNKNOWN_CONTROL);
    assert_int_equal(rig.counts.steps, 7);
    assert_int_equal(rig.counts.unknown_stores, 1);
    assert_int_equal(word_at(&rig, FAKE_DATA + 8).known, ~UINT64_C(0xf0));
    assert_int_equal(word_at(&rig, FAKE_DATA + 8).value, 1);
}

ASSEMBLY(strings, "mov $DATA, %esi; mov $DATA + 3, %edi; mov $0x2000, %ecx; rep movsb\n"
                  "std; mov $DATA + 0x3004, %edi; mov $0x1234, %eax; mov $3, %ecx; rep stosw; ud2");

static void a_string_instruction_goes_an_element_at_a_time(void **state G_GNUC_UNUSED) {
    g_auto(Rig) rig = RIG(strings);
    assert_int_equal(run(&rig), RES_HALT_FAULT);
    assert_int_equal(rig.counts.steps, 9);
    assert_exact(word_at(&rig, FAKE_DATA + 0x1ffe), 0x6261636261);
    assert_exact(word_at(&rig, FAKE_DATA + 0x2fff), 0x12341234123400);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_up_to_a_system_call),
        cmocka_unit_test(stops_at_a_breakpoint_but_not_where_it_starts),
        cmocka_unit_test(follows_where_it_is_steered_without_faulting),
        cmocka_unit_test(a_fault_changes_nothing),
        cmocka_unit_test(unknown_bits_go_only_as_far_as_they_matter),
        cmocka_unit_test(a_string_instruction_goes_an_element_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
