#include "trail/failure.h"

#include "corefile/abort_message.h"
#include "corefile/symbols.h"
#include "ir/control.h"
#include "ir/machine_private.h"
#include "trail/trail.h"
#include "x86/abi.h"

#include <signal.h>
#include <string.h>

/* Enough to get from abort, through a crash handler, to the fault. */
enum { FRAMES_SEARCHED = 128 };
/* How far below the stack's end a frame may begin and still count as having run out of stack. */
static const uint64_t LARGEST_FRAME = 1 << 30;
enum { PROTECTION_TRAP = 13, PAGE_FAULT_TRAP = 14 };
enum { SMALLEST_VECTOR = 16 };

static bool is_executable(const ResCore *core, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(core, address);
    return mapping && mapping->executable;
}

/* What the kernel reported of the fault. */
typedef struct {
    bool has_address;
    uint64_t address;
    bool is_protection_fault;
} Report;

static bool cannot_reach(ResMachine *machine, ResFailure *failure, Report report, ResBits start,
                         uint64_t size, bool writes) {
    ResRange range = res_range(start.value, size);
    /* No range holds the last address, which is MAP_FAILED. */
    if (!res_bits_is_exact(start) ||
        (report.has_address ? report.address - start.value >= size
                            : res_memory_permits(res_machine_memory(machine), range, writes)))
        return false;
    failure->kind = RES_FAILURE_ACCESS;
    failure->address = report.has_address ? report.address : start.value;
    failure->writes = writes;
    return true;
}

static bool faults(ResMachine *machine, const ResOpValues *values, Report report,
                   ResFailure *failure) {
    unsigned code = values->op->code, size = values->op->width / 8;
    if (res_is_division(code) && res_division_faults(values, values->op->width)) {
        failure->kind = RES_FAILURE_DIVISION;
        return true;
    }
    bool is_bulk = code == RES_IR_MOVE || code == RES_IR_FILL;
    if (code == RES_IR_MOVE && cannot_reach(machine, failure, report, values->args[1], size, false))
        return true;
    return (code == RES_IR_LOAD || code == RES_IR_STORE || is_bulk) &&
           cannot_reach(machine, failure, report, values->address, size, code != RES_IR_LOAD);
}

static bool is_out_of_stack(const ResCore *core, const ResFailure *failure) {
    uint64_t sp = failure->registers.slots[RES_RSP].value;
    if (failure->address + RES_ABI_RED_ZONE < sp)
        return false;
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *above = mappings; above < mappings + count; above++)
        if (above->range.end > sp && above->writable)
            return failure->address < above->range.start && !above->file &&
                   (sp >= above->range.start || above->range.start - sp < LARGEST_FRAME);
    return false;
}

/* An instruction that changes memory in place reads it first. */
static bool also_writes(const ResOpValues *values, unsigned count, uint64_t address) {
    for (unsigned op = 0; op < count; op++)
        if (values[op].op->code == RES_IR_STORE && values[op].address.value == address)
            return true;
    return false;
}

/* With a valid address, a vector's only protection fault is one of alignment. */
static bool is_misaligned(const GArray *all, ResFailure *failure) {
    uint64_t end = 0;
    for (unsigned op = 0; op < all->len; op++) {
        const ResOpValues *values = &g_array_index(all, ResOpValues, op);
        if ((values->op->code != RES_IR_LOAD && values->op->code != RES_IR_STORE) ||
            !res_bits_is_exact(values->address))
            continue;
        if (!end || values->address.value < failure->address) {
            failure->op = op;
            failure->values = *values;
            failure->address = values->address.value;
            failure->writes = values->op->code == RES_IR_STORE;
        }
        end = MAX(end, values->address.value + values->op->width / 8);
    }
    uint64_t size = end ? end - failure->address : 0;
    if (size < SMALLEST_VECTOR || size & (size - 1) || failure->address % size == 0)
        return false;
    failure->kind = RES_FAILURE_ACCESS;
    failure->alignment = (unsigned)size;
    return true;
}

/* Whether the instruction at the failure's pc cannot complete. */
static bool find_fault(ResCode *code, Report report, ResFailure *failure) {
    ResCore *core = res_code_core(code);
    const ResInstruction *instruction = res_code_at(code, failure->registers.pc);
    if (!is_executable(core, failure->registers.pc)) {
        failure->kind = RES_FAILURE_JUMP;
        failure->address = failure->registers.pc;
        return true;
    }
    if (!instruction || instruction->control == RES_CONTROL_TRAP) {
        failure->kind = RES_FAILURE_TRAP;
        return instruction != NULL;
    }
    g_autoptr(ResMachine) machine =
        res_machine_new(code, &failure->registers, res_memory_new(core, NULL));
    g_autoptr(GArray) all = res_trail_try(machine, instruction);
    for (failure->op = 0; failure->op < all->len; failure->op++) {
        const ResOpValues *values = &g_array_index(all, ResOpValues, failure->op);
        failure->values = *values;
        if (faults(machine, values, report, failure)) {
            failure->writes |= also_writes(values, all->len - failure->op, values->address.value);
            if (failure->kind == RES_FAILURE_ACCESS && is_out_of_stack(core, failure))
                failure->kind = RES_FAILURE_STACK;
            return true;
        }
        /* The CPU refuses to go to an address that is not canonical. */
        if (values->op->out == RES_SLOT_TARGET && res_bits_is_exact(values->result) &&
            !report.has_address && !is_executable(core, values->result.value)) {
            failure->kind = RES_FAILURE_JUMP;
            failure->address = values->result.value;
            return true;
        }
    }
    return report.is_protection_fault && is_misaligned(all, failure);
}

static Report report_in_context(const ResCore *core, uint64_t context) {
    mcontext_t saved = {0};
    res_core_read(core, context + offsetof(ucontext_t, uc_mcontext), sizeof saved, &saved);
    return (Report){saved.gregs[REG_TRAPNO] == PAGE_FAULT_TRAP, (uint64_t)saved.gregs[REG_CR2],
                    saved.gregs[REG_TRAPNO] == PROTECTION_TRAP};
}

static int signal_of(ResCore *core, const ResFailure *failure) {
    const ResMapping *mapping = res_core_mapping_at(core, failure->address);
    if (failure->kind == RES_FAILURE_ACCESS && !failure->alignment && mapping && mapping->file &&
        (failure->writes ? mapping->writable : mapping->readable))
        return SIGBUS;
    return failure->kind == RES_FAILURE_DIVISION ? SIGFPE
           : failure->kind == RES_FAILURE_TRAP   ? SIGILL
                                                 : SIGSEGV;
}

static bool is_in_abort(ResCore *core, const GArray *frames, unsigned first) {
    for (unsigned i = first; i < frames->len; i++) {
        const ResFrame *frame = &g_array_index(frames, ResFrame, i);
        ResSymbol symbol;
        if (i > first && frame->interrupted)
            break;
        if (res_core_symbol_at(core, frame->pc - 1, &symbol) && g_str_equal(symbol.name, "abort"))
            return true;
    }
    return false;
}

/* Looks below the handlers that are still running for the first fault or abort. */
static bool find_handled(ResCode *code, ResFailure *failure) {
    ResCore *core = res_code_core(code);
    g_autoptr(GArray) frames = res_core_unwind(core, &failure->registers, FRAMES_SEARCHED, NULL);
    const ResFailure last = *failure;
    unsigned handlers = 0;
    for (unsigned i = 1; i <= frames->len; i++) {
        const ResFrame *callee = &g_array_index(frames, ResFrame, i - 1);
        /* The unwinder stops short of a pc that is wild, so go by the frame that would return. */
        const ResFde *fde = i > 1 ? res_core_fde_at(core, callee->pc) : NULL;
        uint64_t context = callee->general[RES_RSP].value;
        ResFailure first = last;
        if (!fde || !fde->is_signal_return ||
            !res_core_signal_context(core, context, &first.registers))
            continue;
        first.handled = true;
        first.live_handlers = ++handlers;
        first.registers.slots[RES_FS_BASE] = last.registers.slots[RES_FS_BASE];
        first.registers.slots[RES_GS_BASE] = last.registers.slots[RES_GS_BASE];
        if (find_fault(code, report_in_context(core, context), &first))
            first.signal = signal_of(core, &first);
        else if (is_in_abort(core, frames, i))
            first.kind = RES_FAILURE_ABORT, first.signal = SIGABRT;
        else
            continue;
        *failure = first;
    }
    return failure->handled;
}

static void read_abort_message(ResCore *core, ResFailure *failure) {
    static const struct {
        const char *words;
        ResAbortKind kind;
    } meanings[] = {
        {"Fatal glibc error: malloc", RES_ABORT_HEAP},
        {"Assertion `", RES_ABORT_ASSERTION},
        {"stack smashing detected", RES_ABORT_CANARY},
        {"buffer overflow detected", RES_ABORT_FORTIFY},
        {"double free detected", RES_ABORT_DOUBLE_FREE},
        {"(fasttop)", RES_ABORT_DOUBLE_FREE},
        {"invalid pointer", RES_ABORT_INVALID_FREE},
        {"free(): invalid size", RES_ABORT_INVALID_FREE},
        {"corrupt", RES_ABORT_HEAP},
        {"alloc", RES_ABORT_HEAP},
        {"free()", RES_ABORT_HEAP},
    };
    g_strlcpy(failure->message, res_core_abort_message(core), sizeof failure->message);
    failure->abort = *g_strchomp(failure->message) ? RES_ABORT_OTHER : RES_ABORT_SILENT;
    for (size_t i = G_N_ELEMENTS(meanings); i-- > 0;)
        if (strstr(failure->message, meanings[i].words))
            failure->abort = meanings[i].kind;
}

static bool is_fault_signal(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGTRAP;
}

static void classify(ResCode *code, ResFailure *failure) {
    const ResProcess *process = res_core_process(res_code_core(code));
    bool is_sent = process->has_siginfo && process->signal_code <= SI_USER;
    Report report = {process->has_siginfo && !is_sent && process->signal_code != SI_KERNEL &&
                         (process->signal == SIGSEGV || process->signal == SIGBUS),
                     process->fault_address,
                     process->signal == SIGSEGV &&
                         (!process->has_siginfo || process->signal_code == SI_KERNEL)};
    if (is_sent ? process->sender_pid != process->pid
                : !is_fault_signal(process->signal) && process->signal != SIGABRT) {
        failure->kind = RES_FAILURE_SENT;
    } else if (find_handled(code, failure)) {
        return;
    } else if (process->signal == SIGABRT) {
        failure->kind = RES_FAILURE_ABORT;
    } else if (is_fault_signal(process->signal) && find_fault(code, report, failure)) {
        /* A handler that raises its own signal again gets it only once it has returned. */
        failure->handled = is_sent;
    } else {
        failure->kind = is_sent ? RES_FAILURE_RAISED : RES_FAILURE_TRAP;
    }
}

ResFailure res_failure_read(ResCode *code) {
    ResCore *core = res_code_core(code);
    ResFailure failure = {.signal = res_core_process(core)->signal,
                          .registers = res_core_thread(core, 0)->registers};
    if (failure.signal)
        classify(code, &failure);
    if (failure.kind == RES_FAILURE_ABORT)
        read_abort_message(core, &failure);
    return failure;
}
