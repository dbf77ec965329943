/* The entry points of flow.h, and their caches. */
#include "corefile/symbols.h"
#include "flow/graph.h"
#include "x86/abi.h"

#include <string.h>

static GHashTable *cache_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(NULL, NULL, NULL, free_value);
}

ResFlow *res_flow_new(ResCode *code) {
    ResFlow *flow = g_new(ResFlow, 1);
    *flow = (ResFlow){
        .code = code,
        .core = res_code_core(code),
        .allocations = g_ptr_array_new_with_free_func(g_free),
        .routines = cache_new(NULL),
        .functions = cache_new((GDestroyNotify)res_function_free),
        .tail_callers = cache_new((GDestroyNotify)g_ptr_array_unref),
        .callee_returns = cache_new(NULL),
        .callee_writes = cache_new(NULL),
        .jump_indexes = cache_new((GDestroyNotify)res_jump_index_free),
        .linkages = cache_new((GDestroyNotify)g_hash_table_unref),
    };
    res_core_add_caller_finder(flow->core, res_flow_find_caller, flow);
    return flow;
}

void res_flow_free(ResFlow *flow) {
    res_core_remove_caller_finder(flow->core, flow);
    g_ptr_array_unref(flow->allocations);
    g_hash_table_unref(flow->routines);
    g_hash_table_unref(flow->functions);
    g_hash_table_unref(flow->tail_callers);
    g_hash_table_unref(flow->callee_returns);
    g_hash_table_unref(flow->callee_writes);
    g_hash_table_unref(flow->jump_indexes);
    g_hash_table_unref(flow->linkages);
    g_free(flow);
}

bool res_flow_read_constant(const ResFlow *flow, uint64_t address, unsigned size, uint64_t *value) {
    const ResMapping *mapping = res_core_mapping_at(flow->core, address);
    if (!mapping || mapping->kind != RES_MEMORY_CONSTANT)
        return false;
    ResReader reader = res_reader_at(flow->core, address);
    *value = res_read_unsigned(&reader, size);
    return !reader.failed;
}

const ResRoutine *res_flow_routine(ResFlow *flow, uint64_t entry) {
    const ResRoutine *routine = g_hash_table_lookup(flow->routines, GSIZE_TO_POINTER(entry));
    if (!routine && (routine = res_flow_recover(flow, entry)))
        g_hash_table_insert(flow->routines, GSIZE_TO_POINTER(entry), (void *)routine);
    return routine;
}

/* The routine of the function at @address, if that can be called and its routine has @pc. */
static const ResRoutine *routine_holding(ResFlow *flow, uint64_t address, uint64_t pc) {
    Function *function = res_function_at(flow, address);
    if (!function || res_function_is_cold(flow, function))
        return NULL;
    const ResRoutine *routine = res_flow_routine(flow, function->range.start);
    uint32_t index;
    return routine && res_routine_find(routine, pc, &index) ? routine : NULL;
}

static const ResRoutine *parent_by_name(ResFlow *flow, uint64_t pc) {
    ResSymbol symbol;
    const char *suffix;
    if (!res_core_symbol_at(flow->core, pc, &symbol) || !(suffix = strstr(symbol.name, ".cold")))
        return NULL;
    g_autofree char *name = g_strndup(symbol.name, suffix - symbol.name);
    return res_core_find_symbol(flow->core, name, &symbol)
               ? routine_holding(flow, symbol.range.start, pc)
               : NULL;
}

/* A cold part that is entered only through a table may still jump back. */
static const ResRoutine *parent_by_jump_back(ResFlow *flow, const Function *part, uint64_t pc) {
    const ResRoutine *routine = NULL;
    const ResInstruction *instruction;
    for (uint64_t address = part->range.start;
         !routine && address < part->range.end && (instruction = res_code_at(flow->code, address));
         address = res_instruction_end(instruction))
        if (res_is_direct_jump(instruction) &&
            !res_range_contains(part->range, instruction->target))
            routine = routine_holding(flow, instruction->target, pc);
    return routine;
}

static const ResRoutine *parent_routine(ResFlow *flow, Function *part, uint64_t pc) {
    const ResRoutine *routine = NULL;
    const GPtrArray *incoming = res_function_incoming(flow, part);
    for (unsigned i = 0; i < incoming->len && !routine; i++) {
        const ResInstruction *jump = incoming->pdata[i];
        /* A stranger's branch that is never taken may lead to its own empty cold part, which has
         * the address of this one. */
        if (!res_frame_rules_differ(res_flow_frame_rule(flow, jump->address),
                                    res_flow_frame_rule(flow, jump->target)))
            routine = routine_holding(flow, jump->address, pc);
    }
    if (!routine)
        routine = parent_by_name(flow, pc);
    return routine ? routine : parent_by_jump_back(flow, part, pc);
}

const ResRoutine *res_flow_routine_around(ResFlow *flow, uint64_t pc) {
    Function *function = res_function_at(flow, pc);
    if (!function)
        return NULL;
    const ResRoutine *routine = routine_holding(flow, pc, pc);
    if (routine)
        return routine;
    /* A byte before a return address stands for the call. */
    pc = res_function_instruction_start(flow, function, pc);
    routine = routine_holding(flow, pc, pc);
    if (!routine)
        routine = parent_routine(flow, function, pc);
    if (!routine && !res_function_is_cold(flow, function))
        routine = res_flow_routine(flow, function->range.start);
    return routine;
}

static const ResInstruction *call_between(ResFlow *flow, uint64_t start, uint64_t end) {
    const ResInstruction *call = res_code_at(flow->code, start);
    return call && call->control == RES_CONTROL_CALL && res_instruction_end(call) == end ? call
                                                                                         : NULL;
}

/* Without a known start to decode from, the last bytes of one call may read as another. */
static const ResInstruction *only_call_before(ResFlow *flow, uint64_t return_address) {
    const ResInstruction *found = NULL;
    unsigned count = 0;
    for (unsigned length = 1; length <= RES_MAX_INSTRUCTION_LENGTH; length++) {
        const ResInstruction *call = call_between(flow, return_address - length, return_address);
        if (!call || (!call->indirect && !res_flow_is_executable(flow, call->target)))
            continue;
        if (!call->indirect)
            return call;
        found = call;
        count++;
    }
    return count == 1 ? found : NULL;
}

const ResInstruction *res_flow_call_before(ResFlow *flow, uint64_t return_address) {
    uint64_t last_byte = return_address - 1;
    if (!res_flow_is_executable(flow, last_byte))
        return NULL;
    Function *function = res_function_at(flow, last_byte);
    uint64_t start = function ? res_function_instruction_start(flow, function, last_byte) : 0;
    return function && function->decodes_cleanly ? call_between(flow, start, return_address)
                                                 : only_call_before(flow, return_address);
}

uint64_t res_flow_call_target(ResFlow *flow, const ResInstruction *call) {
    if (!call->indirect)
        return call->target;
    uint64_t target;
    return res_flow_read_constant(flow, res_transfer_slot(call), RES_ABI_WORD, &target) ? target
                                                                                        : 0;
}

const ResInstruction *const *res_flow_jumps_to(ResFlow *flow, uint64_t entry, size_t *count) {
    GPtrArray *jumps = g_hash_table_lookup(flow->tail_callers, GSIZE_TO_POINTER(entry));
    if (!jumps) {
        const Function *function = res_function_at(flow, entry);
        jumps = res_flow_find_jumps_into(flow, function ? function->range : res_range(entry, 1));
        for (unsigned i = jumps->len; i-- > 0;)
            if (((const ResInstruction *)jumps->pdata[i])->target != entry)
                g_ptr_array_remove_index(jumps, i);
        g_hash_table_insert(flow->tail_callers, GSIZE_TO_POINTER(entry), jumps);
    }
    *count = jumps->len;
    return (const ResInstruction *const *)jumps->pdata;
}
