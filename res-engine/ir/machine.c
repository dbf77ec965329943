#include "ir/machine_private.h"

/* A shorter run is walked, since few blocks would fit and each must first be compiled. */
enum { MIN_INTERPRETED_STEPS = 4 };

ResMachine *res_machine_new(ResCode *code, const ResRegisters *registers, ResMemory *memory) {
    ResMachine *machine = g_new0(ResMachine, 1);
    machine->registers = *registers;
    machine->slots[RES_SLOT_IMMEDIATE] = machine->slots[RES_SLOT_NONE] = res_bits_exact(0);
    machine->code = code;
    machine->memory = memory;
    return machine;
}

void res_machine_free(ResMachine *machine) {
    if (!machine)
        return;
    res_journal_deinit(&machine->journal);
    res_memory_free(machine->memory);
    g_free(machine);
}

void res_machine_halt_if_vague(ResMachine *machine) {
    machine->halts_if_vague = true;
}

ResRegisters *res_machine_registers(ResMachine *machine) {
    return &machine->registers;
}

ResMemory *res_machine_memory(ResMachine *machine) {
    return machine->memory;
}

/* Completes the instruction at pc; or changes nothing, and sets @halt. */
static bool step(ResMachine *machine, ResRun *run, ResHalt *halt) {
    const ResInstruction *instruction = res_code_at(machine->code, machine->pc);
    uint64_t unknown_stores = run->counts.unknown_stores;
    if (instruction && run->guarded && instruction->control == RES_CONTROL_SYSCALL) {
        *halt = RES_HALT_SYSCALL;
    } else if (instruction && run->guarded && machine->halts_if_vague &&
               res_instruction_is_vague(instruction) && instruction->control != RES_CONTROL_TRAP) {
        *halt = RES_HALT_VAGUE;
    } else if (!instruction || (run->guarded && instruction->control == RES_CONTROL_TRAP) ||
               !res_machine_walk(machine, instruction, run)) {
        *halt = RES_HALT_FAULT;
    } else if (!res_machine_complete(machine, instruction, run)) {
        *halt = RES_HALT_UNKNOWN_CONTROL;
    } else {
        res_journal_clear(&machine->journal);
        run->counts.steps++;
        return true;
    }
    res_journal_undo(&machine->journal, machine, 0);
    run->counts.unknown_stores = unknown_stores;
    return false;
}

static bool is_over(const ResMachine *machine, const ResRun *run, ResHalt *halt) {
    if (run->stopped)
        *halt = RES_HALT_OBSERVER;
    else if (run->breakpoint && machine->pc == run->breakpoint && run->counts.steps > 0)
        *halt = RES_HALT_BREAKPOINT;
    else if (run->counts.steps == run->limit)
        *halt = RES_HALT_LIMIT;
    else
        return false;
    return true;
}

static ResHalt perform(ResMachine *machine, ResRun *run, const ResObserver *observer,
                       ResRunCounts *counts) {
    if (observer)
        run->observer = *observer;
    res_memory_set_guarded(machine->memory, run->guarded);
    ResHalt halt = RES_HALT_LIMIT;
    unsigned to_walk = 0;
    while (!is_over(machine, run, &halt)) {
        if (to_walk == 0 && run->limit - run->counts.steps >= MIN_INTERPRETED_STEPS)
            to_walk = res_machine_interpret(machine, run);
        else if (!step(machine, run, &halt))
            break;
        else if (to_walk > 0)
            to_walk--;
    }
    counts->steps += run->counts.steps;
    counts->unknown_stores += run->counts.unknown_stores;
    return halt;
}

ResHalt res_machine_run(ResMachine *machine, uint64_t limit, uint64_t breakpoint,
                        const ResObserver *observer, ResRunCounts *counts) {
    ResRun run = {
        .limit = limit, .breakpoint = breakpoint, .guarded = true, .journal = &machine->journal};
    return perform(machine, &run, observer, counts);
}

ResHalt res_machine_follow(ResMachine *machine, uint64_t limit, ResSteer *steer, void *context,
                           const ResObserver *observer, ResRunCounts *counts) {
    ResRun run = {.limit = limit, .steer = steer, .steer_context = context};
    return perform(machine, &run, observer, counts);
}
