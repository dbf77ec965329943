/* Dominators, by iterating over reverse postorder.
 *
 * An open jump may land inside a block, so each block is two vertices, its start and its end: only
 * a way through the start runs it whole.  A root stands before the entry and the side entries, and
 * the open jumps of one family and height share a hub, which keeps the edges few. */
#include "flow/graph.h"

#define NO_VERTEX UINT32_MAX

typedef struct {
    uint32_t from, to;
} Arc;

/* The neighbours of vertex v are items[starts[v]] up to items[starts[v + 1]]. */
typedef struct {
    uint32_t *starts, *items;
} Neighbours;

typedef struct {
    uint32_t family;
    int32_t height;
} Hub;

static uint32_t start_of(const Node *node) {
    return 2 * node->index;
}

static uint32_t end_of(const Node *node) {
    return 2 * node->index + 1;
}

static void add_arc(GArray *arcs, uint32_t from, uint32_t to) {
    g_array_append_vals(arcs, &(Arc){from, to}, 1);
}

static void add_hub_arcs(const Graph *graph, Hub hub, uint32_t vertex, GArray *arcs) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->family != hub.family)
            continue;
        uint32_t landing = NO_VERTEX;
        for (const Site *site = node->first; site; site = res_site_following(site))
            if (res_heights_may_agree(site->height, hub.height))
                landing = site == node->first ? start_of(node) : end_of(node);
        if (landing != NO_VERTEX)
            add_arc(arcs, vertex, landing);
    }
}

static uint32_t hub_for(const Graph *graph, const Node *jump, GArray *hubs, GArray *arcs) {
    const Hub hub = {jump->family, jump->last->height};
    const uint32_t first = 2 * graph->node_count + 1;
    for (uint32_t i = 0; i < hubs->len; i++) {
        const Hub *other = &g_array_index(hubs, Hub, i);
        if (other->family == hub.family && other->height == hub.height)
            return first + i;
    }
    add_hub_arcs(graph, hub, first + hubs->len, arcs);
    g_array_append_val(hubs, hub);
    return first + hubs->len - 1;
}

/* Returns the number of vertices. */
static uint32_t list_arcs(const Graph *graph, uint32_t root, GArray *arcs) {
    g_autoptr(GArray) hubs = g_array_new(FALSE, FALSE, sizeof(Hub));
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->first == graph->entry || node->first->side_entry)
            add_arc(arcs, root, start_of(node));
        add_arc(arcs, start_of(node), end_of(node));
        for (uint32_t i = 0; i < node->successor_count; i++)
            add_arc(arcs, end_of(node), start_of(node->successors[i].node));
        if (node->last->open)
            add_arc(arcs, end_of(node), hub_for(graph, node, hubs, arcs));
    }
    return root + 1 + hubs->len;
}

static void neighbours_init(Neighbours *neighbours, const GArray *arcs, uint32_t count,
                            bool backward) {
    const Arc *all = (const Arc *)arcs->data;
    uint32_t *starts = g_new0(uint32_t, count + 1), *items = g_new(uint32_t, arcs->len);
    for (unsigned i = 0; i < arcs->len; i++)
        starts[backward ? all[i].to : all[i].from]++;
    for (uint32_t vertex = 0; vertex < count; vertex++)
        starts[vertex + 1] += starts[vertex];
    for (unsigned i = 0; i < arcs->len; i++)
        items[--starts[backward ? all[i].to : all[i].from]] = backward ? all[i].from : all[i].to;
    *neighbours = (Neighbours){starts, items};
}

static void neighbours_deinit(Neighbours *neighbours) {
    g_free(neighbours->starts);
    g_free(neighbours->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Neighbours, neighbours_deinit)

/* Fills @order with the vertices, the root last, and @ranks with their places in it. */
static uint32_t postorder(const Neighbours *successors, uint32_t root, uint32_t count,
                          uint32_t *order, uint32_t *ranks) {
    g_autofree uint32_t *stack = g_new(uint32_t, count);
    g_autofree uint32_t *cursors = g_memdup2(successors->starts, count * sizeof(uint32_t));
    g_autofree bool *seen = g_new0(bool, count);
    uint32_t depth = 0, done = 0;
    stack[depth++] = root;
    while (depth) {
        uint32_t vertex = stack[depth - 1];
        if (cursors[vertex] == successors->starts[vertex + 1]) {
            ranks[vertex] = done;
            order[done++] = stack[--depth];
            continue;
        }
        uint32_t next = successors->items[cursors[vertex]++];
        if (!seen[next])
            stack[depth++] = next;
        seen[next] = true;
    }
    return done;
}

static uint32_t common_ancestor(const uint32_t *parents, const uint32_t *ranks, uint32_t a,
                                uint32_t b) {
    while (a != b) {
        if (ranks[a] < ranks[b])
            a = parents[a];
        else
            b = parents[b];
    }
    return a;
}

/* The immediate dominator of each vertex.  The caller frees them. */
static uint32_t *find_parents(const GArray *arcs, uint32_t root, uint32_t count) {
    g_auto(Neighbours) successors, predecessors;
    neighbours_init(&successors, arcs, count, false);
    neighbours_init(&predecessors, arcs, count, true);
    g_autofree uint32_t *order = g_new(uint32_t, count), *ranks = g_new(uint32_t, count);
    uint32_t ordered = postorder(&successors, root, count, order, ranks);

    uint32_t *parents = g_new(uint32_t, count);
    for (uint32_t vertex = 0; vertex < count; vertex++)
        parents[vertex] = vertex == root ? root : NO_VERTEX;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t rank = ordered - 1; rank-- > 0;) {
            uint32_t vertex = order[rank], parent = NO_VERTEX;
            for (uint32_t i = predecessors.starts[vertex]; i < predecessors.starts[vertex + 1];
                 i++) {
                uint32_t from = predecessors.items[i];
                if (parents[from] != NO_VERTEX)
                    parent =
                        parent == NO_VERTEX ? from : common_ancestor(parents, ranks, parent, from);
            }
            changed |= parents[vertex] != parent;
            parents[vertex] = parent;
        }
    }
    return parents;
}

void res_graph_find_dominators(Graph *graph) {
    const uint32_t root = 2 * graph->node_count;
    g_autoptr(GArray) arcs = g_array_new(FALSE, FALSE, sizeof(Arc));
    uint32_t count = list_arcs(graph, root, arcs);
    g_autofree uint32_t *parents = find_parents(arcs, root, count);
    for (Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        uint32_t vertex = parents[end_of(node)];
        while (vertex != root && (vertex > root || vertex % 2 || vertex == start_of(node)))
            vertex = parents[vertex];
        node->dominator = vertex == root ? NULL : &graph->nodes[vertex / 2];
    }
}
