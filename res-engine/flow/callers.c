/* The caller of a frame that has no call frame information, as musl's have not.
 *
 * The routine's heights say where the return address is, and its pushes where the registers are.
 * A stripped function has no known entry, so words on the stack suggest one: the target of the call
 * that such a word returns from.  It counts only if its heights lead to that very word. */
#include "flow/private.h"
#include "x86/abi.h"

/* The largest frame of a stripped function that is looked through. */
enum { MOST_WORDS = 1024 };

/* Where the caller's value of a register is: one of these, or the height after its push. */
enum { IN_PLACE = 0, LOST = -1 };

static const ResRegister preserved[] = {RES_RBX, RES_RBP, RES_R12, RES_R13, RES_R14, RES_R15};

typedef struct {
    const ResBlock *block;
    uint32_t index;
} Point;

typedef struct {
    bool reads, writes, loads, stores;
} Use;

static Use use_of(const ResInstruction *instruction, ResRegister slot) {
    Use use = {0};
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        use.reads |= op->args[0] == slot || op->args[1] == slot || op->args[2] == slot;
        use.writes |= op->out == slot;
        use.loads |= op->code == RES_IR_LOAD;
        use.stores |= op->code == RES_IR_STORE;
    }
    return use;
}

static int32_t home_after(int32_t home, Use use, int32_t before, int32_t after) {
    if (home == LOST || before == RES_HEIGHT_UNKNOWN || after == RES_HEIGHT_UNKNOWN)
        return LOST;
    if (home == IN_PLACE && use.reads && use.stores && !use.loads && after == before + RES_ABI_WORD)
        return after;
    /* Any other read may be a save, after which another path changes the register. */
    if (home == IN_PLACE)
        return use.reads || use.writes ? LOST : IN_PLACE;
    if (after >= home)
        return home;
    return before == home && use.writes && use.loads ? IN_PLACE : LOST;
}

/* For each block on one way from the entry to @goal, the next; NULL if there is no way.  One is
 * enough, since a compiler keeps the same frame on all. */
static const ResBlock **way_to(const ResBlock *goal) {
    const ResRoutine *routine = goal->routine;
    g_autofree const ResBlock **next = g_new0(const ResBlock *, routine->block_count);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    next[goal->index] = goal;
    g_ptr_array_add(queue, (void *)goal);
    for (unsigned i = 0; i < queue->len; i++) {
        const ResBlock *block = queue->pdata[i];
        if (block == routine->entry)
            return g_steal_pointer(&next);
        for (uint32_t j = 0; j < block->predecessor_count; j++) {
            const ResBlock *from = block->predecessors[j].from;
            if (!next[from->index]) {
                next[from->index] = block;
                g_ptr_array_add(queue, (void *)from);
            }
        }
    }
    return NULL;
}

static int32_t home_at(Point goal, const ResBlock *const *next, ResRegister slot) {
    int32_t home = IN_PLACE;
    for (Point at = {goal.block->routine->entry, 0}, then;
         at.block != goal.block || at.index != goal.index; at = then) {
        then = at.index + 1 < at.block->count ? (Point){at.block, at.index + 1}
                                              : (Point){next[at.block->index], 0};
        home = home_after(home, use_of(at.block->instructions[at.index], slot),
                          at.block->heights[at.index], then.block->heights[then.index]);
    }
    return home;
}

/* The height at @pc, if @routine has that and can be trusted. */
static int32_t find_height(const ResRoutine *routine, uint64_t pc, Point *point) {
    point->block =
        routine && !routine->partial ? res_routine_find(routine, pc, &point->index) : NULL;
    return point->block ? point->block->heights[point->index] : RES_HEIGHT_UNKNOWN;
}

/* Only the child of a clone gets another stack, and its result is 0.  So a thread that has just
 * got any other result from a system call has the frame that it had at that call. */
static uint64_t pc_for_frame(ResFlow *flow, const ResFrame *frame) {
    enum { SYSCALL_LENGTH = 2 };
    const ResInstruction *before = res_code_at(flow->code, frame->pc - SYSCALL_LENGTH);
    ResBits result = frame->general[RES_RAX];
    return before && before->control == RES_CONTROL_SYSCALL && res_bits_is_exact(result) &&
                   result.value
               ? before->address
               : frame->pc;
}

static const ResInstruction *call_returning_to(ResFlow *flow, ResBits word) {
    return res_bits_is_exact(word) ? res_flow_call_before(flow, word.value) : NULL;
}

static int32_t seek_height(ResFlow *flow, const ResState *state, uint64_t pc, uint64_t sp,
                           Point *point) {
    if (res_function_at(flow, pc))
        return find_height(res_flow_routine_around(flow, pc), pc, point);
    for (int32_t height = 0; height < MOST_WORDS * RES_ABI_WORD; height += RES_ABI_WORD) {
        const ResInstruction *call =
            call_returning_to(flow, res_state_load(state, sp + (uint64_t)height, RES_ABI_WORD));
        uint64_t entry = call ? res_flow_call_target(flow, call) : 0;
        if (entry && find_height(res_flow_routine(flow, entry), pc, point) == height)
            return height;
    }
    return RES_HEIGHT_UNKNOWN;
}

bool res_flow_find_caller(void *context, const ResState *state, const ResFrame *frame,
                          bool is_innermost, ResFrame *caller) {
    ResFlow *flow = context;
    uint64_t pc = frame->pc, sp = frame->general[RES_RSP].value;
    if (!is_innermost && !frame->interrupted) {
        const ResInstruction *call = res_flow_call_before(flow, pc);
        pc = call ? call->address : 0;
    } else {
        pc = pc_for_frame(flow, frame);
    }
    if (!res_core_module_at(flow->core, pc) || !res_bits_is_exact(frame->general[RES_RSP]))
        return false;
    Point point;
    int32_t height = seek_height(flow, state, pc, sp, &point);
    if (height < 0)
        return false;
    uint64_t entry_sp = sp + (uint64_t)height;
    ResBits return_address = res_state_load(state, entry_sp, RES_ABI_WORD);
    g_autofree const ResBlock **next = way_to(point.block);
    if (!next || !call_returning_to(flow, return_address))
        return false;

    *caller = (ResFrame){.pc = return_address.value};
    caller->general[RES_RSP] = res_bits_exact(entry_sp + RES_ABI_WORD);
    for (size_t i = 0; i < G_N_ELEMENTS(preserved); i++) {
        int32_t home = home_at(point, next, preserved[i]);
        if (home != LOST)
            caller->general[preserved[i]] =
                home == IN_PLACE ? frame->general[preserved[i]]
                                 : res_state_load(state, entry_sp - (uint64_t)home, RES_ABI_WORD);
    }
    return true;
}
