/* Unwinding.  libdw finds the rules; they are applied here, since libdwfl takes time quadratic in
 * the number of frames and loses rbx. */
#include "corefile/unwind.h"

#include "corefile/expression.h"
#include "corefile/private.h"

#include <dwarf.h>
#include <string.h>

static Dwarf_Frame *find_rules(ResCore *core, uint64_t pc) {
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
static bool is_rsp_rule(ResCore *core, uint64_t pc, const Dwarf_Op *ops, size_t count,
                        int64_t *offset) {
    if (count < 2 || ops[0].atom != DW_OP_breg7 || ops[count - 1].atom != DW_OP_plus)
        return false;
    const ResFrame only_pc = {.pc = pc};
    const ResOperands operands = {.state = &(ResState){.core = core}, .frame = &only_pc};
    ResBits rest = res_expression_value(&operands, ops + 1, count - 2);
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

bool res_core_save_rule(ResCore *core, uint64_t pc, ResRegister slot, int64_t *offset) {
    int number = 0;
    while (number < RES_GENERAL_COUNT && res_dwarf_registers[number] != slot)
        number++;
    Dwarf_Frame *rules = rules_at(core, pc);
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (!rules || dwarf_frame_register(rules, number, storage, &ops, &count) != 0 || count != 2 ||
        ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = (int64_t)ops[1].number;
    return true;
}

static bool is_callee_saved(ResRegister slot) {
    return slot == RES_RBX || slot == RES_RBP || (slot >= RES_R12 && slot <= RES_R15);
}

static ResBits caller_register(const ResOperands *operands, Dwarf_Frame *rules, int number) {
    ResRegister slot = res_dwarf_registers[number];
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0)
        return RES_BITS_UNKNOWN;
    if (count)
        return res_expression_contents(operands, ops, count);
    if (slot == RES_RSP)
        return operands->cfa;
    /* libdw's defaults have rax where rbx belongs, so an untouched rbx reads as undefined. */
    bool is_unchanged = !ops || slot == RES_RBX;
    return is_unchanged && is_callee_saved(slot) ? operands->frame->general[slot]
                                                 : RES_BITS_UNKNOWN;
}

static ResBits cfa_of(const ResState *state, const ResFrame *frame, Dwarf_Frame *rules) {
    Dwarf_Op *ops;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0)
        return RES_BITS_UNKNOWN;
    return res_expression_value(&(ResOperands){.state = state, .frame = frame}, ops, count);
}

ResBits res_frame_cfa(const ResState *state, const ResFrame *frame, bool is_innermost) {
    return cfa_of(state, frame, rules_at(state->core, res_frame_pc(frame, is_innermost)));
}

typedef struct {
    ResCallerFinder *find;
    void *context;
} Finder;

void res_core_add_caller_finder(ResCore *core, ResCallerFinder *find, void *context) {
    core->caller_finders =
        g_slist_append(core->caller_finders, g_memdup2(&(Finder){find, context}, sizeof(Finder)));
}

void res_core_remove_caller_finder(ResCore *core, void *context) {
    GSList *link = core->caller_finders;
    while (((const Finder *)link->data)->context != context)
        link = link->next;
    g_free(link->data);
    core->caller_finders = g_slist_delete_link(core->caller_finders, link);
}

typedef enum { CALLER_FOUND, CALLER_NONE, CALLER_UNKNOWN } Outcome;

static Outcome find_caller(const ResState *state, const ResFrame *frame, bool is_innermost,
                           ResFrame *caller) {
    /* A call may be the last instruction of its function. */
    Dwarf_Frame *rules = rules_at(state->core, res_frame_pc(frame, is_innermost));
    if (!rules) {
        const Finder *finder = g_slist_nth_data(state->core->caller_finders, 0);
        return finder && finder->find(finder->context, state, frame, is_innermost, caller)
                   ? CALLER_FOUND
                   : CALLER_UNKNOWN;
    }
    *caller = (ResFrame){0};
    int column = dwarf_frame_info(rules, NULL, NULL, &caller->interrupted);
    Dwarf_Op storage[3], *pc_ops;
    size_t pc_count;
    if (dwarf_frame_register(rules, column, storage, &pc_ops, &pc_count) != 0)
        return CALLER_UNKNOWN;
    if (!pc_count)
        return pc_ops ? CALLER_NONE : CALLER_UNKNOWN;

    const ResOperands operands = {
        .state = state, .frame = frame, .cfa = cfa_of(state, frame, rules)};
    ResBits pc = res_expression_contents(&operands, pc_ops, pc_count);
    caller->pc = pc.value;
    if (caller->interrupted)
        caller->context = frame->general[RES_RSP].value;
    for (int number = 0; number < RES_GENERAL_COUNT; number++) {
        ResRegister slot = res_dwarf_registers[number];
        if (caller->interrupted || slot == RES_RSP || is_callee_saved(slot))
            caller->general[slot] = caller_register(&operands, rules, number);
    }
    return res_bits_is_exact(pc) && res_bits_is_exact(caller->general[RES_RSP]) ? CALLER_FOUND
                                                                                : CALLER_UNKNOWN;
}

static bool is_executable(const ResCore *core, uint64_t pc) {
    const ResMapping *mapping = res_core_mapping_at(core, pc);
    return mapping && mapping->executable;
}

/* A handler may run on another stack, so across a signal the stack pointer may fall. */
static bool can_be_caller(const ResCore *core, const ResFrame *frame, const ResFrame *caller) {
    return is_executable(core, caller->pc) &&
           (caller->interrupted || caller->general[RES_RSP].value > frame->general[RES_RSP].value);
}

ResFrame res_frame_innermost(const ResRegisters *registers) {
    ResFrame frame = {.pc = registers->pc};
    memcpy(frame.general, registers->slots, sizeof frame.general);
    return frame;
}

bool res_frame_caller(const ResState *state, const ResFrame *frame, bool is_innermost,
                      ResFrame *caller) {
    return find_caller(state, frame, is_innermost, caller) == CALLER_FOUND &&
           can_be_caller(state->core, frame, caller);
}

GArray *res_core_unwind(ResCore *core, const ResRegisters *registers, size_t limit,
                        bool *complete) {
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ResFrame));
    g_autoptr(GHashTable) contexts = g_hash_table_new(NULL, NULL);
    const ResState state = {.core = core, .registers = registers};
    ResFrame frame = res_frame_innermost(registers), caller;
    Outcome outcome;
    for (;; frame = caller) {
        g_array_append_val(frames, frame);
        outcome = is_executable(core, frame.pc)
                      ? find_caller(&state, &frame, frames->len == 1, &caller)
                      : CALLER_UNKNOWN;
        if (outcome != CALLER_FOUND || frames->len >= MIN(limit, RES_MAX_FRAMES) ||
            !can_be_caller(core, &frame, &caller))
            break;
        /* Across signals, only a repeat shows a cycle. */
        if (caller.interrupted && !g_hash_table_add(contexts, GSIZE_TO_POINTER(caller.context)))
            break;
    }
    if (complete)
        *complete = outcome == CALLER_NONE;
    return frames;
}
