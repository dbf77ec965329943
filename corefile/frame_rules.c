/* Runs the instructions of call frame information, as section 6.4.2 of DWARF 5 describes them. */
#include "corefile/frame_info.h"

#include <dwarf.h>

/* Compilers remember one state at a time. */
enum { MOST_REMEMBERED = 16 };
/* Three instructions have an operand in the low bits of their first byte. */
enum { OPERAND_MASK = 0x3f };

typedef struct {
    const ResFrameEntry *entry;
    ResReader code;
    uint64_t location;
    ResFrameRules rules, initial, remembered[MOST_REMEMBERED];
    size_t depth;
} Program;

static int64_t scaled(const Program *program, uint64_t count) {
    return (int64_t)(count * (uint64_t)program->entry->data_unit);
}

static int64_t read_offset(Program *program, bool is_signed) {
    ResReader *code = &program->code;
    return scaled(program, is_signed ? (uint64_t)res_read_sleb128(code) : res_read_uleb128(code));
}

static ResRule read_register(Program *program) {
    uint64_t number = res_read_uleb128(&program->code);
    return (ResRule){.kind = RES_RULE_REGISTER, .number = (uint32_t)MIN(number, UINT32_MAX)};
}

static ResRule read_expression(Program *program, ResRuleKind kind) {
    ResReader bytes = res_read_part(&program->code, res_read_uleb128(&program->code));
    return (ResRule){.kind = kind, .number = (uint32_t)bytes.left, .expression = bytes.at};
}

static bool change_register(Program *program, unsigned opcode, uint64_t number) {
    bool is_kept = number < G_N_ELEMENTS(program->rules.registers);
    ResRule rule = {0};
    switch (opcode) {
    case DW_CFA_same_value: break;
    case DW_CFA_undefined: rule.kind = RES_RULE_UNDEFINED; break;
    case DW_CFA_restore_extended: rule = is_kept ? program->initial.registers[number] : rule; break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule.kind = RES_RULE_AT_CFA;
        rule.offset = read_offset(program, opcode == DW_CFA_offset_extended_sf);
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule.kind = RES_RULE_CFA;
        rule.offset = read_offset(program, opcode == DW_CFA_val_offset_sf);
        break;
    case DW_CFA_register: rule = read_register(program); break;
    case DW_CFA_expression: rule = read_expression(program, RES_RULE_AT_EXPRESSION); break;
    case DW_CFA_val_expression: rule = read_expression(program, RES_RULE_EXPRESSION); break;
    default: return false;
    }
    if (is_kept)
        program->rules.registers[number] = rule;
    return true;
}

static bool change_cfa(Program *program, unsigned opcode) {
    ResRule *cfa = &program->rules.cfa;
    if (opcode == DW_CFA_def_cfa_expression) {
        *cfa = read_expression(program, RES_RULE_EXPRESSION);
        return true;
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
        *cfa = read_register(program);
    if (cfa->kind != RES_RULE_REGISTER)
        return false;
    if (opcode == DW_CFA_def_cfa_register)
        cfa->number = read_register(program).number;
    else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int64_t)res_read_uleb128(&program->code);
    else
        cfa->offset = read_offset(program, true);
    return true;
}

static bool advance(Program *program, uint64_t count) {
    program->location = res_range(program->location, count * program->entry->code_unit).end;
    return true;
}

static bool step(Program *program) {
    ResReader *code = &program->code;
    unsigned opcode = res_read_unsigned(code, 1), operand = opcode & OPERAND_MASK;
    switch (opcode == operand ? opcode : opcode - operand) {
    case DW_CFA_advance_loc: return advance(program, operand);
    case DW_CFA_advance_loc1: return advance(program, res_read_unsigned(code, 1));
    case DW_CFA_advance_loc2: return advance(program, res_read_unsigned(code, 2));
    case DW_CFA_advance_loc4: return advance(program, res_read_unsigned(code, 4));
    case DW_CFA_offset: return change_register(program, DW_CFA_offset_extended, operand);
    case DW_CFA_restore: return change_register(program, DW_CFA_restore_extended, operand);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression: return change_cfa(program, opcode);
    case DW_CFA_remember_state:
        if (program->depth == MOST_REMEMBERED)
            return false;
        program->remembered[program->depth++] = program->rules;
        return true;
    case DW_CFA_restore_state:
        if (!program->depth)
            return false;
        program->rules = program->remembered[--program->depth];
        return true;
    case DW_CFA_GNU_args_size: res_read_uleb128(code); return true;
    case DW_CFA_nop: return true;
    default: return change_register(program, opcode, res_read_uleb128(code));
    }
}

static bool run(Program *program, ResReader code, uint64_t pc) {
    for (program->code = code; program->code.left && program->location <= pc;)
        if (!step(program))
            return false;
    return !program->code.failed;
}

bool res_frame_rules(const ResFrameEntry *entry, uint64_t pc, ResFrameRules *rules) {
    Program program = {.entry = entry,
                       .location = entry->range.start,
                       .rules.is_signal_return = entry->is_signal_return};
    if (!run(&program, entry->initial, pc))
        return false;
    program.initial = program.rules;
    if (!run(&program, entry->instructions, pc))
        return false;
    *rules = program.rules;
    return true;
}
