/* The two ways into the emulated kernel: a system call, and a call of the vDSO. */
#include "corefile/symbols.h"
#include "forward/guest.h"
#include "models/syscalls.h"
#include "x86/abi.h"

#include <sys/syscall.h>

/* The most stack that a function of the vDSO uses. */
enum { VDSO_STACK_BYTES = 160 };

static ResSystemCall *find_call(uint64_t number) {
    static const ResSystemCallRow *const tables[] = {
        res_file_calls,   res_path_calls,    res_event_calls, res_memory_calls,
        res_signal_calls, res_process_calls, res_socket_calls};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const ResSystemCallRow *row = tables[i]; row->run; row++)
            if ((uint64_t)row->number == number)
                return row->run;
    return NULL;
}

static void make_call(ResGuest *guest, uint64_t number, const uint64_t *arguments) {
    ResSystemCall *call = find_call(number);
    if (!call) {
        const ResSyscall *model = res_syscall_model(number, (ResBits[RES_ABI_ARGUMENT_COUNT]){0});
        res_guest_give_up(guest, "it made system call %d (%s), which RES cannot emulate",
                          (int)number, model ? model->name : "unknown");
        return;
    }
    guest->secret_result = NULL;
    res_guest_set_register(guest, RES_RAX, res_bits_exact((uint64_t)call(guest, arguments)));
    if (guest->secret_result)
        res_tape_secret(&guest->tape, guest->secret_result);
}

/* A process that was stopped from outside in a system call never finished it. */
static bool is_where_core_sleeps(const ResGuest *guest, uint64_t number) {
    const ResThread *thread = res_core_thread(guest->world->core, 0);
    const ResProcess *process = res_core_process(guest->world->core);
    if (thread->syscall != (int64_t)number || thread->registers.pc != guest->registers->pc ||
        process->sender_pid == process->pid || (int64_t)thread->registers.slots[RES_RAX].value >= 0)
        return false;
    for (unsigned slot = RES_RBX; slot < RES_GENERAL_COUNT; slot++)
        if (res_bits_conflict(guest->registers->slots[slot], thread->registers.slots[slot]))
            return false;
    return true;
}

void res_guest_system_call(ResGuest *guest) {
    uint64_t number = guest->registers->slots[RES_RAX].value, arguments[RES_ABI_ARGUMENT_COUNT];
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] = guest->registers->slots[res_abi_syscall_argument(i)].value;
    res_machine_follow(guest->machine, 1, NULL, NULL, NULL, &(ResRunCounts){0});
    res_tape_advance(&guest->tape, 1, guest->registers->pc);
    if (is_where_core_sleeps(guest, number))
        guest->over = true;
    else if (number == SYS_rt_sigreturn)
        res_guest_return_from_signal(guest);
    else
        make_call(guest, number, arguments);
    res_guest_deliver_pending(guest);
}

/* The way through it depends on the clock, so it is one summary. */
void res_guest_call_vdso(ResGuest *guest) {
    static const struct {
        const char *name;
        int number;
    } functions[] = {{"clock_gettime", SYS_clock_gettime},
                     {"clock_getres", SYS_clock_getres},
                     {"gettimeofday", SYS_gettimeofday},
                     {"time", SYS_time}};
    ResRegisters *registers = guest->registers;
    ResSymbol symbol = {.name = ""};
    res_core_symbol_at(guest->world->core, registers->pc, &symbol);
    size_t i = 0;
    while (i < G_N_ELEMENTS(functions) && !g_str_has_suffix(symbol.name, functions[i].name))
        i++;
    if (i == G_N_ELEMENTS(functions)) {
        res_guest_give_up(guest, "it called a function of the vDSO that RES cannot emulate");
        return;
    }
    const uint64_t arguments[RES_ABI_ARGUMENT_COUNT] = {registers->slots[RES_RDI].value,
                                                        registers->slots[RES_RSI].value};
    uint64_t sp = registers->slots[RES_RSP].value, back = res_guest_summarise_function(guest);
    guest->calls.count -= guest->calls.count > 0;
    guest->last_transfer = NULL;
    registers->pc = guest->straight_from = back;
    for (unsigned slot = 0; slot < RES_DF; slot++)
        if (slot != RES_RSP && !res_abi_is_preserved(slot))
            res_guest_set_register(guest, slot, RES_BITS_UNKNOWN);
    res_guest_set_register(guest, RES_RSP, res_bits_exact(sp + RES_ABI_WORD));
    res_guest_forget(guest, (ResRange){sp - VDSO_STACK_BYTES, sp});
    make_call(guest, (uint64_t)functions[i].number, arguments);
}
