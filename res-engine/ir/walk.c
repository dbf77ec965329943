/* Runs one instruction's operations as they stand. */
#include "ir/machine_private.h"

bool res_run_access(ResRun *run, ResMemory *memory, const ResInstruction *by, ResRange range,
                    bool writes) {
    if (run->guarded && !res_memory_permits(memory, range, writes))
        return false;
    if (run->seen_accesses > 0) {
        if (--run->seen_accesses == 0 && run->stop_after_seen)
            run->stopped = true;
    } else if (run->observer.access &&
               !run->observer.access(run->observer.context, by, range, writes)) {
        run->stopped = true;
    }
    return true;
}

/* One bit of @mask for each byte, widened to the byte's eight. */
static ResBits byte_mask(ResBits mask) {
    ResBits wide = RES_BITS_UNKNOWN;
    for (unsigned i = 0; i < sizeof wide.value; i++) {
        wide.value |= (mask.value >> i & 1) * UINT8_MAX << 8 * i;
        wide.known |= (mask.known >> i & 1) * UINT8_MAX << 8 * i;
    }
    return wide;
}

/* Each bit from @set where @mask is 1 and from @clear where it is 0; else what they agree on. */
static ResBits blend(ResBits mask, ResBits set, ResBits clear) {
    uint64_t is_clear = mask.known & ~mask.value;
    uint64_t agreed = set.known & clear.known & ~(set.value ^ clear.value);
    uint64_t known = (mask.value & set.known) | (is_clear & clear.known) | agreed;
    return (ResBits){((mask.value & set.value) | (~mask.value & clear.value)) & known, known};
}

/* Accesses each run of the bytes that @mask surely selects. */
static bool access_masked(ResRun *run, ResMemory *memory, const ResInstruction *by,
                          const ResOpValues *values, ResBits mask) {
    unsigned size = values->op->width / 8, start = 0;
    for (unsigned end = 0; end <= size; end++) {
        if (end < size && (mask.value >> end & 1))
            continue;
        ResRange range = res_range(values->address.value + start, end - start);
        if (start < end &&
            !res_run_access(run, memory, by, range, values->op->code == RES_IR_STORE))
            return false;
        start = end + 1;
    }
    return true;
}

static ResBits effective_address(const ResOpValues *values) {
    if (res_bits_is_exact(values->args[0]))
        return res_bits_exact(values->args[0].value + values->op->immediate);
    return res_operator_apply(RES_OP_ADD, 64, values->args[0],
                              res_bits_exact(values->op->immediate), res_bits_exact(0));
}

static bool load(ResRun *run, ResMemory *memory, const ResInstruction *by, ResOpValues *values) {
    const ResIrOp *op = values->op;
    bool masked = op->args[1] != RES_SLOT_NONE;
    values->address = effective_address(values);
    values->result = res_bits_truncate(RES_BITS_UNKNOWN, op->width);
    if (res_bits_is_exact(values->address)) {
        ResRange range = res_range(values->address.value, op->width / 8);
        if (masked ? !access_masked(run, memory, by, values, values->args[1])
                   : !res_run_access(run, memory, by, range, false))
            return false;
        values->result = res_memory_load(memory, range.start, op->width / 8);
    }
    if (masked)
        values->result = blend(byte_mask(values->args[1]), values->result, res_bits_exact(0));
    return true;
}

static bool store(ResRun *run, ResMemory *memory, const ResInstruction *by, ResOpValues *values) {
    const ResIrOp *op = values->op;
    unsigned size = op->width / 8;
    bool masked = op->args[2] != RES_SLOT_NONE;
    ResBits mask = res_bits_truncate(values->args[2], size);
    values->address = effective_address(values);
    values->result = res_bits_truncate(values->args[1], op->width);
    if (masked && res_bits_is_exact(mask) && mask.value == 0)
        return true;
    if (!res_bits_is_exact(values->address)) {
        run->counts.unknown_stores++;
        return true;
    }
    uint64_t address = values->address.value;
    if (masked ? !access_masked(run, memory, by, values, mask)
               : !res_run_access(run, memory, by, res_range(address, size), true))
        return false;
    ResBits bits = values->result;
    if (masked)
        bits = blend(byte_mask(mask), bits, res_memory_load(memory, address, size));
    res_journal_note_memory(run->journal, memory, address, size);
    res_memory_store(memory, address, size, bits);
    return true;
}

bool res_division_faults(const ResOpValues *values, unsigned width) {
    bool all_known = true;
    for (unsigned i = 0; i < G_N_ELEMENTS(values->args); i++)
        all_known &= res_bits_is_exact(res_bits_truncate(values->args[i], width));
    ResBits divisor = res_bits_truncate(values->args[2], width);
    return (res_bits_is_exact(divisor) && divisor.value == 0) ||
           (all_known && !res_bits_is_exact(values->result));
}

static bool is_bulk(const ResIrOp *op) {
    return op->code == RES_IR_MOVE || op->code == RES_IR_FILL || op->code == RES_IR_CLOBBER;
}

/* Does all of @op but the work of a move, fill or clobber. */
G_ALWAYS_INLINE static inline bool evaluate(ResMachine *machine, const ResInstruction *by,
                                            const ResIrOp *op, ResRun *run, ResOpValues *values) {
    ResBits *slots = machine->slots;
    slots[RES_SLOT_IMMEDIATE].value = op->immediate;
    *values = (ResOpValues){op,
                            {slots[op->args[0]], slots[op->args[1]], slots[op->args[2]]},
                            RES_BITS_UNKNOWN,
                            RES_BITS_UNKNOWN};
    const ResBits *args = values->args;
    if (op->code < RES_OP_COUNT) {
        values->result = res_operator_apply(op->code, op->width, args[0], args[1], args[2]);
        if (run->guarded && res_is_division(op->code) && res_division_faults(values, op->width))
            return false;
    } else if (op->code == RES_IR_UNKNOWN) {
        values->result = res_bits_truncate(RES_BITS_UNKNOWN, op->width);
    } else if (op->code == RES_IR_LOAD) {
        if (!load(run, machine->memory, by, values))
            return false;
    } else if (op->code == RES_IR_STORE) {
        return store(run, machine->memory, by, values);
    } else {
        if (op->args[0] != RES_SLOT_NONE)
            values->address = args[0];
        if (op->code == RES_IR_FILL)
            values->result = res_bits_truncate(args[1], op->width);
        return true;
    }
    if (op->out < RES_REGISTER_COUNT)
        res_journal_note_register(run->journal, op->out, slots[op->out]);
    if (op->out != RES_SLOT_NONE)
        slots[op->out] = values->result;
    return true;
}

bool res_machine_walk(ResMachine *machine, const ResInstruction *instruction, ResRun *run) {
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const ResIrOp *op = &instruction->ops[i];
        ResOpValues values;
        if (!evaluate(machine, instruction, op, run, &values) ||
            (is_bulk(op) && !res_run_bulk(run, machine->memory, instruction, &values)))
            return false;
    }
    return true;
}

void res_machine_inspect(ResMachine *machine, const ResInstruction *instruction,
                         ResOpValues *values) {
    ResRun run = {.journal = &machine->journal};
    for (unsigned i = 0; i < instruction->op_count; i++)
        evaluate(machine, instruction, &instruction->ops[i], &run, &values[i]);
    res_journal_undo(&machine->journal, machine, 0);
}
