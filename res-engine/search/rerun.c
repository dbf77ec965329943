#include "search/rerun.h"

#include "ir/machine.h"
#include "search/footprint.h"
#include "search/purity.h"
#include "x86/abi.h"

/* Steps between two looks at the limits. */
enum { SLICE = 1 << 18 };

/* Steps that a run may take without coming to the landing's pc, at first. */
enum { PATIENCE = 1 << 22 };

/* How far a run goes on past the landing, to see whether it lands again. */
enum { OVERRUN = 4096 };

/* Runs that are made to find the inputs which the run itself overwrites. */
enum { MAX_RUNS = 4 };

/* A run may be this many times too long, and have its start cut off; if that leaves this many
 * steps. */
enum { EXCESS_FACTOR = 1000, WORTH_CUTTING = 10000 };

/* The words that a splice tells the snapshot of; the rest are only known to be written. */
enum { MAX_TOLD_WORDS = 4096 };

/* What earlier runs from the same start have shown. */
typedef struct {
    ResRanges lost;  /* inputs that the run overwrites, so that their old values are gone */
    uint64_t length; /* the steps to the landing, or 0 */
    bool again;
} Lessons;

typedef struct {
    const ResWalker *walker;
    const ResLanding *landing;
    ResRanges *lost;
    uint64_t length;
    ResMachine *machine;
    ResRunCounts counts;
    ResFootprint footprint;
    /* If its start has been cut off: what that part touched, and memory at the cut. */
    ResRanges cut_off;
    ResMemory *at_cut;
    uint64_t cut_steps;
    ResSplice *splice;
    uint64_t leg_start; /* in steps */
    /* The latest transfer.  A path leaves out its last step, so it is added when the next comes. */
    const ResInstruction *from;
    uint64_t to;
    uint64_t noted[256]; /* hashes of straight runs whose registers are in the splice */
    GHashTable *bound;   /* the PLT jumps that have run */
    bool binds;
    bool is_contested; /* other threads could not be scheduled inside it, or a ring knows better */
    int32_t depth;     /* of calls, since it landed or was cut */
    bool landed, left_frame, seeks_cut, seeks_exit, left_cycle, stuck;
    uint64_t mismatch; /* the word that last kept the run from landing */
} Run;

ResLanding res_landing_here(const ResWalker *walker) {
    ResLanding landing = {.registers.pc = walker->at.place.pc,
                          .position = walker->at.steps,
                          .depth = walker->at.place.activation->depth,
                          .access = walker->snapshot.accesses.count - 1,
                          .is_guided =
                              res_ring_is_guided(walker->scene, &walker->at.ring, walker->layer)};
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        landing.registers.slots[slot] = res_walker_register(walker, slot);
    return landing;
}

static ResBits word_at_start(const Run *run, uint64_t address) {
    if (res_ranges_overlap(&run->cut_off, res_range(address, 8)))
        return res_memory_load(run->at_cut, address, 8);
    ResBits bits = res_snapshot_word(&run->walker->snapshot, UINT32_MAX, address);
    if (res_ranges_overlap(run->lost, res_range(address, 8)))
        for (unsigned at = 0; at < 8; at++)
            if (res_ranges_overlap(run->lost, res_range(address + at, 1)))
                bits.known &= ~(UINT64_C(0xff) << 8 * at);
    return (ResBits){bits.value & bits.known, bits.known};
}

static void import_word(Run *run, uint64_t address) {
    ResMemory *memory = res_machine_memory(run->machine);
    ResBits bits = word_at_start(run, address), held = res_memory_load(memory, address, 8);
    if (bits.known != held.known || bits.value != held.value)
        res_memory_store(memory, address, 8, bits);
}

/* A local that is read through a pointer can be written through one, like any other memory. */
static bool is_doubted(const Run *run, const ResInstruction *by, uint64_t word) {
    ResScene *scene = run->walker->scene;
    return run->landing->doubts_pointees && !run->landed &&
           res_range_contains(scene->stack, word) && !res_instruction_reads_frame(scene, by);
}

static bool note_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    Run *run = context;
    const ResRanges *contested = &run->walker->scene->cast->contested;
    run->is_contested |= !run->landed && contested->count && res_ranges_overlap(contested, range);
    const ResRing *ring = run->walker->scene->ring;
    if (ring && writes && !run->landed && res_range_overlaps(ring->memory, range)) {
        run->splice->leaves_crumbs = true;
        run->is_contested |= run->landing->is_guided;
    }
    for (uint64_t word = range.start & ~UINT64_C(7); word < range.end; word += 8) {
        ResWordUse *use = res_footprint_word(&run->footprint, word);
        if (!use->written && !use->input) {
            if (!writes && is_doubted(run, by, word))
                res_ranges_add(run->lost, res_range(word, 8));
            import_word(run, word);
        }
        unsigned bytes = 0xffU << (MAX(range.start, word) - word) &
                         0xffU >> (word + 8 - MIN(range.end, word + 8));
        if (writes)
            use->written |= bytes;
        else
            use->input |= bytes & ~(unsigned)use->written;
    }
    return true;
}

/* Notes what the instructions from the latest transfer's target up to @end write. */
static void note_registers(Run *run, uint64_t end) {
    uint64_t hash = run->to * UINT64_C(0x9e3779b97f4a7c15) + end;
    uint64_t *noted = &run->noted[hash >> 56];
    if (*noted == hash)
        return;
    *noted = hash;
    for (uint64_t pc = run->to; pc < end;) {
        const ResInstruction *instruction = res_code_at(run->walker->scene->code, pc);
        res_register_set_note(&run->splice->registers, instruction);
        pc = res_instruction_end(instruction);
    }
}

static bool is_lazy_jump(const Run *run, const ResInstruction *jump) {
    if (jump->ops[0].code != RES_IR_LOAD || jump->ops[0].args[0] != RES_SLOT_NONE)
        return false;
    const ResMapping *slot = res_core_mapping_at(run->walker->scene->core, jump->ops[0].immediate);
    return slot && slot->kind != RES_MEMORY_CONSTANT;
}

static void note_progress(Run *run, const ResInstruction *from, uint64_t to) {
    run->depth += (from->control == RES_CONTROL_CALL) - (from->control == RES_CONTROL_RETURN);
    run->left_cycle = res_cycle_excludes(&run->landing->cycle, run->depth, to);
}

static bool note_transfer(void *context, const ResInstruction *from, uint64_t to) {
    Run *run = context;
    if (run->landed) {
        note_progress(run, from, to);
        return !run->left_cycle;
    }
    run->depth += (from->control == RES_CONTROL_CALL) - (from->control == RES_CONTROL_RETURN);
    run->left_frame |= run->depth < 0;
    note_registers(run, res_instruction_end(from));
    run->binds = from->indirect && from->control == RES_CONTROL_JUMP && is_lazy_jump(run, from) &&
                 g_hash_table_add(run->bound, (gpointer)from);
    if (run->from && !(run->binds && run->to == from->address))
        res_path_add(RES_LAST(run->splice->legs).path, run->from, run->to);
    run->from = from;
    run->to = to;
    return !run->binds;
}

static void begin_leg(Run *run, uint64_t pc) {
    RES_PUSH(run->splice->legs) = (ResLeg){.pc = pc, .path = res_path_new()};
    run->leg_start = run->counts.steps;
    run->from = NULL;
    run->to = pc;
}

static void end_leg(Run *run, uint64_t steps) {
    ResLeg *leg = &RES_LAST(run->splice->legs);
    leg->steps = steps - run->leg_start;
    if (!leg->steps) {
        res_path_free(leg->path);
        run->splice->legs.count--;
    }
}

/* The slot is bound in the core, which does not show whether this jump was the first through it. */
static void allow_for_binding(Run *run) {
    ResRegisters *registers = res_machine_registers(run->machine);
    uint64_t sp = registers->slots[RES_RSP].value;
    end_leg(run, run->counts.steps - 1);
    RES_PUSH(run->splice->legs) = (ResLeg){.pc = run->from->address, .steps = 1, .sp = sp};
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
        if (!res_abi_survives_binding(slot)) {
            registers->slots[slot] = RES_BITS_UNKNOWN;
            res_register_set_add(&run->splice->registers, slot);
        }
    }
    ResRange below = {sp - RES_BINDING_STACK_BYTES, sp};
    note_access(run, NULL, below, true);
    res_memory_forget(res_machine_memory(run->machine), below);
    begin_leg(run, registers->pc);
}

static bool word_fits(Run *run, uint64_t address) {
    ResBits wanted = res_snapshot_word(&run->walker->snapshot, run->landing->access, address);
    ResBits held = res_memory_load(res_machine_memory(run->machine), address, 8);
    unsigned written = res_footprint_word(&run->footprint, address)->written;
    held.known &= res_operator_apply(RES_OP_PACKED_MASK, 8, res_bits_exact(written),
                                     RES_BITS_UNKNOWN, RES_BITS_UNKNOWN)
                      .value;
    if (!res_bits_conflict(wanted, held))
        return true;
    run->mismatch = address;
    return false;
}

static bool has_landed(Run *run) {
    const ResBits *wanted = run->landing->registers.slots;
    const ResBits *held = res_machine_registers(run->machine)->slots;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (res_bits_conflict(wanted[slot], held[slot]))
            return false;
    if (!res_bits_is_exact(held[RES_RSP]) || (run->mismatch && !word_fits(run, run->mismatch)))
        return false;
    for (unsigned slot = RES_GENERAL_COUNT; slot < RES_REGISTER_COUNT; slot++)
        if (res_bits_conflict(wanted[slot], held[slot]))
            return false;
    for (guint i = 0; i < run->footprint.pages->len; i++) {
        const ResFootprintPage *page = run->footprint.pages->pdata[i];
        for (uint64_t word = 0; word < RES_FOOTPRINT_WORDS; word++)
            if (page->words[word].written && !word_fits(run, page->address + 8 * word))
                return false;
    }
    return true;
}

static bool is_in_landing_frame(Run *run) {
    ResBits sp = res_machine_registers(run->machine)->slots[RES_RSP];
    return res_bits_is_exact(sp) && sp.value == run->landing->registers.slots[RES_RSP].value;
}

/* Runs until it lands, for at most @most steps in all. */
static bool run_to_landing(Run *run, uint64_t most, ResSpliceLimits *limits) {
    const ResObserver observer = {note_transfer, note_access, run};
    const ResRegisters *registers = res_machine_registers(run->machine);
    uint64_t pc = run->landing->registers.pc, asked = run->counts.steps, seen = asked;
    while (run->counts.steps < most && run->counts.steps - seen < PATIENCE + seen) {
        ResHalt halt = res_machine_run(run->machine, MIN(most - run->counts.steps, SLICE), pc,
                                       &observer, &run->counts);
        run->stuck = halt == RES_HALT_SYSCALL || halt == RES_HALT_UNKNOWN_CONTROL;
        if (halt > RES_HALT_BREAKPOINT || run->is_contested || run->left_cycle)
            return false;
        if (halt == RES_HALT_OBSERVER)
            allow_for_binding(run);
        if (registers->pc == pc) {
            if (run->seeks_cut
                    ? run->counts.steps >= run->length && is_in_landing_frame(run)
                    : !run->seeks_exit && run->counts.steps >= run->length && has_landed(run))
                return true;
            seen = run->counts.steps;
        }
        if (run->counts.steps - asked >= SLICE) {
            if (!limits->may_go_on(limits->context))
                return false;
            asked = run->counts.steps;
        }
    }
    return false;
}

static bool is_constant(const Run *run, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(run->walker->scene->core, address);
    return mapping && mapping->kind == RES_MEMORY_CONSTANT;
}

static void list_words(Run *run, const ResRanges *ranges, bool outputs, ResWords *words) {
    const ResSnapshot *snapshot = &run->walker->snapshot;
    size_t looked = 0;
    for (const ResRange *range = ranges->items; range < ranges->items + ranges->count; range++) {
        if (is_constant(run, range->start))
            continue;
        for (uint64_t at = range->start; at < range->end && looked++ < MAX_TOLD_WORDS;
             at = (at | 7) + 1) {
            unsigned size = (unsigned)(MIN(range->end, (at | 7) + 1) - at);
            ResBits bits =
                outputs ? res_memory_load(res_machine_memory(run->machine), at & ~UINT64_C(7), 8)
                        : word_at_start(run, at & ~UINT64_C(7));
            bits = (ResBits){bits.value >> at % 8 * 8, bits.known >> at % 8 * 8};
            if (bits.known & res_width_mask(8 * size) &&
                (!outputs || res_snapshot_next_access(snapshot, at)))
                RES_PUSH(*words) = (ResWord){at, size, res_bits_truncate(bits, 8 * size)};
        }
    }
}

static ResSplice *take_splice(Run *run) {
    ResSplice *splice = run->splice;
    splice->end = *res_machine_registers(run->machine);
    splice->steps = run->counts.steps - run->cut_steps;
    splice->writes_elsewhere = run->counts.unknown_stores;
    note_registers(run, splice->end.pc);
    if (run->from && run->to != splice->end.pc)
        res_path_add(RES_LAST(splice->legs).path, run->from, run->to);
    end_leg(run, run->counts.steps);
    g_auto(ResRanges) inputs = {0};
    res_footprint_collect(&run->footprint, RES_USE_INPUT, &inputs);
    res_footprint_collect(&run->footprint, RES_USE_WRITTEN, &splice->writes);
    list_words(run, &inputs, false, &splice->inputs);
    list_words(run, &splice->writes, true, &splice->outputs);
    run->splice = NULL;
    return splice;
}

/* A run that is stuck in a loop round the landing may have had more rounds to go. */
static bool may_land_again(Run *run, ResSpliceLimits *limits) {
    return run->landing->cycle.blocks &&
           (run_to_landing(run, run->counts.steps + OVERRUN, limits) || run->stuck);
}

static bool covers(const ResRanges *set, const ResRanges *part) {
    for (size_t i = 0; i < part->count; i++)
        if (!res_ranges_cover(set, part->items[i]))
            return false;
    return true;
}

/* Where several rounds of a loop fit the landing, the loop's end tells which one it is. */
static uint64_t count_back_from_exit(Run *run, uint64_t most, ResSpliceLimits *limits) {
    uint64_t left = run->landing->cycle.steps_left;
    run->seeks_exit = true;
    if (left && !run->stuck && !run->left_cycle)
        run_to_landing(run, most + MIN(left, UINT64_MAX - most), limits);
    return left && run->left_cycle && run->counts.steps > left ? run->counts.steps - left : 0;
}

/* Adds to @lost what the run read and went on to overwrite.  False if there is any that is new. */
static bool inputs_survive(Run *run, ResRanges *lost) {
    g_auto(ResRanges) overwritten = {0};
    res_footprint_collect(&run->footprint, RES_USE_INPUT | RES_USE_WRITTEN, &overwritten);
    bool survive = covers(lost, &overwritten);
    res_ranges_add_all(lost, &overwritten);
    return survive;
}

/* Makes the splice begin at a later round of the landing's loop, so that it has at most @most
 * steps. */
static bool cut_start(Run *run, uint64_t most, ResSpliceLimits *limits) {
    uint64_t length = run->length;
    run->length -= most;
    run->seeks_cut = true;
    if (!run_to_landing(run, length - 1, limits))
        return false;
    run->seeks_cut = run->left_frame = false;
    run->length = length;
    run->depth = 0;
    run->cut_steps = run->counts.steps;
    res_footprint_collect(&run->footprint, RES_USE_WRITTEN, &run->cut_off);
    run->at_cut = res_memory_fork(res_machine_memory(run->machine));
    res_footprint_deinit(&run->footprint);
    res_footprint_init(&run->footprint);
    memset(run->noted, 0, sizeof run->noted);
    res_splice_free(run->splice);
    run->splice = g_new0(ResSplice, 1);
    run->splice->start = *res_machine_registers(run->machine);
    run->splice->is_cut = true;
    begin_leg(run, run->splice->start.pc);
    return true;
}

static ResSplice *run_known_length(Run *run, uint64_t most, ResSpliceLimits *limits) {
    if (run->length > most && !cut_start(run, most, limits))
        return NULL;
    bool landed = run_to_landing(run, run->length, limits);
    return landed && !(run->at_cut && run->left_frame) ? take_splice(run) : NULL;
}

/* Sets @lessons->again if the run taught something that another one could use. */
static ResSplice *explore(Run *run, uint64_t most, Lessons *lessons, ResSpliceLimits *limits) {
    uint64_t longest =
        most >= WORTH_CUTTING && most < UINT64_MAX / EXCESS_FACTOR ? most * EXCESS_FACTOR : most;
    bool landed = run_to_landing(run, longest, limits);
    lessons->again = !inputs_survive(run, &lessons->lost);
    if (!landed || lessons->again)
        return NULL;
    uint64_t length = run->counts.steps;
    ResSplice *splice = take_splice(run);
    run->landed = true;
    run->depth = 0;
    if (length < limits->least || may_land_again(run, limits))
        length = count_back_from_exit(run, longest, limits);
    else if (length <= most)
        return splice;
    res_splice_free(splice);
    if (length && inputs_survive(run, &lessons->lost) && length <= longest)
        lessons->length = length;
    lessons->again = length && length <= longest;
    return NULL;
}

static ResSplice *run_once(const ResWalker *walker, const ResLanding *landing, Lessons *lessons,
                           ResSpliceLimits *limits) {
    ResScene *scene = walker->scene;
    Run run = {.walker = walker,
               .landing = landing,
               .lost = &lessons->lost,
               .length = lessons->length,
               .splice = g_new0(ResSplice, 1),
               .bound = g_hash_table_new(NULL, NULL)};
    run.splice->start = res_landing_here(walker).registers;
    run.machine = res_machine_new(scene->code, &run.splice->start,
                                  res_memory_new(scene->core, &scene->contested));
    res_footprint_init(&run.footprint);
    begin_leg(&run, run.splice->start.pc);

    uint64_t most = limits->most - MIN(limits->most, landing->position);
    lessons->again = false;
    ResSplice *splice =
        run.length ? run_known_length(&run, most, limits) : explore(&run, most, lessons, limits);
    limits->spent += run.counts.steps;
    g_clear_pointer(&run.splice, res_splice_free);
    g_clear_pointer(&run.at_cut, res_memory_free);
    res_ranges_deinit(&run.cut_off);
    res_machine_free(run.machine);
    res_footprint_deinit(&run.footprint);
    g_hash_table_destroy(run.bound);
    return splice;
}

ResSplice *res_rerun(const ResWalker *walker, const ResLanding *landing, ResSpliceLimits *limits) {
    Lessons lessons = {.again = true};
    ResSplice *splice = NULL;
    for (int runs = 0; runs < MAX_RUNS && lessons.again && limits->may_go_on(limits->context);
         runs++)
        splice = run_once(walker, landing, &lessons, limits);
    res_ranges_deinit(&lessons.lost);
    return splice;
}
