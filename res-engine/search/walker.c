/* The walker's registers, call records and undo. */
#include "search/walker_private.h"

#include "x86/abi.h"

#include <signal.h>

static const ResRegister saved_registers[RES_SAVED_COUNT] = {RES_RBX, RES_RBP, RES_R12,
                                                             RES_R13, RES_R14, RES_R15};

void res_walker_init(ResWalker *walker, ResScene *scene, const ResHabits *habits, ResGrade layer) {
    *walker = (ResWalker){.scene = scene, .habits = habits, .layer = layer};
    const ResRegisters *registers = &scene->thread->registers;
    ResSnapshotSetup setup = {.core = scene->core,
                              .shared = layer == RES_PROVEN ? &scene->shared : &scene->contested,
                              .steady = &scene->steady,
                              .stack = scene->stack,
                              .dead_stack = {scene->stack.start, registers->slots[RES_RSP].value},
                              .withdrawn = scene->cast->withdrawn,
                              .assuming = layer != RES_PROVEN,
                              .alias_cost = habits ? res_habits_alias_cost : NULL,
                              .recurs = habits ? res_habits_recurs : NULL,
                              .context = habits};
    res_snapshot_init(&walker->snapshot, &setup, registers);
    /* An abort may be about just such a match, as that of a double free is. */
    walker->snapshot.solver.doubts_coincidences = res_core_process(scene->core)->signal != SIGABRT;
    res_core_read_word(scene->core, registers->slots[RES_FS_BASE].value + RES_ABI_CANARY_OFFSET,
                       &walker->snapshot.solver.canary);
    walker->at.place = res_frames_live_place(scene->frames, 0);
    RES_PUSH(walker->records) = (ResCallRecord){0};
}

void res_walker_deinit(ResWalker *walker) {
    res_snapshot_deinit(&walker->snapshot);
    g_free(walker->records.items);
    g_free(walker->definitions.items);
    g_free(walker->parked.items);
    g_free(walker->interruptions.items);
}

ResWalkerMark res_walker_mark(ResWalker *walker) {
    return (ResWalkerMark){res_snapshot_mark(&walker->snapshot),
                           walker->at,
                           walker->scene,
                           walker->records.count,
                           walker->definitions.count,
                           walker->parked.count,
                           walker->interruptions.count};
}

void res_walker_undo(ResWalker *walker, const ResWalkerMark *mark) {
    res_snapshot_undo(&walker->snapshot, &mark->snapshot);
    walker->at = mark->at;
    walker->scene = mark->scene;
    walker->parked.count = mark->parked;
    walker->interruptions.count = mark->interruptions;
    walker->records.count = mark->records;
    walker->definitions.count = mark->definitions;
}

ResBits res_walker_register(const ResWalker *walker, ResRegister slot) {
    return res_solver_bits(&walker->snapshot.solver, walker->snapshot.registers[slot]);
}

void res_walker_begin(ResWalker *walker, uint64_t steps, bool unrun) {
    walker->snapshot.now = (ResMoment){walker->at.steps + 1, walker->at.steps + MAX(steps, 1)};
    walker->at.steps += steps;
    walker->unrun = unrun;
    walker->snapshot.origin = 0;
}

static bool extends(const ResDefinition *last, const ResDefinition *next) {
    return !last->term && !next->term && last->slot + last->count == next->slot &&
           last->moment.newest == next->moment.newest && last->moment.oldest == next->moment.oldest;
}

ResTerm res_walker_take(ResWalker *walker, ResRegister slot) {
    ResTerm term = walker->snapshot.registers[slot];
    if (!term && !walker->unrun)
        return 0;
    ResDefinition definition = {walker->snapshot.now, term, slot, 1, walker->unrun};
    if (walker->definitions.count && extends(&RES_LAST(walker->definitions), &definition))
        RES_LAST(walker->definitions).count++;
    else
        RES_PUSH(walker->definitions) = definition;
    res_snapshot_set_register(&walker->snapshot, slot, 0);
    return term;
}

void res_walker_forget(ResWalker *walker, const ResRegisterSet *registers) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (res_register_set_has(registers, slot))
            res_walker_take(walker, slot);
    for (size_t i = 0; i < RES_SAVED_COUNT && walker->at.smashed && walker->layer == RES_PROVEN;
         i++)
        res_walker_take(walker, saved_registers[i]);
}

void res_walker_observe(ResWalker *walker, ResRegister slot, ResBits bits) {
    if (bits.known)
        res_solver_observe(&walker->snapshot.solver, res_snapshot_register(&walker->snapshot, slot),
                           bits, 0, 0);
}

static void identify(ResWalker *walker, ResRegister slot, ResTerm term) {
    if (walker->snapshot.registers[slot])
        res_solver_equate(&walker->snapshot.solver, term, walker->snapshot.registers[slot], 0);
    else
        res_snapshot_set_register(&walker->snapshot, slot, term);
}

ResTerm res_walker_entry_sp(ResWalker *walker) {
    if (walker->at.record)
        return walker->records.items[walker->at.record].entry_sp;
    uint64_t entry_sp = walker->at.place.activation->entry_sp;
    return entry_sp ? res_walker_constant(walker, entry_sp) : 0;
}

void res_walker_anchor(ResWalker *walker) {
    ResPlace place = walker->at.place;
    if (res_bits_is_exact(res_walker_register(walker, RES_RSP)) || !place.block ||
        place.block->heights[place.index] == RES_HEIGHT_UNKNOWN)
        return;
    ResTerm entry_sp = res_walker_entry_sp(walker);
    if (entry_sp)
        identify(walker, RES_RSP,
                 res_walker_offset(walker, entry_sp, -(int64_t)place.block->heights[place.index]));
}

static void push_record(ResWalker *walker, ResCallRecord record) {
    walker->at.record = walker->records.count;
    RES_PUSH(walker->records) = record;
}

static void enter_callee(ResWalker *walker) {
    ResTerm sp = res_snapshot_register(&walker->snapshot, RES_RSP);
    ResCallRecord record = {.outer = walker->at.record,
                            .entry_sp = res_walker_offset(walker, sp, -RES_ABI_WORD)};
    for (size_t i = 0; i < RES_SAVED_COUNT && !(walker->at.smashed && walker->layer == RES_PROVEN);
         i++)
        record.saved[i] = res_snapshot_register(&walker->snapshot, saved_registers[i]);
    push_record(walker, record);
}

/* The saved registers are restored only if the walker is at the callee's entry, or knows none. */
static void leave_callee(ResWalker *walker) {
    ResCallRecord record = walker->records.items[walker->at.record];
    for (size_t i = 0; i < RES_SAVED_COUNT; i++)
        if (record.saved[i] && walker->at.record >= walker->at.detached)
            identify(walker, saved_registers[i], record.saved[i]);
    walker->at.record = record.outer;
}

void res_walker_shift(ResWalker *walker, const ResActivation *activation) {
    const ResActivation *current = walker->at.place.activation;
    if (activation->live == RES_RETURNED && activation->depth > current->depth)
        enter_callee(walker);
    for (int32_t depth = current->depth; depth > activation->depth && walker->at.record; depth--)
        leave_callee(walker);
    walker->at.place.activation = activation;
}

void res_walker_note_save(ResWalker *walker, ResRegister slot, uint64_t offset) {
    ResBits sp = res_walker_register(walker, RES_RSP);
    size_t index = 0;
    while (index < RES_SAVED_COUNT && saved_registers[index] != slot)
        index++;
    if (index == RES_SAVED_COUNT || !walker->at.record || !res_bits_is_exact(sp))
        return;
    /* An overflow reaches the lowest byte first. */
    const ResAccess *next = res_snapshot_next_access(&walker->snapshot, sp.value + offset);
    ResCallRecord record = walker->records.items[walker->at.record];
    if (!next || next->kind == RES_ACCESS_LOAD ||
        (next->kind == RES_ACCESS_CLOBBER && !next->computed) || !record.saved[index])
        return;
    ResBits saved = res_walker_register(walker, slot);
    if (res_bits_is_exact(saved) &&
        !res_bits_conflict(saved, res_solver_bits(&walker->snapshot.solver, record.saved[index])))
        return;
    record.saved[index] = 0;
    push_record(walker, record);
    walker->at.smashed = true;
}

static bool has_only_listed_edges(const ResBlock *block) {
    const ResRoutine *routine = block->routine;
    for (uint32_t i = 0; i < routine->open_jump_count; i++)
        if (routine->open_jumps[i]->heights[routine->open_jumps[i]->count - 1] != 0)
            return false;
    return !routine->partial && !block->side_entry;
}

/* A function may keep an address in a register from its start on, and the history may never get
 * back that far.  A callee could have spoilt the register, so this is no proof. */
static void recall_constants(ResWalker *walker, const ResBlock *block) {
    if (walker->layer == RES_PROVEN || walker->at.smashed)
        return;
    for (uint32_t i = 0; i < block->constant_count; i++) {
        ResSlot slot = block->constants[i].slot;
        ResBits value = res_bits_exact(block->constants[i].value);
        ResBits held = res_walker_register(walker, slot);
        if (walker->snapshot.registers[slot] && !res_bits_is_exact(held) &&
            !res_bits_conflict(held, value) && has_only_listed_edges(block))
            res_walker_observe(walker, slot, value);
    }
}

static void undo_run(ResWalker *walker, const ResMove *move) {
    res_walker_shift(walker, move->to.activation);
    for (uint32_t index = move->to.index + (uint32_t)move->steps; index-- > move->to.index;) {
        if (res_ring_is_interrupted(walker->scene, &walker->at.ring, walker->layer,
                                    walker->at.place.pc))
            res_walker_undo_interruption(walker);
        res_walker_begin(walker, 1, false);
        res_walker_unstep(walker, move->to.block, index, walker->at.place.pc);
        walker->at.place = res_place_in(move->to.activation, move->to.block, index);
        res_walker_anchor(walker);
    }
    if (move->steps && move->to.index == 0)
        recall_constants(walker, move->to.block);
}

static ResTerm read_register(void *snapshot, ResRegister slot) {
    return res_snapshot_register(snapshot, slot);
}

static ResTerm load(void *context, ResTerm address, unsigned size) {
    ResSnapshot *snapshot = context;
    ResTerm value =
        res_solver_term(&snapshot->solver, res_bits_truncate(RES_BITS_UNKNOWN, 8 * size));
    res_snapshot_access(
        snapshot,
        &(ResAccess){.kind = RES_ACCESS_LOAD, .base = address, .size = size, .value = value});
    return value;
}

static void divides(void *context, ResTerm divisor) {
    ResSolver *solver = &((ResSnapshot *)context)->solver;
    ResTerm zero = res_solver_term(solver, res_bits_exact(0));
    res_solver_observe(solver, res_solver_compute(solver, RES_OP_EQUAL, 64, divisor, zero),
                       res_bits_exact(false), 0, 0);
}

void res_walker_assume(ResWalker *walker, const ResCondition *condition, unsigned way) {
    res_walker_begin(walker, 0, false);
    const ResConditionState state = {&walker->snapshot.solver,
                                     walker->at.place.pc,
                                     read_register,
                                     load,
                                     &walker->snapshot,
                                     divides};
    res_condition_require(condition, way, true, &state);
}

void res_walker_move(ResWalker *walker, const ResMove *move) {
    switch (move->kind) {
    case RES_MOVE_RUN: undo_run(walker, move); break;
    case RES_MOVE_SUMMARY: res_walker_undo_summary(walker, move); break;
    case RES_MOVE_SPLICE: res_walker_undo_splice(walker, move); break;
    case RES_MOVE_PARTIAL: res_walker_undo_partial(walker); break;
    case RES_MOVE_ASSUME:
        if (walker->layer == RES_GUESSED)
            res_walker_assume(walker, move->condition, move->way);
        break;
    default: res_walker_undo_signal(walker, move);
    }
    walker->at.place = move->to;
    res_walker_anchor(walker);
}
