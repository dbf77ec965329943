#include "screen/repair.h"

#include "screen/private.h"

/* How far a repaired path must go on past its old end. */
enum { FURTHER_STEPS = 24 };

/* The steps that may be undone in search of a repair, and then of a better one. */
enum { REPAIR_WORK = 400000, POLISHING_WORK = 60000 };

/* A place where a value may change for no reason, just after @depth moves back. */
typedef struct {
    ResFindingKind kind;
    uint32_t depth;
    uint64_t pc;
    ResRegister slot;
    ResRange range; /* for memory */
    bool is_unread; /* no later step loads that memory */
} Glitch;

typedef RES_VECTOR(Glitch) Glitches;

typedef struct {
    ResTerm expected, found, difference;
} Terms;

typedef struct {
    ResExplorer *explorer;
    const ResDeadEnd *path;
    ResRepair *best;
    bool found, guesses_bits;
    uint64_t failed, work_limit, stack_depth;
    ResRange rseq;
} Repairer;

static void add_register(Glitches *glitches, Glitch glitch, ResSlot slot) {
    if (slot >= RES_REGISTER_COUNT || slot == RES_RSP ||
        (slot >= RES_GENERAL_COUNT && slot < RES_MASK0))
        return;
    for (uint32_t i = glitches->count; i-- > 0 && glitches->items[i].depth == glitch.depth;)
        if (glitches->items[i].slot == slot)
            return;
    glitch.slot = slot;
    RES_PUSH(*glitches) = glitch;
}

static void add_registers(Glitches *glitches, const ResMove *move, uint32_t depth) {
    const ResInstruction *instruction = res_move_last(move);
    Glitch glitch = {.kind = RES_FINDING_RESULT, .depth = depth, .pc = instruction->address};
    for (unsigned op = 0; op < instruction->op_count; op++)
        add_register(glitches, glitch, instruction->ops[op].out);
    glitch.kind = RES_FINDING_REGISTER;
    for (unsigned op = 0; op < instruction->op_count; op++)
        for (unsigned i = 0; i < G_N_ELEMENTS(instruction->ops[op].args); i++)
            add_register(glitches, glitch, instruction->ops[op].args[i]);
}

static bool is_loaded_later(const ResSnapshot *snapshot, uint32_t index) {
    const ResAccess *accesses = snapshot->accesses.items;
    for (uint32_t later = 1; later < index; later++)
        if (accesses[later].kind == RES_ACCESS_LOAD && accesses[later].resolved &&
            res_range_overlaps(accesses[later].range, accesses[index].range))
            return true;
    return false;
}

static uint64_t depth_of_stack_written(const ResWalker *walker) {
    const ResSnapshot *snapshot = &walker->snapshot;
    uint64_t lowest = UINT64_MAX, highest = walker->scene->thread->registers.slots[RES_RSP].value;
    for (uint32_t i = 1; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        if (access->kind == RES_ACCESS_LOAD || !access->resolved ||
            !res_range_contains(walker->scene->stack, access->range.end - 1))
            continue;
        lowest = MIN(lowest, access->range.start);
        highest = MAX(highest, access->range.end);
    }
    return highest - MIN(lowest, highest);
}

/* Walks the path, since only its end knows the addresses. */
static void list_glitches(Repairer *repairer, Glitches *glitches) {
    ResWalker *walker = &repairer->explorer->walker;
    const ResDeadEnd *path = repairer->path;
    ResWalkerMark mark = res_walker_mark(walker);
    g_autofree uint32_t *ends = g_new0(uint32_t, path->count);
    uint32_t index = walker->snapshot.accesses.count;
    for (uint32_t depth = 0; depth < path->count; depth++) {
        bool fits = res_explorer_take(repairer->explorer, &path->items[depth]);
        ends[depth] = walker->snapshot.accesses.count;
        if (path->items[depth].kind == RES_MOVE_RUN)
            add_registers(glitches, &path->items[depth], depth);
        if (!fits)
            break;
    }
    for (uint32_t depth = 0; depth < path->count; depth++) {
        for (; index < ends[depth]; index++) {
            const ResAccess *access = &walker->snapshot.accesses.items[index];
            if (access->resolved && access->kind != RES_ACCESS_CLOBBER)
                RES_PUSH(*glitches) =
                    (Glitch){.kind = RES_FINDING_MEMORY,
                             .depth = depth,
                             .pc = access->origin,
                             .range = access->range,
                             .is_unread = !is_loaded_later(&walker->snapshot, index)};
        }
    }
    repairer->stack_depth = MAX(repairer->stack_depth, depth_of_stack_written(walker));
    res_walker_undo(walker, &mark);
}

static ResTerm load(ResSnapshot *snapshot, ResRange range) {
    unsigned size = (unsigned)(range.end - range.start);
    ResTerm value =
        res_solver_term(&snapshot->solver, res_bits_truncate(RES_BITS_UNKNOWN, 8 * size));
    res_snapshot_access(
        snapshot,
        &(ResAccess){.kind = RES_ACCESS_LOAD, .offset = range.start, .size = size, .value = value});
    return value;
}

/* Lets the value before the glitch differ from the one after it by @difference. */
static Terms inject(ResSnapshot *snapshot, const Glitch *glitch, ResBits difference) {
    ResSolver *solver = &snapshot->solver;
    Terms terms = {.difference = res_solver_term(solver, difference)};
    if (glitch->kind == RES_FINDING_MEMORY) {
        terms.found = load(snapshot, glitch->range);
        res_snapshot_clobber(snapshot, glitch->range);
        terms.expected = load(snapshot, glitch->range);
    } else {
        terms.found = snapshot->registers[glitch->slot];
        terms.expected = res_solver_term(solver, RES_BITS_UNKNOWN);
        res_snapshot_set_register(snapshot, glitch->slot, terms.expected);
    }
    res_solver_relate(solver, RES_OP_XOR, 64,
                      (ResTerm[4]){terms.difference, terms.expected, terms.found}, 0);
    return terms;
}

static bool is_few(uint64_t difference) {
    return difference && res_count_bits(difference) <= RES_FEW_BITS;
}

/* Whether the rest of the path fits with a glitch of a few bits, which are then in @repair. */
static bool fits_with(Repairer *repairer, const Glitch *glitch, ResBits difference,
                      ResRepair *repair) {
    ResExplorer *explorer = repairer->explorer;
    ResWalker *walker = &explorer->walker;
    const ResSolver *solver = &walker->snapshot.solver;
    ResWalkerMark mark = res_walker_mark(walker);
    /* A callee need not seem to preserve a register that a glitch has hit. */
    walker->at.detached = walker->records.count;
    Terms terms = inject(&walker->snapshot, glitch, difference);
    bool fits = res_explorer_settle(explorer, &mark.snapshot);
    for (uint32_t depth = glitch->depth; fits && depth < repairer->path->count; depth++)
        fits = res_explorer_take(explorer, &repairer->path->items[depth]);
    fits = fits && is_few(res_solver_bits(solver, terms.difference).value) &&
           !(res_bits_is_exact(difference) && res_explorer_refutes(explorer, FURTHER_STEPS));
    ResBits found = res_solver_bits(solver, terms.found);
    repair->is_exact = res_bits_is_exact(found);
    repair->finding.found = found.value;
    repair->finding.expected = found.value ^ res_solver_bits(solver, terms.difference).value;
    res_walker_undo(walker, &mark);
    explorer->path.count = 0;
    return fits;
}

static uint64_t difference_of(const ResRepair *repair) {
    return repair->finding.expected ^ repair->finding.found;
}

/* Lower is better.  Memory holds a value for longest, and so is the likeliest to spoil it; but a
 * word that changed after its last use is no reason for a crash. */
static unsigned rank(const ResRepair *repair) {
    ResFindingKind kind = repair->finding.kind;
    unsigned of_kind = kind == RES_FINDING_RESULT ? 1 : kind == RES_FINDING_REGISTER ? 2 : 0;
    return 16 * res_count_bits(difference_of(repair)) + 8 * repair->is_one_of_many +
           4 * !repair->is_exact + (repair->is_unread ? 3 : of_kind);
}

static void keep(Repairer *repairer, ResRepair repair) {
    ResRepair *best = repairer->best;
    if (!repairer->found)
        repairer->work_limit = repairer->explorer->work + POLISHING_WORK;
    else if (res_count_bits(difference_of(&repair)) == res_count_bits(difference_of(best)))
        repair.rivals = ++best->rivals;
    best->fits_in_memory |= repair.finding.kind == RES_FINDING_MEMORY;
    best->fits_off_stack |=
        repair.finding.kind == RES_FINDING_MEMORY &&
        !res_range_contains(repairer->explorer->walker.scene->stack, repair.finding.address);
    repair.fits_off_stack = best->fits_off_stack;
    best->fits_in_rseq |= res_range_contains(repairer->rseq, repair.finding.address);
    repair.fits_in_memory = best->fits_in_memory;
    repair.fits_in_rseq = best->fits_in_rseq;
    /* Of equals, the oldest is where the value was last seen to be right. */
    if (!repairer->found || rank(&repair) <= rank(best))
        *best = repair;
    repairer->found = true;
}

/* Where the path does not settle the difference, as across a sum, tries each high bit that would
 * make an address of @value or of the one that failed; or with .guesses_bits, all of them. */
static void try_each_bit(Repairer *repairer, const Glitch *glitch, ResBits value,
                         ResRepair repair) {
    const ResCore *core = repairer->explorer->walker.scene->core;
    bool is_wild = res_bits_is_exact(value) && !res_screen_is_readable(core, value.value);
    ResRepair fitting;
    unsigned count = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit && count < 2; bit >>= 1) {
        bool explains = is_wild && bit >> RES_OVERFLOW_BITS &&
                        (res_screen_is_readable(core, value.value ^ bit) ||
                         (value.value & bit && res_screen_is_excess(core, repairer->failed, bit)));
        if ((explains || (repairer->guesses_bits && glitch->kind != RES_FINDING_MEMORY)) &&
            fits_with(repairer, glitch, res_bits_exact(bit), &repair)) {
            fitting = repair;
            fitting.is_one_of_many = count++;
        }
    }
    if (count)
        keep(repairer, fitting);
}

/* For memory, the core stands in: a word that was written since leaves no path to mend. */
static ResBits value_after(const ResWalker *walker, const Glitch *glitch) {
    uint64_t word;
    if (glitch->kind != RES_FINDING_MEMORY)
        return res_walker_register(walker, glitch->slot);
    return glitch->range.end - glitch->range.start == sizeof word &&
                   res_core_read_word(walker->scene->core, glitch->range.start, &word)
               ? res_bits_exact(word)
               : RES_BITS_UNKNOWN;
}

static void try_glitch(Repairer *repairer, const Glitch *glitch) {
    const ResWalker *walker = &repairer->explorer->walker;
    bool in_memory = glitch->kind == RES_FINDING_MEMORY;
    if (!in_memory && !walker->snapshot.registers[glitch->slot])
        return;
    ResRepair repair = {
        .finding = {.kind = glitch->kind,
                    .pc = glitch->pc,
                    .address = glitch->range.start,
                    .register_name = in_memory ? NULL : res_register_name(glitch->slot)},
        .position = walker->at.steps + 1,
        .is_unread = glitch->is_unread};
    /* The first run finds the bits that must differ, and the second that no others need to. */
    bool fits = fits_with(repairer, glitch, RES_BITS_UNKNOWN, &repair) &&
                fits_with(repairer, glitch, res_bits_exact(difference_of(&repair)), &repair);
    if (fits)
        keep(repairer, repair);
    if (!(fits && res_count_bits(difference_of(&repair)) == 1))
        try_each_bit(repairer, glitch, value_after(walker, glitch), repair);
}

static bool may_go_on(const Repairer *repairer) {
    return repairer->explorer->work < repairer->work_limit &&
           res_budget_remains(repairer->explorer->budget);
}

static void try_path(Repairer *repairer) {
    ResExplorer *explorer = repairer->explorer;
    Glitches glitches = {0};
    list_glitches(repairer, &glitches);
    ResWalkerMark mark = res_walker_mark(&explorer->walker);
    for (uint32_t depth = 0; depth < repairer->path->count && may_go_on(repairer); depth++) {
        for (uint32_t i = 0; i < glitches.count; i++)
            if (glitches.items[i].depth == depth)
                try_glitch(repairer, &glitches.items[i]);
        if (!res_explorer_take(explorer, &repairer->path->items[depth]))
            break;
    }
    res_walker_undo(&explorer->walker, &mark);
    g_free(glitches.items);
}

bool res_repair_find(ResExplorer *explorer, uint64_t failed, bool guesses_bits, ResRepair *repair) {
    const ResScene *scene = explorer->walker.scene;
    Repairer repairer = {.explorer = explorer,
                         .rseq = res_screen_rseq_area(scene->core, scene->thread),
                         .best = repair,
                         .failed = failed,
                         .work_limit = explorer->work + REPAIR_WORK,
                         .guesses_bits = guesses_bits};
    explorer->keeps_dead_ends = false;
    for (uint32_t i = 0; i < explorer->dead_ends.count && may_go_on(&repairer); i++) {
        repairer.path = &explorer->dead_ends.items[i];
        try_path(&repairer);
    }
    repair->stack_depth = repairer.stack_depth;
    return repairer.found;
}
