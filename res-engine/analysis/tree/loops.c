/* Folds loops.  A loop is a run of siblings that repeats of the same code tie together. */
#include "analysis/tree/tree.h"

/* Siblings, and for each the index of the last that begins at the same instruction. */
typedef struct {
    GPtrArray *nodes;
    unsigned *last_alike;
} Run;

static const ResNode *node_at(const Run *run, unsigned index) {
    return run->nodes->pdata[index];
}

/* A function that is called from several lines is no loop; the lines that call it may be. */
static void find_repeats(Run *run, bool by_calls) {
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    run->last_alike = g_new(unsigned, run->nodes->len);
    for (unsigned i = run->nodes->len; i-- > 0;) {
        const ResNode *node = node_at(run, i);
        unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(last, node->site));
        bool counts = by_calls || node->kind != RES_NODE_CALL;
        if (!found && counts)
            g_hash_table_insert(last, (void *)node->site, GUINT_TO_POINTER(i));
        run->last_alike[i] = found && counts ? found : i;
    }
}

/* The first instruction of each round: the lowest that is jumped back to, and repeats. */
static const ResSite *find_head(const Run *run, unsigned first, unsigned last) {
    const ResSite *head = node_at(run, first)->site;
    for (unsigned i = first; i <= last; i++) {
        const ResSite *site = node_at(run, i)->site;
        if (site->is_loop_head && run->last_alike[i] > i &&
            (!head->is_loop_head || site->pc < head->pc))
            head = site;
    }
    return head;
}

static ResNode fold(const Run *run, unsigned first, unsigned last) {
    const ResSite *head = find_head(run, first, last);
    ResNode loop = {.kind = RES_NODE_LOOP,
                    .oldest = node_at(run, first)->oldest,
                    .newest = node_at(run, last)->newest,
                    .site = node_at(run, first)->site,
                    .first = run->nodes->pdata[first],
                    .last = run->nodes->pdata[last],
                    .parent = node_at(run, first)->parent,
                    .is_library = node_at(run, first)->parent->is_library};
    for (unsigned i = first; i <= last; i++) {
        const ResNode *node = node_at(run, i);
        loop.rounds += node->site == head;
        loop.grade = MAX(loop.grade, node->grade);
        /* Its top line is the one with the `for` or the `while`. */
        if (node->kind == RES_NODE_LINE && node->site->function == node->parent->function &&
            node->site->line.line &&
            (loop.site->function != node->site->function ||
             node->site->line.line < loop.site->line.line))
            loop.site = node->site;
    }
    return loop;
}

static GArray *fold_all(const Run *run) {
    GArray *folded = g_array_new(FALSE, FALSE, sizeof(ResNode));
    for (unsigned first = 0, last; first < run->nodes->len; first = last + 1) {
        last = first;
        for (unsigned i = first; i <= last; i++)
            last = MAX(last, run->last_alike[i]);
        ResNode node = last > first ? fold(run, first, last) : *node_at(run, first);
        g_array_append_val(folded, node);
    }
    return folded;
}

/* The node that follows @node in time, skipping what is inside it. */
static const ResNode *following(const ResNode *node) {
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

static void list_nodes(const ResNode *holder, bool user_code_only, GPtrArray *nodes) {
    for (const ResNode *node = holder->first; node && node->oldest >= holder->newest;) {
        bool is_listed = !user_code_only || (node->kind <= RES_NODE_INLINE && !node->is_library);
        if (is_listed)
            g_ptr_array_add(nodes, (void *)node);
        if (node == holder->last && is_listed)
            break;
        node = !is_listed && node->calls_user_code && node->first ? node->first : following(node);
    }
}

/* Cuts @run, which is a whole loop, down to one round.  Returns its number. */
static uint32_t keep_round(Run *run, const ResNode *loop, ResPosition focus) {
    unsigned count = run->nodes->len, first = 0, end = 0;
    const ResSite *head = find_head(run, 0, count - 1);
    uint32_t round = 0;
    for (; end < count; end++) {
        const ResNode *node = node_at(run, end);
        if (node->site != head)
            continue;
        if (res_node_holds(loop, focus) && node->oldest < focus)
            break;
        first = end;
        round++;
    }
    g_ptr_array_set_size(run->nodes, (int)end);
    g_ptr_array_remove_range(run->nodes, 0, first);
    return round;
}

GArray *res_node_unfold(const ResNode *node, ResPosition focus, bool user_code_only,
                        uint32_t *round) {
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    Run run = {nodes, NULL};
    list_nodes(node, user_code_only, nodes);
    find_repeats(&run, user_code_only);
    if (node->kind == RES_NODE_LOOP) {
        *round = keep_round(&run, node, focus);
        g_free(run.last_alike);
        find_repeats(&run, user_code_only);
    }
    GArray *folded = fold_all(&run);
    g_free(run.last_alike);
    return folded;
}
