/* The bounds of functions, from call frame information or else from symbols. */
#include "corefile/symbols.h"
#include "flow/private.h"
#include "x86/abi.h"
#include "x86/jumps.h"

#include <string.h>

static ResReader code_in(const ResFlow *flow, ResRange range) {
    return res_reader_slice(res_reader_at(flow->core, range.start), 0, range.end - range.start);
}

static bool find_bounds(ResFlow *flow, uint64_t pc, Function *function) {
    const ResFde *fde = res_core_fde_at(flow->core, pc);
    if (!fde) {
        ResSymbol symbol;
        if (!res_flow_is_executable(flow, pc) || !res_core_symbol_at(flow->core, pc, &symbol))
            return false;
        *function = (Function){.range = symbol.range};
        return true;
    }
    *function = (Function){.range = fde->range, .lsda = fde->lsda};
    /* This FDE starts a byte early, for unwinders that look just before a return address. */
    if (fde->is_signal_return && fde->range.start % 2)
        function->range.start++;
    unsigned stub_size = res_x86_stub_size(code_in(flow, fde->range));
    if (stub_size) {
        function->range = res_range(pc - (pc - fde->range.start) % stub_size, stub_size);
        function->is_stub = true;
    }
    return true;
}

Function *res_function_at(ResFlow *flow, uint64_t pc) {
    Function found;
    if (!find_bounds(flow, pc, &found))
        return NULL;
    /* An FDE may cover only the start of a symbol, so the two are kept apart by their ends. */
    void *key = GSIZE_TO_POINTER(found.range.start);
    Function *function = g_hash_table_lookup(flow->functions, key);
    if (function && function->range.end != found.range.end) {
        key = GSIZE_TO_POINTER(~found.range.end);
        function = g_hash_table_lookup(flow->functions, key);
    }
    if (!function) {
        function = g_memdup2(&found, sizeof found);
        g_hash_table_insert(flow->functions, key, function);
    }
    return res_range_contains(function->range, pc) ? function : NULL;
}

void res_function_free(Function *function) {
    g_clear_pointer(&function->incoming, g_ptr_array_unref);
    g_clear_pointer(&function->call_sites, g_array_unref);
    g_free(function->starts);
    g_free(function);
}

uint64_t res_function_instruction_start(ResFlow *flow, Function *function, uint64_t address) {
    if (!function->starts) {
        ResReader code = code_in(flow, function->range);
        if (code.failed)
            return address;
        function->starts = g_new0(bool, code.left);
        function->decodes_cleanly = res_x86_mark_starts(code, function->starts);
    }
    /* With data among the code, any byte may start an instruction. */
    if (!function->decodes_cleanly)
        return address;
    while (!function->starts[address - function->range.start])
        address--;
    return address;
}

FrameRule res_flow_frame_rule(ResFlow *flow, uint64_t pc) {
    FrameRule rule = {0};
    rule.known = res_core_cfa_rule(flow->core, pc, &rule.base, &rule.offset);
    return rule;
}

static bool enters_middle(ResFlow *flow, const Function *from, Function *to) {
    const GPtrArray *incoming = res_function_incoming(flow, to);
    for (unsigned i = 0; i < incoming->len; i++) {
        const ResInstruction *jump = incoming->pdata[i];
        if (jump->target != to->range.start && res_range_contains(from->range, jump->address))
            return true;
    }
    return false;
}

/* A branch to its start could be a tail call, but not from code that also shares its inside.
 * Linkers put cold parts first, whereas assembly that shares code keeps it side by side. */
static bool is_entangled(ResFlow *flow, Function *part) {
    const GPtrArray *incoming = res_function_incoming(flow, part);
    for (unsigned i = 0; i < incoming->len; i++) {
        const ResInstruction *jump = incoming->pdata[i];
        if (jump->control != RES_CONTROL_BRANCH || jump->target != part->range.start)
            continue;
        Function *hot = res_function_at(flow, jump->address);
        if (hot && hot->range.start > part->range.end + RES_X86_SHORT_REACH &&
            (enters_middle(flow, hot, part) || enters_middle(flow, part, hot)))
            return true;
    }
    return false;
}

static bool looks_cold(ResFlow *flow, Function *function) {
    const FrameRule after_call = {true, RES_RSP, RES_ABI_WORD};
    if (function->is_stub)
        return false;
    if (res_frame_rules_differ(res_flow_frame_rule(flow, function->range.start), after_call))
        return true;
    ResSymbol symbol;
    if (res_core_symbol_at(flow->core, function->range.start, &symbol))
        return strstr(symbol.name, ".cold") != NULL;
    return is_entangled(flow, function);
}

bool res_function_is_cold(ResFlow *flow, Function *function) {
    if (function->part == PART_UNCLASSIFIED)
        function->part = looks_cold(flow, function) ? PART_COLD : PART_CALLABLE;
    return function->part == PART_COLD;
}

const GPtrArray *res_function_incoming(ResFlow *flow, Function *function) {
    if (!function->incoming)
        function->incoming = res_flow_find_jumps_into(flow, function->range);
    return function->incoming;
}
