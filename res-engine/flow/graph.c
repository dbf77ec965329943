/* Follows known transfers from the entry, and cuts what they reach into blocks. */
#include "flow/graph.h"

/* Beyond this a routine is partial.  The largest interpreter loops have a fifth as many. */
enum { MAX_INSTRUCTIONS = 200000 };

static void site_free(Site *site) {
    g_clear_pointer(&site->transfers, g_array_unref);
    g_clear_pointer(&site->targets, g_hash_table_unref);
    g_free(site);
}

/* @near is a function that is likely to hold @address, or NULL. */
static Site *site_at(Graph *graph, uint64_t address, Function *near) {
    Site *site = g_hash_table_lookup(graph->sites, GSIZE_TO_POINTER(address));
    if (site)
        return site;
    const ResInstruction *instruction = res_code_at(graph->flow->code, address);
    if (!instruction || g_hash_table_size(graph->sites) >= MAX_INSTRUCTIONS) {
        graph->partial = true;
        return NULL;
    }
    site = g_new0(Site, 1);
    site->instruction = instruction;
    site->function = near && res_range_contains(near->range, address)
                         ? near
                         : res_function_at(graph->flow, address);
    g_hash_table_insert(graph->sites, GSIZE_TO_POINTER(address), site);
    return site;
}

bool res_graph_init(Graph *graph, ResFlow *flow, uint64_t entry) {
    *graph = (Graph){
        .flow = flow,
        .sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)site_free),
        .reached = g_ptr_array_new(),
    };
    graph->entry = site_at(graph, entry, NULL);
    return graph->entry != NULL;
}

void res_graph_deinit(Graph *graph) {
    g_hash_table_unref(graph->sites);
    g_ptr_array_unref(graph->reached);
    g_free(graph->nodes);
    g_free(graph->links);
}

Site *res_graph_reached(const Graph *graph, uint64_t address) {
    Site *site = g_hash_table_lookup(graph->sites, GSIZE_TO_POINTER(address));
    return site && site->round == graph->round ? site : NULL;
}

bool res_graph_add_transfer(Graph *graph, Site *jump, uint64_t target, ResEdgeKind kind) {
    if (!jump->transfers) {
        jump->transfers = g_array_new(FALSE, FALSE, sizeof(Transfer));
        jump->targets = g_hash_table_new(NULL, NULL);
    }
    if (!g_hash_table_add(jump->targets, GSIZE_TO_POINTER(target)))
        return false;
    Transfer transfer = {site_at(graph, target, jump->function), kind};
    if (transfer.to)
        g_array_append_val(jump->transfers, transfer);
    return transfer.to != NULL;
}

static void expand_call(Graph *graph, Site *site) {
    const ResInstruction *call = site->instruction;
    Function *function = site->function;
    uint64_t pad, next = res_instruction_end(call);
    if (!res_function_landing_pad(graph->flow, function, call, &pad) ||
        res_is_internal_call(function, call))
        graph->partial = true;
    if (pad)
        site->taken = site_at(graph, pad, function);
    /* Without bounds, only the callee can say whether the next bytes are still this function. */
    if (function ? next < function->range.end : res_flow_call_may_return(graph->flow, call))
        site->next = site_at(graph, next, function);
}

static void expand(Graph *graph, Site *site) {
    const ResInstruction *instruction = site->instruction;
    site->expanded = true;
    if (instruction->control == RES_CONTROL_CALL) {
        expand_call(graph, site);
        return;
    }
    if (res_is_direct_jump(instruction))
        site->taken = site_at(graph, instruction->target, site->function);
    if (res_may_fall_through(instruction) || res_is_resumable_trap(site->function, instruction))
        site->next = site_at(graph, res_instruction_end(instruction), site->function);
}

typedef struct {
    GPtrArray *leaders;
    GPtrArray *pending; /* those that no walk has passed yet */
    size_t transfer_count;
} Walk;

static void lead(Graph *graph, Site *site, Walk *walk) {
    if (!site || (site->round == graph->round && site->leads))
        return;
    if (site->round != graph->round)
        g_ptr_array_add(walk->pending, site);
    site->round = graph->round;
    site->leads = true;
    g_ptr_array_add(walk->leaders, site);
}

static void walk_from(Graph *graph, Site *site, Walk *walk) {
    for (;; site = site->next) {
        if (!site->expanded)
            expand(graph, site);
        Site *next = site->next;
        if (!next || site->instruction->control != RES_CONTROL_NEXT ||
            next->round == graph->round || next->side_entry || next->function != site->function)
            break;
        next->round = graph->round;
        next->leads = false;
    }
    lead(graph, site->next, walk);
    lead(graph, site->taken, walk);
    if (!site->transfers)
        return;
    walk->transfer_count += site->transfers->len;
    for (unsigned i = 0; i < site->transfers->len; i++)
        lead(graph, g_array_index(site->transfers, Transfer, i).to, walk);
}

static int compare_sites(const void *a, const void *b) {
    uint64_t left = (*(Site *const *)a)->instruction->address;
    uint64_t right = (*(Site *const *)b)->instruction->address;
    return (left > right) - (left < right);
}

static void fill_node(Graph *graph, Node *node, Site *first) {
    node->first = node->last = first;
    for (Site *site = first; site && (site == first || !site->leads); site = site->next) {
        site->node = node;
        node->last = site;
        g_ptr_array_add(graph->reached, site);
    }
}

static void add_successor(Node *node, const Site *to, ResEdgeKind kind) {
    if (!to)
        return;
    node->successors[node->successor_count++] = (Link){to->node, kind};
    to->node->predecessor_count++;
}

static void list_successors(Node *node) {
    const Site *last = node->last;
    bool calls = last->instruction->control == RES_CONTROL_CALL;
    add_successor(node, last->next, calls ? RES_EDGE_RETURN : RES_EDGE_FALL);
    add_successor(node, last->taken, calls ? RES_EDGE_LANDING : RES_EDGE_JUMP);
    for (unsigned i = 0; last->transfers && i < last->transfers->len; i++) {
        Transfer transfer = g_array_index(last->transfers, Transfer, i);
        add_successor(node, transfer.to, transfer.kind);
    }
}

static void link_nodes(Graph *graph, size_t most_edges) {
    Link *unused = graph->links = g_renew(Link, graph->links, 2 * most_edges);
    for (uint32_t index = 0; index < graph->node_count; index++) {
        Node *node = &graph->nodes[index];
        node->successors = unused;
        list_successors(node);
        unused += node->successor_count;
    }
    for (uint32_t index = 0; index < graph->node_count; index++) {
        Node *node = &graph->nodes[index];
        node->predecessors = unused;
        unused += node->predecessor_count;
        node->predecessor_count = 0;
    }
    for (uint32_t index = 0; index < graph->node_count; index++) {
        Node *node = &graph->nodes[index];
        for (uint32_t i = 0; i < node->successor_count; i++) {
            Node *to = node->successors[i].node;
            to->predecessors[to->predecessor_count++] = (Link){node, node->successors[i].kind};
        }
    }
}

void res_graph_form_blocks(Graph *graph) {
    g_autoptr(GPtrArray) leaders = g_ptr_array_new();
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    Walk walk = {leaders, pending, 0};
    graph->round++;
    lead(graph, graph->entry, &walk);
    for (unsigned i = 0; i < pending->len; i++)
        walk_from(graph, pending->pdata[i], &walk);
    g_ptr_array_sort(leaders, compare_sites);

    g_ptr_array_set_size(graph->reached, 0);
    g_free(graph->nodes);
    graph->node_count = leaders->len;
    graph->nodes = g_new0(Node, graph->node_count);
    for (uint32_t i = 0; i < graph->node_count; i++) {
        graph->nodes[i].index = i;
        fill_node(graph, &graph->nodes[i], leaders->pdata[i]);
    }
    link_nodes(graph, 2 * (size_t)leaders->len + walk.transfer_count);
}
