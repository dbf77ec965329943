#include "testsuite/unit/x86_state.h"

#include "x86/unit.h"

#include <string.h>

static uint64_t uniform_word(GRand *random) {
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

static uint64_t edge_element(GRand *random, unsigned width) {
    uint32_t dice = g_rand_int(random);
    uint64_t sign = UINT64_C(1) << (width - 1);
    uint64_t infinity = width == 64 ? UINT64_C(0x7ff) << 52 : UINT64_C(0xff) << 23;
    const uint64_t edges[] = {0, sign, infinity, sign | infinity, 'a', width, 'a', 'b'};
    return (edges[dice % 8] + (dice >> 3) % 3 - 1) & res_width_mask(width);
}

static uint64_t float_element(GRand *random, unsigned width) {
    double number = g_rand_int_range(random, -40, 40) / 4.0;
    if (g_rand_int_range(random, 0, 4) == 0)
        number *= g_rand_double(random) * (g_rand_boolean(random) ? 0x1p29 : 0x1p61);
    float single = (float)number;
    uint64_t bits = 0;
    memcpy(&bits, width == 32 ? (void *)&single : (void *)&number, width / 8);
    return bits;
}

static uint64_t letter_element(GRand *random, G_GNUC_UNUSED unsigned width) {
    return (uint64_t)g_rand_int_range(random, 'a', 'd');
}

static uint64_t packed(GRand *random, unsigned width, uint64_t (*element)(GRand *, unsigned)) {
    uint64_t word = 0;
    for (unsigned position = 0; position < 64; position += width)
        word |= element(random, width) << position;
    return word;
}

uint64_t random_word(GRand *random) {
    uint32_t dice = g_rand_int(random);
    unsigned detail = dice >> 3;
    switch (dice % 8) {
    case 0: return uniform_word(random) >> detail % 64;
    case 1: return detail % 70;
    case 2:
    case 3: return packed(random, 8U << detail % 4, edge_element);
    case 4: return packed(random, 32U << detail % 2, float_element);
    case 5: return packed(random, 8U << detail % 2, letter_element);
    default: return uniform_word(random);
    }
}

void state_randomize(State *state, GRand *random, uint64_t base) {
    /* Few words, so that operands are often equal, and so that filling is quick. */
    uint64_t words[16];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = random_word(random);
    uint64_t dice = uniform_word(random);
    for (size_t i = 0; i < RES_REGISTER_COUNT + SANDBOX_SIZE / 8; i++) {
        dice = dice * UINT64_C(6364136223846793005) + 1;
        uint64_t word = words[dice >> 60];
        if (i >= RES_REGISTER_COUNT)
            memcpy(&state->bytes[(i - RES_REGISTER_COUNT) * 8], &word, 8);
        else
            state_set(state, (unsigned)i, res_register_is_flag((unsigned)i) ? dice >> 63 : word);
    }
    state_set(state, RES_FLOAT_CONTROL, RES_DEFAULT_FLOAT_CONTROL);
    state->base = base;
    memset(state->forgotten, false, sizeof state->forgotten);
}

typedef struct {
    State *state;
    ResBits slots[RES_SLOT_COUNT];
    bool strayed;
} Run;

static bool locate(Run *run, uint64_t address, size_t *offset) {
    *offset = address - run->state->base;
    run->strayed |= *offset >= SANDBOX_SIZE;
    return *offset < SANDBOX_SIZE;
}

static ResBits load(Run *run, uint64_t address, unsigned width, uint64_t selected) {
    ResBits result = res_bits_exact(0);
    size_t offset = 0;
    for (unsigned i = 0; i < width / 8; i++) {
        if (!(selected >> i & 1) || !locate(run, address + i, &offset))
            continue;
        if (run->state->forgotten[offset])
            result.known &= ~(UINT64_C(0xff) << 8 * i);
        else
            result.value |= (uint64_t)run->state->bytes[offset] << 8 * i;
    }
    return result;
}

static void store(Run *run, uint64_t address, unsigned width, ResBits value, uint64_t selected) {
    size_t offset = 0;
    for (unsigned i = 0; i < width / 8; i++) {
        if (!(selected >> i & 1) || !locate(run, address + i, &offset))
            continue;
        run->state->bytes[offset] = (uint8_t)(value.value >> 8 * i);
        run->state->forgotten[offset] = (uint8_t)(value.known >> 8 * i) != UINT8_MAX;
    }
}

static void repeat(Run *run, const ResIrOp *op, uint64_t to, ResBits from, int64_t count) {
    int64_t direction = count < 0 ? -1 : 1;
    for (int64_t i = 0; i != count && !run->strayed; i += direction) {
        uint64_t distance = (uint64_t)i * (op->width / 8U);
        ResBits element = from;
        if (op->code == RES_IR_MOVE)
            element = load(run, from.value + distance, op->width, UINT8_MAX);
        store(run, to + distance, op->width, element, UINT8_MAX);
    }
}

static void clobber(Run *run, const ResIrOp *op, uint64_t address, uint64_t size) {
    if (op->args[0] == RES_SLOT_NONE)
        memset(run->state->forgotten, true, sizeof run->state->forgotten);
    for (uint64_t i = 0; i < size; i++)
        store(run, address + i, 8, RES_BITS_UNKNOWN, 1);
}

static uint64_t selected_bytes(const Run *run, ResSlot slot) {
    return slot == RES_SLOT_NONE ? UINT8_MAX : run->slots[slot].value;
}

static ResBits run_op(Run *run, const ResIrOp *op) {
    run->slots[RES_SLOT_IMMEDIATE] = res_bits_exact(op->immediate);
    run->slots[RES_SLOT_NONE] = res_bits_exact(0);
    ResBits a = run->slots[op->args[0]];
    ResBits b = run->slots[op->args[1]];
    ResBits c = run->slots[op->args[2]];
    switch (op->code) {
    case RES_IR_UNKNOWN: return res_bits_truncate(RES_BITS_UNKNOWN, op->width);
    case RES_IR_LOAD:
        return load(run, a.value + op->immediate, op->width, selected_bytes(run, op->args[1]));
    case RES_IR_STORE:
        store(run, a.value + op->immediate, op->width, b, selected_bytes(run, op->args[2]));
        break;
    case RES_IR_MOVE:
    case RES_IR_FILL: repeat(run, op, a.value, b, (int64_t)c.value); break;
    case RES_IR_CLOBBER: clobber(run, op, a.value, b.value); break;
    default: return res_operator_apply((ResOperator)op->code, op->width, a, b, c);
    }
    return RES_BITS_UNKNOWN;
}

static uint64_t next_pc(const Run *run, const ResInstruction *instruction) {
    ResBits condition = run->slots[RES_SLOT_CONDITION];
    if (instruction->indirect)
        return run->slots[RES_SLOT_TARGET].value;
    switch (instruction->control) {
    case RES_CONTROL_JUMP:
    case RES_CONTROL_CALL: return instruction->target;
    case RES_CONTROL_BRANCH:
        if (!res_bits_is_exact(condition))
            return 0;
        return condition.value ? instruction->target : res_instruction_end(instruction);
    default: return res_instruction_end(instruction);
    }
}

bool state_run(State *state, const ResInstruction *instruction) {
    Run run = {.state = state};
    memcpy(run.slots, state->registers.slots, sizeof state->registers.slots);
    for (unsigned i = 0; i < instruction->op_count; i++) {
        ResBits result = run_op(&run, &instruction->ops[i]);
        run.slots[instruction->ops[i].out] = result;
    }
    memcpy(state->registers.slots, run.slots, sizeof state->registers.slots);
    state->registers.pc = next_pc(&run, instruction);
    return !run.strayed;
}
