/* Instructions without a row.  They forget all that they may write.  The decoder's word can add to
 * that, but an explicit operand counts as only read just where this file says so. */
#include "x86/lifter.h"

#include <string.h>

/* All the x87 instructions that read a memory operand.  The others write theirs. */
static const char x87_readers[] =
    " fld fild fbld fldcw fldenv frstor fcom fcomp ficom ficomp fadd fiadd fsub fisub fsubr fisubr "
    "fmul fimul fdiv fidiv fdivr fidivr ";
static const char other_readers[] = " crc32 clflush clflushopt clwb cldemote prefetchwt1 ";
/* What these write has a size or place that the operands do not tell. */
static const char unbounded_writers[] =
    " clzero movdir64b enqcmd tilestored enclu enter bts btr btc saveprevssp int ";
static const char state_savers[] = " xsave xsave64 xsavec xsavec64 xsaveopt xsaveopt64 ";
static const char state_loaders[] = " xrstor xrstor64 fxrstor fxrstor64 ";
/* These write vector registers that they do not name. */
static const char hidden_vector_writers[] =
    " encodekey128 encodekey256 aesencwide128kl aesencwide256kl aesdecwide128kl aesdecwide256kl ";

static bool is_among(const Lifter *lifter, const char *names) {
    g_autofree char *word =
        g_strconcat(" ", ZydisMnemonicGetString(lifter->decoded->instruction.mnemonic), " ", NULL);
    return strstr(names, word) != NULL;
}

static bool is_x87(const Lifter *lifter) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    return instruction->mnemonic == ZYDIS_MNEMONIC_FWAIT ||
           (is_legacy(lifter) && instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
            instruction->opcode >= 0xd8 && instruction->opcode <= 0xdf);
}

static bool is_gather_or_scatter(const Lifter *lifter) {
    for (unsigned i = 0; i < lifter->decoded->count; i++)
        if (is_memory(&lifter->operands[i]) &&
            lifter->operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            return true;
    return false;
}

/* Such an instruction writes no explicit operand but its first. */
static bool is_plain_simd(const Lifter *lifter) {
    for (unsigned i = 0; i < lifter->decoded->visible_count; i++) {
        const Operand *operand = &lifter->operands[i];
        if (is_vector(operand) || is_mask(operand) || register_class(operand) == ZYDIS_REGCLASS_MMX)
            return !is_gather_or_scatter(lifter);
    }
    return false;
}

static bool may_write(const Lifter *lifter, unsigned index) {
    const Operand *operand = &lifter->operands[index];
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        return true;
    if (index >= lifter->decoded->visible_count)
        return false;
    if (is_plain_simd(lifter))
        return index == 0;
    if (is_gather_or_scatter(lifter) && is_memory(operand))
        return index == 0;
    return !is_among(lifter, x87_readers) && !is_among(lifter, other_readers) &&
           !is_among(lifter, state_loaders);
}

static void forget_slots(Lifter *lifter, unsigned first, unsigned count) {
    for (unsigned slot = first; slot < first + count; slot++)
        assign(lifter, slot, unknown(lifter, 64));
}

static void forget_register(Lifter *lifter, const Operand *operand) {
    if (is_general(operand) || is_mask(operand))
        forget_slots(lifter, res_x86_slot(operand->reg.value), 1);
    else if (is_vector(operand))
        forget_slots(lifter, res_x86_slot(operand->reg.value),
                     is_legacy(lifter) ? 2 : RES_VECTOR_LANES);
    else if (operand->reg.value == ZYDIS_REGISTER_FS)
        forget_slots(lifter, RES_FS_BASE, 1);
    else if (operand->reg.value == ZYDIS_REGISTER_GS)
        forget_slots(lifter, RES_GS_BASE, 1);
}

static void forget_all_memory(Lifter *lifter) {
    unary(lifter, RES_IR_CLOBBER, 8, NO_VALUE);
}

/* The true size depends on the CPU.  This is the most that the components named in eax take. */
static Value saved_state_size(Lifter *lifter) {
    enum { TILE_COMPONENTS = 3 << 17, SIZE_WITHOUT_TILES = 2824, SIZE_WITH_TILES = 11136 };
    Value tiles = binary(lifter, RES_OP_AND, 32, old_value(RES_RAX), constant(TILE_COMPONENTS));
    return choose(lifter, 16, is_zero(lifter, 32, tiles), constant(SIZE_WITHOUT_TILES),
                  constant(SIZE_WITH_TILES));
}

static void forget_memory(Lifter *lifter, const Operand *operand) {
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN || operand->size == 0 ||
        operand->mem.type != ZYDIS_MEMOP_TYPE_MEM) {
        forget_all_memory(lifter);
        return;
    }
    Address address = res_x86_address(lifter, operand);
    Value start = constant(address.offset);
    if (address.base.kind != VALUE_NONE)
        start = binary(lifter, RES_OP_ADD, 64, address.base, start);
    binary(lifter, RES_IR_CLOBBER, 8, start,
           is_among(lifter, state_savers) ? saved_state_size(lifter)
                                          : constant((operand->size + 7U) / 8));
}

/* The values go unused, but the loads show where the instruction can fault and what it reads. */
static void read_memory(Lifter *lifter, const Operand *operand) {
    if (is_masked(lifter) || !(is_x87(lifter) || is_plain_simd(lifter)))
        return;
    Address address = res_x86_address(lifter, operand);
    for (unsigned left = operand->size; left >= 8;) {
        unsigned width = left >= 64 ? 64 : left >= 32 ? 32 : left >= 16 ? 16 : 8;
        load(lifter, width, address);
        address.offset += width / 8;
        left -= width;
    }
}

static void forget_operands(Lifter *lifter) {
    bool unbounded = is_among(lifter, unbounded_writers);
    if (unbounded)
        forget_all_memory(lifter);
    for (unsigned i = 0; i < lifter->decoded->count; i++) {
        const Operand *operand = &lifter->operands[i];
        bool written = may_write(lifter, i);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && written)
            forget_register(lifter, operand);
        if (!is_memory(operand))
            continue;
        if (written && !unbounded)
            forget_memory(lifter, operand);
        if (!written && i < lifter->decoded->visible_count)
            read_memory(lifter, operand);
        /* String and stack instructions move their pointers. */
        if (i >= lifter->decoded->visible_count && operand->mem.base != ZYDIS_REGISTER_NONE)
            forget_slots(lifter, res_x86_slot(operand->mem.base), 1);
    }
}

static void forget_unnamed_registers(Lifter *lifter) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    ZydisAccessedFlagsMask changed =
        flags ? flags->modified | flags->set_0 | flags->set_1 | flags->undefined : 0;
    /* Compilers keep flags alive across x87 and SIMD code, of which only comparisons set them. */
    if (changed != 0 || !(is_x87(lifter) || is_plain_simd(lifter)))
        res_x86_forget_flags(lifter);
    if (changed & ZYDIS_CPUFLAG_DF)
        assign(lifter, RES_DF, unknown(lifter, 1));

    if (has_repeat_prefix(lifter))
        forget_slots(lifter, RES_RCX, 1);
    if (is_gather_or_scatter(lifter) && is_masked(lifter))
        forget_slots(lifter, res_x86_slot(instruction->avx.mask.reg), 1);
    if (instruction->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT)
        forget_slots(lifter, RES_MASK0, RES_MASK_COUNT);
    if (is_among(lifter, state_loaders))
        forget_slots(lifter, RES_FLOAT_CONTROL, 1);
    if (is_among(lifter, state_loaders) || is_among(lifter, hidden_vector_writers))
        forget_slots(lifter, RES_MASK0, RES_REGISTER_COUNT - RES_MASK0);
}

static bool is_32_bit_system_call(const Lifter *lifter) {
    return lifter->decoded->instruction.mnemonic == ZYDIS_MNEMONIC_INT &&
           (uint8_t)lifter->operands[0].imm.value.u == 0x80;
}

static bool leaves_the_program(const Lifter *lifter) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    /* An aborted transaction leaves no trace but the branch at its xbegin. */
    if (instruction->meta.isa_ext == ZYDIS_ISA_EXT_RTM || is_32_bit_system_call(lifter))
        return false;
    for (unsigned i = 0; i < lifter->decoded->count; i++)
        if (register_class(&lifter->operands[i]) == ZYDIS_REGCLASS_IP &&
            lifter->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return true;
    return (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0;
}

void res_x86_forget(Lifter *lifter) {
    if (leaves_the_program(lifter)) {
        lifter->control = RES_CONTROL_TRAP;
        return;
    }
    forget_operands(lifter);
    forget_unnamed_registers(lifter);
    if (is_32_bit_system_call(lifter)) {
        forget_slots(lifter, RES_RAX, 1);
        forget_slots(lifter, RES_R8, 4);
    }
    if (lifter->decoded->instruction.mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        lifter->control = RES_CONTROL_BRANCH;
        lifter->target = lifter->end + lifter->operands[0].imm.value.u;
        assign(lifter, RES_SLOT_CONDITION, unknown(lifter, 1));
        forget_slots(lifter, RES_RAX, 1);
    }
}
