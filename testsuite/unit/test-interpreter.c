/* Random programs must do the same in compiled blocks as when they are walked a step at a time. */
#include "ir/machine.h"
#include "testsuite/unit/assembly.h"
#include "testsuite/unit/fake_core.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { PROGRAMS = 150, PIECES = 60, RUNS = 60, LONGEST_RUN = 200 };

/* Each piece follows a byte that gives its length.  rbp points just before the end of a page. */
#define PIECE(text) ".byte 9f - 8f; 8: " text "; 9:\n"
// clang-format off
ASSEMBLY(pieces,
    PIECE("add %rbx, %rax") PIECE("sub %ecx, %edx") PIECE("adc %ax, %bx") PIECE("sbb %dl, %ch")
    PIECE("xor %rdx, %rsi") PIECE("and $0x7f0f, %edi") PIECE("or %rsi, %rcx") PIECE("inc %eax")
    PIECE("neg %rbx") PIECE("cmp %rax, %rdx") PIECE("test %bl, %cl") PIECE("cmp $-5, %esi")
    PIECE("xor %eax, %eax") PIECE("mov $-7, %rbx") PIECE("mov $0x12345, %edx") PIECE("mov $3, %ecx")
    PIECE("mov %eax, %esi") PIECE("mov %rdx, %rdi") PIECE("mov %bh, %al") PIECE("xchg %rax, %rcx")
    PIECE("mov %rax, %rbx; add %rdx, %rax; mov %ebx, %edx") PIECE("movzbl %dl, %eax")
    PIECE("movswq %bx, %rsi") PIECE("cltq") PIECE("lea 9(%rax,%rbx,4), %edx") PIECE("bswap %rsi")
    PIECE("shl %cl, %rax") PIECE("shr $3, %ebx") PIECE("sar %cl, %dx") PIECE("rol $13, %rsi")
    PIECE("ror %cl, %edi") PIECE("sar $63, %rdi") PIECE("imul %rsi, %rax") PIECE("mul %ebx")
    PIECE("imul $77, %edx, %ecx") PIECE("div %ecx") PIECE("cqo; idiv %rbx") PIECE("bsf %eax, %edx")
    PIECE("setl %al") PIECE("setp %bl") PIECE("cmovbe %rsi, %rdx") PIECE("cmovs %ecx, %eax")
    PIECE("mov %rax, (%rbp)") PIECE("mov %ebx, 3(%rbp)") PIECE("mov %cx, -2(%rbp)")
    PIECE("mov %dl, 1(%rbp)") PIECE("movl $-2, -8(%rbp)") PIECE("add %rsi, -8(%rbp)")
    PIECE("mov 2(%rbp), %rax") PIECE("movzwl 3(%rbp), %ebx") PIECE("movsbq (%rbp), %rdi")
    PIECE("cmp -4(%rbp), %edx") PIECE("xadd %ecx, 4(%rbp)") PIECE("mov RODATA, %rsi")
    PIECE("movzbl %al, %edi; mov %rbx, (%rbp,%rdi)") PIECE("mov %rbp, %rax; mov (%rax), %rax")
    PIECE("movzwl %bx, %esi; mov DATA(%rsi), %ecx") PIECE("movzwl %dx, %esi; incb RODATA(%rsi)")
    PIECE("push %rax; pop %rdx") PIECE("call 1f; jmp 2f; 1: sub %eax, %ebx; ret; 2:")
    PIECE("lea 1f(%rip), %rdi; jmp *%rdi; 1:") PIECE("mov $4, %ecx; 1: add %rcx, %rax; loop 1b")
    PIECE("jz 1f; add $1, %rbx; 1:") PIECE("jl 1f; mov %rsi, %rax; 1:") PIECE("jmp 1f; 1:")
    PIECE("cmp %ebx, %eax; ja 1f; xor %esi, %edx; 1:") PIECE("jnc 1f; 1: test %eax, %eax")
    PIECE("lea -9(%rbp), %rdi; mov $20, %ecx; rep stosb") PIECE("rdtsc") PIECE("syscall")
    PIECE("movq %rax, %xmm0; movups %xmm0, -5(%rbp)") PIECE("pxor %xmm1, %xmm1")
    PIECE("movdqu (%rbp), %xmm1; pcmpeqb %xmm0, %xmm1; pmovmskb %xmm1, %ecx"));
// clang-format on

static GByteArray *random_program(GRand *random) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t at = 0; at < ASSEMBLY_SIZE(pieces); at += 1 + pieces[at])
        g_ptr_array_add(all, (uint8_t *)&pieces[at]);
    GByteArray *program = g_byte_array_new();
    for (int i = 0; i < PIECES; i++) {
        const uint8_t *piece = all->pdata[g_rand_int(random) % all->len];
        g_byte_array_append(program, piece + 1, *piece);
    }
    uint32_t back_to_start = -(program->len + 5);
    g_byte_array_append(program, (const uint8_t *)"\xe9", 1);
    return g_byte_array_append(program, (const uint8_t *)&back_to_start, sizeof back_to_start);
}

/* What the callbacks of one machine have seen. */
typedef struct {
    uint64_t digest, events, stop_at;
} Log;

static bool note(Log *log, uint64_t a, uint64_t b) {
    log->digest = (log->digest * 1000003 + a) * 1000003 + b;
    return ++log->events != log->stop_at;
}

static bool note_transfer(void *log, const ResInstruction *from, uint64_t to) {
    return note(log, from->address, to);
}

static bool note_access(void *log, const ResInstruction *by, ResRange range, bool writes) {
    return note(log, by->address * 2 + writes, range.start * 64 + range.end);
}

static bool steer(void *log, const ResInstruction *from, ResBits outcome, uint64_t *to) {
    *to = res_bits_is_exact(outcome) ? outcome.value : res_instruction_end(from);
    return note(log, outcome.value, outcome.known);
}

typedef struct {
    uint64_t limit, breakpoint;
    bool follows, sees_transfers, sees_accesses;
} Plan;

typedef struct {
    ResMachine *machine;
    ResRunCounts counts;
    Log log;
} Runner;

static ResHalt run_for(Runner *runner, const Plan *plan, uint64_t limit) {
    const ResObserver observer = {plan->sees_transfers ? note_transfer : NULL,
                                  plan->sees_accesses ? note_access : NULL, &runner->log};
    if (plan->follows)
        return res_machine_follow(runner->machine, limit, steer, &runner->log, &observer,
                                  &runner->counts);
    return res_machine_run(runner->machine, limit, plan->breakpoint, &observer, &runner->counts);
}

static ResHalt run_by_steps(Runner *runner, const Plan *plan) {
    ResHalt halt = RES_HALT_LIMIT;
    for (uint64_t i = 0; i < plan->limit && halt == RES_HALT_LIMIT; i++)
        halt = run_for(runner, plan, 1);
    return halt;
}

static void assert_same_memory(ResMemory *a, ResMemory *b, uint64_t address) {
    static uint8_t bytes[2][2][FAKE_AREA_SIZE];
    res_memory_read(a, address, FAKE_AREA_SIZE, bytes[0][0], bytes[0][1]);
    res_memory_read(b, address, FAKE_AREA_SIZE, bytes[1][0], bytes[1][1]);
    assert_true(memcmp(bytes[0], bytes[1], sizeof bytes[0]) == 0);
}

static void assert_same(const Runner *a, const Runner *b) {
    assert_memory_equal(&a->counts, &b->counts, sizeof a->counts);
    assert_memory_equal(&a->log, &b->log, sizeof a->log);
    assert_memory_equal(res_machine_registers(a->machine), res_machine_registers(b->machine),
                        sizeof(ResRegisters));
    assert_same_memory(res_machine_memory(a->machine), res_machine_memory(b->machine), FAKE_DATA);
    assert_same_memory(res_machine_memory(a->machine), res_machine_memory(b->machine), FAKE_STACK);
}

/* Gives the registers new values, a few of them partly unknown. */
static void scramble(ResRegisters *registers, GRand *random) {
    for (ResRegister slot = RES_RAX; slot <= RES_RDI; slot++) {
        uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        uint64_t known = g_rand_int(random) % 16 ? UINT64_MAX : value * value;
        registers->slots[slot] = (ResBits){value >> g_rand_int(random) % 64 & known, known};
    }
    registers->slots[RES_RBP] = res_bits_exact(FAKE_DATA + 0xffc);
}

static void compare_runs(ResCode *code, size_t size, GRand *random, unsigned *halts) {
    const ResCore *core = res_code_core(code);
    Runner fast = {0}, slow = {0};
    ResRegisters registers = res_core_thread(core, 0)->registers;
    fast.machine = res_machine_new(code, &registers, res_memory_new(core, NULL));
    slow.machine = res_machine_new(code, &registers, res_memory_new(core, NULL));
    for (int round = 0; round < RUNS; round++) {
        scramble(&registers, random);
        *res_machine_registers(fast.machine) = *res_machine_registers(slow.machine) = registers;
        Plan plan = {g_rand_int(random) % LONGEST_RUN, FAKE_CODE + g_rand_int(random) % size,
                     g_rand_boolean(random), g_rand_boolean(random), g_rand_boolean(random)};
        fast.log.stop_at = slow.log.stop_at = fast.log.events + g_rand_int(random) % LONGEST_RUN;
        ResHalt halt = run_for(&fast, &plan, plan.limit);
        assert_int_equal(halt, run_by_steps(&slow, &plan));
        assert_same(&fast, &slow);
        halts[halt]++;

        registers = *res_machine_registers(fast.machine);
        if (!res_range_contains(res_range(FAKE_CODE, size), registers.pc))
            registers.pc = FAKE_CODE;
        else if (halt >= RES_HALT_SYSCALL)
            registers.pc = res_instruction_end(res_code_at(code, registers.pc));
    }
    res_machine_free(fast.machine);
    res_machine_free(slow.machine);
}

static void blocks_do_what_single_steps_do(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned halts[RES_HALT_FAULT + 1] = {0};
    for (int i = 0; i < PROGRAMS; i++) {
        g_autoptr(GByteArray) program = random_program(random);
        g_autoptr(ResCore) core = fake_core_open(&(FakeCore){.code = program->data,
                                                             .code_size = program->len,
                                                             .rodata = "constant",
                                                             .rodata_size = 8});
        g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
        compare_runs(code, program->len, random, halts);
    }
    /* The halt at a vague instruction comes only if it is asked for. */
    for (size_t halt = 0; halt < G_N_ELEMENTS(halts); halt++)
        assert_true(halt == RES_HALT_VAGUE ? halts[halt] == 0 : halts[halt] > PROGRAMS);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_do_what_single_steps_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
