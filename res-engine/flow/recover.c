/* Runs the stages of recovery until none of them learns more. */
#include "flow/graph.h"

/* Each level of nested tables takes a round; a routine that needs more is partial. */
enum { MAX_ROUNDS = 64 };

/* After a call that does not return comes padding, or code that has another way in. */
static bool may_be_last_of_its_line(const Site *call) {
    return call->next->instruction->padding || call->next->node->predecessor_count > 1;
}

static bool frame_changes_between(Graph *graph, const Site *call, const Site *next) {
    FrameRule before = res_flow_frame_rule(graph->flow, call->instruction->address);
    FrameRule after = res_flow_frame_rule(graph->flow, next->instruction->address);
    return before.base == RES_RSP && after.base == RES_RSP && res_frame_rules_differ(before, after);
}

static bool is_returning_call(const Site *site) {
    return site->instruction->control == RES_CONTROL_CALL && site->next;
}

/* Asking about a callee means decoding it, so unless @every_call only the suspects are asked. */
static bool cut_dead_returns(Graph *graph, bool every_call) {
    bool changed = false;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Site *call = graph->nodes[i].last;
        if (!is_returning_call(call) || call->questioned ||
            !(every_call || may_be_last_of_its_line(call)))
            continue;
        call->questioned = true;
        if (!res_flow_call_may_return(graph->flow, call->instruction)) {
            call->next = NULL;
            changed = true;
        }
    }
    return changed;
}

/* The compiler may know that a call does not return where the callee's code does not show it.  If
 * it describes another frame for the next instruction, it did. */
static bool cut_returns_to_other_frames(Graph *graph) {
    bool changed = false;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Site *call = graph->nodes[i].last;
        if (!is_returning_call(call) || !may_be_last_of_its_line(call))
            continue;
        const Site *after = call->next;
        while (after->instruction->padding && after->next)
            after = after->next;
        if (after->height == RES_HEIGHT_UNKNOWN && frame_changes_between(graph, call, after)) {
            call->next = NULL;
            changed = true;
        }
    }
    return changed;
}

static bool misses_a_table(const Graph *graph) {
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const Site *last = graph->nodes[i].last;
        if (last->open && !last->presumes && (last->height != 0 || last->indexes))
            return true;
    }
    return false;
}

/* The address of a table may be hidden by a return that cannot happen, or by a call that does not
 * in fact change its register. */
static bool question_every_callee(Graph *graph) {
    bool changed = cut_dead_returns(graph, true);
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Site *call = graph->nodes[i].last;
        if (is_returning_call(call) && !call->spared) {
            call->spared = res_flow_call_spares(graph->flow, call->instruction);
            changed |= call->spared != 0;
        }
    }
    return changed;
}

/* Returns whether another round is needed. */
static bool run_round(Graph *graph) {
    res_graph_form_blocks(graph);
    if (cut_dead_returns(graph, false))
        res_graph_form_blocks(graph);
    res_graph_propagate_values(graph);
    if (graph->heights_clash && cut_returns_to_other_frames(graph))
        return true;
    if (res_graph_resolve_jumps(graph))
        return true;
    if (misses_a_table(graph) && question_every_callee(graph))
        return true;
    res_graph_group_families(graph);
    return res_graph_presume_targets(graph) || res_graph_mark_side_entries(graph);
}

/* Such a return is a jump in disguise, as in setcontext. */
static bool returns_from_within_frame(const Graph *graph) {
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const Site *last = graph->nodes[i].last;
        if (last->instruction->control == RES_CONTROL_RETURN && last->height > 0)
            return true;
    }
    return false;
}

const ResRoutine *res_flow_recover(ResFlow *flow, uint64_t entry) {
    g_auto(Graph) graph;
    if (!res_graph_init(&graph, flow, entry))
        return NULL;
    unsigned rounds = 1;
    while (run_round(&graph)) {
        if (++rounds <= MAX_ROUNDS)
            continue;
        graph.partial = true;
        res_graph_group_families(&graph);
        break;
    }
    graph.partial |= returns_from_within_frame(&graph);
    res_graph_find_dominators(&graph);
    return res_graph_publish(&graph);
}
