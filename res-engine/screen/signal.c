/* What the fatal signal shows by itself: a machine check, or a fault with no reason. */
#include "analysis/place.h"
#include "ir/machine_private.h"
#include "screen/private.h"
#include "trail/trail.h"
#include "x86/x86.h"

#include <inttypes.h>
#include <signal.h>

/* No instruction touches memory further than this from where one of its operations does. */
enum { WIDEST_OPERAND = 64 };

/* A CPU that masks tags leaves the bits from here up out of a fault's address. */
enum { FIRST_TAG_BIT = 48 };

/* Whether every x86-64 CPU has the instruction, and it faults only by its operands. */
static bool is_plain(const ResCore *core, uint64_t pc) {
    size_t size;
    const uint8_t *bytes = res_core_bytes(core, pc, &size);
    g_autofree char *text = res_x86_format(pc, bytes, size);
    return text && !g_regex_match_simple("%([c-gs]s|[cd]r\\d+)\\b(?!:)", text, 0, 0) &&
           g_regex_match_simple("^(mov(abs|[sz][bwl])?|lea|add|sub|inc|dec|neg|imul|and|or|xor|not|"
                                "shl|shr|sar|cmp|test|nop|j[a-z]+)[bwlq]?(\\s|$)",
                                text, 0, 0);
}

static void check_address(ResScreener *screener, const ResInstruction *instruction,
                          const GArray *operations, const char *place) {
    uint64_t reported = res_core_process(screener->core)->fault_address, computed = reported;
    bool touches = false;
    if (reported - instruction->address < RES_MAX_INSTRUCTION_LENGTH)
        return;
    for (guint i = 0; i < operations->len; i++) {
        const ResOpValues *values = &g_array_index(operations, ResOpValues, i);
        if (values->op->code < RES_IR_LOAD)
            continue;
        uint64_t address = values->address.value, difference = address ^ reported;
        if (values->op->code > RES_IR_STORE || !res_bits_is_exact(values->address) ||
            reported - address + WIDEST_OPERAND < 2 * (uint64_t)WIDEST_OPERAND)
            return;
        touches = true;
        if (res_count_bits(difference) <= RES_FEW_BITS && !(difference >> FIRST_TAG_BIT))
            computed = address;
    }
    ResFinding finding = {.kind = RES_FINDING_FAULT,
                          .pc = instruction->address,
                          .address = reported,
                          .expected = computed,
                          .found = reported};
    if (computed == reported && (touches || !is_plain(screener->core, instruction->address))) {
        res_screen_doubt(screener, "The instruction at %s does not explain a fault at 0x%" PRIx64,
                         place, reported);
        return;
    }
    res_screen_note(screener, finding,
                    touches ? "The instruction at %s faulted at an address that it does not use"
                            : "The instruction at %s had a page fault, but it uses no memory",
                    place);
    res_screen_blame(screener, RES_PROVEN);
}

/* Whether a divide error is ruled out.  Memory may have changed since the instruction read it. */
static bool divides_safely(const ResScreener *screener, uint64_t pc, const GArray *operations) {
    bool divides = false;
    for (guint i = 0; i < operations->len; i++) {
        const ResOpValues *values = &g_array_index(operations, ResOpValues, i);
        if (values->op->code == RES_IR_LOAD) {
            const ResMapping *mapping = res_core_mapping_at(screener->core, values->address.value);
            if (screener->cast->threaded || !mapping || mapping->kind == RES_MEMORY_EXTERNAL)
                return false;
        }
        if (!res_is_division(values->op->code))
            continue;
        if (!res_bits_is_exact(values->result))
            return false;
        divides = true;
    }
    return divides || is_plain(screener->core, pc);
}

static void check_fault(ResScreener *screener, const ResProcess *process, const ResThread *thread) {
    uint64_t pc = thread->registers.pc;
    const ResInstruction *instruction = res_code_at(screener->code, pc);
    /* A process can send itself any siginfo, but only from a system call. */
    if (!instruction || !instruction->modelled || thread->syscall >= 0 ||
        res_core_mapping_at(screener->core, pc)->kind != RES_MEMORY_CONSTANT)
        return;
    g_autoptr(ResMachine) machine =
        res_machine_new(screener->code, &thread->registers, res_memory_new(screener->core, NULL));
    g_autoptr(GArray) operations = res_trail_try(machine, instruction);
    g_autofree char *place = res_place_text(screener->core, pc);
    int signal = process->signal, code = process->signal_code;
    ResFinding finding = {.kind = RES_FINDING_FAULT, .pc = pc};
    if (signal == SIGSEGV && (code == SEGV_MAPERR || code == SEGV_ACCERR)) {
        check_address(screener, instruction, operations, place);
    } else if (process->fault_address != pc) {
        return;
    } else if (signal == SIGFPE && code == FPE_INTDIV && divides_safely(screener, pc, operations)) {
        res_screen_note(screener, finding,
                        "The instruction at %s had a divide error, which its operands rule out",
                        place);
        res_screen_blame(screener, RES_PROVEN);
    } else if (signal == SIGILL && code == ILL_ILLOPN && is_plain(screener->core, pc)) {
        res_screen_note(screener, finding,
                        "The instruction at %s was refused, though every x86-64 CPU has it", place);
        res_screen_blame(screener, RES_PROVEN);
    }
}

void res_screen_check_signal(ResScreener *screener) {
    const ResProcess *process = res_core_process(screener->core);
    if (!process->has_siginfo)
        return;
    if (process->signal == SIGBUS &&
        (process->signal_code == BUS_MCEERR_AR || process->signal_code == BUS_MCEERR_AO)) {
        res_screen_note(
            screener,
            (ResFinding){.kind = RES_FINDING_MACHINE_CHECK, .address = process->fault_address},
            "The kernel reported a machine check: memory at 0x%" PRIx64 " is corrupt",
            process->fault_address);
        res_screen_blame(screener, RES_PROVEN);
    } else if (!screener->failure.handled) {
        check_fault(screener, process, res_core_thread(screener->core, 0));
    }
}
