/* Runs one instruction's operations backward, skipping those whose results nothing reads. */
#include "search/walker_private.h"

/* The share of a branch's surprise that is earned by finding its reason.  The rest is taken to be
 * counted already, since habits predict a branch from those that follow it. */
static const float BRANCH_WORTH_SHARE = 0.2F;

static ResTerm take(ResWalker *walker, ResSlot slot) {
    if (slot < RES_REGISTER_COUNT)
        return res_walker_take(walker, slot);
    ResTerm term = walker->temporaries[slot];
    walker->temporaries[slot] = 0;
    return term;
}

static ResTerm use(ResWalker *walker, const ResIrOp *op, unsigned index) {
    ResSlot slot = op->args[index];
    if (slot < RES_REGISTER_COUNT)
        return res_snapshot_register(&walker->snapshot, slot);
    if (slot == RES_SLOT_NONE)
        return 0;
    if (slot == RES_SLOT_IMMEDIATE)
        return res_walker_constant(walker, op->immediate);
    if (!walker->temporaries[slot])
        walker->temporaries[slot] = res_solver_term(&walker->snapshot.solver, RES_BITS_UNKNOWN);
    return walker->temporaries[slot];
}

static ResTerm unknown(ResWalker *walker, unsigned width) {
    return res_solver_term(&walker->snapshot.solver, res_bits_truncate(RES_BITS_UNKNOWN, width));
}

static void narrow(ResWalker *walker, ResTerm term, unsigned width) {
    if (width < 64)
        res_solver_observe(&walker->snapshot.solver, term,
                           res_bits_truncate(RES_BITS_UNKNOWN, width), 0, 0);
}

/* A copy whose source nothing later reads needs no constraint: the source takes over the term. */
static bool hand_over(ResWalker *walker, const ResIrOp *op, ResTerm out) {
    ResSlot source = op->args[0];
    if (op->code != RES_OP_COPY || op->width != 64 || source == RES_SLOT_IMMEDIATE ||
        res_register_is_flag(source))
        return false;
    if (source < RES_REGISTER_COUNT && !walker->snapshot.registers[source])
        res_snapshot_set_register(&walker->snapshot, source, out);
    else if (source >= RES_REGISTER_COUNT && !walker->temporaries[source])
        walker->temporaries[source] = out;
    else
        return false;
    return true;
}

static void undo_operator(ResWalker *walker, const ResIrOp *op, ResTerm out) {
    if (hand_over(walker, op, out))
        return;
    ResTerm terms[4] = {out};
    for (unsigned i = 0; i < 3; i++)
        terms[i + 1] = use(walker, op, i);
    res_solver_relate(&walker->snapshot.solver, op->code, op->width, terms, 0);
}

static void add_access(ResWalker *walker, const ResIrOp *op, ResAccessKind kind, ResTerm value,
                       bool optional) {
    res_snapshot_access(&walker->snapshot, &(ResAccess){.kind = kind,
                                                        .base = use(walker, op, 0),
                                                        .offset = op->immediate,
                                                        .size = op->width / 8U,
                                                        .value = value,
                                                        .optional = optional});
}

static ResTerm byte_mask(ResWalker *walker, const ResIrOp *op, unsigned index) {
    return res_solver_compute(&walker->snapshot.solver, RES_OP_PACKED_MASK, 8,
                              use(walker, op, index), 0);
}

static void undo_load(ResWalker *walker, const ResIrOp *op, ResTerm out) {
    bool masked = op->args[1] != RES_SLOT_NONE;
    ResTerm value = masked ? unknown(walker, op->width) : out;
    if (masked)
        res_solver_relate(&walker->snapshot.solver, RES_OP_AND, op->width,
                          (ResTerm[4]){out, value, byte_mask(walker, op, 1)}, 0);
    narrow(walker, out, op->width);
    add_access(walker, op, RES_ACCESS_LOAD, value, masked);
}

/* As a load of the whole, a blend, and a store of the whole. */
static void undo_masked_store(ResWalker *walker, const ResIrOp *op) {
    ResSolver *solver = &walker->snapshot.solver;
    ResTerm old = unknown(walker, op->width), mask = byte_mask(walker, op, 2);
    ResTerm keep =
        res_solver_compute(solver, RES_OP_XOR, 64, mask, res_walker_constant(walker, UINT64_MAX));
    ResTerm written = res_solver_compute(solver, RES_OP_AND, op->width, use(walker, op, 1), mask);
    ResTerm kept = res_solver_compute(solver, RES_OP_AND, op->width, old, keep);
    add_access(walker, op, RES_ACCESS_STORE,
               res_solver_compute(solver, RES_OP_OR, op->width, written, kept), true);
    add_access(walker, op, RES_ACCESS_LOAD, old, true);
}

static void undo_store(ResWalker *walker, const ResIrOp *op) {
    if (op->args[2] != RES_SLOT_NONE) {
        undo_masked_store(walker, op);
        return;
    }
    if (op->args[0] == RES_RSP && op->args[1] < RES_GENERAL_COUNT && (int64_t)op->immediate < 0)
        res_walker_note_save(walker, op->args[1], op->immediate);
    ResTerm value = use(walker, op, 1);
    if (op->width < 64)
        value = res_solver_compute(&walker->snapshot.solver, RES_OP_COPY, op->width, value, 0);
    add_access(walker, op, RES_ACCESS_STORE, value, false);
}

static bool is_stack_address(const ResInstruction *instruction, ResSlot slot) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->out == slot)
            return op->code == RES_OP_ADD && op->args[0] == RES_RSP;
    return slot == RES_RSP;
}

/* The size of a register save area is only bounded, but a function that keeps one on its stack has
 * made room for it below its frame pointer. */
static ResTerm clobber_size(ResWalker *walker, const ResIrOp *op) {
    uint64_t pc = walker->snapshot.origin;
    ResRegister base;
    int64_t offset;
    if (walker->layer == RES_PROVEN || op->args[1] == RES_SLOT_IMMEDIATE ||
        !is_stack_address(res_code_at(walker->scene->code, pc), op->args[0]) ||
        !res_core_cfa_rule(walker->scene->core, pc, &base, &offset) || base == RES_RSP)
        return use(walker, op, 1);
    return res_solver_compute(&walker->snapshot.solver, RES_OP_SUB, 64,
                              res_snapshot_register(&walker->snapshot, base), use(walker, op, 0));
}

static void undo_bulk_write(ResWalker *walker, const ResIrOp *op) {
    bool clobbers = op->code == RES_IR_CLOBBER;
    if (clobbers && op->args[0] == RES_SLOT_NONE) {
        res_snapshot_clobber_unknown(&walker->snapshot);
        return;
    }
    ResAccess access = {.kind = RES_ACCESS_CLOBBER,
                        .base = use(walker, op, 0),
                        .size = clobbers ? 1 : op->width / 8U,
                        .computed = !clobbers && !walker->unrun};
    access.count = clobbers ? clobber_size(walker, op) : use(walker, op, 2);
    res_snapshot_access(&walker->snapshot, &access);
}

static void undo_operation(ResWalker *walker, const ResIrOp *op) {
    if (op->code == RES_IR_STORE) {
        undo_store(walker, op);
        return;
    }
    if (op->code > RES_IR_STORE) {
        undo_bulk_write(walker, op);
        return;
    }
    ResTerm out = take(walker, op->out);
    if (!out && op->code == RES_IR_LOAD && walker->keeps_dead_loads &&
        res_code_at(walker->scene->code, walker->snapshot.origin)->modelled)
        out = unknown(walker, 64);
    if (!out)
        return;
    if (op->code == RES_IR_LOAD)
        undo_load(walker, op, out);
    else if (op->code == RES_IR_UNKNOWN)
        narrow(walker, out, op->width);
    else
        undo_operator(walker, op, out);
}

static void require_outcome(ResWalker *walker, const ResInstruction *instruction,
                            uint64_t next_pc) {
    ResSlot slot =
        instruction->control == RES_CONTROL_BRANCH ? RES_SLOT_CONDITION : RES_SLOT_TARGET;
    if (slot == RES_SLOT_CONDITION
            ? instruction->target == res_instruction_end(instruction)
            : !instruction->indirect && instruction->control != RES_CONTROL_RETURN)
        return;
    ResTerm term = walker->temporaries[slot] = unknown(walker, 64);
    walker->call_target = term;
    if (!next_pc)
        return;
    /* A return earns its worth from the return address that it leaves behind. */
    bool weighs = walker->layer == RES_GUESSED && instruction->control != RES_CONTROL_RETURN;
    res_solver_observe(
        &walker->snapshot.solver, term,
        res_bits_exact(slot == RES_SLOT_TARGET ? next_pc : next_pc == instruction->target),
        weighs ? BRANCH_WORTH_SHARE * res_habits_surprise(walker->habits, instruction, next_pc) : 0,
        0);
}

void res_walker_unstep(ResWalker *walker, const ResBlock *block, uint32_t index, uint64_t next_pc) {
    const ResInstruction *instruction = block->instructions[index];
    walker->snapshot.origin = instruction->address;
    if (instruction->control == RES_CONTROL_SYSCALL)
        res_walker_undo_system_call(walker, block, index);
    else if (instruction->control != RES_CONTROL_NEXT)
        require_outcome(walker, instruction, next_pc);
    const ResSite *site = res_scene_site_at(walker->scene, instruction->address);
    if (site && site->commit == instruction->address)
        res_walker_undo_commit(walker, site, instruction);
    /* A site stores only to the ring, wherever the registers that address it came from. */
    for (unsigned i = instruction->op_count; i-- > 0;)
        if (!site || instruction->ops[i].code != RES_IR_STORE)
            undo_operation(walker, &instruction->ops[i]);
    walker->temporaries[RES_SLOT_CONDITION] = walker->temporaries[RES_SLOT_TARGET] = 0;
}
