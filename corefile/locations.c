/* Where a local variable is, in a live frame. */
#include "corefile/debug_info.h"
#include "corefile/expression.h"
#include "corefile/scope.h"

#include <dwarf.h>

typedef struct {
    Dwarf_Op *ops;
    size_t count;
} Expression;

/* Empty where @die has none for @linked_pc. */
static Expression expression_at(Dwarf_Die *die, unsigned name, uint64_t linked_pc) {
    Dwarf_Attribute attribute;
    Expression found;
    return dwarf_getlocation_addr(dwarf_attr(die, name, &attribute), linked_pc, &found.ops,
                                  &found.count, 1) == 1
               ? found
               : (Expression){0};
}

/* DWARF's number of the register that is the whole of @expression. */
static bool names_register(Expression expression, uint64_t *number) {
    if (expression.count != 1)
        return false;
    const Dwarf_Op *op = expression.ops;
    *number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

static ResBits frame_base(const ResOperands *operands, const ResFunction *function,
                          uint64_t linked_pc) {
    while (function->host)
        function = function->host;
    Dwarf_Die die = ((const ResDwarfFunction *)function)->die;
    Expression base = expression_at(&die, DW_AT_frame_base, linked_pc);
    uint64_t number;
    if (names_register(base, &number) && number < RES_GENERAL_COUNT)
        return operands->frame->general[res_dwarf_registers[number]];
    return res_expression_value(operands, base.ops, base.count);
}

static ResLocation in_register(const ResOperands *operands, bool is_innermost, uint64_t number) {
    if (number < RES_GENERAL_COUNT) {
        ResRegister slot = res_dwarf_registers[number];
        return (ResLocation){RES_LOCATION_REGISTER, slot, operands->frame->general[slot]};
    }
    if (number - RES_DWARF_XMM0 >= RES_DWARF_XMM_COUNT || !is_innermost)
        return (ResLocation){.kind = RES_LOCATION_UNKNOWN};
    ResRegister slot = res_vector_lane((unsigned)number - RES_DWARF_XMM0, 0);
    return (ResLocation){RES_LOCATION_REGISTER, slot, operands->state->registers->slots[slot]};
}

static ResLocation in_memory(const ResState *state, uint64_t address, const ResType *type) {
    bool fits = type->size - 1 < sizeof(uint64_t);
    return (ResLocation){RES_LOCATION_MEMORY, address,
                         fits ? res_state_load(state, address, (unsigned)type->size)
                              : RES_BITS_UNKNOWN};
}

static ResLocation evaluate(const ResOperands *operands, bool is_innermost, Expression expression,
                            const ResType *type) {
    uint64_t number;
    if (names_register(expression, &number))
        return in_register(operands, is_innermost, number);
    unsigned last = expression.ops[expression.count - 1].atom;
    if (last == DW_OP_piece || last == DW_OP_bit_piece || last == DW_OP_implicit_pointer)
        return (ResLocation){.kind = RES_LOCATION_NONE};
    bool is_value = last == DW_OP_stack_value;
    ResBits bits = res_expression_value(operands, expression.ops, expression.count - is_value);
    if (!res_bits_is_exact(bits))
        return (ResLocation){.kind = RES_LOCATION_UNKNOWN};
    return is_value ? (ResLocation){RES_LOCATION_COMPUTED, 0, bits}
                    : in_memory(operands->state, bits.value, type);
}

static ResLocation find_location(ResScope *scope, size_t index, ResDwarfVariable *variable) {
    const ResLiveFrame *frame = res_scope_live_frame(scope, index);
    const ResType *type = res_variable_type(&variable->public);
    uint64_t number, bias = variable->info->module->public.bias;
    if (!frame)
        return (ResLocation){.kind = RES_LOCATION_UNKNOWN};
    Expression expression = expression_at(&variable->die, DW_AT_location, frame->public.pc - bias);
    if (!expression.count)
        return res_die_number(&variable->die, DW_AT_const_value, &number)
                   ? (ResLocation){RES_LOCATION_COMPUTED, 0, res_bits_exact(number)}
                   : (ResLocation){.kind = RES_LOCATION_NONE};
    if (expression.ops->atom == DW_OP_addrx &&
        res_die_fixed_address(variable->info, &variable->die, &number))
        return in_memory(&scope->state, number, type);

    ResOperands operands = {.state = &scope->state, .frame = &frame->registers, .bias = bias};
    if (frame->public.cfa)
        operands.cfa = res_bits_exact(frame->public.cfa);
    operands.frame_base = frame_base(&operands, variable->public.function, frame->public.pc - bias);
    return evaluate(&operands, index == 0, expression, type);
}

ResLocation res_scope_locate(ResScope *scope, size_t index, const ResVariable *variable) {
    ResLocation location = find_location(scope, index, (ResDwarfVariable *)variable);
    uint64_t size = res_variable_type(variable)->size;
    location.bits = size - 1 < sizeof(uint64_t)
                        ? res_bits_truncate(location.bits, 8 * (unsigned)size)
                        : RES_BITS_UNKNOWN;
    return location;
}
