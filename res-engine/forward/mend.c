#include "forward/mend.h"

#include "ir/machine_private.h"
#include "suffix/replay.h"

enum { MOST_MENDED = 1 << 16 };

/* Steps that are run at once, and taken again one by one if a store went wrong among them. */
enum { LONGEST_STRIDE = 1 << 16, SHORTEST_STRIDE = 64 };

static bool is_blind_store(const ResOpValues *values) {
    unsigned code = values->op->code;
    return code >= RES_IR_STORE && values->op->args[0] != RES_SLOT_NONE &&
           (!res_bits_is_exact(values->address) ||
            ((code == RES_IR_MOVE || code == RES_IR_FILL) && !res_bits_is_exact(values->args[2])));
}

/* The registers from which the blind stores of the next step take their places, a bit each. */
static uint32_t find_needed(ResMachine *machine) {
    const ResInstruction *instruction = res_code_at(machine->code, machine->pc);
    g_autofree ResOpValues *values = g_new(ResOpValues, instruction->op_count);
    res_machine_inspect(machine, instruction, values);
    bool needed[RES_SLOT_COUNT] = {0};
    for (unsigned i = instruction->op_count; i-- > 0;) {
        const ResIrOp *op = &instruction->ops[i];
        if (is_blind_store(&values[i])) {
            needed[op->args[0]] = true;
            needed[op->args[2]] |= op->code != RES_IR_STORE;
        } else if (op->code < RES_IR_STORE && needed[op->out]) {
            needed[op->out] = false;
            needed[op->args[0]] = needed[op->args[1]] = needed[op->args[2]] = true;
        }
    }
    uint32_t registers = 0;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        registers |= (uint32_t)(needed[slot] && !res_bits_is_exact(machine->slots[slot])) << slot;
    return registers;
}

static void mend_step(ResTape *tape, ResReplay *blind, ResReplay *sighted) {
    uint32_t registers = find_needed(blind->machine);
    if (registers)
        res_replay_advance(sighted, blind->track.position);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++) {
        if (!(registers >> slot & 1))
            continue;
        ResFact fact = {tape->steps - blind->track.position, RES_FACT_SET_REGISTER, slot, 0,
                        sighted->machine->slots[slot]};
        blind->machine->slots[slot] = fact.bits;
        g_array_append_val(tape->facts, fact);
    }
    res_replay_advance(blind, blind->track.position - 1);
}

bool res_tape_mend(ResTape *tape, const ResSuffix *life) {
    g_autoptr(ResSuffix) marked = res_tape_path_suffix(tape, res_suffix_code(life));
    res_tape_add_facts(tape, marked, true);
    g_auto(ResReplay) blind, sighted;
    res_replay_init(&blind, life, RES_LIKELY, NULL);
    res_replay_init(&sighted, marked, RES_LIKELY, NULL);
    guint most = tape->facts->len + MOST_MENDED;
    for (uint64_t stride = LONGEST_STRIDE; blind.track.position && tape->facts->len < most;) {
        ResCheckpoint *before = res_checkpoint_new(&blind);
        ResPosition end = blind.track.position - MIN(stride, blind.track.position);
        blind.unknown_stores = 0;
        res_replay_advance(&blind, end);
        bool is_wrong = blind.unknown_stores;
        if (is_wrong)
            res_replay_restore(&blind, before);
        res_checkpoint_free(before);
        while (is_wrong && stride == SHORTEST_STRIDE && blind.track.position > end)
            mend_step(tape, &blind, &sighted);
        stride = is_wrong ? MAX(stride / 4, SHORTEST_STRIDE) : MIN(stride * 2, LONGEST_STRIDE);
    }
    return !blind.track.position;
}
