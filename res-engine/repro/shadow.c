#include "repro/shadow.h"

#include "ir/machine_private.h"

/* A load from at most this many addresses stays symbolic; any other keeps its address. */
enum { MOST_CHOICES = 65 };

enum { MOST_DECISIONS = 1 << 16, LONGEST_MOVE = 1 << 17 };

/* An address this far from a good one is most likely not mapped. */
enum { ASTRAY = 1 << 26 };

typedef struct {
    ResShadow *shadow;
    ResFormula *formula;
    ResMemory *memory;
    const ResInstruction *instruction;
    bool touches;
} Step;

ResShadow *res_shadow_new(void) {
    ResShadow *shadow = g_new0(ResShadow, 1);
    res_formula_init(&shadow->formula);
    shadow->bytes = g_hash_table_new(NULL, NULL);
    shadow->comparison_counts = g_hash_table_new(NULL, NULL);
    return shadow;
}

void res_shadow_free(ResShadow *shadow) {
    res_formula_deinit(&shadow->formula);
    g_free(shadow->decisions.items);
    while (shadow->words.count)
        g_free(shadow->words.items[--shadow->words.count].wanted);
    g_free(shadow->words.items);
    g_free(shadow->numbers.items);
    g_hash_table_destroy(shadow->comparison_counts);
    g_hash_table_destroy(shadow->bytes);
    res_ranges_deinit(&shadow->tainted);
    g_free(shadow);
}

uint64_t res_shadow_registers(const ResShadow *shadow) {
    uint64_t bits = 0;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (shadow->slots[slot])
            bits |= res_slot_bit(slot);
    return bits;
}

static ResNodeId if_symbolic(const ResFormula *formula, ResNodeId id) {
    return res_node(formula, id)->symbol ? id : 0;
}

/* The kernel, and instructions without semantics, change things behind the shadow's back. */
static ResNodeId if_current(const ResFormula *formula, ResNodeId id, ResBits real) {
    return id && !res_bits_conflict(res_bits_exact(res_node(formula, id)->value), real) ? id : 0;
}

static ResNodeId or_constant(ResFormula *formula, ResNodeId id, uint64_t value) {
    return id ? id : res_formula_constant(formula, value);
}

void res_shadow_clear(ResShadow *shadow, ResRange range) {
    if (res_ranges_overlap(&shadow->tainted, range)) {
        res_ranges_remove(&shadow->tainted, range);
        shadow->has_moved = true;
    }
}

void res_shadow_store(ResShadow *shadow, uint64_t address, unsigned size, ResNodeId node) {
    ResFormula *formula = &shadow->formula;
    for (unsigned i = 0; i < size && node; i++) {
        ResNodeId byte = if_symbolic(formula, res_formula_bits(formula, node, 8 * i, 8));
        ResRange range = res_range(address + i, 1);
        if (!byte) {
            res_shadow_clear(shadow, range);
            continue;
        }
        g_hash_table_insert(shadow->bytes, GSIZE_TO_POINTER(range.start), GUINT_TO_POINTER(byte));
        if (!res_ranges_overlap(&shadow->tainted, range)) {
            res_ranges_add(&shadow->tainted, range);
            shadow->has_moved = true;
        }
    }
    if (!node)
        res_shadow_clear(shadow, res_range(address, size));
}

static ResNodeId read_memory(Step *step, uint64_t address, unsigned size) {
    const ResShadow *shadow = step->shadow;
    if (!res_ranges_overlap(&shadow->tainted, res_range(address, size)))
        return 0;
    step->touches = true;
    ResNodeId bytes[sizeof(uint64_t)] = {0};
    for (unsigned i = 0; i < size; i++) {
        ResBits real = res_memory_load(step->memory, address + i, 1);
        if (res_ranges_overlap(&shadow->tainted, res_range(address + i, 1)))
            bytes[i] =
                GPOINTER_TO_UINT(g_hash_table_lookup(shadow->bytes, GSIZE_TO_POINTER(address + i)));
        bytes[i] =
            or_constant(step->formula, if_current(step->formula, bytes[i], real), real.value);
    }
    return if_symbolic(step->formula, res_formula_join(step->formula, bytes, size));
}

static void decide(Step *step, ResDecisionKind kind, ResNodeId id, uint64_t taken, uint64_t other) {
    ResShadow *shadow = step->shadow;
    ResFormulaNode *node = res_node(step->formula, id);
    if (!node->symbol || node->is_decided || shadow->decisions.count == MOST_DECISIONS)
        return;
    node->is_decided = kind != RES_DECISION_PROBE;
    ResDecision decision = {.node = id, .kind = kind, .site = step->instruction->address};
    shadow->locate(shadow->context, taken, other, &decision);
    RES_PUSH(shadow->decisions) = decision;
}

static void pin(Step *step, ResNodeId id) {
    decide(step, RES_DECISION_VALUE, id, step->instruction->address, step->instruction->address);
}

/* Asks for inputs that make @wanted true. */
static void probe(Step *step, ResNodeId wanted) {
    if (!res_node(step->formula, wanted)->value)
        decide(step, RES_DECISION_PROBE, wanted, step->instruction->address,
               step->instruction->address);
}

static bool may_fail(const Step *step) {
    return res_range_contains(step->shadow->failing, step->instruction->address);
}

static void probe_address(Step *step, ResNodeId address) {
    ResFormula *formula = step->formula;
    if (!may_fail(step))
        return;
    uint64_t near = res_node(formula, address)->value - ASTRAY;
    probe(step, res_formula_with(formula, RES_OP_EQUAL, 64, address,
                                 res_core_process(step->shadow->core)->fault_address));
    probe(step, res_formula_apply(formula, RES_OP_BELOW, 64,
                                  res_formula_constant(formula, 2 * (uint64_t)ASTRAY),
                                  res_formula_with(formula, RES_OP_SUB, 64, address, near), 0));
}

static void probe_division(Step *step, const ResNodeId *args, unsigned width) {
    ResFormula *formula = step->formula;
    if (!may_fail(step))
        return;
    probe(step, res_formula_with(formula, RES_OP_EQUAL, width, args[2], 0));
    ResNodeId lowest =
        res_formula_with(formula, RES_OP_EQUAL, width, args[1], UINT64_C(1) << (width - 1));
    probe(step, res_formula_apply(
                    formula, RES_OP_AND, 1, lowest,
                    res_formula_with(formula, RES_OP_EQUAL, width, args[2], UINT64_MAX), 0));
}

/* Such as a jump table, or that of isdigit. */
static ResNodeId load_from_table(Step *step, ResNodeId address, unsigned size) {
    ResNodeId byte = res_formula_sole_byte(step->formula, address);
    if (!byte)
        return 0;
    ResNodeTable table;
    res_formula_tabulate(step->formula, address, &table);
    for (uint64_t *entry = table.entries; entry < table.entries + RES_BYTE_VALUES; entry++) {
        if (res_ranges_overlap(&step->shadow->tainted, res_range(*entry, size)))
            return 0;
        *entry = res_memory_load(step->memory, *entry, size).value;
    }
    return res_formula_look_up(step->formula, byte, &table);
}

/* Such as the byte in which two strings differ. */
static ResNodeId load_from_choices(Step *step, ResNodeId address, unsigned size) {
    ResFormula *formula = step->formula;
    uint64_t low, high;
    res_formula_bound(formula, address, &low, &high);
    if (high - low >= MOST_CHOICES)
        return 0;
    ResNodeId result = 0, index = res_formula_with(formula, RES_OP_SUB, 8, address, low);
    for (uint64_t i = high - low + 1; i-- > 0;) {
        ResNodeId there = or_constant(formula, read_memory(step, low + i, size),
                                      res_memory_load(step->memory, low + i, size).value);
        result = !result ? there
                         : res_formula_apply(formula, RES_OP_SELECT, 8 * size,
                                             res_formula_with(formula, RES_OP_EQUAL, 8, index, i),
                                             there, result);
    }
    return result;
}

static ResNodeId address_of(Step *step, const ResIrOp *op, ResNodeId base) {
    if (!base)
        return 0;
    ResNodeId address = res_formula_with(step->formula, RES_OP_ADD, 64, base, op->immediate);
    probe_address(step, address);
    return address;
}

static ResNodeId load(Step *step, const ResOpValues *values, const ResNodeId *args) {
    const ResIrOp *op = values->op;
    unsigned size = op->width / 8;
    ResNodeId address = address_of(step, op, args[0]), result = 0;
    if (address)
        result = load_from_table(step, address, size);
    if (address && !result)
        result = load_from_choices(step, address, size);
    if (!result) {
        pin(step, args[0]);
        result = read_memory(step, values->address.value, size);
    }
    if (!result || op->args[1] == RES_SLOT_NONE)
        return result;
    pin(step, args[1]);
    ResBits mask = res_operator_apply(RES_OP_PACKED_MASK, 8, values->args[1], values->args[1],
                                      values->args[1]);
    return res_formula_with(step->formula, RES_OP_AND, 64, result, mask.value);
}

static void store(Step *step, const ResOpValues *values, const ResNodeId *args) {
    const ResIrOp *op = values->op;
    uint64_t address = values->address.value;
    address_of(step, op, args[0]);
    pin(step, args[0]);
    pin(step, args[2]);
    step->touches |= res_ranges_overlap(&step->shadow->tainted, res_range(address, op->width / 8));
    if (op->args[2] == RES_SLOT_NONE) {
        res_shadow_store(step->shadow, address, op->width / 8, args[1]);
        return;
    }
    for (unsigned i = 0; i < op->width / 8U; i++)
        if (values->args[2].value >> i & 1)
            res_shadow_store(step->shadow, address + i, 1,
                             args[1] ? res_formula_bits(step->formula, args[1], 8 * i, 8) : 0);
}

static void move_or_fill(Step *step, const ResOpValues *values, const ResNodeId *args) {
    bool moves = values->op->code == RES_IR_MOVE;
    unsigned size = values->op->width / 8;
    uint64_t to = values->args[0].value, from = values->args[1].value,
             count = values->args[2].value;
    pin(step, args[0]);
    pin(step, moves ? args[1] : 0);
    pin(step, args[2]);
    if (count > LONGEST_MOVE)
        return;
    if (moves ? !res_ranges_overlap(&step->shadow->tainted, res_range(from, count * size))
              : !args[1]) {
        res_shadow_clear(step->shadow, res_range(to, count * size));
        return;
    }
    for (uint64_t at = 0; at < count * size; at += size)
        res_shadow_store(step->shadow, to + at, size,
                         moves ? read_memory(step, from + at, size) : args[1]);
}

static ResNodeId compute(Step *step, const ResOpValues *values, ResNodeId *args) {
    const ResIrOp *op = values->op;
    /* Nearly every instruction sets the parity and the auxiliary carry, and nothing reads them. */
    if (!(args[0] | args[1] | args[2]) || op->code == RES_OP_EVEN_PARITY || op->out == RES_AF)
        return 0;
    for (unsigned i = 0; i < res_operator_arity(op->code); i++)
        args[i] = or_constant(step->formula, args[i], values->args[i].value);
    res_shadow_note_numbers(step->shadow, step->instruction, op, args);
    if (res_is_division(op->code))
        probe_division(step, args, op->width);
    return res_formula_apply(step->formula, op->code, op->width, args[0], args[1], args[2]);
}

static void follow(Step *step, const ResOpValues *values) {
    const ResIrOp *op = values->op;
    ResNodeId *slots = step->shadow->slots, args[3], result = 0;
    for (unsigned i = 0; i < 3; i++)
        args[i] = if_current(step->formula, slots[op->args[i]], values->args[i]);
    step->touches |= args[0] || args[1] || args[2];
    if (op->code < RES_OP_COUNT)
        result = compute(step, values, args);
    else if (op->code == RES_IR_LOAD)
        result = load(step, values, args);
    else if (op->code == RES_IR_STORE)
        store(step, values, args);
    else if (op->code == RES_IR_MOVE || op->code == RES_IR_FILL)
        move_or_fill(step, values, args);

    if (op->out != RES_SLOT_NONE)
        slots[op->out] = if_symbolic(step->formula, result);
}

static void follow_control(Step *step) {
    const ResInstruction *instruction = step->instruction;
    const ResNodeId *slots = step->shadow->slots;
    if (instruction->control == RES_CONTROL_BRANCH && slots[RES_SLOT_CONDITION]) {
        ResNodeId condition = res_formula_bits(step->formula, slots[RES_SLOT_CONDITION], 0, 1);
        const uint64_t ways[] = {res_instruction_end(instruction), instruction->target};
        bool taken = res_node(step->formula, condition)->value;
        decide(step, RES_DECISION_BRANCH, condition, ways[taken], ways[!taken]);
    } else if (res_instruction_is_computed(instruction) && slots[RES_SLOT_TARGET]) {
        uint64_t pc = res_core_thread(step->shadow->core, 0)->registers.pc;
        const ResMapping *mapping = res_core_mapping_at(step->shadow->core, pc);
        if (!mapping || !mapping->executable)
            probe(step,
                  res_formula_with(step->formula, RES_OP_EQUAL, 64, slots[RES_SLOT_TARGET], pc));
        probe_address(step, slots[RES_SLOT_TARGET]);
        pin(step, slots[RES_SLOT_TARGET]);
    }
}

bool res_shadow_step(ResShadow *shadow, ResMachine *machine, const ResInstruction *instruction) {
    Step step = {shadow, &shadow->formula, res_machine_memory(machine), instruction, false};
    ResOpValues *values = g_newa(ResOpValues, instruction->op_count);
    res_machine_inspect(machine, instruction, values);
    for (unsigned i = 0; i < instruction->op_count; i++)
        follow(&step, &values[i]);
    follow_control(&step);
    return step.touches;
}
