/* Faults, signals and their frames. */
#include "forward/cpuid.h"
#include "forward/guest.h"
#include "ir/machine_private.h"
#include "x86/abi.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

/* The kernel's frame: the return address, a ucontext with a mask of one word, and the siginfo. */
enum {
    CONTEXT = 8,
    CONTEXT_SIZE = 304,
    INFO = CONTEXT + CONTEXT_SIZE,
    FRAME_SIZE = INFO + RES_SIGINFO_SIZE
};
enum {
    SAVED = CONTEXT + offsetof(ucontext_t, uc_mcontext.gregs),
    MASK = CONTEXT + offsetof(ucontext_t, uc_sigmask)
};
enum { FLOAT_ALIGNMENT = 64, FLOAT_TRAILER = 4, STACK_ALIGNMENT = 16 };

static const int saved_as[RES_GENERAL_COUNT] = {
    REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

static void put_word(ResGuest *guest, uint64_t address, uint64_t word) {
    res_guest_write(guest, address, &word, sizeof word);
}

static uint64_t saved_at(uint64_t frame, int index) {
    return frame + SAVED + sizeof(greg_t) * (unsigned)index;
}

static uint64_t previous_pc(const ResGuest *guest) {
    uint64_t previous = guest->last_transfer ? guest->last_transfer->address : 0;
    const ResInstruction *instruction;
    for (uint64_t pc = guest->straight_from;
         pc < guest->registers->pc && (instruction = res_code_at(guest->world->code, pc));
         pc = res_instruction_end(instruction))
        previous = pc;
    return previous;
}

static void jump(ResGuest *guest, uint64_t from, uint64_t to) {
    res_tape_summarise(&guest->tape, RES_SUMMARY_SIGNAL, from, to);
    guest->last_transfer = res_code_at(guest->world->code, from);
    guest->registers->pc = guest->straight_from = to;
}

/* It depends on the CPU's layout, and leaves out AMX's tiles, which a process has to ask for. */
static uint64_t float_state_size(const ResGuest *guest) {
    enum { XSAVE_LEAF = 0xd, WITHOUT_TILES = 2816 };
    uint32_t answer[4];
    res_world_cpuid(guest->world, XSAVE_LEAF, 0, answer);
    uint64_t noted = res_core_process(guest->world->core)->xsave_size;
    return MIN(noted ? noted : answer[1], WITHOUT_TILES);
}

static uint64_t push_frame(ResGuest *guest, const ResSignalAction *action, const siginfo_t *info) {
    const ResSignalStack *other = &guest->signal_stack;
    uint64_t sp = guest->registers->slots[RES_RSP].value;
    bool switches = action->flags & SA_ONSTACK && !(other->flags & SS_DISABLE) &&
                    sp - other->start >= other->size;
    uint64_t top = switches ? other->start + other->size : sp - RES_ABI_RED_ZONE;
    uint64_t floats =
        (top - float_state_size(guest) - FLOAT_TRAILER) / FLOAT_ALIGNMENT * FLOAT_ALIGNMENT;
    uint64_t frame = (floats - FRAME_SIZE) / STACK_ALIGNMENT * STACK_ALIGNMENT - RES_ABI_WORD;
    res_guest_forget(guest, (ResRange){frame, top});
    put_word(guest, frame, action->restorer);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        res_memory_store(guest->memory, saved_at(frame, saved_as[slot]), RES_ABI_WORD,
                         guest->registers->slots[slot]);
    res_tape_memory(&guest->tape, guest->memory,
                    res_range(saved_at(frame, 0), RES_GENERAL_COUNT * sizeof(greg_t)));
    put_word(guest, saved_at(frame, REG_RIP), guest->registers->pc);
    put_word(guest, frame + MASK, guest->blocked | guest->blocked_after);
    guest->blocked_after = 0;
    if (action->flags & SA_SIGINFO)
        res_guest_write(guest, frame + INFO, info, RES_SIGINFO_SIZE);
    g_hash_table_insert(guest->interrupted, GSIZE_TO_POINTER(frame),
                        g_memdup2(guest->registers, sizeof(ResRegisters)));
    return frame;
}

static void deliver(ResGuest *guest, const siginfo_t *info) {
    int signal = info->si_signo;
    ResSignalAction *action = &guest->actions[signal];
    uint64_t frame = push_frame(guest, action, info);
    jump(guest, previous_pc(guest), action->handler);
    RES_PUSH(guest->calls) = (ResGuestCall){frame, action->handler};
    res_tape_frames(&guest->tape, 1, action->handler);
    const uint64_t values[][2] = {{RES_RSP, frame},
                                  {RES_RAX, 0},
                                  {RES_RDI, (uint64_t)signal},
                                  {RES_RSI, frame + INFO},
                                  {RES_RDX, frame + CONTEXT},
                                  {RES_DF, 0},
                                  {RES_FLOAT_CONTROL, RES_DEFAULT_FLOAT_CONTROL}};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        res_guest_set_register(guest, (unsigned)values[i][0], res_bits_exact(values[i][1]));
    for (unsigned slot = RES_MASK0; slot < RES_REGISTER_COUNT; slot++)
        res_guest_set_register(guest, slot, res_bits_exact(0));
    guest->blocked |= action->mask | (action->flags & SA_NODEFER ? 0 : res_signal_bit(signal));
    if (action->flags & SA_RESETHAND)
        action->handler = (uintptr_t)SIG_DFL;
}

void res_guest_return_from_signal(ResGuest *guest) {
    uint64_t frame = guest->registers->slots[RES_RSP].value - RES_ABI_WORD;
    const ResRegisters *before = g_hash_table_lookup(guest->interrupted, GSIZE_TO_POINTER(frame));
    if (!before) {
        res_guest_give_up(guest, "it returned from a signal that it never got");
        return;
    }
    jump(guest, previous_pc(guest),
         res_memory_load(guest->memory, saved_at(frame, REG_RIP), RES_ABI_WORD).value);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        res_guest_set_register(
            guest, slot,
            slot < RES_GENERAL_COUNT
                ? res_memory_load(guest->memory, saved_at(frame, saved_as[slot]), RES_ABI_WORD)
                : before->slots[slot]);
    guest->blocked = res_memory_load(guest->memory, frame + MASK, RES_ABI_WORD).value;
}

static bool has_handler(const ResGuest *guest, int signal) {
    return guest->actions[signal].handler > (uintptr_t)SIG_IGN;
}

static siginfo_t describe_fault(ResGuest *guest, const ResInstruction *instruction) {
    siginfo_t info = {.si_signo = instruction && instruction->control == RES_CONTROL_TRAP ? SIGILL
                                                                                          : SIGSEGV,
                      .si_code = 1};
    uint64_t address = guest->registers->pc;
    g_autofree ResOpValues *values = g_new(ResOpValues, instruction ? instruction->op_count : 0);
    if (instruction)
        res_machine_inspect(guest->machine, instruction, values);
    for (unsigned i = instruction ? instruction->op_count : 0; i-- > 0;) {
        const ResIrOp *op = &instruction->ops[i];
        if (res_is_division(op->code)) {
            info.si_signo = SIGFPE;
        } else if (op->code >= RES_IR_LOAD &&
                   !res_memory_permits(guest->memory,
                                       res_range(values[i].address.value, MAX(op->width / 8U, 1)),
                                       op->code != RES_IR_LOAD)) {
            address = values[i].address.value;
            info.si_signo = SIGSEGV;
            info.si_code = res_ranges_overlap(&guest->mapped, res_range(address, 1)) ? SEGV_ACCERR
                                                                                     : SEGV_MAPERR;
        }
    }
    for (uint32_t i = 0; i < guest->shared_mappings.count; i++)
        if (res_range_contains(guest->shared_mappings.items[i].range, address))
            info.si_signo = SIGBUS;
    memcpy(&info.si_addr, &address, sizeof address);
    return info;
}

void res_guest_fault(ResGuest *guest, const ResInstruction *instruction) {
    siginfo_t info = describe_fault(guest, instruction);
    if (has_handler(guest, info.si_signo) && !(guest->blocked & res_signal_bit(info.si_signo)))
        deliver(guest, &info);
    else
        res_guest_die(guest, info.si_signo);
}

bool res_guest_ignores(const ResGuest *guest, int signal) {
    uint64_t harmless = res_signal_bit(SIGCHLD) | res_signal_bit(SIGURG) |
                        res_signal_bit(SIGWINCH) | res_signal_bit(SIGCONT);
    return guest->actions[signal].handler == (uintptr_t)SIG_IGN ||
           (!has_handler(guest, signal) && harmless & res_signal_bit(signal));
}

void res_guest_deliver_pending(ResGuest *guest) {
    while (!guest->over && guest->pending & ~guest->blocked) {
        int signal = __builtin_ctzll(guest->pending & ~guest->blocked) + 1;
        guest->pending &= ~res_signal_bit(signal);
        siginfo_t info = {.si_signo = signal, .si_code = SI_TKILL};
        info.si_pid = res_core_process(guest->world->core)->pid;
        if (has_handler(guest, signal))
            deliver(guest, &info);
        else if (!res_guest_ignores(guest, signal))
            res_guest_die(guest, signal);
    }
}

static int64_t call_sigaction(ResGuest *guest, const uint64_t *arguments) {
    uint32_t signal = (uint32_t)arguments[0];
    if (!signal || signal > RES_SIGNAL_COUNT ||
        (arguments[1] && (signal == SIGKILL || signal == SIGSTOP)))
        return -EINVAL;
    ResSignalAction old = guest->actions[signal];
    if (arguments[1]) {
        res_guest_read(guest, arguments[1], &guest->actions[signal], sizeof old);
        guest->actions[signal].mask &= ~(res_signal_bit(SIGKILL) | res_signal_bit(SIGSTOP));
        guest->actions[signal].flags &= UINT32_MAX;
    }
    if (arguments[2])
        res_guest_write(guest, arguments[2], &old, sizeof old);
    return 0;
}

static int64_t call_sigprocmask(ResGuest *guest, const uint64_t *arguments) {
    uint64_t old = guest->blocked,
             set = res_memory_load(guest->memory, arguments[1], sizeof set).value &
                   ~(res_signal_bit(SIGKILL) | res_signal_bit(SIGSTOP));
    if (arguments[1])
        guest->blocked = (int)arguments[0] == SIG_BLOCK     ? old | set
                         : (int)arguments[0] == SIG_UNBLOCK ? old & ~set
                                                            : set;
    if (arguments[2])
        put_word(guest, arguments[2], old);
    return 0;
}

static int64_t call_sigaltstack(ResGuest *guest, const uint64_t *arguments) {
    ResSignalStack old = guest->signal_stack;
    if (arguments[0])
        res_guest_read(guest, arguments[0], &guest->signal_stack, sizeof old);
    guest->signal_stack.flags &= UINT32_MAX;
    if (arguments[1])
        res_guest_write(guest, arguments[1], &old, sizeof old);
    return 0;
}

static int64_t call_kill(ResGuest *guest, const uint64_t *arguments) {
    if ((uint32_t)arguments[1] > RES_SIGNAL_COUNT)
        return -EINVAL;
    if ((uint32_t)arguments[1] && (int)arguments[0] == res_core_process(guest->world->core)->pid)
        guest->pending |= res_signal_bit((int)arguments[1]);
    return 0;
}

static int64_t call_tgkill(ResGuest *guest, const uint64_t *arguments) {
    return call_kill(guest, arguments + 1);
}

const ResSystemCallRow res_signal_calls[] = {
    {SYS_rt_sigaction, call_sigaction},
    {SYS_rt_sigprocmask, call_sigprocmask},
    {SYS_sigaltstack, call_sigaltstack},
    {SYS_kill, call_kill},
    {SYS_tkill, call_kill},
    {SYS_tgkill, call_tgkill},
    {0, NULL},
};
