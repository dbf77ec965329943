/* Whether a callee can return.  The search stops at the first way out, so it is cheap for those
 * that do. */
#include "corefile/symbols.h"
#include "flow/private.h"

/* A callee that takes longer to search is taken to return. */
enum { MAX_SEARCHED_INSTRUCTIONS = 400, MAX_NESTING = 3 };

/* Those whose code cannot show it: they leave by an indirect jump, or are not bound yet.  All these
 * names are reserved to the implementation. */
static const char *const never_returning[] = {
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "pthread_exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert_fail",
    "__stack_chk_fail",
    "_Unwind_Resume",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_bad_cast",
    "__cxa_bad_typeid",
    "__cxa_throw_bad_array_new_length",
    "_ZSt9terminatev",
    NULL,
};

static bool is_named_never_returning(const char *name) {
    /* The second is the std::__throw_ family. */
    return g_strv_contains(never_returning, name) ||
           g_pattern_match_simple("_ZSt??__throw_*", name);
}

static bool is_never_returning_library_function(ResFlow *flow, uint64_t address) {
    const ResModule *module = res_core_module_at(flow->core, address);
    ResSymbol symbol;
    return module && module->is_runtime && res_core_symbol_at(flow->core, address, &symbol) &&
           symbol.range.start == address && is_named_never_returning(symbol.name);
}

/* Where a jump or call goes.  0 if unknown; @dead_end says that nothing comes back from there. */
static uint64_t destination(ResFlow *flow, const ResInstruction *transfer, bool *dead_end) {
    *dead_end = false;
    if (!transfer->indirect)
        return transfer->target;
    Binding binding;
    if (!res_flow_binding(flow, res_transfer_slot(transfer), &binding))
        return 0;
    *dead_end = binding.awaited ? is_named_never_returning(binding.awaited)
                                : is_never_returning_library_function(flow, binding.target);
    return binding.awaited ? 0 : binding.target;
}

bool res_is_internal_call(const Function *function, const ResInstruction *call) {
    return !call->indirect && (call->target == res_instruction_end(call)
                                   ? !function || call->target != function->range.end
                                   : function && call->target != function->range.start &&
                                         res_range_contains(function->range, call->target));
}

static bool call_may_return(ResFlow *flow, const ResInstruction *call, unsigned nesting);

typedef struct {
    ResFlow *flow;
    unsigned nesting;
    GArray *pending; /* of addresses */
} Search;

static void visit(Search *search, uint64_t address) {
    g_array_append_val(search->pending, address);
}

static bool step_over_call(Search *search, const ResInstruction *call) {
    ResFlow *flow = search->flow;
    Function *function = res_function_at(flow, call->address);
    uint64_t pad, next = res_instruction_end(call);
    if (res_is_internal_call(function, call) ||
        !res_function_landing_pad(flow, function, call, &pad))
        return false;
    if (pad)
        visit(search, pad);
    if (function && next == function->range.end)
        return true;
    /* Compilers that know a call will not return leave padding after it.  Asking only then keeps
     * this search from spreading over the whole program. */
    const ResInstruction *after = res_code_at(flow->code, next);
    if (!after || !after->padding || call_may_return(flow, call, search->nesting + 1))
        visit(search, next);
    return true;
}

/* Queues what follows @instruction.  False if that may be the caller. */
static bool step(Search *search, const ResInstruction *instruction) {
    switch (instruction->control) {
    case RES_CONTROL_RETURN: return false;
    case RES_CONTROL_TRAP: return true;
    case RES_CONTROL_CALL: return step_over_call(search, instruction);
    case RES_CONTROL_JUMP:
    case RES_CONTROL_BRANCH: {
        bool dead_end;
        uint64_t target = destination(search->flow, instruction, &dead_end);
        if (!dead_end)
            visit(search, target);
        break;
    }
    default: break;
    }
    if (res_may_fall_through(instruction))
        visit(search, res_instruction_end(instruction));
    return true;
}

static bool finds_way_out(ResFlow *flow, uint64_t entry, unsigned nesting) {
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Search search = {flow, nesting, pending};
    visit(&search, entry);
    while (pending->len) {
        uint64_t address = g_array_index(pending, uint64_t, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(address)))
            continue;
        const ResInstruction *instruction = res_code_at(flow->code, address);
        if (!instruction || g_hash_table_size(seen) > MAX_SEARCHED_INSTRUCTIONS ||
            !step(&search, instruction))
            return true;
    }
    return false;
}

static bool call_may_return(ResFlow *flow, const ResInstruction *call, unsigned nesting) {
    bool dead_end;
    uint64_t target = destination(flow, call, &dead_end);
    if (dead_end || !target || nesting > MAX_NESTING)
        return !dead_end;
    void *key = GSIZE_TO_POINTER(target), *answer;
    if (g_hash_table_lookup_extended(flow->callee_returns, key, NULL, &answer))
        return GPOINTER_TO_INT(answer);
    bool returns = finds_way_out(flow, target, nesting);
    /* A nested search is cut shorter, so keeping its answer would let the order of questions
     * change the graph. */
    if (!nesting)
        g_hash_table_insert(flow->callee_returns, key, GINT_TO_POINTER(returns));
    return returns;
}

bool res_flow_call_may_return(ResFlow *flow, const ResInstruction *call) {
    return call_may_return(flow, call, 0);
}
