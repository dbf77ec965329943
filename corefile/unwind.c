/* Unwinding.  libdw finds the rules; they are applied here, since libdwfl takes time quadratic in
 * the number of frames and loses rbx. */
#include "corefile/unwind.h"

#include "corefile/expression.h"
#include "corefile/private.h"

#include <dwarf.h>
#include <string.h>

static Dwarf_Frame *find_rules(const ResCore *core, uint64_t pc) {
    ResLoadedModule *module = res_loaded_module(res_core_module_at(core, pc));
    if (!module || !module->image)
        return NULL;
    if (!module->sought_cfi)
        module->cfi = dwarf_getcfi_elf(res_image_elf(module->image));
    module->sought_cfi = true;
    Dwarf_Frame *rules;
    uint64_t linked = pc - module->public.bias;
    /* Code built without unwind tables may still have .debug_frame. */
    return dwarf_cfi_addrframe(module->cfi, linked, &rules) == 0 ||
                   dwarf_cfi_addrframe(dwarf_getcfi(res_module_dwarf(core, module)), linked,
                                       &rules) == 0
               ? rules
               : NULL;
}

/* Each entry takes some 400 bytes; more of them save little, as lookups cluster. */
enum { MAX_CACHED_RULES = 1 << 15 };

/* Valid until the next call. */
static Dwarf_Frame *rules_at(ResCore *core, uint64_t pc) {
    void *rules;
    if (!g_hash_table_lookup_extended(core->frame_rules, GSIZE_TO_POINTER(pc), NULL, &rules)) {
        if (g_hash_table_size(core->frame_rules) == MAX_CACHED_RULES)
            g_hash_table_remove_all(core->frame_rules);
        rules = find_rules(core, pc);
        g_hash_table_insert(core->frame_rules, GSIZE_TO_POINTER(pc), rules);
    }
    return rules;
}

/* Evaluates a rule that depends on nothing but rsp and the pc, as that of a PLT does. */
static bool is_rsp_rule(const ResCore *core, uint64_t pc, const Dwarf_Op *ops, size_t count,
                        int64_t *offset) {
    if (count < 2 || ops[0].atom != DW_OP_breg7 || ops[count - 1].atom != DW_OP_plus)
        return false;
    const ResFrame only_pc = {.pc = pc};
    ResBits rest = res_expression_value(core, &only_pc, RES_BITS_UNKNOWN, ops + 1, count - 2);
    *offset = (int64_t)(ops[0].number + rest.value);
    return res_bits_is_exact(rest);
}

bool res_core_cfa_rule(ResCore *core, uint64_t pc, ResRegister *base, int64_t *offset) {
    Dwarf_Frame *rules = rules_at(core, pc);
    Dwarf_Op *ops;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0)
        return false;
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < RES_GENERAL_COUNT) {
        *base = res_dwarf_registers[ops[0].number];
        *offset = (int64_t)ops[0].number2;
        return true;
    }
    *base = RES_RSP;
    return is_rsp_rule(core, pc, ops, count, offset);
}

static bool is_callee_saved(ResRegister slot) {
    return slot == RES_RBX || slot == RES_RBP || (slot >= RES_R12 && slot <= RES_R15);
}

static ResBits caller_register(const ResCore *core, Dwarf_Frame *rules, const ResFrame *frame,
                               ResBits cfa, int number) {
    ResRegister slot = res_dwarf_registers[number];
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0)
        return RES_BITS_UNKNOWN;
    if (count)
        return res_expression_contents(core, frame, cfa, ops, count);
    if (slot == RES_RSP)
        return cfa;
    /* libdw's defaults have rax where rbx belongs, so an untouched rbx reads as undefined. */
    bool is_unchanged = !ops || slot == RES_RBX;
    return is_unchanged && is_callee_saved(slot) ? frame->general[slot] : RES_BITS_UNKNOWN;
}

typedef enum { CALLER_FOUND, CALLER_NONE, CALLER_UNKNOWN } Outcome;

static Outcome find_caller(ResCore *core, const ResFrame *frame, bool pc_is_exact,
                           ResFrame *caller) {
    /* A call may be the last instruction of its function. */
    Dwarf_Frame *rules = rules_at(core, pc_is_exact ? frame->pc : frame->pc - 1);
    if (!rules)
        return CALLER_UNKNOWN;
    *caller = (ResFrame){0};
    int column = dwarf_frame_info(rules, NULL, NULL, &caller->interrupted);
    Dwarf_Op storage[3], *pc_ops, *cfa_ops;
    size_t pc_count, cfa_count;
    if (dwarf_frame_register(rules, column, storage, &pc_ops, &pc_count) != 0 ||
        dwarf_frame_cfa(rules, &cfa_ops, &cfa_count) != 0)
        return CALLER_UNKNOWN;
    if (!pc_count)
        return pc_ops ? CALLER_NONE : CALLER_UNKNOWN;

    ResBits cfa = res_expression_value(core, frame, RES_BITS_UNKNOWN, cfa_ops, cfa_count);
    ResBits pc = res_expression_contents(core, frame, cfa, pc_ops, pc_count);
    caller->pc = pc.value;
    if (caller->interrupted)
        caller->context = frame->general[RES_RSP].value;
    for (int number = 0; number < RES_GENERAL_COUNT; number++) {
        ResRegister slot = res_dwarf_registers[number];
        if (caller->interrupted || slot == RES_RSP || is_callee_saved(slot))
            caller->general[slot] = caller_register(core, rules, frame, cfa, number);
    }
    return res_bits_is_exact(pc) && res_bits_is_exact(caller->general[RES_RSP]) ? CALLER_FOUND
                                                                                : CALLER_UNKNOWN;
}

static bool is_executable(const ResCore *core, uint64_t pc) {
    const ResMapping *mapping = res_core_mapping_at(core, pc);
    return mapping && mapping->executable;
}

GArray *res_core_unwind(ResCore *core, const ResRegisters *registers, size_t limit,
                        bool *complete) {
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ResFrame));
    g_autoptr(GHashTable) contexts = g_hash_table_new(NULL, NULL);
    ResFrame frame = {.pc = registers->pc}, caller;
    memcpy(frame.general, registers->slots, sizeof frame.general);
    Outcome outcome;
    for (;; frame = caller) {
        g_array_append_val(frames, frame);
        outcome = is_executable(core, frame.pc)
                      ? find_caller(core, &frame, frames->len == 1 || frame.interrupted, &caller)
                      : CALLER_UNKNOWN;
        if (outcome != CALLER_FOUND || frames->len >= limit || !is_executable(core, caller.pc))
            break;
        /* A handler may run on another stack, so there only a repeat shows a cycle. */
        if (caller.interrupted ? !g_hash_table_add(contexts, GSIZE_TO_POINTER(caller.context))
                               : caller.general[RES_RSP].value <= frame.general[RES_RSP].value)
            break;
    }
    if (complete)
        *complete = outcome == CALLER_NONE;
    return frames;
}
