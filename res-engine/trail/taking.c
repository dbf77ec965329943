#include "trail/taking.h"

#include "corefile/unwind.h"
#include "ir/machine.h"
#include "models/sync.h"
#include "snapshot/vector.h"
#include "trail/library.h"
#include "x86/abi.h"

/* More of each finds a lock that was taken further away, and takes longer where there is none. */
enum { FRAMES = 64, BLOCKS_PER_FRAME = 400, STEPS_PER_RUN = 400, STEPS_IN_ALL = 200000 };

typedef struct {
    ResTrail *trail;
    const ResThread *holder;
    uint64_t lock;
    uint64_t steps;
} Inquiry;

/* One run, from the start of a block that ends in a call. */
typedef struct {
    RES_VECTOR(uint64_t) calls; /* that have not returned, outermost first */
    uint64_t taking;            /* where the lock was taken, while it is held */
} Run;

static uint64_t own_place(ResTrail *trail, const Run *run, uint64_t pc) {
    const ResFunction *function;
    ResLine line;
    for (uint32_t i = run->calls.count; i > 0; pc = run->calls.items[--i])
        if (res_trail_own_line(trail, pc, &function, &line) && line.file)
            break;
    return pc;
}

/* Has the call or tail call @by succeed at once.  False if it is not known where it returns. */
static bool skip_call(ResMachine *machine, Run *run, const ResInstruction *by) {
    ResRegisters *registers = res_machine_registers(machine);
    ResBits to = res_bits_exact(res_instruction_end(by));
    if (by->control != RES_CONTROL_CALL) {
        to = res_memory_load(res_machine_memory(machine), registers->slots[RES_RSP].value,
                             RES_ABI_WORD);
        registers->slots[RES_RSP].value += RES_ABI_WORD;
        run->calls.count -= run->calls.count > 0;
    }
    registers->slots[RES_RAX] = res_bits_exact(0);
    registers->pc = to.value;
    return res_bits_is_exact(to);
}

static bool take_step(Inquiry *inquiry, ResMachine *machine, Run *run) {
    const ResRegisters *registers = res_machine_registers(machine);
    const ResInstruction *next = res_code_at(inquiry->trail->code, registers->pc);
    if (!next)
        return false;
    const char *callee = next->control == RES_CONTROL_CALL || next->control == RES_CONTROL_JUMP
                             ? res_trail_callee_name(inquiry->trail, next)
                             : NULL;
    const ResSyncModel *sync = res_sync_model(callee);
    ResBits object = registers->slots[RES_RDI];
    if (sync && res_bits_is_exact(object) && object.value == inquiry->lock)
        run->taking =
            sync->role == RES_SYNC_UNLOCK ? 0 : own_place(inquiry->trail, run, next->address);
    if (sync || res_call_only_sleeps(callee))
        return skip_call(machine, run, next);
    if (next->control == RES_CONTROL_CALL)
        RES_PUSH(run->calls) = next->address;
    run->calls.count -= next->control == RES_CONTROL_RETURN && run->calls.count;
    ResRunCounts counts = {0};
    res_machine_run(machine, 1, 0, NULL, &counts);
    return counts.steps;
}

/* A call that has returned must leave the lock held.  A live one need only get as far. */
static uint64_t try_call(Inquiry *inquiry, const ResFrame *frame, const ResBlock *block,
                         bool is_live) {
    ResRegisters start = {.pc = res_block_start(block)};
    memcpy(start.slots, frame->general, sizeof frame->general);
    start.slots[RES_FS_BASE] = inquiry->holder->registers.slots[RES_FS_BASE];
    g_autoptr(ResMachine) machine =
        res_machine_new(inquiry->trail->code, &start, res_memory_new(inquiry->trail->core, NULL));
    Run run = {0};
    bool has_returned = false;
    for (unsigned i = 0; i < STEPS_PER_RUN && !has_returned && take_step(inquiry, machine, &run);
         i++, inquiry->steps++)
        has_returned = !run.calls.count && res_machine_registers(machine)->pc ==
                                               res_instruction_end(res_block_last(block));
    g_free(run.calls.items);
    return has_returned != is_live ? run.taking : 0;
}

static uint64_t try_frame(Inquiry *inquiry, const ResFrame *frame) {
    const ResInstruction *call = res_flow_call_before(inquiry->trail->flow, frame->pc);
    const ResRoutine *routine = call && !res_trail_is_library(inquiry->trail, call->address)
                                    ? res_flow_routine_around(inquiry->trail->flow, call->address)
                                    : NULL;
    uint32_t index;
    const ResBlock *live = routine ? res_routine_find(routine, call->address, &index) : NULL;
    if (!live)
        return 0;
    g_autofree bool *seen = g_new0(bool, routine->block_count);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, (void *)live);
    seen[live->index] = true;
    uint64_t taking = 0;
    for (guint i = 0;
         i < MIN(queue->len, BLOCKS_PER_FRAME) && !taking && inquiry->steps < STEPS_IN_ALL; i++) {
        const ResBlock *block = queue->pdata[i];
        if (res_block_last(block)->control == RES_CONTROL_CALL)
            taking = try_call(inquiry, frame, block, block == live);
        for (uint32_t j = 0; j < block->predecessor_count; j++) {
            const ResBlock *from = block->predecessors[j].from;
            if (!seen[from->index])
                g_ptr_array_add(queue, (void *)from);
            seen[from->index] = true;
        }
    }
    return taking;
}

uint64_t res_taking_guess(ResTrail *trail, const ResThread *holder, uint64_t lock) {
    Inquiry inquiry = {.trail = trail, .holder = holder, .lock = lock};
    g_autoptr(GArray) frames = res_core_unwind(trail->core, &holder->registers, FRAMES, NULL);
    uint64_t taking = 0;
    for (guint i = 1; i < frames->len && !taking; i++)
        taking = try_frame(&inquiry, &g_array_index(frames, ResFrame, i));
    return taking;
}
