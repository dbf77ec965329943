#include "search/purity.h"

#include "search/crumbs.h"

/* How many calls deep the code is read. */
enum { MAX_DEPTH = 6 };

static bool routine_is_pure(ResScene *scene, const ResRoutine *routine, unsigned depth);

static bool is_in_frame(ResScene *scene, const ResInstruction *instruction, const ResIrOp *op) {
    ResRegister base;
    int64_t offset;
    return op->args[0] == RES_RSP ||
           (op->args[0] == RES_RBP &&
            res_core_cfa_rule(scene->core, instruction->address, &base, &offset) &&
            base == RES_RBP);
}

static bool writes_frame(ResScene *scene, const ResInstruction *instruction, const ResIrOp *op) {
    return op->code == RES_IR_STORE && is_in_frame(scene, instruction, op);
}

bool res_instruction_reads_frame(ResScene *scene, const ResInstruction *instruction) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->code == RES_IR_LOAD && is_in_frame(scene, instruction, op))
            return true;
    return false;
}

static bool block_is_pure(ResScene *scene, const ResBlock *block, unsigned depth) {
    for (uint32_t i = 0; i < block->count; i++) {
        const ResInstruction *instruction = block->instructions[i];
        for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
             op++)
            if (op->code >= RES_IR_STORE && !writes_frame(scene, instruction, op) &&
                !res_scene_site_at(scene, instruction->address))
                return false;
    }
    const ResInstruction *last = res_block_last(block);
    if (last->control != RES_CONTROL_CALL)
        return last->control != RES_CONTROL_SYSCALL;
    uint64_t target = res_flow_call_target(scene->flow, last);
    return target && depth < MAX_DEPTH &&
           routine_is_pure(scene, res_flow_routine(scene->flow, target), depth + 1);
}

/* Only the blocks that lead to a return count, which leaves out the way to abort. */
static bool returns_purely(ResScene *scene, const ResRoutine *routine, unsigned depth) {
    g_autofree bool *seen = g_new0(bool, routine->block_count);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (uint32_t i = 0; i < routine->exit_count; i++)
        g_ptr_array_add(waiting, (gpointer)routine->exits[i]);
    while (waiting->len) {
        const ResBlock *block = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (seen[block->index])
            continue;
        seen[block->index] = true;
        if (!block_is_pure(scene, block, depth))
            return false;
        for (uint32_t i = 0; i < block->predecessor_count; i++)
            g_ptr_array_add(waiting, (gpointer)block->predecessors[i].from);
    }
    return true;
}

static bool routine_is_pure(ResScene *scene, const ResRoutine *routine, unsigned depth) {
    gpointer pure;
    if (!routine || routine->partial || routine->open_jump_count)
        return false;
    if (g_hash_table_lookup_extended(scene->purity, routine, NULL, &pure))
        return pure;
    /* A routine that calls itself is taken to be impure. */
    g_hash_table_insert(scene->purity, (gpointer)routine, NULL);
    pure = GINT_TO_POINTER(returns_purely(scene, routine, depth));
    g_hash_table_insert(scene->purity, (gpointer)routine, pure);
    return pure;
}

bool res_block_is_pure(ResScene *scene, const ResBlock *block) {
    return block_is_pure(scene, block, 0);
}
