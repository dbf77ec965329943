/* Unwinding: applies the rules of call frame information, one frame after another. */
#include "corefile/unwind.h"

#include "corefile/frame_info.h"
#include "corefile/private.h"

#include <dwarf.h>
#include <string.h>

/* Each entry takes some 300 bytes; more of them save little, as lookups cluster. */
enum { MAX_CACHED_RULES = 1 << 15 };
/* The longest in common use, a PLT's, has nine. */
enum { MOST_OPERATIONS = 32 };

/* Valid until the next call.  NULL if there are none. */
static const ResFrameRules *rules_at(ResCore *core, uint64_t pc) {
    void *cached;
    if (g_hash_table_lookup_extended(core->frame_rules, GSIZE_TO_POINTER(pc), NULL, &cached))
        return cached;
    if (g_hash_table_size(core->frame_rules) == MAX_CACHED_RULES)
        g_hash_table_remove_all(core->frame_rules);
    ResFrameEntry entry;
    ResFrameRules rules;
    bool found = res_core_frame_entry(core, pc, &entry) && res_frame_rules(&entry, pc, &rules);
    cached = found ? g_memdup2(&rules, sizeof rules) : NULL;
    g_hash_table_insert(core->frame_rules, GSIZE_TO_POINTER(pc), cached);
    return cached;
}

static size_t decode(const ResRule *rule, Dwarf_Op ops[MOST_OPERATIONS]) {
    return res_expression_decode(res_reader(rule->expression, rule->number, 0), ops,
                                 MOST_OPERATIONS);
}

/* Evaluates a rule that depends on nothing but rsp and the pc, as that of a PLT does. */
static bool is_rsp_rule(ResCore *core, uint64_t pc, const ResRule *rule, int64_t *offset) {
    Dwarf_Op ops[MOST_OPERATIONS];
    size_t count = rule->kind == RES_RULE_EXPRESSION ? decode(rule, ops) : 0;
    if (count < 2 || ops[0].atom != DW_OP_breg7 || ops[count - 1].atom != DW_OP_plus)
        return false;
    const ResFrame only_pc = {.pc = pc};
    const ResOperands operands = {.state = &(ResState){.core = core}, .frame = &only_pc};
    ResBits rest = res_expression_value(&operands, ops + 1, count - 2);
    *offset = (int64_t)(ops[0].number + rest.value);
    return res_bits_is_exact(rest);
}

bool res_core_cfa_rule(ResCore *core, uint64_t pc, ResRegister *base, int64_t *offset) {
    const ResFrameRules *rules = rules_at(core, pc);
    if (!rules)
        return false;
    if (rules->cfa.kind == RES_RULE_REGISTER && rules->cfa.number < RES_GENERAL_COUNT) {
        *base = res_dwarf_registers[rules->cfa.number];
        *offset = rules->cfa.offset;
        return true;
    }
    *base = RES_RSP;
    return is_rsp_rule(core, pc, &rules->cfa, offset);
}

bool res_core_save_rule(ResCore *core, uint64_t pc, ResRegister slot, int64_t *offset) {
    int number = 0;
    while (number < RES_GENERAL_COUNT && res_dwarf_registers[number] != slot)
        number++;
    const ResFrameRules *rules = rules_at(core, pc);
    if (!rules || rules->registers[number].kind != RES_RULE_AT_CFA)
        return false;
    *offset = rules->registers[number].offset;
    return true;
}

/* Every rule but the CFA's own starts with the CFA on the stack. */
static ResBits evaluate(const ResOperands *operands, const ResRule *rule, bool is_cfa) {
    Dwarf_Op ops[1 + MOST_OPERATIONS];
    size_t count = 0;
    if (!is_cfa && rule->kind != RES_RULE_REGISTER)
        ops[count++] = (Dwarf_Op){.atom = DW_OP_call_frame_cfa};
    switch (rule->kind) {
    case RES_RULE_REGISTER:
        ops[count++] = (Dwarf_Op){DW_OP_bregx, rule->number, (uint64_t)rule->offset, 0};
        break;
    case RES_RULE_AT_CFA:
    case RES_RULE_CFA:
        ops[count++] = (Dwarf_Op){.atom = DW_OP_plus_uconst, .number = (uint64_t)rule->offset};
        break;
    case RES_RULE_AT_EXPRESSION:
    case RES_RULE_EXPRESSION: {
        size_t decoded = decode(rule, ops + count);
        count = decoded ? count + decoded : 0;
        break;
    }
    default: return RES_BITS_UNKNOWN;
    }
    return rule->kind == RES_RULE_AT_CFA || rule->kind == RES_RULE_AT_EXPRESSION
               ? res_expression_contents(operands, ops, count)
               : res_expression_value(operands, ops, count);
}

static bool is_callee_saved(ResRegister slot) {
    return slot == RES_RBX || slot == RES_RBP || (slot >= RES_R12 && slot <= RES_R15);
}

static ResBits caller_register(const ResOperands *operands, const ResFrameRules *rules,
                               int number) {
    ResRegister slot = res_dwarf_registers[number];
    const ResRule *rule = &rules->registers[number];
    if (rule->kind != RES_RULE_UNCHANGED)
        return evaluate(operands, rule, false);
    if (slot == RES_RSP)
        return operands->cfa;
    return is_callee_saved(slot) ? operands->frame->general[slot] : RES_BITS_UNKNOWN;
}

static ResBits cfa_of(const ResState *state, const ResFrame *frame, const ResFrameRules *rules) {
    return rules ? evaluate(&(ResOperands){.state = state, .frame = frame}, &rules->cfa, true)
                 : RES_BITS_UNKNOWN;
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
    const ResFrameRules *rules = rules_at(state->core, res_frame_pc(frame, is_innermost));
    if (!rules) {
        const Finder *finder = g_slist_nth_data(state->core->caller_finders, 0);
        return finder && finder->find(finder->context, state, frame, is_innermost, caller)
                   ? CALLER_FOUND
                   : CALLER_UNKNOWN;
    }
    const ResRule *return_address = &rules->registers[RES_DWARF_RETURN_ADDRESS];
    if (return_address->kind == RES_RULE_UNDEFINED)
        return CALLER_NONE;

    *caller = (ResFrame){.interrupted = rules->is_signal_return};
    const ResOperands operands = {
        .state = state, .frame = frame, .cfa = cfa_of(state, frame, rules)};
    ResBits pc = evaluate(&operands, return_address, false);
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
