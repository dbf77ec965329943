#include "search/frames.h"

#include "corefile/symbols.h"
#include "ir/machine.h"
#include "x86/abi.h"

/* Frames unwound at first; a history that climbs higher doubles it. */
enum { FIRST_UNWINDING = 64 };

/* The most frames that start-up code has above main: _start and two in libc. */
enum { STARTUP_FRAMES = 3 };

struct ResFrames {
    ResCode *code;
    ResCore *core;
    ResFlow *flow;
    const ResRegisters *registers;
    GArray *live;
    size_t limit; /* 0 once there is nothing more to unwind */
    bool complete;
    GHashTable *activations;
    ResCalleeFinder *find_callee; /* or NULL */
    void *context;
};

static guint hash_activation(gconstpointer key) {
    const ResActivation *activation = key;
    uintptr_t mixed = 31 * (uintptr_t)activation->routine + 17 * (uintptr_t)activation->caller +
                      (uintptr_t)activation->call;
    return (guint)(mixed >> 4) + (guint)activation->live;
}

static gboolean equal_activations(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(ResActivation)) == 0;
}

static const ResActivation *intern(ResFrames *frames, const ResActivation *activation) {
    ResActivation *known = g_hash_table_lookup(frames->activations, activation);
    if (!known) {
        known = g_memdup2(activation, sizeof *activation);
        g_hash_table_add(frames->activations, known);
    }
    return known;
}

static const ResFrame *frame_at(const ResFrames *frames, guint number) {
    return &g_array_index(frames->live, ResFrame, number);
}

static bool is_signal_return(const ResFrames *frames, guint number) {
    return number + 1 < frames->live->len && frame_at(frames, number + 1)->interrupted;
}

/* At a wild pc there is no rule to unwind by, but a call leaves its return address on top. */
static GArray *unwind(ResFrames *frames) {
    const ResRegisters *registers = frames->registers;
    const ResMapping *mapping = res_core_mapping_at(frames->core, registers->pc);
    GArray *live = res_core_unwind(frames->core, registers, frames->limit, &frames->complete);
    ResRegisters above = *registers;
    uint64_t sp = registers->slots[RES_RSP].value;
    if ((mapping && mapping->executable) || !res_core_read_word(frames->core, sp, &above.pc))
        return live;
    g_array_set_size(live, 1);
    const ResInstruction *call = res_flow_call_before(frames->flow, above.pc);
    if (!call)
        return live;
    above.pc = call->address;
    above.slots[RES_RSP] = res_bits_exact(sp + RES_ABI_WORD);
    g_autoptr(GArray) rest =
        res_core_unwind(frames->core, &above, frames->limit, &frames->complete);
    g_array_index(rest, ResFrame, 0).pc = res_instruction_end(call);
    return g_array_append_vals(live, rest->data, rest->len);
}

static bool sets_frame_pointer(const ResInstruction *instruction) {
    bool reads = false, writes = false;
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        if (op->code == RES_IR_LOAD)
            return false;
        reads |= op->args[0] == RES_RSP;
        writes |= op->out == RES_RBP;
    }
    return reads && writes;
}

/* libffi's call stub moves its return address, and returns with another stack pointer than it got.
 * Such a function gives itself away by a frame pointer that does not come from the stack pointer.
 */
static bool moves_its_frame(ResFrames *frames, uint64_t pc) {
    ResRegister base;
    int64_t offset;
    const ResRoutine *routine =
        res_core_cfa_rule(frames->core, pc, &base, &offset) && base == RES_RBP
            ? res_flow_routine_around(frames->flow, pc)
            : NULL;
    for (uint32_t block = 0; routine && block < routine->block_count; block++)
        for (uint32_t i = 0; i < routine->blocks[block]->count; i++)
            if (sets_frame_pointer(routine->blocks[block]->instructions[i]))
                return false;
    return routine && !routine->partial;
}

static void unwind_further(ResFrames *frames) {
    g_clear_pointer(&frames->live, g_array_unref);
    frames->live = unwind(frames);
    for (guint i = 0; i + 1 < frames->live->len; i++)
        if (moves_its_frame(frames, res_frame_pc(frame_at(frames, i), i == 0)))
            g_array_index(frames->live, ResFrame, i + 1).general[RES_RSP] = RES_BITS_UNKNOWN;
    frames->limit = frames->live->len < frames->limit ? 0 : 2 * frames->limit;
}

ResFrames *res_frames_new(ResCode *code, ResFlow *flow, const ResRegisters *registers) {
    ResFrames *frames = g_new(ResFrames, 1);
    *frames = (ResFrames){
        .code = code,
        .core = res_code_core(code),
        .flow = flow,
        .registers = registers,
        .limit = FIRST_UNWINDING,
        .activations = g_hash_table_new_full(hash_activation, equal_activations, g_free, NULL),
    };
    unwind_further(frames);
    return frames;
}

void res_frames_set_finder(ResFrames *frames, ResCalleeFinder *finder, void *context) {
    frames->find_callee = finder;
    frames->context = context;
}

void res_frames_free(ResFrames *frames) {
    g_array_unref(frames->live);
    g_hash_table_destroy(frames->activations);
    g_free(frames);
}

const ResFrame *res_frames_live(ResFrames *frames, int32_t number) {
    while (frames->limit && (guint)number + STARTUP_FRAMES + 1 >= frames->live->len)
        unwind_further(frames);
    if ((guint)number >= frames->live->len)
        return NULL;
    const ResFrame *frame = frame_at(frames, number);
    bool plausible = number == 0 || frame->interrupted || is_signal_return(frames, number) ||
                     res_flow_call_before(frames->flow, frame->pc);
    return plausible ? frame : NULL;
}

static const ResRoutine *routine_called_by(ResFrames *frames, const ResInstruction *call) {
    uint64_t target = res_flow_call_target(frames->flow, call);
    return target ? res_flow_routine(frames->flow, target) : NULL;
}

static bool is_runtime_code(const ResFrames *frames, uint64_t pc) {
    const ResModule *module = res_core_module_at(frames->core, pc);
    return module && module->is_runtime;
}

/* glibc calls a thread's function through the thread's descriptor, from its second frame.  That
 * function may have left no frame of its own, by a tail call. */
static const ResRoutine *thread_function(ResFrames *frames, const ResFrame *caller,
                                         const ResInstruction *call) {
    if (!frames->complete || frames->limit || frames->live->len < 2 ||
        caller != frame_at(frames, frames->live->len - 2) ||
        !is_runtime_code(frames, call->address))
        return NULL;
    uint64_t start;
    for (const ResIrOp *op = call->ops; op < call->ops + call->op_count; op++)
        if (op->out == RES_SLOT_TARGET && op->code == RES_IR_LOAD &&
            op->args[0] < RES_GENERAL_COUNT &&
            res_core_read_word(frames->core,
                               frames->registers->slots[RES_FS_BASE].value + op->immediate,
                               &start) &&
            !is_runtime_code(frames, start) && res_core_fde_at(frames->core, start) &&
            res_core_fde_at(frames->core, start)->range.start == start)
            return res_flow_routine(frames->flow, start);
    return NULL;
}

static const ResRoutine *routine_called_from(ResFrames *frames, const ResFrame *caller) {
    const ResInstruction *call = res_flow_call_before(frames->flow, caller->pc);
    const ResRoutine *routine = routine_called_by(frames, call);
    if (!routine)
        routine = thread_function(frames, caller, call);
    return routine || !frames->find_callee
               ? routine
               : frames->find_callee(frames->context, call, caller->general[RES_RSP]);
}

const ResActivation *res_frames_within(ResFrames *frames, const ResActivation *activation,
                                       const ResRoutine *routine) {
    ResActivation sibling = *activation;
    sibling.routine = routine;
    return intern(frames, &sibling);
}

static bool find_in(ResFrames *frames, const ResRoutine *routine, ResPlace *place) {
    place->block = routine ? res_routine_find(routine, place->pc, &place->index) : NULL;
    if (place->block)
        place->activation = res_frames_within(frames, place->activation, routine);
    return place->block;
}

ResPlace res_frames_locate(ResFrames *frames, const ResActivation *activation, uint64_t pc) {
    ResPlace place = {.activation = activation, .pc = pc};
    if (!find_in(frames, activation->called, &place) &&
        !find_in(frames, activation->routine, &place))
        find_in(frames, res_flow_routine_around(frames->flow, pc), &place);
    return place;
}

ResPlace res_frames_live_place(ResFrames *frames, int32_t number) {
    ResActivation activation = {.live = number, .depth = -number};
    const ResFrame *above = res_frames_live(frames, number + 1);
    if (above && !above->interrupted && res_bits_is_exact(above->general[RES_RSP])) {
        activation.entry_sp = above->general[RES_RSP].value - RES_ABI_WORD;
        if (!is_signal_return(frames, number + 1))
            activation.called = routine_called_from(frames, above);
    }
    const ResFrame *frame = frame_at(frames, number);
    bool calls = number > 0 && !frame->interrupted && !is_signal_return(frames, number);
    uint64_t pc = calls ? res_flow_call_before(frames->flow, frame->pc)->address : frame->pc;
    ResPlace place = res_frames_locate(frames, intern(frames, &activation), pc);
    int32_t height = place.block ? place.block->heights[place.index] : RES_HEIGHT_UNKNOWN;
    if (!activation.entry_sp && height != RES_HEIGHT_UNKNOWN &&
        res_bits_is_exact(frame->general[RES_RSP])) {
        activation = *place.activation;
        activation.entry_sp = frame->general[RES_RSP].value + (uint64_t)(int64_t)height;
        place.activation = intern(frames, &activation);
    }
    return place;
}

static bool in_runtime(const ResFrames *frames, guint number) {
    return is_runtime_code(frames, frame_at(frames, number)->pc - 1);
}

/* Whether only the code that starts a process or a thread lies above @activation. */
static bool is_outermost(const ResFrames *frames, const ResActivation *activation) {
    guint number = (guint)activation->live, above = frames->live->len - number - 1;
    if (!frames->complete || frames->limit || above > STARTUP_FRAMES)
        return false;
    ResSymbol symbol;
    if (res_core_symbol_at(frames->core, frame_at(frames, number)->pc - 1, &symbol) &&
        g_str_equal(symbol.name, "main") && above == STARTUP_FRAMES)
        return true;
    return above == 0 || (above >= 2 && !in_runtime(frames, number) &&
                          in_runtime(frames, number + 1) && in_runtime(frames, number + above - 1));
}

/* What the program's entry code passes to libc in the @call that it is still making; or 0. */
static uint64_t first_argument_at(ResFrames *frames, const ResInstruction *call) {
    const ResRoutine *entry = res_flow_routine_around(frames->flow, call->address);
    uint32_t index;
    const ResBlock *block = entry ? res_routine_find(entry, call->address, &index) : NULL;
    if (!block || !index)
        return 0;
    const ResRegisters unknown = {.pc = block->instructions[index - 1]->address};
    g_autoptr(ResMachine) machine =
        res_machine_new(frames->code, &unknown, res_memory_new(frames->core, NULL));
    res_machine_run(machine, 1, 0, NULL, &(ResRunCounts){0});
    ResBits argument = res_machine_registers(machine)->slots[res_abi_argument(0)];
    return res_bits_is_exact(argument) ? argument.value : 0;
}

const ResRoutine *res_frames_main(ResFrames *frames, const ResActivation *activation) {
    if (activation->live < 0 || !res_frames_live(frames, activation->live + STARTUP_FRAMES) ||
        !is_outermost(frames, activation))
        return NULL;
    uint64_t pc = frame_at(frames, frames->live->len - 1)->pc;
    const ResModule *module = res_core_module_at(frames->core, pc);
    const ResInstruction *call = res_flow_call_before(frames->flow, pc);
    uint64_t start = module && module->is_program && call ? first_argument_at(frames, call) : 0;
    return start ? res_flow_routine(frames->flow, start) : NULL;
}

ResCallerKind res_frames_caller(ResFrames *frames, const ResActivation *activation,
                                ResPlace *place) {
    if (activation->live == RES_RETURNED) {
        *place = res_place_at_last(activation->caller, activation->call);
        return RES_CALLER_CALL;
    }
    if (activation->live == RES_ORPHAN)
        return RES_CALLER_UNKNOWN;
    int32_t number = activation->live + 1;
    bool known = res_frames_live(frames, number);
    if (is_outermost(frames, activation))
        return RES_CALLER_STARTUP;
    if (!known)
        return RES_CALLER_UNKNOWN;
    if (frame_at(frames, number)->interrupted) /* the handler has returned */
        return RES_CALLER_UNKNOWN;
    bool handles = is_signal_return(frames, number);
    *place = res_frames_live_place(frames, number + handles);
    if (!place->block)
        return RES_CALLER_UNKNOWN;
    return handles ? RES_CALLER_SIGNAL : RES_CALLER_CALL;
}

const ResActivation *res_frames_callee(ResFrames *frames, ResPlace call) {
    return res_frames_call_of(frames, call, routine_called_by(frames, res_block_last(call.block)));
}

const ResActivation *res_frames_call_of(ResFrames *frames, ResPlace call,
                                        const ResRoutine *called) {
    return intern(frames, &(ResActivation){.routine = called,
                                           .called = called,
                                           .caller = call.activation,
                                           .call = call.block,
                                           .live = RES_RETURNED,
                                           .depth = call.activation->depth + 1});
}

const ResActivation *res_frames_orphan(ResFrames *frames, const ResRoutine *routine,
                                       uint64_t entry_sp) {
    return intern(frames,
                  &(ResActivation){.routine = routine, .entry_sp = entry_sp, .live = RES_ORPHAN});
}
