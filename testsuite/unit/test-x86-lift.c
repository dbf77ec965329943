/* What users of the IR rely on besides its results: its shape, what it leaves known when inputs
 * are not, and which bytes it touches.  Also cases worked out from Intel's manual. */
#include "testsuite/unit/x86_forms.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { CODE = 0x1000, MEMORY = 0x10000, MEMORY_END = MEMORY + SANDBOX_SIZE };
enum { SAMPLES_PER_MNEMONIC = 100, RANDOM_BYTE_STRINGS = 50000 };

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static State machine;

static int reset(void **state G_GNUC_UNUSED) {
    /* Every register starts unknown, and each byte holds the low byte of its address. */
    machine = (State){.base = MEMORY};
    for (size_t i = 0; i < SANDBOX_SIZE; i++)
        machine.bytes[i] = (uint8_t)i;
    return 0;
}

/* Returns false if the instruction reaches outside the memory. */
static bool run(const uint8_t *bytes, size_t size) {
    g_autofree ResInstruction *instruction = res_x86_lift(CODE, bytes, size);
    assert_non_null(instruction);
    assert_int_equal(instruction->length, size);
    return state_run(&machine, instruction);
}

static void expect(unsigned slot, uint64_t value) {
    assert_int_equal(machine.registers.slots[slot].known, UINT64_MAX);
    assert_int_equal(state_get(&machine, slot), value);
}

static void set_vector(unsigned vector, uint64_t each_lane) {
    for (unsigned lane = 0; lane < RES_VECTOR_LANES; lane++)
        state_set(&machine, res_vector_lane(vector, lane), each_lane);
}

static void check_arguments(const ResIrOp *op, const bool *written) {
    unsigned count = 0;
    for (unsigned i = 0; i < 3; i++) {
        ResSlot slot = op->args[i];
        count += slot != RES_SLOT_NONE;
        if (slot == RES_SLOT_IMMEDIATE)
            assert_true(op->code != RES_IR_LOAD && op->code != RES_IR_STORE);
        else if (slot >= RES_REGISTER_COUNT && slot != RES_SLOT_NONE)
            assert_true(written[slot]);
    }
    if (op->code < RES_OP_COUNT)
        assert_true(count >= res_operator_arity((ResOperator)op->code));
}

static void check_shape(const ResInstruction *instruction) {
    bool written[RES_SLOT_COUNT] = {false};
    bool changed_a_register = false;
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const ResIrOp *op = &instruction->ops[i];
        assert_in_range(op->width, 1, 64);
        check_arguments(op, written);
        /* So that a fault leaves the registers as they were. */
        assert_false(op->code >= RES_IR_LOAD && changed_a_register);
        assert_int_equal(op->out == RES_SLOT_NONE, op->code > RES_IR_LOAD);
        assert_false(op->out != RES_SLOT_NONE && written[op->out]);
        written[op->out] = true;
        changed_a_register |= op->out < RES_REGISTER_COUNT;
    }
    assert_int_equal(written[RES_SLOT_CONDITION], instruction->control == RES_CONTROL_BRANCH);
    assert_int_equal(written[RES_SLOT_TARGET], instruction->indirect);
}

static void every_form_is_well_shaped(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const GArray *forms = forms_of(mnemonic);
        for (unsigned i = 0; forms && i < SAMPLES_PER_MNEMONIC; i++) {
            Sample sample;
            const Form *form = &g_array_index(forms, Form, g_rand_int(random) % forms->len);
            if (!sample_form(form, mnemonic, random, &sample))
                continue;
            g_autofree ResInstruction *instruction =
                res_x86_lift(CODE, sample.bytes, sizeof sample.bytes);
            check_shape(instruction);
        }
    }
}

static void any_bytes_lift_or_are_refused(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < RANDOM_BYTE_STRINGS; round++) {
        size_t size = g_rand_int(random) % (RES_MAX_INSTRUCTION_LENGTH + 1);
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        g_autofree ResInstruction *instruction = res_x86_lift(CODE, bytes, size);
        g_autofree char *text = res_x86_format(CODE, bytes, size);
        assert_int_equal(text != NULL, instruction != NULL);
        if (instruction)
            check_shape(instruction);
    }
}

static void a_comparison_is_on_its_operands(void **state G_GNUC_UNUSED) {
    static const ResOperator ops[] = {
        [RES_ZF] = RES_OP_EQUAL, [RES_CF] = RES_OP_BELOW, [RES_LESS] = RES_OP_LESS};
    g_autofree ResInstruction *cmp_rax_rbx = res_x86_lift(CODE, BYTES("\x48\x39\xd8"));
    unsigned found = 0;
    for (const ResIrOp *op = cmp_rax_rbx->ops; op < cmp_rax_rbx->ops + cmp_rax_rbx->op_count; op++)
        if (op->out < G_N_ELEMENTS(ops) && ops[op->out] == op->code)
            found += op->args[0] == RES_RAX && op->args[1] == RES_RBX;
    assert_int_equal(found, 3);
}

static void idioms_ignore_the_old_value(void **state G_GNUC_UNUSED) {
    run(BYTES("\x31\xc0")); /* xor eax, eax */
    expect(RES_RAX, 0);
    run(BYTES("\x48\x29\xdb")); /* sub rbx, rbx */
    expect(RES_RBX, 0);
    run(BYTES("\xf9"));     /* stc */
    run(BYTES("\x19\xc9")); /* sbb ecx, ecx */
    expect(RES_RCX, UINT32_MAX);
    run(BYTES("\x48\x83\xca\xff")); /* or rdx, -1 */
    expect(RES_RDX, UINT64_MAX);
    run(BYTES("\x66\x0f\xef\xc0")); /* pxor xmm0, xmm0 */
    expect(res_vector_lane(0, 1), 0);
    run(BYTES("\xc5\xf5\x76\xc9")); /* vpcmpeqd ymm1, ymm1, ymm1 */
    expect(res_vector_lane(1, 3), UINT64_MAX);
    run(BYTES("\xc4\xe1\xf4\x46\xc9")); /* kxnorq k1, k1, k1 */
    expect(RES_MASK0 + 1, UINT64_MAX);
}

static void unknown_bytes_beyond_a_string_do_not_matter(void **state G_GNUC_UNUSED) {
    machine.registers.slots[res_vector_lane(0, 0)] = (ResBits){0x002c3b, 0xffffff};     /* ";," */
    machine.registers.slots[res_vector_lane(1, 0)] = (ResBits){0x002c6261, 0xffffffff}; /* "ab," */
    run(BYTES("\x66\x0f\x3a\x63\xc1\x02")); /* pcmpistri xmm0, xmm1, 2 */
    expect(RES_RCX, 2);

    set_vector(2, 0);
    run(BYTES("\xc5\xed\x74\xd9")); /* vpcmpeqb ymm3, ymm2, ymm1 */
    run(BYTES("\xc5\xfd\xd7\xc3")); /* vpmovmskb eax, ymm3 */
    run(BYTES("\xf3\x0f\xbc\xc0")); /* tzcnt eax, eax */
    expect(RES_RAX, 3);
}

static void masked_out_bytes_are_not_accessed(void **state G_GNUC_UNUSED) {
    state_set(&machine, RES_RSI, MEMORY_END - 3);
    state_set(&machine, RES_MASK0 + 2, 0x5);
    assert_true(run(BYTES("\x62\xe1\x7f\xaa\x6f\x16"))); /* vmovdqu8 ymm18{k2}{z}, [rsi] */
    expect(res_vector_lane(18, 0), 0xff00fd);
    expect(res_vector_lane(18, 3), 0);
    state_set(&machine, RES_MASK0 + 2, 0x8);
    assert_false(run(BYTES("\x62\xe1\x7f\xaa\x6f\x16")));
}

static void evex_scales_a_short_displacement(void **state G_GNUC_UNUSED) {
    state_set(&machine, RES_RDI, MEMORY + 0x80);
    state_set(&machine, RES_RDX, 1);
    run(BYTES("\x62\x61\xfe\x48\x6f\x7c\x17\xfe")); /* vmovdqu64 zmm31, [rdi + rdx - 2 * 64] */
    expect(res_vector_lane(31, 0), 0x0807060504030201);
    expect(res_vector_lane(31, 7), 0x403f3e3d3c3b3a39);

    set_vector(21, 0x00000001ffffffff);
    run(BYTES("\x62\xe1\x55\x50\xfe\x67\x02")); /* vpaddd zmm20, zmm21, [rdi + 2 * 4]{1to16} */
    expect(res_vector_lane(20, 7), 0x8b8a89898b8a8987);
}

static void a_displacement_alone_ignores_rex_b(void **state G_GNUC_UNUSED) {
    state_set(&machine, RES_RAX, 2);
    state_set(&machine, RES_R13, MEMORY + 0x40);
    /* mov 0x10020(,%eax,2), %cl */
    assert_true(run(BYTES("\x67\x41\x8a\x0c\x45\x20\x00\x01\x00")));
    assert_int_equal(machine.registers.slots[RES_RCX].value & 0xff, 0x24);
    /* vmovd 0x10020, %xmm0 */
    assert_true(run(BYTES("\x67\xc4\xc1\x79\x6e\x04\x25\x20\x00\x01\x00")));
    expect(res_vector_lane(0, 0), 0x23222120);
    /* lea 8(%r13d,%eax,2), %edx */
    assert_true(run(BYTES("\x67\x41\x8d\x54\x45\x08")));
    expect(RES_RDX, MEMORY + 0x4c);
}

static void shuffles_stay_in_their_block_of_a_zmm(void **state G_GNUC_UNUSED) {
    for (unsigned lane = 0; lane < RES_VECTOR_LANES; lane++)
        state_set(&machine, res_vector_lane(0, lane), 0x10 + lane);
    set_vector(1, 0x8080808080801800);
    run(BYTES("\x62\xe2\x7d\x48\x00\xc1")); /* vpshufb zmm16, zmm0, zmm1 */
    expect(res_vector_lane(16, 0), 0x1110);
    expect(res_vector_lane(16, 7), 0x1716);
}

static void a_system_call_changes_three_registers(void **state G_GNUC_UNUSED) {
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        state_set(&machine, slot, 7);
    run(BYTES("\x0f\x05"));
    expect(RES_RCX, CODE + 2);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        assert_int_equal(machine.registers.slots[slot].known == 0,
                         slot == RES_RAX || slot == RES_R11);
}

static void wrfsbase_moves_thread_local_storage(void **state G_GNUC_UNUSED) {
    state_set(&machine, RES_RAX, MEMORY);
    run(BYTES("\xf3\x48\x0f\xae\xd0"));                 /* wrfsbase rax */
    run(BYTES("\x64\x48\x8b\x04\x25\x28\x00\x00\x00")); /* mov rax, fs:[0x28] */
    expect(RES_RAX, 0x2f2e2d2c2b2a2928);
}

static size_t forgotten_bytes(void) {
    size_t count = 0;
    for (size_t i = 0; i < SANDBOX_SIZE; i++)
        count += machine.forgotten[i];
    return count;
}

static void unmodelled_instructions_spare_other_memory(void **state G_GNUC_UNUSED) {
    state_set(&machine, RES_RAX, MEMORY);
    run(BYTES("\xdb\x28")); /* fld tbyte [rax] */
    assert_int_equal(forgotten_bytes(), 0);
    run(BYTES("\xdf\x38")); /* fistp qword [rax] */
    assert_int_equal(forgotten_bytes(), 8);

    /* As in lazy binding.  With AVX-512, these components take 2,496 bytes. */
    state_set(&machine, RES_RSP, MEMORY);
    state_set(&machine, RES_RAX, 0xee);
    run(BYTES("\x0f\xc7\x64\x24\x40")); /* xsavec [rsp + 64] */
    assert_in_range(forgotten_bytes(), 8 + 2496, 3000);
}

static void expect_control(const uint8_t *bytes, size_t size, ResControl control, uint64_t target) {
    g_autofree ResInstruction *instruction = res_x86_lift(CODE, bytes, size);
    assert_int_equal(instruction->control, control);
    assert_int_equal(instruction->target, target);
}

static void transfers_are_classified(void **state G_GNUC_UNUSED) {
    expect_control(BYTES("\xeb\xfe"), RES_CONTROL_JUMP, CODE);
    expect_control(BYTES("\x74\x10"), RES_CONTROL_BRANCH, CODE + 0x12);
    /* The padded call of __tls_get_addr. */
    expect_control(BYTES("\x66\x66\x48\xe8\x10\x00\x00\x00"), RES_CONTROL_CALL, CODE + 0x18);
    expect_control(BYTES("\x3e\xff\xe0"), RES_CONTROL_JUMP, 0); /* notrack jmp rax */
    expect_control(BYTES("\xf3\xc3"), RES_CONTROL_RETURN, 0);
    expect_control(BYTES("\xc7\xf8\x10\x00\x00\x00"), RES_CONTROL_BRANCH, CODE + 0x16); /* xbegin */
    expect_control(BYTES("\x0f\x05"), RES_CONTROL_SYSCALL, 0);
    expect_control(BYTES("\xcd\x80"), RES_CONTROL_NEXT, 0);
    expect_control(BYTES("\x0f\x0b"), RES_CONTROL_TRAP, 0);
}

static void expect_text(const uint8_t *bytes, size_t size, const char *expected) {
    g_autofree char *text = res_x86_format(CODE, bytes, size);
    assert_string_equal(text, expected);
}

static void instructions_are_printed(void **state G_GNUC_UNUSED) {
    expect_text(BYTES("\x48\x03\x44\x8b\x08"), "add 0x8(%rbx,%rcx,4), %rax");
    expect_text(BYTES("\x74\x10"), "jz 0x1012");
    expect_text(BYTES("\xf2\x0f\x2c\x00"), "cvttsd2si (%rax), %eax");
    expect_text(BYTES("\x62\xe1\x7f\x29\x7f\x07"), "vmovdqu8 %ymm16, (%rdi) {%k1}");
    assert_null(res_x86_format(CODE, BYTES("\x48\x03")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_well_shaped),
        cmocka_unit_test(any_bytes_lift_or_are_refused),
        cmocka_unit_test(a_comparison_is_on_its_operands),
        cmocka_unit_test_setup(idioms_ignore_the_old_value, reset),
        cmocka_unit_test_setup(unknown_bytes_beyond_a_string_do_not_matter, reset),
        cmocka_unit_test_setup(masked_out_bytes_are_not_accessed, reset),
        cmocka_unit_test_setup(evex_scales_a_short_displacement, reset),
        cmocka_unit_test_setup(a_displacement_alone_ignores_rex_b, reset),
        cmocka_unit_test_setup(shuffles_stay_in_their_block_of_a_zmm, reset),
        cmocka_unit_test_setup(a_system_call_changes_three_registers, reset),
        cmocka_unit_test_setup(wrfsbase_moves_thread_local_storage, reset),
        cmocka_unit_test_setup(unmodelled_instructions_spare_other_memory, reset),
        cmocka_unit_test(transfers_are_classified),
        cmocka_unit_test(instructions_are_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
