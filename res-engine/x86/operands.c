/* Reads and writes of scalar operands. */
#include "x86/lifter.h"

static bool is_high_byte(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

ResRegister res_x86_slot(ZydisRegister name) {
    static const ResRegister first_eight[] = {RES_RAX, RES_RCX, RES_RDX, RES_RBX,
                                              RES_RSP, RES_RBP, RES_RSI, RES_RDI};
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_MASK)
        return (ResRegister)(RES_MASK0 + (name - ZYDIS_REGISTER_K0));
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_ZMM0)
        return res_vector_lane(whole - ZYDIS_REGISTER_ZMM0, 0);
    unsigned number = whole - ZYDIS_REGISTER_RAX;
    return number < G_N_ELEMENTS(first_eight) ? first_eight[number] : (ResRegister)number;
}

static Value sum(Lifter *lifter, unsigned width, Value a, Value b) {
    if (a.kind == VALUE_NONE || b.kind == VALUE_NONE)
        return a.kind == VALUE_NONE ? b : a;
    return binary(lifter, RES_OP_ADD, width, a, b);
}

static Address within_segment(Lifter *lifter, const Operand *operand, unsigned width) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    Address address = {NO_VALUE, (uint64_t)memory->disp.value};
    if (memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP)
        address.offset += lifter->end;
    else if (memory->base != ZYDIS_REGISTER_NONE)
        address.base = old_value(res_x86_slot(memory->base));

    if (memory->index != ZYDIS_REGISTER_NONE) {
        Value index = old_value(res_x86_slot(memory->index));
        if (memory->scale > 1)
            index = binary(lifter, RES_OP_SHL, width, index,
                           constant((uint64_t)__builtin_ctz(memory->scale)));
        address.base = sum(lifter, width, address.base, index);
    }
    return address;
}

Value res_x86_effective_address(Lifter *lifter, const Operand *operand, unsigned width) {
    width = MIN(width, lifter->decoded->instruction.address_width);
    Address address = within_segment(lifter, operand, width);
    return low_bits(lifter, width, sum(lifter, width, address.base, constant(address.offset)));
}

Address res_x86_address(Lifter *lifter, const Operand *operand) {
    Address address = lifter->decoded->instruction.address_width == 64
                          ? within_segment(lifter, operand, 64)
                          : (Address){res_x86_effective_address(lifter, operand, 32), 0};
    if (operand->mem.segment == ZYDIS_REGISTER_FS)
        address.base = sum(lifter, 64, old_value(RES_FS_BASE), address.base);
    else if (operand->mem.segment == ZYDIS_REGISTER_GS)
        address.base = sum(lifter, 64, old_value(RES_GS_BASE), address.base);
    return address;
}

/* So that an operand which is read and then written has its address computed once. */
static Address remembered_address(Lifter *lifter, const Operand *operand) {
    if (lifter->addressed != operand) {
        lifter->address = res_x86_address(lifter, operand);
        lifter->addressed = operand;
    }
    return lifter->address;
}

Value res_x86_read(Lifter *lifter, const Operand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return constant(operand->imm.value.u);
    if (is_memory(operand))
        return load(lifter, operand->size, remembered_address(lifter, operand));
    Value whole = old_value(res_x86_slot(operand->reg.value));
    return is_high_byte(operand->reg.value) ? extract(lifter, 8, whole, 8) : whole;
}

void res_x86_write_register(Lifter *lifter, ResRegister slot, unsigned width, Value value) {
    assign(lifter, slot,
           width < 32 ? insert(lifter, width, new_value(lifter, slot), value, 0)
                      : low_bits(lifter, width, value));
}

void res_x86_write(Lifter *lifter, const Operand *operand, Value value) {
    if (is_memory(operand)) {
        store(lifter, operand->size, remembered_address(lifter, operand), value);
        return;
    }
    ResRegister slot = res_x86_slot(operand->reg.value);
    if (is_mask(operand))
        assign(lifter, slot, value);
    else if (is_high_byte(operand->reg.value))
        assign(lifter, slot, insert(lifter, 8, new_value(lifter, slot), value, 8));
    else
        res_x86_write_register(
            lifter, slot, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value),
            value);
}
