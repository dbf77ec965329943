/* Ways into blocks that no edge shows: open jumps, and code outside the routine. */
#include "corefile/symbols.h"
#include "flow/graph.h"

/* The functions and cold parts that the routine has code in. */
static GPtrArray *list_functions(const Graph *graph) {
    GPtrArray *functions = g_ptr_array_new();
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Function *function = graph->nodes[i].first->function;
        if (function && (!functions->len || functions->pdata[functions->len - 1] != function))
            g_ptr_array_add(functions, function);
    }
    return functions;
}

/* The instructions of @function that the routine lacks, decoding on from those that it has. */
static GPtrArray *list_unreached(const Graph *graph, const Function *function, bool *complete) {
    GPtrArray *unreached = g_ptr_array_new();
    *complete = true;
    for (uint64_t address = function->range.start; address < function->range.end && *complete;) {
        const Site *site = res_graph_reached(graph, address);
        const ResInstruction *instruction =
            site ? site->node->last->instruction : res_code_at(graph->flow->code, address);
        *complete = instruction != NULL;
        if (!instruction)
            break;
        if (!site)
            g_ptr_array_add(unreached, (void *)instruction);
        address = res_instruction_end(instruction);
    }
    return unreached;
}

/* Families */

static uint32_t family_root(Node *nodes, uint32_t index) {
    while (nodes[index].family != index)
        index = nodes[index].family = nodes[nodes[index].family].family;
    return index;
}

static void unite(Node *nodes, uint32_t a, uint32_t b) {
    nodes[family_root(nodes, b)].family = family_root(nodes, a);
}

/* A branch or a table may lead to a cold part that cannot be told from a function. */
static bool is_tail_call(ResFlow *flow, const Node *from, const Node *to) {
    const ResInstruction *jump = from->last->instruction;
    Function *callee = to->first->function;
    if (jump->control != RES_CONTROL_JUMP)
        return callee && callee->is_stub;
    if (jump->indirect)
        return res_transfer_slot(jump) != 0;
    return !callee || (callee->range.start == jump->target && !res_function_is_cold(flow, callee));
}

void res_graph_group_families(Graph *graph) {
    Node *nodes = graph->nodes;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        bool continues = i && nodes[i].first->function == nodes[i - 1].first->function;
        nodes[i].family = continues ? nodes[i - 1].family : i;
    }
    for (uint32_t i = 0; i < graph->node_count; i++) {
        for (uint32_t j = 0; j < nodes[i].successor_count; j++) {
            const Node *to = nodes[i].successors[j].node;
            if (to->first->function != nodes[i].first->function &&
                !is_tail_call(graph->flow, &nodes[i], to))
                unite(nodes, i, to->index);
        }
    }
    for (uint32_t i = 0; i < graph->node_count; i++)
        nodes[i].family = family_root(nodes, i);
}

/* Open jumps */

static void add_once(GPtrArray *functions, Function *function) {
    if (function && !g_ptr_array_find(functions, function, NULL))
        g_ptr_array_add(functions, function);
}

static Function *cold_part_by_name(ResFlow *flow, const Function *function) {
    ResSymbol symbol;
    if (!res_core_symbol_at(flow->core, function->range.start, &symbol))
        return NULL;
    g_autofree char *name = g_strconcat(symbol.name, ".cold", NULL);
    return res_core_find_symbol(flow->core, name, &symbol)
               ? res_function_at(flow, symbol.range.start)
               : NULL;
}

/* With the cold parts that show only by their name, or by jumping back. */
static GPtrArray *list_family(const Graph *graph, const Node *member) {
    GPtrArray *functions = g_ptr_array_new();
    for (uint32_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].family == member->family)
            add_once(functions, graph->nodes[i].first->function);
    Function *own = member->first->function;
    /* Looking up a name indexes every module, which a mere tail call is not worth. */
    if (member->last->height || member->last->indexes)
        add_once(functions, cold_part_by_name(graph->flow, own));
    const GPtrArray *incoming = res_function_incoming(graph->flow, own);
    for (unsigned i = 0; i < incoming->len; i++) {
        const ResInstruction *jump = incoming->pdata[i];
        Function *source = res_function_at(graph->flow, jump->address);
        if (source && jump->target != own->range.start && res_function_is_cold(graph->flow, source))
            add_once(functions, source);
    }
    return functions;
}

/* Unoptimised code puts labels on no-ops of one byte.  It also has a frame at every jump. */
static bool is_alignment(const ResInstruction *instruction, const Site *jump) {
    return instruction->padding &&
           (instruction->length > 1 || instruction->control == RES_CONTROL_TRAP || !jump->height);
}

static bool presume_in(Graph *graph, Site *jump, const Function *function) {
    bool complete, changed = false;
    g_autoptr(GPtrArray) unreached = list_unreached(graph, function, &complete);
    graph->partial |= !complete;
    uint64_t falls_to = 0;
    for (unsigned i = 0; i < unreached->len; i++) {
        const ResInstruction *instruction = unreached->pdata[i];
        if (instruction->address != falls_to) {
            if (is_alignment(instruction, jump) ||
                res_frame_rules_differ(res_flow_frame_rule(graph->flow, jump->instruction->address),
                                       res_flow_frame_rule(graph->flow, instruction->address)))
                continue;
            changed |= res_graph_add_transfer(graph, jump, instruction->address, EDGE_PRESUMED);
        }
        falls_to = res_may_fall_through(instruction) ? res_instruction_end(instruction) : 0;
    }
    return changed;
}

bool res_graph_presume_targets(Graph *graph) {
    bool changed = false;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Site *jump = graph->nodes[i].last;
        if (!jump->open)
            continue;
        if (!jump->function) {
            graph->partial |= jump->height != 0;
            continue;
        }
        g_autoptr(GPtrArray) family = list_family(graph, jump->node);
        for (unsigned j = 0; j < family->len; j++)
            if (presume_in(graph, jump, family->pdata[j]))
                changed = jump->presumes = true;
    }
    return changed;
}

/* Side entries */

/* Returns whether the routine has an instruction at @address. */
static bool enter_at(Graph *graph, uint64_t address, bool *splits) {
    Site *site = res_graph_reached(graph, address);
    if (site && site != graph->entry) {
        site->side_entry = true;
        *splits |= !site->leads;
    }
    return site != NULL;
}

static void enter_from_unreached(Graph *graph, const Function *function, bool *splits) {
    bool complete;
    g_autoptr(GPtrArray) unreached = list_unreached(graph, function, &complete);
    uint64_t falls_to = 0;
    for (unsigned i = 0; i < unreached->len; i++) {
        const ResInstruction *instruction = unreached->pdata[i];
        if (instruction->padding && instruction->address != falls_to &&
            instruction->address != function->range.start)
            continue;
        if (res_is_direct_jump(instruction))
            enter_at(graph, instruction->target, splits);
        falls_to = res_may_fall_through(instruction) ? res_instruction_end(instruction) : 0;
        if (falls_to < function->range.end)
            enter_at(graph, falls_to, splits);
    }
}

static void enter_function(Graph *graph, Function *function, bool *splits) {
    /* The rest of the function is dead code unless something leads into it. */
    bool rest_may_run = false;
    if (function->range.start != graph->entry->instruction->address &&
        !res_function_is_cold(graph->flow, function))
        rest_may_run = !enter_at(graph, function->range.start, splits);
    /* Nothing leads into the middle of a stub, and every caller to its start. */
    if (function->is_stub)
        return;
    const GPtrArray *incoming = res_function_incoming(graph->flow, function);
    for (unsigned i = 0; i < incoming->len; i++) {
        const ResInstruction *jump = incoming->pdata[i];
        if (!res_graph_reached(graph, jump->address))
            rest_may_run |= !enter_at(graph, jump->target, splits);
    }
    if (rest_may_run)
        enter_from_unreached(graph, function, splits);
}

bool res_graph_mark_side_entries(Graph *graph) {
    g_autoptr(GPtrArray) functions = list_functions(graph);
    bool splits = false;
    for (unsigned i = 0; i < functions->len; i++)
        enter_function(graph, functions->pdata[i], &splits);
    return splits;
}
