#include "search/locking.h"

#include "corefile/symbols.h"
#include "models/library.h"
#include "models/sync.h"

/* What it costs a path that a call fails which hardly ever does. */
static const double FAILURE_BITS = 12;

/* From a futex to the function that the program called. */
enum { LIBRARY_FRAMES = 4 };

/* The most blocks in a loop that only waits. */
enum { SPIN_BLOCKS = 3 };

enum { NULL_PAGE_BYTES = 4096 };

static const char *callee_name(ResScene *scene, const ResInstruction *transfer) {
    if (!scene->cast->threaded ||
        (transfer->control != RES_CONTROL_CALL && transfer->control != RES_CONTROL_JUMP))
        return NULL;
    const char *name = res_flow_import_name(scene->flow, transfer);
    ResSymbol symbol;
    /* A static program has neither a loader nor imports. */
    if (!name && !scene->loader_data.count && !transfer->indirect &&
        res_core_symbol_at(scene->core, transfer->target, &symbol) &&
        symbol.range.start == transfer->target)
        return symbol.name;
    return name;
}

/* Other threads decide the way through these too, though they order nothing. */
static bool is_swayed(const char *name) {
    return res_call_only_sleeps(name) || res_call_only_manages_heap(name);
}

static bool has_two_ends(const ResSyncModel *sync) {
    return sync->role == RES_SYNC_WAIT || sync->role == RES_SYNC_BARRIER;
}

bool res_locking_summarises(ResScene *scene, const ResInstruction *call) {
    const char *name = callee_name(scene, call);
    const ResSyncModel *sync = res_sync_model(name);
    return sync ? !has_two_ends(sync) : is_swayed(name);
}

bool res_locking_leaps(ResScene *scene, ResPlace place, ResMove *move) {
    if (!scene->cast->threaded || !place.block || place.index ||
        place.activation->live != RES_RETURNED)
        return false;
    ResPlace call = res_place_at_last(place.activation->caller, place.activation->call);
    if (res_sync_model(callee_name(scene, res_block_last(call.block)))) {
        *move = res_move_summary(call, RES_SUMMARY_STRETCH);
        return true;
    }
    const ResModule *module = res_core_module_at(scene->core, place.pc);
    if (!module || !module->is_runtime || place.block->routine->partial)
        return false;
    const ResBlock *block = place.block->dominator;
    while (block && res_core_module_at(scene->core, res_block_start(block)) == module)
        block = block->dominator;
    const ResInstruction *jump = block ? res_block_last(block) : NULL;
    const char *name = jump && jump->control == RES_CONTROL_JUMP ? callee_name(scene, jump) : NULL;
    if (!name || (!res_sync_model(name) && !is_swayed(name)))
        return false;
    *move = res_move_summary(res_place_at_last(place.activation, block), RES_SUMMARY_STRETCH);
    return true;
}

bool res_locking_is_under_way(ResScene *scene, ResPlace place) {
    for (int calls = 0; scene->cast->threaded && calls < LIBRARY_FRAMES; calls++) {
        const ResModule *module = res_core_module_at(scene->core, place.pc);
        const ResActivation *callee = place.activation;
        /* The loader may be binding the call, and other threads have no say in that. */
        if (!module || module->is_loader || (scene->loader_data.count && !module->is_runtime) ||
            res_frames_caller(scene->frames, callee, &place) != RES_CALLER_CALL || !place.block)
            break;
        if (res_sync_model(callee_name(scene, res_block_last(place.block))))
            return callee->live != RES_RETURNED;
    }
    return false;
}

static bool makes_progress(const ResBlock *block) {
    for (uint32_t i = 0; i < block->count; i++) {
        const ResInstruction *instruction = block->instructions[i];
        for (const ResIrOp *op = instruction->ops; instruction->control != RES_CONTROL_CALL &&
                                                   op < instruction->ops + instruction->op_count;
             op++)
            if (op->code >= RES_IR_STORE || (op->out < RES_GENERAL_COUNT &&
                                             (op->args[0] == op->out || op->args[1] == op->out) &&
                                             (op->code == RES_OP_ADD || op->code == RES_OP_SUB)))
                return true;
    }
    return false;
}

static bool idles_from(const ResBlock *start, const ResBlock *block, unsigned blocks_left) {
    if (!blocks_left || makes_progress(block))
        return false;
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (block->predecessors[i].from == start ||
            idles_from(start, block->predecessors[i].from, blocks_left - 1))
            return true;
    return false;
}

bool res_block_spins(const ResBlock *block) {
    return idles_from(block, block, SPIN_BLOCKS);
}

static bool has_failed(const ResSnapshot *snapshot, const ResSyncModel *sync, ResTerm result) {
    if (!result || sync->may_fail || sync->role == RES_SYNC_BARRIER)
        return false;
    ResBits code = res_bits_truncate(res_solver_bits(&snapshot->solver, result), 32);
    return code.value & code.known;
}

void res_locking_undo(ResWalker *walker, const ResInstruction *call, ResTerm result) {
    const ResSyncModel *sync = res_sync_model(callee_name(walker->scene, call));
    if (!sync)
        return;
    ResSnapshot *snapshot = &walker->snapshot;
    if (has_failed(snapshot, sync, result))
        snapshot->penalty += FAILURE_BITS;
    /* The call has returned, so its object was not at NULL. */
    if (walker->layer != RES_PROVEN && sync->bytes)
        res_solver_bound(&snapshot->solver, res_snapshot_register(snapshot, RES_RDI),
                         NULL_PAGE_BYTES, UINT64_MAX);
    /* These also allocate or free the thread's stack and descriptor. */
    if (walker->layer == RES_LIKELY &&
        (sync->role == RES_SYNC_CREATE || sync->role == RES_SYNC_JOIN))
        res_walker_clobber_all_but_stack(walker);
    /* A join writes the thread's result at its second argument. */
    bool joins = sync->role == RES_SYNC_JOIN;
    res_snapshot_access(
        snapshot, &(ResAccess){.kind = RES_ACCESS_CLOBBER,
                               .base = res_snapshot_register(snapshot, joins ? RES_RSI : RES_RDI),
                               .size = joins ? sizeof(void *) : sync->bytes,
                               .optional = joins});
}
