#include "testsuite/unit/x86_cpu.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, HANDLER_STACK_SIZE = 1 << 17, MAX_SAVE_AREA_SIZE = 1 << 14 };
enum { TRAP_FLAG = 0x100, STICKY_FLOAT_BITS = 0x3f };
/* The XSAVE area. */
enum { XMM_OFFSET = 160, SOFTWARE_OFFSET = 464, IN_USE_OFFSET = 512 };
enum { XMM = 1, YMM_UPPER = 2, MASKS = 5, ZMM_UPPER = 6, ZMM_EXTRA = 7, COMPONENT_COUNT };

static const int general_registers[RES_GENERAL_COUNT] = {
    REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

/* Signal handlers take no arguments of ours. */
static struct {
    uint8_t *code, *memory;
    uint64_t fs_base;
    unsigned offsets[COMPONENT_COUNT];
    gregset_t saved_registers;
    uint8_t saved_area[MAX_SAVE_AREA_SIZE];
    State *state;
    bool repeats;
    volatile sig_atomic_t running, signal;
} cpu;

typedef struct {
    unsigned component, offset;
} Location;

static Location locate(unsigned slot) {
    if (slot < RES_VECTOR0)
        return (Location){MASKS, 8 * (slot - RES_MASK0)};
    unsigned vector = (slot - RES_VECTOR0) / RES_VECTOR_LANES;
    unsigned lane = (slot - RES_VECTOR0) % RES_VECTOR_LANES;
    if (vector >= 16)
        return (Location){ZMM_EXTRA, 64 * (vector - 16) + 8 * lane};
    if (lane >= 4)
        return (Location){ZMM_UPPER, 32 * vector + 8 * (lane - 4)};
    return (Location){lane < 2 ? XMM : YMM_UPPER, 16 * vector + 8 * (lane % 2)};
}

static const struct _fpx_sw_bytes *describe_area(const uint8_t *area) {
    const struct _fpx_sw_bytes *description = (const void *)(area + SOFTWARE_OFFSET);
    if (description->magic1 != FP_XSTATE_MAGIC1 || description->xstate_size > MAX_SAVE_AREA_SIZE)
        g_error("the kernel's signal frame has no XSAVE area of a known kind");
    return description;
}

static void load_context(mcontext_t *context, const State *state) {
    for (unsigned i = 0; i < RES_GENERAL_COUNT; i++)
        context->gregs[general_registers[i]] = (greg_t)state_get(state, i);
    context->gregs[REG_RIP] = (greg_t)cpu.code;
    context->gregs[REG_EFL] = (greg_t)(res_registers_rflags(&state->registers).value | TRAP_FLAG);
    context->fpregs->mxcsr = (uint32_t)state_get(state, RES_FLOAT_CONTROL);

    uint8_t *area = (uint8_t *)context->fpregs;
    uint64_t present = describe_area(area)->xstate_bv;
    for (unsigned slot = RES_MASK0; slot < RES_REGISTER_COUNT; slot++) {
        Location at = locate(slot);
        if (!(present >> at.component & 1))
            continue;
        area[IN_USE_OFFSET] |= 1U << at.component;
        memcpy(area + cpu.offsets[at.component] + at.offset, &state->registers.slots[slot].value,
               8);
    }
}

static void save_context(const mcontext_t *context, State *state) {
    for (unsigned i = 0; i < RES_GENERAL_COUNT; i++)
        state_set(state, i, (uint64_t)context->gregs[general_registers[i]]);
    state->registers.pc = (uint64_t)context->gregs[REG_RIP];
    res_registers_set_rflags(&state->registers, (uint64_t)context->gregs[REG_EFL]);
    state_set(state, RES_FLOAT_CONTROL, context->fpregs->mxcsr & ~(uint32_t)STICKY_FLOAT_BITS);

    const uint8_t *area = (const uint8_t *)context->fpregs;
    uint64_t present = describe_area(area)->xstate_bv;
    for (unsigned slot = RES_MASK0; slot < RES_REGISTER_COUNT; slot++) {
        Location at = locate(slot);
        uint64_t value = 0;
        if (area[IN_USE_OFFSET] >> at.component & 1)
            memcpy(&value, area + cpu.offsets[at.component] + at.offset, 8);
        state->registers.slots[slot] =
            present >> at.component & 1 ? res_bits_exact(value) : RES_BITS_UNKNOWN;
    }
}

static void enter(G_GNUC_UNUSED int number, G_GNUC_UNUSED siginfo_t *info, void *data) {
    mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
    uint8_t *area = (uint8_t *)context->fpregs;
    memcpy(cpu.saved_registers, context->gregs, sizeof(gregset_t));
    memcpy(cpu.saved_area, area, describe_area(area)->xstate_size);
    load_context(context, cpu.state);
    cpu.running = true;
}

static void leave(int number, siginfo_t *info, void *data) {
    if (!cpu.running) {
        /* The test itself is at fault, and will be again on return. */
        signal(number, SIG_DFL);
        return;
    }
    mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
    bool stepped = number == SIGTRAP && info->si_code == TRAP_TRACE;
    if (stepped && cpu.repeats && context->gregs[REG_RIP] == (greg_t)cpu.code)
        return;
    cpu.running = false;
    cpu.signal = stepped ? 0 : number;
    save_context(context, cpu.state);
    uint8_t *area = (uint8_t *)context->fpregs;
    memcpy(context->gregs, cpu.saved_registers, sizeof(gregset_t));
    memcpy(area, cpu.saved_area, describe_area(area)->xstate_size);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    g_assert_no_errno(sigaction(number, &action, NULL));
}

static uint8_t *map_low(size_t size, int protection) {
    uint8_t *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    g_assert_true(start != MAP_FAILED);
    return start;
}

void cpu_start(void) {
    if (!cpu.code) {
        cpu.code = map_low(PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
        cpu.memory = map_low(SANDBOX_SIZE, PROT_READ | PROT_WRITE);
    }
    g_assert_no_errno((int)syscall(SYS_arch_prctl, ARCH_GET_FS, &cpu.fs_base));
    cpu.offsets[XMM] = XMM_OFFSET;
    for (unsigned component = YMM_UPPER; component < COMPONENT_COUNT; component++) {
        unsigned unused = 0;
        __get_cpuid_count(0xd, component, &unused, &cpu.offsets[component], &unused, &unused);
    }

    static uint8_t handler_stack[HANDLER_STACK_SIZE];
    stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
    g_assert_no_errno(sigaltstack(&stack, NULL));
    handle(SIGUSR1, enter);
    static const int outcomes[] = {SIGTRAP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++)
        handle(outcomes[i], leave);
}

uint64_t cpu_code_address(void) {
    return (uintptr_t)cpu.code;
}

uint64_t cpu_memory_address(void) {
    return (uintptr_t)cpu.memory;
}

uint64_t cpu_fs_base(void) {
    return cpu.fs_base;
}

int cpu_run(State *state, const uint8_t *bytes, size_t length, bool repeats) {
    /* Where a hypervisor emulates an instruction and loses the trap, a nop takes it. */
    enum { NOP = 0x90 };
    memset(cpu.code, NOP, 2 * (size_t)RES_MAX_INSTRUCTION_LENGTH);
    memcpy(cpu.code, bytes, length);
    memcpy(cpu.memory, state->bytes, SANDBOX_SIZE);
    cpu.state = state;
    cpu.repeats = repeats;
    g_assert_no_errno((int)syscall(SYS_arch_prctl, ARCH_SET_GS, state_get(state, RES_GS_BASE)));

    g_assert_no_errno(raise(SIGUSR1));

    uint64_t gs_base = 0;
    g_assert_no_errno((int)syscall(SYS_arch_prctl, ARCH_GET_GS, &gs_base));
    state_set(state, RES_GS_BASE, gs_base);
    memcpy(state->bytes, cpu.memory, SANDBOX_SIZE);
    return cpu.signal;
}
