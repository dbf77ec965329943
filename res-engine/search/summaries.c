/* Undoes stretches that are not spelled out, by forgetting what they may have changed. */
#include "models/outputs.h"
#include "search/choices.h"
#include "search/locking.h"
#include "search/splice.h"
#include "search/walker_private.h"
#include "x86/abi.h"

/* How far a call is taken to write below a stack pointer that is not on the thread's stack. */
enum { FOREIGN_STACK_BYTES = 16384 };

/* What malloc writes at a block: its size, just before it, and two links. */
enum { CHUNK_BOOKKEEPING = 24 };

static void forget_call(ResWalker *walker) {
    ResRegisterSet set = {0};
    res_register_set_note_call(&set);
    res_walker_forget(walker, &set);
}

static void forget_all(ResWalker *walker) {
    forget_call(walker);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        res_walker_take(walker, slot);
}

/* Leaving a callee ties the registers that it saved to their values at its call.  That says nothing
 * of earlier times, for those that were @written on the way to the call. */
static void untie(ResWalker *walker, const ResRegisterSet *written) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (res_register_set_has(written, slot))
            res_snapshot_set_register(&walker->snapshot, slot, 0);
}

static void clobber_ranges(ResWalker *walker, const ResRanges *ranges) {
    for (size_t i = 0; i < ranges->count; i++)
        res_snapshot_clobber(&walker->snapshot, ranges->items[i]);
}

static void clobber_below(ResWalker *walker, ResBits sp) {
    ResRange stack = walker->scene->stack;
    if (!res_bits_is_exact(sp))
        res_snapshot_clobber_unknown(&walker->snapshot);
    else if (res_range_contains(stack, sp.value))
        res_snapshot_clobber(&walker->snapshot, (ResRange){stack.start, sp.value});
    else
        res_snapshot_clobber(&walker->snapshot,
                             (ResRange){sp.value - FOREIGN_STACK_BYTES, sp.value});
}

static void clobber_for_handler(ResWalker *walker) {
    ResBits sp = res_walker_register(walker, RES_RSP);
    clobber_below(walker, res_bits_is_exact(sp) ? res_bits_exact(sp.value - RES_ABI_RED_ZONE) : sp);
    res_snapshot_clobber_unknown(&walker->snapshot);
}

static void allow_for_hidden_handlers(ResWalker *walker) {
    if (res_ring_is_interrupted(walker->scene, &walker->at.ring, walker->layer, 0))
        clobber_for_handler(walker);
}

void res_walker_clobber_all_but_stack(ResWalker *walker) {
    g_auto(ResRanges) rest = {0};
    res_ranges_add(&rest, RES_RANGE_ALL);
    res_ranges_remove(&rest, walker->scene->stack);
    const ResRanges *stacks = &walker->scene->cast->stacks;
    for (size_t i = 0; i < stacks->count; i++)
        res_ranges_remove(&rest, stacks->items[i]);
    clobber_ranges(walker, &rest);
}

/* What a long stretch of unknown code left alone is for the guessed layer to say. */
static void clobber_all_but_stack(ResWalker *walker) {
    if (walker->layer == RES_LIKELY)
        res_walker_clobber_all_but_stack(walker);
}

/* A frame pointer keeps its distance from the frame's top. */
static void anchor_frame_pointer(ResWalker *walker) {
    ResRegister base;
    int64_t offset;
    if (walker->layer == RES_PROVEN || walker->at.smashed || walker->snapshot.registers[RES_RBP] ||
        !res_core_cfa_rule(walker->scene->core, walker->at.place.pc, &base, &offset) ||
        base != RES_RBP)
        return;
    ResTerm entry_sp = res_walker_entry_sp(walker);
    if (entry_sp)
        res_snapshot_set_register(&walker->snapshot, RES_RBP,
                                  res_walker_offset(walker, entry_sp, RES_ABI_WORD - offset));
}

static void arrive(ResWalker *walker, ResPlace place) {
    res_walker_shift(walker, place.activation);
    walker->at.place = place;
    res_walker_anchor(walker);
}

static void observe_unwound(ResWalker *walker, int32_t number, bool all) {
    const ResFrame *frame = res_frames_live(walker->scene->frames, number);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (slot == RES_RSP || (all && !walker->snapshot.registers[slot]))
            res_walker_observe(walker, slot, frame->general[slot]);
}

/* From just inside a callee, of which nothing more is known, to before its call. */
static void undo_call(ResWalker *walker, ResPlace call, ResTerm entry_sp) {
    res_walker_take(walker, RES_RSP);
    res_snapshot_set_register(&walker->snapshot, RES_RSP, entry_sp);
    clobber_below(walker, res_walker_register(walker, RES_RSP));
    res_snapshot_clobber_unknown(&walker->snapshot);
    res_walker_unstep(walker, call.block, call.index, 0);
}

static ResTerm sp_in_callee(ResWalker *walker) {
    return res_walker_offset(walker, res_snapshot_register(&walker->snapshot, RES_RSP),
                             -RES_ABI_WORD);
}

static ResTerm argument(ResWalker *walker, int index) {
    return res_snapshot_register(&walker->snapshot, res_abi_argument((unsigned)index));
}

/* Where the number of arguments varies, they are those that the call's own block sets. */
static void clobber_outputs(ResWalker *walker, const ResBlock *block,
                            const ResCallOutputs *outputs) {
    ResRegisterSet set = {0};
    for (uint32_t i = 0; i < block->count; i++)
        res_register_set_note(&set, block->instructions[i]);
    for (int i = outputs->first; i <= outputs->last; i++) {
        if (i > outputs->first && !res_register_set_has(&set, res_abi_argument((unsigned)i)))
            break;
        ResAccess written = {
            .kind = RES_ACCESS_CLOBBER, .base = argument(walker, i), .size = outputs->bytes};
        if (outputs->count != RES_NO_ARGUMENT)
            written.count = argument(walker, outputs->count);
        if (outputs->bytes == RES_BYTES_FOLLOW_COUNT) {
            written.size = 1;
            written.count = res_solver_compute(&walker->snapshot.solver, RES_OP_MUL, 64,
                                               written.count, argument(walker, outputs->count + 1));
        }
        res_snapshot_access(&walker->snapshot, &written);
    }
}

static void clobber_filled_block(ResWalker *walker, const char *allocator, ResTerm block) {
    ResSolver *solver = &walker->snapshot.solver;
    ResFilledSize size;
    if (!res_call_fills_block(allocator, &size))
        return;
    ResTerm count = size.first == RES_NO_ARGUMENT ? res_solver_term(solver, RES_BITS_UNKNOWN)
                                                  : argument(walker, size.first);
    if (size.last != size.first)
        count = res_solver_compute(solver, RES_OP_MUL, 64, count, argument(walker, size.last));
    res_snapshot_access(
        &walker->snapshot,
        &(ResAccess){.kind = RES_ACCESS_CLOBBER, .base = block, .count = count, .size = 1});
}

/* An assuming walker takes a call to write nothing that is seen later, unless its model says so.
 * @result is that of the call, and the registers are those before it. */
static void clobber_by_model(ResWalker *walker, const ResBlock *call, ResTerm result) {
    const char *name = res_flow_import_name(walker->scene->flow, res_block_last(call));
    res_locking_undo(walker, res_block_last(call), result);
    /* Only a search that follows breadcrumbs summarises such calls as a rule. */
    const ResCallOutputs *outputs = walker->scene->ring ? res_call_outputs(name) : NULL;
    if (outputs) {
        clobber_outputs(walker, call, outputs);
        return;
    }
    const ResCallModel *model = res_call_model(name);
    ResAccess header = {
        .kind = RES_ACCESS_CLOBBER, .offset = -RES_ABI_WORD, .size = CHUNK_BOOKKEEPING};
    if (res_call_allocates(model) || res_call_frees(model))
        clobber_ranges(walker, &walker->scene->runtime_data);
    if (res_call_allocates(model)) {
        header.base = result;
        res_snapshot_access(&walker->snapshot, &header);
        clobber_filled_block(walker, name, result);
    }
    if (res_call_frees(model)) {
        header.base = argument(walker, 0);
        res_snapshot_access(&walker->snapshot, &header);
    }
    if (model->destination == RES_NO_ARGUMENT)
        return;
    ResAccess written = {
        .kind = RES_ACCESS_CLOBBER, .base = argument(walker, model->destination), .size = 1};
    written.count = model->size == RES_NO_ARGUMENT
                        ? res_solver_term(&walker->snapshot.solver, RES_BITS_UNKNOWN)
                        : argument(walker, model->size);
    res_snapshot_access(&walker->snapshot, &written);
}

static void undo_returned_call(ResWalker *walker, ResPlace call) {
    ResTerm result = walker->snapshot.registers[RES_RAX];
    forget_call(walker);
    if (walker->layer != RES_PROVEN)
        clobber_by_model(walker, call.block,
                         result ? result
                                : res_solver_term(&walker->snapshot.solver, RES_BITS_UNKNOWN));
    ResTerm entry_sp = sp_in_callee(walker);
    res_snapshot_access(&walker->snapshot,
                        &(ResAccess){.kind = RES_ACCESS_LOAD,
                                     .base = entry_sp,
                                     .size = RES_ABI_WORD,
                                     .value = res_walker_constant(walker, walker->at.place.pc)});
    undo_call(walker, call, entry_sp);
}

/* The ring leads to the newest call of setjmp from here, whose registers need not be those that
 * longjmp put back.  A frame pointer is the same in all of them. */
static void forget_other_setjmp(ResWalker *walker, ResPlace call) {
    ResRegister base = RES_RSP;
    int64_t offset;
    res_core_cfa_rule(walker->scene->core, call.pc, &base, &offset);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (slot != base && slot != RES_RSP)
            res_walker_take(walker, slot);
}

static void undo_unwinding(ResWalker *walker, ResPlace call) {
    const ResRoutine *called = res_frames_callee(walker->scene->frames, call)->called;
    bool is_setjmp = called && called->returns_twice;
    forget_call(walker);
    if (is_setjmp && walker->scene->ring && walker->layer == RES_PROVEN)
        forget_other_setjmp(walker, call);
    /* The unwinder drops the arguments that were pushed. */
    if (!res_call_pushes_nothing(walker->scene, call.block))
        res_walker_take(walker, RES_RSP);
    clobber_all_but_stack(walker);
    arrive(walker, call);
    undo_call(walker, call, sp_in_callee(walker));
}

static void undo_death(ResWalker *walker, ResPlace call) {
    forget_all(walker);
    clobber_ranges(walker, &walker->scene->runtime_data);
    observe_unwound(walker, call.activation->live, true);
    undo_call(walker, call, sp_in_callee(walker));
}

static void undo_binding(ResWalker *walker, const ResMove *move) {
    const ResInstruction *jump = res_move_last(move);
    allow_for_hidden_handlers(walker);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (!res_abi_survives_binding(slot))
            res_walker_take(walker, slot);
    if (move->presumes_bound && walker->layer != RES_PROVEN)
        return;
    clobber_below(walker, res_walker_register(walker, RES_RSP));
    clobber_ranges(walker, &walker->scene->loader_data);
    for (unsigned i = 0; i < jump->op_count; i++)
        if (jump->ops[i].code == RES_IR_LOAD)
            res_snapshot_clobber(&walker->snapshot,
                                 res_range(jump->ops[i].immediate, RES_ABI_WORD));
    /* Binding to a library that dlopen loaded may allocate. */
    const ResModule *module = res_core_module_at(walker->scene->core, walker->at.place.pc);
    if (!module || !(module->is_runtime || module->is_program))
        res_snapshot_clobber_unknown(&walker->snapshot);
}

static void clobber_write(ResWalker *walker, const ResWrite *write) {
    ResAccess access = {.kind = RES_ACCESS_CLOBBER, .offset = write->offset, .size = write->size};
    if (write->base == RES_RSP)
        access.base = res_walker_entry_sp(walker);
    else if (write->base != RES_SLOT_NONE)
        access.base = res_snapshot_register(&walker->snapshot, write->base);
    if (access.base || write->base == RES_SLOT_NONE)
        res_snapshot_access(&walker->snapshot, &access);
    else
        res_snapshot_clobber_unknown(&walker->snapshot);
}

/* Begins to undo @steps steps in one go.  A register that ends as it began may differ in between.
 */
static void begin_unrun(ResWalker *walker, uint64_t steps) {
    res_walker_begin(walker, steps, true);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT && steps > 1; slot++)
        res_snapshot_set_register(&walker->snapshot, slot, res_walker_take(walker, slot));
}

void res_walker_leap(ResWalker *walker, ResPlace to, uint64_t steps) {
    ResPlace from = walker->at.place;
    bool leaves = to.activation->depth < from.activation->depth;
    g_auto(ResEffects) effects;
    res_effects_init(&effects, walker->scene, from, leaves ? NULL : to.block);
    res_walker_hide_stretch(walker, &effects);
    begin_unrun(walker, steps);
    allow_for_hidden_handlers(walker);
    ResBits later_sp = res_walker_register(walker, RES_RSP);
    res_walker_forget(walker, &effects.registers);
    if (effects.writes_elsewhere && (effects.calls || effects.loops))
        clobber_all_but_stack(walker);
    if (leaves) {
        ResTerm entry_sp = res_walker_entry_sp(walker);
        res_walker_take(walker, RES_RSP);
        res_walker_shift(walker, to.activation);
        undo_call(walker, to, entry_sp);
        if (from.activation->live >= 0)
            observe_unwound(walker, to.activation->live, walker->layer != RES_PROVEN);
    } else {
        arrive(walker, to);
        for (uint32_t i = 0; i < effects.writes.count; i++)
            clobber_write(walker, &effects.writes.items[i]);
        ResBits sp = res_walker_register(walker, RES_RSP);
        if (effects.calls)
            clobber_below(walker, sp.value > later_sp.value ? sp : later_sp);
        if (effects.writes_elsewhere)
            res_snapshot_clobber_unknown(&walker->snapshot);
        if (effects.second_pc && res_block_last(to.block)->control == RES_CONTROL_BRANCH)
            res_walker_unstep(walker, to.block, to.index, effects.second_pc);
    }
    arrive(walker, to);
    anchor_frame_pointer(walker);
}

void res_walker_undo_summary(ResWalker *walker, const ResMove *move) {
    if (move->summary == RES_SUMMARY_STRETCH) {
        res_walker_leap(walker, move->to, 1);
        return;
    }
    res_walker_begin(walker, 1, true);
    if (move->summary == RES_SUMMARY_CALL)
        undo_returned_call(walker, move->to);
    else if (move->summary == RES_SUMMARY_UNWIND)
        undo_unwinding(walker, move->to);
    else if (move->summary == RES_SUMMARY_DEATH)
        undo_death(walker, move->to);
    else
        undo_binding(walker, move);
    res_walker_hide_call(walker, move);
}

void res_walker_undo_signal(ResWalker *walker, const ResMove *move) {
    res_walker_begin(walker, 0, true);
    const ResFrame *frame = res_frames_live(walker->scene->frames, move->to.activation->live);
    ResRegisters saved;
    if (frame->interrupted) {
        forget_all(walker);
        res_walker_take(walker, RES_DF);
        res_walker_take(walker, RES_FLOAT_CONTROL);
        if (res_core_signal_context(walker->scene->core, frame->context, &saved))
            for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
                res_walker_observe(walker, slot, saved.slots[slot]);
    }
    res_ring_hide(&walker->at.ring, RES_HIDES_CRUMBS, frame->general[RES_RSP]);
    clobber_below(walker, res_bits_exact(frame->general[RES_RSP].value - RES_ABI_RED_ZONE));
    clobber_ranges(walker, &walker->scene->runtime_data);
    res_snapshot_clobber_unknown(&walker->snapshot);
}

void res_walker_undo_interruption(ResWalker *walker) {
    ResPlace place = walker->at.place;
    res_walker_begin(walker, 0, true);
    RES_PUSH(walker->interruptions) = walker->at.steps + 1;
    clobber_for_handler(walker);
    const ResInstruction *next = place.block ? place.block->instructions[place.index] : NULL;
    if (next && (next->repeats || next->control == RES_CONTROL_SYSCALL))
        res_walker_undo_partial(walker);
}

/* A repeated instruction that is stopped has run as if with a smaller count. */
void res_walker_undo_partial(ResWalker *walker) {
    ResPlace place = walker->at.place;
    ResSnapshot *snapshot = &walker->snapshot;
    res_walker_begin(walker, 0, true);
    if (place.block->instructions[place.index]->control == RES_CONTROL_SYSCALL) {
        res_walker_take(walker, RES_RCX);
        res_walker_take(walker, RES_R11);
        return;
    }
    res_snapshot_register(snapshot, RES_RCX);
    ResTerm left = res_walker_take(walker, RES_RCX);
    res_walker_unstep(walker, place.block, place.index, 0);
    ResTerm done = res_snapshot_register(snapshot, RES_RCX);
    res_snapshot_set_register(snapshot, RES_RCX,
                              res_solver_compute(&snapshot->solver, RES_OP_ADD, 64, done, left));
}

static void tell_words(ResWalker *walker, const ResWords *words, ResAccessKind kind) {
    for (const ResWord *word = words->items; word < words->items + words->count; word++) {
        ResTerm value = res_solver_term(&walker->snapshot.solver, word->bits);
        res_snapshot_access(&walker->snapshot, &(ResAccess){.kind = kind,
                                                            .offset = word->address,
                                                            .size = word->size,
                                                            .value = value,
                                                            .computed = true});
    }
}

void res_walker_undo_splice(ResWalker *walker, const ResMove *move) {
    const ResSplice *splice = move->splice;
    ResSnapshot *snapshot = &walker->snapshot;
    res_walker_begin(walker, move->steps, false);
    if (splice->leaves_crumbs)
        res_ring_hide(&walker->at.ring, RES_HIDES_CRUMBS, RES_BITS_UNKNOWN);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
        if (snapshot->registers[slot])
            res_walker_observe(walker, slot, splice->end.slots[slot]);
        if (res_register_set_has(&splice->registers, slot))
            res_walker_take(walker, slot);
    }
    tell_words(walker, &splice->outputs, RES_ACCESS_STORE);
    if (splice->writes_elsewhere)
        res_snapshot_clobber_unknown(snapshot);
    for (size_t i = 0; i < splice->writes.count; i++) {
        ResRange range = splice->writes.items[i];
        res_snapshot_access(snapshot, &(ResAccess){.kind = RES_ACCESS_CLOBBER,
                                                   .offset = range.start,
                                                   .size = range.end - range.start,
                                                   .computed = true});
    }
    tell_words(walker, &splice->inputs, RES_ACCESS_LOAD);
    res_walker_shift(walker, move->to.activation);
    untie(walker, &splice->registers);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        res_walker_observe(walker, slot, splice->start.slots[slot]);
}

void res_walker_detach(ResWalker *walker) {
    res_walker_begin(walker, 0, true);
    forget_call(walker);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (slot != RES_RSP)
            res_walker_take(walker, slot);
    res_snapshot_clobber_unknown(&walker->snapshot);
    walker->at.detached = walker->records.count;
    anchor_frame_pointer(walker);
}

void res_walker_skip(ResWalker *walker, const ResRegion *region, const ResMove *moves,
                     size_t count) {
    const ResRegisterSet *registers = &region->registers;
    uint64_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps += moves[i].steps;
    begin_unrun(walker, steps);
    res_walker_forget(walker, registers);
    clobber_ranges(walker, &region->memory);
    res_snapshot_clobber_unknown(&walker->snapshot);
    for (size_t i = 0; i < count; i++) {
        ResPlace to = moves[i].to, later = walker->at.place;
        int32_t deeper = to.activation->depth - walker->at.place.activation->depth;
        res_walker_shift(walker, to.activation);
        if (deeper < 0 || i + 1 == count)
            untie(walker, registers);
        if (deeper || res_register_set_has(registers, RES_RSP))
            res_walker_take(walker, RES_RSP);
        arrive(walker, to);
        res_walker_skip_crumbs(walker, &moves[i], later);
    }
    if (region->calls)
        clobber_below(walker, res_walker_register(walker, RES_RSP));
    anchor_frame_pointer(walker);
}
