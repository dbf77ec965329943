#include "x86/unit_private.h"

#include "ir/machine_private.h"
#include "x86/lifter.h"

enum { DEFAULT_X87_CONTROL = 0x37f };

/* The components of XSAVE state, up to those of AMX, with their places in Intel's standard form. */
enum {
    SSE = 1,
    AVX = 2,
    MASKS = 5,
    UPPER_HALVES = 6,
    UPPER_REGISTERS = 7,
    LEGACY_SIZE = 512,
    HEADER_SIZE = 64
};
static const struct {
    unsigned offset, size;
} components[] = {[AVX] = {576, 256}, {960, 64},    {1024, 64}, {1088, 64},
                  {1152, 512},        {1664, 1024}, {0, 0},     {2688, 8}};

uint64_t res_xsave_size(uint64_t mask, bool compact) {
    uint64_t size = LEGACY_SIZE + HEADER_SIZE;
    for (unsigned i = AVX; i < G_N_ELEMENTS(components); i++)
        if (mask >> i & 1)
            size = (compact ? size : components[i].offset) + components[i].size;
    return size;
}

void res_unit_init(ResUnit *unit, uint64_t xcr0, ResCpuid *cpuid, void *context) {
    *unit = (ResUnit){.x87.control = DEFAULT_X87_CONTROL,
                      .saved = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                      .xcr0 = xcr0,
                      .cpuid = cpuid,
                      .context = context};
}

void res_unit_deinit(ResUnit *unit) {
    g_hash_table_destroy(unit->saved);
}

static uint64_t value_of(const UnitStep *step, ZydisRegister name, uint64_t next_pc) {
    return name == ZYDIS_REGISTER_NONE  ? 0
           : name == ZYDIS_REGISTER_RIP ? next_pc
                                        : step->slots[res_x86_slot(name)].value;
}

static void find_memory_operand(UnitStep *step, uint64_t next_pc) {
    for (const Operand *operand = step->decoded->operands;
         operand < step->decoded->operands + step->decoded->visible_count; operand++) {
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        step->size = operand->size / 8U;
        step->address =
            value_of(step, operand->mem.base, next_pc) +
            value_of(step, operand->mem.index, next_pc) * operand->mem.scale +
            (uint64_t)operand->mem.disp.value +
            (operand->mem.segment == ZYDIS_REGISTER_FS ? step->slots[RES_FS_BASE].value : 0);
    }
}

static unsigned component_of(unsigned slot) {
    if (slot < RES_VECTOR0)
        return slot == RES_FLOAT_CONTROL ? SSE : MASKS;
    unsigned lane = (slot - RES_VECTOR0) % RES_VECTOR_LANES;
    return slot >= res_vector_lane(16, 0) ? UPPER_REGISTERS
           : lane < 2                     ? SSE
           : lane < 4                     ? AVX
                                          : UPPER_HALVES;
}

/* What a CPU leaves in the area varies, so there it is unknown, and the registers are kept aside.
 */
static bool save_or_restore(ResUnit *unit, ResMachine *machine, const UnitStep *step) {
    bool is_legacy = step->name[0] == 'f';
    uint64_t mask = is_legacy ? 1U << SSE : step->slots[RES_RAX].value & unit->xcr0;
    gpointer area = GSIZE_TO_POINTER(step->address);
    if (strstr(step->name, "save")) {
        g_hash_table_insert(unit->saved, area,
                            g_memdup2(&machine->registers, sizeof(ResRegisters)));
        res_memory_forget(
            step->memory,
            res_range(step->address,
                      is_legacy ? LEGACY_SIZE
                                : res_xsave_size(mask, g_str_has_prefix(step->name, "xsavec"))));
        return true;
    }
    const ResRegisters *saved = g_hash_table_lookup(unit->saved, area);
    for (unsigned slot = RES_FLOAT_CONTROL; saved && slot < RES_REGISTER_COUNT; slot++)
        if (mask >> component_of(slot) & 1)
            step->slots[slot] = saved->slots[slot];
    return saved;
}

static bool ask_cpu(ResUnit *unit, const UnitStep *step) {
    static const ResRegister outputs[] = {RES_RAX, RES_RBX, RES_RCX, RES_RDX};
    uint32_t answer[4];
    unit->cpuid(unit->context, (uint32_t)step->slots[RES_RAX].value,
                (uint32_t)step->slots[RES_RCX].value, answer);
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        step->slots[outputs[i]] = res_bits_exact(answer[i]);
    return true;
}

/* The number is unknown, and the carry says that there was one to be had. */
static bool draw_random(ResMachine *machine, const ResInstruction *instruction) {
    if (!res_machine_walk(machine, instruction, &(ResRun){0}))
        return false;
    for (unsigned flag = RES_CF; flag <= RES_LESS; flag++)
        machine->slots[flag] = res_bits_exact(flag == RES_CF);
    return true;
}

/* After a multiplication the carry tells the overflow. */
static bool test_overflow(ResMachine *machine, const ResInstruction *instruction) {
    ResBits *slots = machine->slots, sign = slots[RES_SF], less = slots[RES_LESS];
    if (!res_bits_is_exact(sign) && !res_bits_is_exact(less)) {
        slots[RES_SF] = res_bits_exact(0);
        slots[RES_LESS] = slots[RES_CF];
    }
    ResRun run = {.guarded = true};
    bool ran = res_machine_walk(machine, instruction, &run) &&
               res_machine_complete(machine, instruction, &run);
    slots[RES_SF] = sign;
    slots[RES_LESS] = less;
    return ran;
}

static bool run_step(ResUnit *unit, ResMachine *machine, const ResInstruction *instruction,
                     const UnitStep *step) {
    switch (step->decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CPUID: return ask_cpu(unit, step);
    case ZYDIS_MNEMONIC_XGETBV:
        step->slots[RES_RAX] = res_bits_exact((uint32_t)unit->xcr0);
        step->slots[RES_RDX] = res_bits_exact(unit->xcr0 >> 32);
        return true;
    /* Without a shadow stack, these do nothing. */
    case ZYDIS_MNEMONIC_RDSSPD:
    case ZYDIS_MNEMONIC_RDSSPQ: return true;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP: return res_machine_walk(machine, instruction, &(ResRun){0});
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED: return draw_random(machine, instruction);
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XRSTOR: return save_or_restore(unit, machine, step);
    default: return res_x87_run(&unit->x87, step);
    }
}

static ResRange find_touched(ResMachine *machine, const ResInstruction *instruction) {
    g_autofree ResOpValues *values = g_new(ResOpValues, instruction->op_count);
    res_machine_inspect(machine, instruction, values);
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].code == RES_IR_CLOBBER)
            return res_range(values[i].args[0].value, values[i].args[1].value);
        else if (instruction->ops[i].code == RES_IR_STORE)
            return res_range(values[i].address.value, instruction->ops[i].width / 8U);
    return (ResRange){0};
}

bool res_unit_run(ResUnit *unit, ResMachine *machine, const ResCore *core,
                  const ResInstruction *instruction, ResRange *touched) {
    *touched = find_touched(machine, instruction);
    if (instruction->tests_overflow)
        return test_overflow(machine, instruction);
    uint8_t bytes[RES_MAX_INSTRUCTION_LENGTH];
    Decoded decoded;
    if (!res_x86_decode(bytes, res_core_read(core, instruction->address, sizeof bytes, bytes),
                        &decoded))
        return false;
    UnitStep step = {.decoded = &decoded,
                     .name = ZydisMnemonicGetString(decoded.instruction.mnemonic),
                     .slots = machine->slots,
                     .memory = machine->memory};
    find_memory_operand(&step, res_instruction_end(instruction));

    if (!run_step(unit, machine, instruction, &step))
        return false;
    machine->pc = res_instruction_end(instruction);
    return true;
}

const char *res_unit_name(const ResCore *core, const ResInstruction *instruction) {
    uint8_t bytes[RES_MAX_INSTRUCTION_LENGTH];
    Decoded decoded;
    return res_x86_decode(bytes, res_core_read(core, instruction->address, sizeof bytes, bytes),
                          &decoded)
               ? ZydisMnemonicGetString(decoded.instruction.mnemonic)
               : "an instruction";
}
