#include "reorder/step.h"

#include "corefile/symbols.h"
#include "models/library.h"
#include "trail/library.h"
#include "x86/abi.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/* Facts */

void res_run_tell(ResTrial *trial, ResFact fact, bool after_step) {
    ResMemory *memory = res_machine_memory(trial->machine);
    if (fact.kind == RES_FACT_SET_MEMORY)
        res_memory_store(memory, fact.where, (unsigned)fact.size, fact.bits);
    else if (fact.kind == RES_FACT_CORE_MEMORY)
        res_memory_restore(memory, res_range(fact.where, fact.size));
    else if (fact.kind == RES_FACT_FORGET_MEMORY)
        res_memory_forget(memory, res_range(fact.where, fact.size));
    fact.position = trial->steps.count + after_step;
    RES_PUSH(trial->facts) = fact;
}

void res_run_set_register(ResRunStep *step, unsigned slot, ResBits bits) {
    step->runner->registers.slots[slot] = bits;
    res_run_tell(step->trial, (ResFact){0, RES_FACT_SET_REGISTER, slot, 0, bits}, true);
}

void res_run_forget_vectors(ResRunStep *step) {
    for (unsigned slot = RES_RECORDED_REGISTERS; slot < RES_REGISTER_COUNT; slot++)
        step->runner->registers.slots[slot] = RES_BITS_UNKNOWN;
    res_run_tell(step->trial,
                 (ResFact){.kind = RES_FACT_FORGET_REGISTERS,
                           .where = RES_RECORDED_REGISTERS,
                           .size = RES_REGISTER_COUNT - RES_RECORDED_REGISTERS},
                 true);
}

/* Instructions */

static bool steer_as_recorded(void *context, G_GNUC_UNUSED const ResInstruction *from,
                              G_GNUC_UNUSED ResBits outcome, uint64_t *to) {
    const ResRunStep *step = context;
    const ResBits *registers;
    *to = res_record_after(step->trial->record, step->move, &registers);
    return true;
}

/* Where an operand that the other order has changed is not known, it is taken to be good. */
static ResRunnerState suppose_good(const ResRunStep *step) {
    step->trial->assumed += step->runner->saw_unknown;
    return step->runner->saw_unknown ? RES_RUNNER_READY : RES_RUNNER_LOST;
}

/* The machine itself finds a bad address, but knows nothing of the other faults. */
static ResRunnerState judge_failing_instruction(const ResRunStep *step) {
    const ResFailure *failure = &step->trial->record->failure;
    if (!step->runner->saw_change && !step->runner->is_free)
        return RES_RUNNER_FAILED;
    if (failure->kind != RES_FAILURE_ACCESS && failure->kind != RES_FAILURE_DIVISION)
        return RES_RUNNER_FAILED;
    g_autoptr(GArray) all = res_trail_try(step->trial->machine, step->instruction);
    if (failure->op >= all->len)
        return RES_RUNNER_LOST;
    const ResOpValues *values = &g_array_index(all, ResOpValues, failure->op);
    ResBits operand = failure->kind == RES_FAILURE_ACCESS ? values->address : values->args[2];
    if (!res_bits_is_exact(operand))
        return suppose_good(step);
    if (failure->kind == RES_FAILURE_ACCESS)
        return operand.value == failure->values.address.value ? RES_RUNNER_FAILED
                                                              : RES_RUNNER_READY;
    return operand.value && operand.value != failure->values.args[2].value ? RES_RUNNER_READY
                                                                           : RES_RUNNER_FAILED;
}

/* Time is not modelled, so such a call ends at once. */
static bool only_lets_time_pass(uint64_t call) {
    return call == SYS_sched_yield || call == SYS_nanosleep || call == SYS_clock_nanosleep;
}

/* Nor are signals, or the threads that sleep in the kernel. */
static bool has_no_effect(const ResBits *slots) {
    uint64_t call = slots[RES_RAX].value;
    return res_bits_is_exact(slots[RES_RAX]) &&
           (only_lets_time_pass(call) || call == SYS_rt_sigprocmask ||
            (call == SYS_futex &&
             ((uint32_t)slots[RES_RSI].value & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAKE));
}

static ResRunResult run_system_call(ResRunStep *step) {
    if (!has_no_effect(step->runner->registers.slots))
        return res_run_stop(step, RES_RUNNER_ASLEEP);
    res_run_set_register(step, RES_RAX, res_bits_exact(0));
    res_run_set_register(step, RES_RCX, RES_BITS_UNKNOWN);
    res_run_set_register(step, RES_R11, RES_BITS_UNKNOWN);
    step->runner->registers.pc = res_instruction_end(step->instruction);
    return RES_RUN_TAKEN;
}

/* The symbol of a string or maths function may be that of a resolver which picks one for the CPU.
 */
static bool binds_by_name(const char *name) {
    const ResCallModel *model = res_call_model(name);
    return res_call_allocates(model) || res_call_frees(model) || g_str_has_prefix(name, "_Z");
}

/* A run gets lost in the loader, so an import goes where it does in the core, or else by its name.
 */
static void bind_import(ResRunStep *step) {
    ResTrail *trail = &step->trial->record->trail;
    uint64_t slot = step->instruction->indirect ? res_transfer_slot(step->instruction) : 0, target;
    const char *name = slot ? res_record_callee(step->trial->record, step->instruction) : NULL;
    if (step->move || !name || !res_core_read_word(trail->core, slot, &target))
        return;
    ResSymbol symbol;
    if (res_flow_is_stub(trail->flow, target) && binds_by_name(name) &&
        res_core_find_symbol(trail->core, name, &symbol))
        target = symbol.range.start;
    res_run_tell(step->trial,
                 (ResFact){0, RES_FACT_SET_MEMORY, slot, RES_ABI_WORD, res_bits_exact(target)},
                 false);
}

static ResRunResult run_instruction(ResRunStep *step) {
    ResTrial *trial = step->trial;
    ResRunner *runner = step->runner;
    bind_import(step);
    res_run_prepare_reads(step);
    *res_machine_registers(trial->machine) = runner->registers;
    if (!step->move && step->thread == trial->record->failing &&
        runner->registers.pc == trial->record->failure.registers.pc) {
        runner->state = judge_failing_instruction(step);
        if (runner->state != RES_RUNNER_READY)
            return RES_RUN_STOPPED;
    }
    runner->polls |= res_run_spins(step);
    if (runner->polls && !res_holds_of(&trial->holds, step->thread))
        return res_run_stop(step, RES_RUNNER_SPINS);
    const ResObserver observer = {.access = res_run_note_access, .context = step};
    ResRunCounts counts = {0};
    uint32_t accesses = trial->accesses.count;
    ResHalt halt = res_machine_run(trial->machine, 1, 0, &observer, &counts);
    if (!counts.steps) {
        if (halt == RES_HALT_FAULT && (!step->move || runner->saw_change))
            return res_run_stop(step, RES_RUNNER_FAILED);
        if (!step->move)
            return halt == RES_HALT_SYSCALL ? run_system_call(step)
                                            : res_run_stop(step, RES_RUNNER_LOST);
        trial->assumed += runner->saw_change;
        res_machine_follow(trial->machine, 1, steer_as_recorded, step,
                           trial->accesses.count == accesses ? &observer : NULL, &counts);
    }
    runner->registers = *res_machine_registers(trial->machine);
    return RES_RUN_TAKEN;
}

/* Summaries and system calls on the record */

static bool only_sleeps(const ResRunStep *step) {
    return step->move->summary == RES_SUMMARY_CALL &&
           res_call_only_sleeps(res_record_callee(step->trial->record, step->instruction));
}

/* How many a callee takes is not known, and the later registers mostly hold leftovers. */
static bool has_other_arguments(const ResRunStep *step) {
    enum { COMPARED = 3 };
    for (unsigned i = 0; i < COMPARED && step->runner->saw_change && !only_sleeps(step); i++)
        if (res_bits_conflict(step->runner->registers.slots[res_abi_argument(i)],
                              step->move->registers[res_abi_argument(i)]))
            return true;
    return false;
}

static void copy_effects(ResRunStep *step) {
    ResFactList effects = {0};
    res_record_effects(step->trial->record, step->move, &effects);
    for (uint32_t i = 0; i < effects.count; i++)
        res_run_tell(step->trial, effects.items[i], true);
    g_free(effects.items);
}

/* Which thread binds a symbol depends on the order, and makes no difference. */
static ResRunResult copy_binding(ResRunStep *step) {
    const ResBits *after;
    step->runner->registers.pc = res_record_after(step->trial->record, step->move, &after);
    step->summary = RES_SUMMARY_BINDING;
    return RES_RUN_TAKEN;
}

static ResRunResult copy_move(ResRunStep *step) {
    ResRunner *runner = step->runner;
    const ResRecord *record = step->trial->record;
    ResSummaryKind kind = step->summary = step->move->summary;
    if (kind == RES_SUMMARY_DEATH || kind == RES_SUMMARY_SIGNAL)
        return res_run_stop(step,
                            step->thread == record->failing ? RES_RUNNER_FAILED : RES_RUNNER_DONE);
    if (runner->saw_change && kind != RES_SUMMARY_CALL && kind != RES_SUMMARY_NONE)
        return res_run_stop(step, RES_RUNNER_LOST);
    step->trial->assumed += runner->saw_change && !only_sleeps(step);
    const ResBits *after;
    runner->registers.pc = res_record_after(record, step->move, &after);
    for (unsigned slot = 0; slot < RES_RECORDED_REGISTERS; slot++) {
        bool changes = kind == RES_SUMMARY_NONE
                           ? slot == RES_RAX || slot == RES_RCX || slot == RES_R11
                           : slot == RES_RSP || !res_abi_is_preserved(slot);
        if (changes || !runner->saw_change)
            res_run_set_register(step, slot, after[slot]);
    }
    if (kind != RES_SUMMARY_NONE)
        res_run_forget_vectors(step);
    else if (step->move->next == RES_NO_MOVE &&
             only_lets_time_pass((uint64_t)record->threads[step->thread]->syscall))
        res_run_set_register(step, RES_RAX, res_bits_exact(0));
    copy_effects(step);
    return RES_RUN_TAKEN;
}

/* The step as a whole */

static bool awaits_creation(const ResRunStep *step) {
    const ResTrial *trial = step->trial;
    const ResRecord *record = trial->record;
    if (!step->move ||
        res_suffix_step_before(record->trail.suffix, record->threads[step->thread]->lwp,
                               step->move->position))
        return false;
    for (uint32_t i = trial->start; i < step->runner->next; i++) {
        const ResRecordedMove *move = res_record_move(record, i);
        if (move->sync && move->sync->role == RES_SYNC_CREATE &&
            trial->runners[move->thread].next <= i)
            return true;
    }
    return false;
}

static bool is_binding(const ResRunStep *step, const char *callee) {
    return step->move->summary == RES_SUMMARY_BINDING ||
           (callee && !step->move->sync && step->move->summary == RES_SUMMARY_NONE &&
            step->instruction->control == RES_CONTROL_JUMP && step->instruction->indirect);
}

/* A summary holds only for the same arguments, and the one of a handled fault hides the fault. */
static void leave_summary_if_stale(ResRunStep *step) {
    const ResRecord *record = step->trial->record;
    if (step->move->summary == RES_SUMMARY_SIGNAL && step->thread == record->failing) {
        step->runner->next = RES_NO_MOVE;
        step->move = NULL;
    } else if (res_record_is_opaque(record, step->move) && has_other_arguments(step)) {
        step->runner->strayed = step->runner->is_free = true;
        step->move = NULL;
    }
}

/* The state in which a thread stays at the end of its record; RES_RUNNER_READY if it goes on. */
static ResRunnerState state_at_end(const ResRunStep *step) {
    const ResRecord *record = step->trial->record;
    int64_t call = record->threads[step->thread]->syscall;
    if (step->thread == record->failing)
        return RES_RUNNER_READY;
    /* The dump cuts a sleep short with an error, and any other call has done its work. */
    if (call >= 0 && !only_lets_time_pass((uint64_t)call) &&
        (int64_t)record->threads[step->thread]->registers.slots[RES_RAX].value < 0)
        return RES_RUNNER_ASLEEP;
    return step->trial->plan.runs_on ? RES_RUNNER_READY : RES_RUNNER_DONE;
}

static bool is_fatal(const char *callee) {
    return callee && res_names_list("abort __assert_fail __assert_perror_fail __stack_chk_fail "
                                    "__chk_fail _ZSt9terminatev",
                                    callee);
}

static ResRunResult dispatch(ResRunStep *step) {
    ResRecord *record = step->trial->record;
    const char *callee = res_record_callee(record, step->instruction);
    if (awaits_creation(step))
        return RES_RUN_WAITS;
    if (step->move && is_binding(step, callee))
        return copy_binding(step);
    if (step->move)
        leave_summary_if_stale(step);
    if (step->move && res_record_is_opaque(record, step->move))
        return copy_move(step);
    if (!step->move && !step->runner->is_free && state_at_end(step) != RES_RUNNER_READY)
        return res_run_stop(step, state_at_end(step));
    if (!step->instruction) {
        const ResMapping *code =
            res_core_mapping_at(record->trail.core, step->runner->registers.pc);
        return res_run_stop(step, code && code->executable ? RES_RUNNER_LOST : RES_RUNNER_FAILED);
    }
    if (!step->move && is_fatal(callee))
        return res_run_stop(step, RES_RUNNER_FAILED);
    if (!step->move && res_call_only_sleeps(callee))
        return res_run_sync_call(step, NULL);
    const ResSyncModel *sync = step->move ? step->move->sync : res_sync_model(callee);
    return sync ? res_run_sync_call(step, sync) : run_instruction(step);
}

static bool is_flag(unsigned slot) {
    return slot >= RES_CF && slot < RES_DF;
}

static bool is_branch_next(const ResRunStep *step) {
    const ResInstruction *next =
        res_code_at(step->trial->record->trail.code, step->runner->registers.pc);
    return next && next->control == RES_CONTROL_BRANCH;
}

/* While a thread has seen nothing new, it knows all that it knew in the record, and branches as it
 * did there: a guessed stretch may have fewer rounds of a loop than a forward run would make. */
static void follow_record(ResRunStep *step) {
    ResRunner *runner = step->runner;
    if (!step->move || step->move->is_unfinished) {
        runner->is_free = true;
        runner->free_steps++;
        if (step->move)
            runner->next = RES_NO_MOVE;
        if (step->move && step->move->effect && !step->trial->plan.runs_on &&
            step->thread != step->trial->record->failing)
            runner->state = RES_RUNNER_DONE;
        return;
    }
    const ResBits *after;
    runner->strayed = runner->is_free =
        res_record_after(step->trial->record, step->move, &after) != runner->registers.pc;
    runner->next = step->move->next;
    for (unsigned slot = 0; slot < RES_RECORDED_REGISTERS && !runner->saw_change; slot++) {
        ResBits held = runner->registers.slots[slot];
        if (res_bits_conflict(held, after[slot]) ||
            (is_flag(slot) && (held.known & ~after[slot].known) && is_branch_next(step)))
            res_run_set_register(step, slot, after[slot]);
        else if (after[slot].known & ~held.known)
            res_run_set_register(step, slot, res_bits_merge(held, after[slot]));
    }
}

ResRunResult res_trial_step(ResTrial *trial, uint32_t thread) {
    ResRunner *runner = &trial->runners[thread];
    uint32_t move = runner->is_free ? RES_NO_MOVE : runner->next;
    uint64_t pc = runner->registers.pc;
    ResRunStep step = {trial,
                       thread,
                       runner,
                       move == RES_NO_MOVE ? NULL : res_record_move(trial->record, move),
                       res_code_at(trial->record->trail.code, pc),
                       RES_SUMMARY_NONE};
    uint32_t accesses = trial->accesses.count;
    ResRunResult result = dispatch(&step);
    if (result == RES_RUN_TAKEN) {
        follow_record(&step);
        RES_PUSH(trial->steps) =
            (ResTrialStep){thread, step.move ? move : RES_NO_MOVE, pc, step.summary};
    } else {
        trial->accesses.count = accesses;
    }
    return result;
}
