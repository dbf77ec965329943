/* Runs at the machine's speed, but one instruction at a time near an input or a point. */
#include "repro/replica.h"

#include "corefile/symbols.h"
#include "x86/abi.h"

#include <elf.h>
#include <sys/syscall.h>

/* The steps of a run of no effort, and between two looks at the time. */
enum { FIRST_LIMIT = 4 << 20, SLICE = 1 << 20, HALTS_PER_SLICE = 1 << 12 };

/* Going back to full speed clears the machine's caches, so it waits for this many plain steps. */
enum { CAREFUL_STEPS = 48 };

/* The frames of the program's own that tell sites apart, and those that distances look at. */
enum { SITE_FRAMES = 2, DISTANCE_FRAMES = 48 };

/* The guest takes down its run for a suffix, which nothing here needs. */
static void erase_tape(ResGuest *guest) {
    res_tape_deinit(&guest->tape);
    res_tape_init(&guest->tape, guest->registers->pc);
    res_tape_advance(&guest->tape, 2, guest->registers->pc);
    guest->straight_from = guest->registers->pc;
}

static void begin(ResReplica *replica, ResScenario *scenario) {
    replica->scenario = scenario;
    replica->distances = g_hash_table_new(NULL, NULL);
    replica->outputs = g_ptr_array_new_with_free_func(g_free);
    replica->number = ++replica->stage->runs;
}

ResReplica *res_replica_new(ResStage *stage) {
    ResReplica *replica = g_new0(ResReplica, 1);
    replica->stage = stage;
    replica->guest = res_guest_new(&stage->world);
    begin(replica, res_scenario_new(NULL));
    RES_PUSH(replica->actors) = (ResActor){0};
    RES_PUSH(replica->stints) = (ResStint){0};
    for (unsigned goal = 0; goal < RES_MOST_GOALS; goal++)
        replica->nearness[goal] = RES_UNREACHABLE;
    if (!replica->guest->over)
        res_replica_find_inputs(replica);
    return replica;
}

uint64_t res_replica_site(const ResReplica *replica, uint64_t pc) {
    const ResActor *actor = res_replica_actor(replica);
    uint64_t site = res_mix(1, pc);
    for (uint32_t i = actor->calls.count, own = 0;
         i-- > 0 && own < SITE_FRAMES && i + DISTANCE_FRAMES > actor->calls.count;) {
        site = res_mix(site, actor->calls.items[i].return_address);
        own += res_is_own_code(replica->stage->core, actor->calls.items[i].return_address);
    }
    return site;
}

uint32_t res_replica_distance(ResReplica *replica, uint64_t site, uint64_t pc) {
    gpointer key = GSIZE_TO_POINTER(res_mix(site, pc)), known;
    if (g_hash_table_lookup_extended(replica->distances, key, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const ResActor *actor = res_replica_actor(replica);
    uint64_t pcs[DISTANCE_FRAMES] = {pc};
    size_t count = 1;
    for (; count < DISTANCE_FRAMES && count <= actor->calls.count; count++)
        pcs[count] = actor->calls.items[actor->calls.count - count].return_address;
    uint32_t distance = res_guide_distance(replica->stage->guide, pcs, count);
    g_hash_table_insert(replica->distances, key, GUINT_TO_POINTER(distance));
    return distance;
}

static void locate(void *context, uint64_t taken, uint64_t other, ResDecision *decision) {
    ResReplica *replica = context;
    uint64_t site = res_replica_site(replica, decision->site);
    decision->is_in_runtime = !res_is_own_code(replica->stage->core, decision->site);
    /* A state machine may compute its next state without a branch, and then branch in one place. */
    const ResFormula *formula = &replica->shadow->formula;
    uint64_t kind = !decision->is_in_runtime && res_formula_sole_byte(formula, decision->node)
                        ? res_mix(site, res_node(formula, decision->node)->shape)
                        : site;
    decision->site = res_mix(kind, other);
    decision->taken_site = res_mix(kind, taken);
    decision->distance =
        decision->kind == RES_DECISION_PROBE ? 0 : res_replica_distance(replica, site, other);
    if (taken != other && decision->distance < RES_UNREACHABLE &&
        res_guide_favours(replica->stage->guide, taken, other))
        decision->distance = 1;
}

ResReplica *res_replica_fork(ResReplica *base, ResScenario *scenario, bool follows_inputs) {
    ResStage *stage = base->stage;
    ResReplica *replica = g_new(ResReplica, 1);
    erase_tape(base->guest);
    *replica = (ResReplica){.stage = stage,
                            .guest = res_guest_fork(base->guest),
                            .steps = base->steps,
                            .first_step = base->steps,
                            .stint_start = base->steps,
                            .slept = base->slept,
                            .read_clock = base->read_clock,
                            .alarm = base->alarm,
                            .missed = g_strdup(base->missed),
                            .nearest = base->nearest};
    begin(replica, res_scenario_ref(scenario));
    memcpy(replica->nearness, base->nearness, sizeof base->nearness);
    ResActor actor = base->actors.items[0];
    actor.calls.items = g_memdup2(actor.calls.items, actor.calls.capacity * sizeof(ResActorCall));
    RES_PUSH(replica->actors) = actor;
    for (uint32_t i = 0; i < base->stints.count; i++)
        RES_PUSH(replica->stints) = base->stints.items[i];
    for (guint i = 0; i < base->outputs->len; i++)
        g_ptr_array_add(replica->outputs, g_strdup(base->outputs->pdata[i]));
    if (follows_inputs) {
        ResShadow *shadow = replica->shadow = res_shadow_new();
        shadow->core = stage->core;
        shadow->failing = stage->crash->failing;
        shadow->locate = locate;
        shadow->context = replica;
    }
    if (base->pause == RES_PAUSE_AT_ENTRY)
        res_replica_write_strings(replica);
    return replica;
}

void res_replica_free(ResReplica *replica) {
    res_guest_free(replica->guest);
    res_scenario_unref(replica->scenario);
    for (uint32_t i = 0; i < replica->actors.count; i++)
        g_free(replica->actors.items[i].calls.items);
    g_free(replica->actors.items);
    g_free(replica->stints.items);
    g_free(replica->chances.items);
    g_free(replica->uses.items);
    g_free(replica->missed);
    g_ptr_array_unref(replica->outputs);
    g_clear_pointer(&replica->accesses, g_hash_table_destroy);
    g_clear_pointer(&replica->racing, g_hash_table_destroy);
    g_clear_pointer(&replica->shadow, res_shadow_free);
    res_ranges_deinit(&replica->untainted.readable);
    res_ranges_deinit(&replica->untainted.writable);
    g_hash_table_destroy(replica->distances);
    g_free(replica);
}

static void follow_calls(ResReplica *replica, const ResInstruction *from, uint64_t to) {
    ResActor *actor = res_replica_actor(replica);
    uint64_t sp = replica->guest->registers->slots[RES_RSP].value;
    bool calls = from->control == RES_CONTROL_CALL;
    /* A longjmp leaves frames without a return. */
    while (actor->calls.count && RES_LAST(actor->calls).sp < sp + calls)
        actor->calls.count--;
    if (calls)
        RES_PUSH(actor->calls) = (ResActorCall){sp, res_instruction_end(from)};
    if (calls && replica->current && !replica->thread_start)
        replica->thread_start = to;
}

static void cover(ResReplica *replica, ResLeg *leg) {
    /* What a steered run finds is news only once a true run has been there. */
    if (replica->steer)
        return;
    replica->new_legs += !leg->run;
    replica->new_own_legs += !leg->run && leg->is_own;
    replica->footprint += leg->is_own ? res_mix(1, leg->address) : 0;
    replica->suffix_legs += leg->is_in_suffix;
    leg->run = replica->number;
    if (leg->nearness[0] < replica->nearness[0])
        replica->nearest = leg->address;
    for (unsigned goal = 0; goal < RES_MOST_GOALS; goal++)
        replica->nearness[goal] = MIN(replica->nearness[goal], leg->nearness[goal]);
}

static bool heeds_points(const ResReplica *replica) {
    return replica->actors.count > 1 && replica->scenario->generation &&
           (replica->chances.count < RES_MOST_CHANCES || replica->scenario->pace == RES_PACE_BRISK);
}

static bool needs_care(const ResReplica *replica, const ResLeg *leg) {
    return leg->registers & replica->tainted_registers || (leg->has_point && heeds_points(replica));
}

/* Any function of two strings may compare them, whatever its name. */
static void note_arguments(ResReplica *replica, const ResInstruction *call) {
    const ResBits *slots = replica->guest->registers->slots;
    const uint64_t arguments[] = {slots[RES_RDI].value, slots[RES_RSI].value};
    for (unsigned i = 0; i < G_N_ELEMENTS(arguments); i++) {
        const char *word = res_shadow_note_words(replica->shadow, replica->guest->memory,
                                                 call->address, arguments[i], arguments[!i]);
        if (word)
            res_vocabulary_add_word(&replica->stage->vocabulary, word);
    }
}

static bool note_transfer(void *context, const ResInstruction *from, uint64_t to) {
    ResReplica *replica = context;
    replica->last_transfer = from;
    if (replica->branch_counts && from->control == RES_CONTROL_BRANCH)
        res_count_up(replica->branch_counts, from->address);
    if (replica->shadow && from->control == RES_CONTROL_CALL)
        note_arguments(replica, from);
    if (from->control == RES_CONTROL_CALL || from->control == RES_CONTROL_RETURN)
        follow_calls(replica, from, to);
    if (res_range_contains(replica->guest->vdso, to))
        return false;
    ResLeg *leg = res_stage_leg(replica->stage, to);
    if (leg->run != replica->number)
        cover(replica, leg);
    return !needs_care(replica, leg);
}

static void subtract(ResRanges *result, const ResRanges *all, const ResRanges *holes) {
    result->count = 0;
    res_ranges_add_all(result, all);
    for (size_t i = 0; i < holes->count; i++)
        res_ranges_remove(result, holes->items[i]);
}

static void guard_inputs(ResReplica *replica, bool guards) {
    ResShadow *shadow = replica->shadow;
    ResGuest *guest = replica->guest;
    if (!shadow || !shadow->tainted.count)
        return;
    if (guards && shadow->has_moved) {
        subtract(&replica->untainted.readable, &guest->permissions.readable, &shadow->tainted);
        subtract(&replica->untainted.writable, &guest->permissions.writable, &shadow->tainted);
        shadow->has_moved = false;
    }
    res_memory_set_permissions(guest->memory, guards ? &replica->untainted : &guest->permissions);
}

void res_replica_return(ResReplica *replica, int64_t result) {
    res_machine_follow(replica->guest->machine, 1, NULL, NULL, NULL, &(ResRunCounts){0});
    replica->guest->registers->slots[RES_RAX] = res_bits_exact((uint64_t)result);
}

static void make_system_call(ResReplica *replica) {
    ResGuest *guest = replica->guest;
    uint64_t number = guest->registers->slots[RES_RAX].value, arguments[RES_ABI_ARGUMENT_COUNT];
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] = guest->registers->slots[res_abi_syscall_argument(i)].value;
    erase_tape(guest);
    replica->steps++;
    int64_t result;
    if (res_replica_read_clock(replica, number, arguments, &result))
        res_replica_return(replica, result);
    else if (!res_replica_signal_call(replica, number, arguments) &&
             !res_replica_thread_call(replica, number, arguments))
        res_replica_feed(replica, number, arguments);
    if (replica->shadow && (number == SYS_mmap || number == SYS_munmap || number == SYS_mprotect ||
                            number == SYS_mremap || number == SYS_brk))
        replica->shadow->has_moved = true;
}

/* What a real CPU would give is as good as anything else. */
static void run_vague(ResReplica *replica, const ResInstruction *instruction) {
    ResGuest *guest = replica->guest;
    ResRange touched;
    if (!res_unit_run(&guest->unit, guest->machine, replica->stage->core, instruction, &touched)) {
        g_autofree char *place = res_core_describe(replica->stage->core, instruction->address);
        res_guest_give_up(guest, "it came to an instruction that RES cannot run, at %s", place);
        return;
    }
    replica->steps++;
    if (res_instruction_transfers(instruction))
        note_transfer(replica, instruction, guest->registers->pc);
    uint8_t bytes[RES_GUEST_PAGE];
    size_t size = MIN(touched.end - touched.start, sizeof bytes);
    res_guest_read(guest, touched.start, bytes, size);
    res_memory_write(guest->memory, touched.start, size, bytes, NULL);
    /* The counter of cycles has its high half in rdx.  A random number may be anywhere. */
    ResBits *slots = guest->registers->slots;
    bool is_counter = !res_bits_is_exact(slots[RES_RAX]) && !res_bits_is_exact(slots[RES_RDX]);
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->out < RES_GENERAL_COUNT && !res_bits_is_exact(slots[op->out]))
            slots[op->out] =
                res_bits_exact(!is_counter ? (uint32_t)res_mix(replica->noise, replica->steps)
                               : op->out == RES_RAX ? (uint32_t)replica->steps
                                                    : replica->steps >> 32);
}

static uint64_t find_breakpoint(const ResReplica *replica) {
    uint64_t entry = 0;
    if (replica->pause == RES_PAUSE_AT_ENTRY)
        res_core_auxv(replica->stage->core, AT_ENTRY, &entry);
    if (replica->rehearsed && replica->stints.count <= replica->rehearsed->stints.count) {
        const ResStint *stint = &replica->rehearsed->stints.items[replica->stints.count - 1];
        return stint->end == RES_UNTIL_ARRIVAL ? stint->pc : 0;
    }
    return entry;
}

/* A transfer to an address that is not canonical faults before it has any effect. */
static void fault(ResReplica *replica, const ResInstruction *instruction) {
    enum { ADDRESS_BITS = 47 };
    ResRegisters *registers = replica->guest->registers;
    const ResInstruction *from = replica->last_transfer;
    if (from && (registers->pc + (UINT64_C(1) << ADDRESS_BITS)) >> (ADDRESS_BITS + 1)) {
        registers->pc = from->address;
        registers->slots[RES_RSP].value += (uint64_t)res_instruction_depth(from) * RES_ABI_WORD;
    }
    erase_tape(replica->guest);
    res_guest_fault(replica->guest, instruction);
}

static void take_up(ResReplica *replica, ResHalt halt, const ResRunCounts *counts) {
    ResGuest *guest = replica->guest;
    const ResInstruction *instruction =
        res_code_at(replica->stage->crash->code, guest->registers->pc);
    if (halt == RES_HALT_VAGUE ||
        (halt == RES_HALT_UNKNOWN_CONTROL && instruction->tests_overflow)) {
        run_vague(replica, instruction);
    } else if (counts->unknown_stores || halt == RES_HALT_UNKNOWN_CONTROL) {
        g_autofree char *place = res_core_describe(replica->stage->core, guest->registers->pc);
        res_guest_give_up(guest, "it depended on something unknown, by %s", place);
    } else if (halt == RES_HALT_SYSCALL) {
        make_system_call(replica);
    } else if (halt == RES_HALT_FAULT) {
        fault(replica, instruction);
    } else if (res_range_contains(guest->vdso, guest->registers->pc)) {
        res_replica_call_vdso(replica);
    }
}

/* Runs up to @limit steps, and deals with whatever halted them.  With @is_guarded, an instruction
 * that would touch an input is left for a careful step. */
static void advance(ResReplica *replica, uint64_t limit, bool is_guarded) {
    ResGuest *guest = replica->guest;
    const ResObserver observer = {
        .transfer = note_transfer,
        .access = replica->accesses && replica->actors.count > 1 ? res_replica_note_access : NULL,
        .context = replica};
    uint64_t breakpoint = find_breakpoint(replica);
    uint32_t stints = replica->stints.count;
    ResRunCounts counts = {0};
    if (is_guarded)
        guard_inputs(replica, true);
    ResHalt halt = res_machine_run(guest->machine, limit, breakpoint, &observer, &counts);
    replica->steps += counts.steps;
    if (is_guarded)
        guard_inputs(replica, false);
    uint64_t before = replica->steps;
    if (is_guarded && (halt == RES_HALT_FAULT || halt == RES_HALT_VAGUE))
        replica->careful_steps = 1;
    else
        take_up(replica, halt, &counts);
    if (!breakpoint || guest->registers->pc != breakpoint || stints != replica->stints.count ||
        (!counts.steps && before == replica->steps))
        return;
    RES_LAST(replica->stints).arrivals += !!replica->rehearsed;
    if (!replica->rehearsed)
        replica->ending = RES_ENDING_PAUSE;
    else if (++replica->arrivals > replica->most_arrivals)
        replica->ending = RES_ENDING_LIMIT;
}

static void shadow_step(ResReplica *replica, const ResInstruction *instruction) {
    uint32_t decisions = replica->shadow->decisions.count;
    if (++replica->shadow_steps == RES_MOST_SHADOW_STEPS) {
        res_ranges_deinit(&replica->shadow->tainted);
        memset(replica->shadow->slots, 0, sizeof replica->shadow->slots);
    }
    if (res_shadow_step(replica->shadow, replica->guest->machine, instruction))
        replica->careful_steps = CAREFUL_STEPS;
    if (replica->steer && instruction->control == RES_CONTROL_BRANCH &&
        replica->shadow->decisions.count > decisions)
        replica->steer(replica->helm, replica, instruction);
}

static void step_carefully(ResReplica *replica) {
    if (heeds_points(replica) && res_replica_pass_point(replica))
        return;
    const ResInstruction *instruction =
        res_code_at(replica->stage->crash->code, replica->guest->registers->pc);
    if (instruction && replica->shadow)
        shadow_step(replica, instruction);
    /* Only the start of a leg is known to be safe. */
    if (!instruction || replica->careful_steps > 1 || instruction->control != RES_CONTROL_NEXT)
        replica->careful_steps--;
    advance(replica, 1, false);
}

static void run_some(ResReplica *replica) {
    uint64_t allowed = replica->actors.count > 1 ? res_replica_allowance(replica) : SLICE;
    if (replica->ending)
        return;
    if (!replica->careful_steps) {
        if (replica->shadow)
            replica->tainted_registers = res_shadow_registers(replica->shadow);
        replica->careful_steps =
            needs_care(replica, res_stage_leg(replica->stage, replica->guest->registers->pc));
    }
    if (replica->careful_steps)
        step_carefully(replica);
    else
        advance(replica, MIN(allowed, SLICE), replica->shadow);
}

void res_replica_run(ResReplica *replica) {
    ResGuest *guest = replica->guest;
    uint64_t limit = replica->pause ? UINT64_MAX
                                    : replica->first_step +
                                          ((uint64_t)FIRST_LIMIT << 2 * replica->scenario->effort);
    uint64_t looked = replica->steps;
    if (find_breakpoint(replica) == guest->registers->pc && replica->pause == RES_PAUSE_AT_ENTRY)
        replica->ending = RES_ENDING_PAUSE;
    for (unsigned halts = 1; !guest->over && !replica->ending; halts++) {
        bool looks = halts % HALTS_PER_SLICE == 0 || replica->steps >= looked + SLICE;
        looked = looks ? replica->steps : looked;
        if (replica->steps > limit ||
            (looks && !replica->ignores_time && !res_stage_has_time(replica->stage)))
            replica->ending = RES_ENDING_LIMIT;
        else
            run_some(replica);
    }
    replica->stage->must_restart |= guest->is_void;
    if (guest->over)
        replica->ending = guest->fatal_signal ? RES_ENDING_SIGNAL : RES_ENDING_TROUBLE;
}
