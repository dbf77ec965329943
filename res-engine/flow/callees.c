/* What a caller needs to know of a callee: whether it can return, and what it leaves alone.  Both
 * searches give up early on most callees, and so cost much less than recovering them. */
#include "corefile/symbols.h"
#include "flow/private.h"

/* A callee that takes longer to search is taken to return, and to change all that it may. */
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
    GHashTable *seen;
} Search;

static void visit(Search *search, uint64_t address) {
    if (g_hash_table_add(search->seen, GSIZE_TO_POINTER(address)))
        g_array_append_val(search->pending, address);
}

static void search_init(Search *search, ResFlow *flow, uint64_t entry, unsigned nesting) {
    *search = (Search){flow, nesting, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                       g_hash_table_new(NULL, NULL)};
    visit(search, entry);
}

static void search_deinit(Search *search) {
    g_array_unref(search->pending);
    g_hash_table_unref(search->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_deinit)

/* False at the end.  @instruction is NULL where the search cannot go on. */
static bool take_next(Search *search, const ResInstruction **instruction) {
    GArray *pending = search->pending;
    if (!pending->len)
        return false;
    uint64_t address = g_array_index(pending, uint64_t, pending->len - 1);
    g_array_set_size(pending, pending->len - 1);
    *instruction = g_hash_table_size(search->seen) > MAX_SEARCHED_INSTRUCTIONS
                       ? NULL
                       : res_code_at(search->flow->code, address);
    return true;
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
    case RES_CONTROL_TRAP:
        return !res_is_resumable_trap(res_function_at(search->flow, instruction->address),
                                      instruction);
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
    g_auto(Search) search;
    search_init(&search, flow, entry, nesting);
    for (const ResInstruction *instruction; take_next(&search, &instruction);)
        if (!instruction || !step(&search, instruction))
            return true;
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

static uint16_t written_by(const ResInstruction *instruction) {
    uint16_t written = 0;
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out < RES_GENERAL_COUNT)
            written |= 1U << instruction->ops[i].out;
    return written;
}

static uint16_t written_from(ResFlow *flow, uint64_t entry) {
    g_auto(Search) search;
    search_init(&search, flow, entry, 0);
    uint16_t written = 0;
    for (const ResInstruction *instruction; take_next(&search, &instruction);) {
        if (!instruction || (instruction->indirect && instruction->control != RES_CONTROL_RETURN))
            return UINT16_MAX;
        written |= written_by(instruction);
        if (instruction->control == RES_CONTROL_CALL) {
            const Function *function = res_function_at(flow, instruction->address);
            if (!function || function->lsda || res_is_internal_call(function, instruction))
                return UINT16_MAX;
        }
        if (instruction->control == RES_CONTROL_CALL || res_is_direct_jump(instruction))
            visit(&search, instruction->target);
        if (res_may_fall_through(instruction) || instruction->padding)
            visit(&search, res_instruction_end(instruction));
    }
    return written;
}

uint16_t res_flow_call_spares(ResFlow *flow, const ResInstruction *call) {
    if (call->indirect)
        return 0;
    void *key = GSIZE_TO_POINTER(call->target), *written;
    if (!g_hash_table_lookup_extended(flow->callee_writes, key, NULL, &written)) {
        written = GUINT_TO_POINTER(written_from(flow, call->target));
        g_hash_table_insert(flow->callee_writes, key, written);
    }
    return ~GPOINTER_TO_UINT(written);
}
