/* Calls to the library's functions for threads.  Each is one step, by the rule of its object. */
#include "models/futex.h"
#include "reorder/step.h"
#include "x86/abi.h"

/* Stands for a lock whose address is not known; no lock is there. */
enum { UNKNOWN_LOCK = 1 };

static bool lets_through(const ResRecordedMove *earlier, const ResRecordedMove *waiter) {
    ResSyncRole role = waiter->sync->role;
    if (role == RES_SYNC_BARRIER)
        return earlier->round == waiter->round && earlier->thread != waiter->thread;
    ResSyncRole needed = role == RES_SYNC_TAKE ? RES_SYNC_POST : RES_SYNC_SIGNAL;
    return earlier->sync && earlier->sync->role == needed && earlier->thread != waiter->thread &&
           earlier->position > waiter->effect &&
           !res_bits_conflict(earlier->registers[RES_RDI], waiter->registers[RES_RDI]);
}

/* A wait ends once all that came before its end in the record has come again. */
static bool wait_is_over(const ResRunStep *step) {
    const ResTrial *trial = step->trial;
    for (uint32_t i = trial->start; i < trial->record->moves.count; i++) {
        const ResRecordedMove *earlier = res_record_move(trial->record, i);
        const ResRunner *runner = &trial->runners[earlier->thread];
        if (lets_through(earlier, step->move) &&
            (runner->next < i ||
             (runner->next == i && (runner->is_free || earlier->sync->role != RES_SYNC_BARRIER))))
            return false;
    }
    return true;
}

static ResRunResult acquire(ResRunStep *step, const ResSyncModel *sync, uint64_t lock) {
    ResHold hold = {lock, step->thread, step->move ? step->runner->next : RES_NO_MOVE,
                    sync->role == RES_SYNC_READ_LOCK};
    bool is_held = res_holds_obstacle(&step->trial->holds, hold);
    /* A call that may fail would now, and each such function says so in its own way. */
    if (is_held && sync->may_fail)
        return res_run_stop(step, RES_RUNNER_LOST);
    step->runner->awaited = is_held ? lock : 0;
    if (is_held)
        return RES_RUN_WAITS;
    RES_PUSH(step->trial->holds) = hold;
    return RES_RUN_TAKEN;
}

/* Whether the core shows that the wait was over, though the thread had not got out of it yet. */
static bool was_released(const ResRunStep *step, uint64_t lock) {
    const ResRecord *record = step->trial->record;
    if (step->move->round != RES_NO_MOVE)
        return res_record_move(record, step->move->round)->effect;
    ResFutexWait futex;
    return res_futex_wait_read(record->trail.core, record->threads[step->thread], &futex) &&
           (futex.has_changed || futex.address == lock);
}

static ResRunResult await(ResRunStep *step, const ResSyncModel *sync, uint64_t lock) {
    ResHolds *holds = &step->trial->holds;
    uint32_t held = holds->count;
    res_holds_release(holds, step->thread, lock);
    if (!step->move ||
        !(step->move->effect || (step->trial->plan.runs_on && was_released(step, lock))))
        return res_run_stop(step, RES_RUNNER_ASLEEP);
    if (holds->count < held)
        return RES_RUN_YIELDS;
    if (!wait_is_over(step))
        return RES_RUN_WAITS;
    return lock ? acquire(step, sync, lock) : RES_RUN_TAKEN;
}

static bool is_refused_again(const ResRunStep *step) {
    return step->move && step->move->effect && !step->runner->saw_change &&
           res_call_was_refused(step->trial->record, step->move);
}

/* It is taken to be a good one, for which no other thread contends. */
static ResRunResult use_unknown_object(ResRunStep *step, const ResSyncModel *sync, bool blocks) {
    ResTrial *trial = step->trial;
    bool is_recorded = step->move && step->move->effect && !step->runner->saw_change;
    if (!is_recorded && (!step->runner->saw_unknown || (blocks && !res_sync_acquires(sync))))
        return res_run_stop(step, RES_RUNNER_LOST);
    if (sync->role == RES_SYNC_UNLOCK)
        res_holds_release_newest(&trial->holds, step->thread);
    else if (res_sync_acquires(sync))
        RES_PUSH(trial->holds) = (ResHold){UNKNOWN_LOCK, step->thread, RES_NO_MOVE, true};
    trial->assumed++;
    return RES_RUN_TAKEN;
}

static ResRunResult synchronize(ResRunStep *step, const ResSyncModel *sync) {
    ResTrial *trial = step->trial;
    const ResBits *slots = step->runner->registers.slots;
    if (sync->role == RES_SYNC_CREATE || sync->role == RES_SYNC_JOIN)
        return step->move && step->move->effect ? RES_RUN_TAKEN
                                                : res_run_stop(step, RES_RUNNER_ASLEEP);
    if (is_refused_again(step))
        return RES_RUN_TAKEN;
    bool blocks = sync->role != RES_SYNC_UNLOCK && sync->role != RES_SYNC_POST &&
                  sync->role != RES_SYNC_SIGNAL;
    if (!res_bits_is_exact(slots[RES_RDI]))
        return use_unknown_object(step, sync, blocks);
    if (!res_memory_permits(res_machine_memory(trial->machine), res_range(slots[RES_RDI].value, 1),
                            true))
        return res_run_stop(step, RES_RUNNER_FAILED);
    uint64_t lock = res_sync_lock(sync, slots);
    if (res_sync_acquires(sync))
        return acquire(step, sync, lock);
    if (blocks)
        return await(step, sync, lock);
    res_holds_release(&trial->holds, step->thread, lock);
    return RES_RUN_TAKEN;
}

static ResBits result_of(const ResRunStep *step, const ResSyncModel *sync) {
    const ResBits success = {0, UINT32_MAX}, *after;
    if (!step->move || !step->move->effect || (res_sync_acquires(sync) && !is_refused_again(step)))
        return success;
    res_record_after(step->trial->record, step->move, &after);
    return after[RES_RAX];
}

/* The object's own bytes are not modelled.  Each kind keeps its state in the first of them. */
static void forget_object(ResRunStep *step, const ResSyncModel *sync) {
    ResBits object = step->runner->registers.slots[RES_RDI];
    if (res_bits_is_exact(object) && sync->role != RES_SYNC_JOIN)
        res_run_tell(
            step->trial,
            (ResFact){.kind = RES_FACT_FORGET_MEMORY, .where = object.value, .size = sizeof(int)},
            true);
}

ResRunResult res_run_sync_call(ResRunStep *step, const ResSyncModel *sync) {
    ResRegisters *registers = &step->runner->registers;
    ResBits sp = registers->slots[RES_RSP];
    ResBits to = res_bits_exact(res_instruction_end(step->instruction));
    if (step->instruction->control != RES_CONTROL_CALL) {
        to = res_memory_load(res_machine_memory(step->trial->machine), sp.value, RES_ABI_WORD);
        sp.value += RES_ABI_WORD;
    }
    if (!res_bits_is_exact(sp) || !res_bits_is_exact(to))
        return res_run_stop(step, RES_RUNNER_LOST);
    ResRunResult result = sync ? synchronize(step, sync) : RES_RUN_TAKEN;
    if (result != RES_RUN_TAKEN)
        return result;
    if (sync)
        forget_object(step, sync);
    for (unsigned slot = 0; slot < RES_DF; slot++)
        if (!res_abi_is_preserved(slot) && slot != RES_FS_BASE && slot != RES_GS_BASE)
            res_run_set_register(step, slot, RES_BITS_UNKNOWN);
    res_run_forget_vectors(step);
    res_run_set_register(step, RES_RSP, sp);
    res_run_set_register(step, RES_RAX, result_of(step, sync));
    registers->pc = to.value;
    step->summary = RES_SUMMARY_CALL;
    return RES_RUN_TAKEN;
}
