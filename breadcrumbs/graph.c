#include "breadcrumbs/graph.h"

static Block *block_new(LLVMBasicBlockRef code) {
    Block *block = g_new(Block, 1);
    *block = (Block){.code = code,
                     .terminator = code ? LLVMGetBasicBlockTerminator(code) : NULL,
                     .edges = g_array_new(FALSE, FALSE, sizeof(Edge))};
    return block;
}

static void block_free(gpointer data) {
    g_array_unref(((Block *)data)->edges);
    g_free(data);
}

static void add_edge(Block *from, unsigned successor, Block *to) {
    Edge edge = {.from = from, .successor = successor};
    g_array_append_val(to->edges, edge);
}

/* Depth first, without recursion: a generated function may have a chain of any length. */
static GSList *list_blocks(LLVMValueRef function, Block *exit) {
    g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    GSList *finished = g_slist_prepend(NULL, exit);
    g_ptr_array_add(stack, block_new(LLVMGetEntryBasicBlock(function)));
    while (stack->len) {
        Block *top = stack->pdata[stack->len - 1];
        if (top->visit == LLVMGetNumSuccessors(top->terminator)) {
            if (LLVMIsAReturnInst(top->terminator))
                add_edge(top, 0, exit);
            top->visit = 0;
            finished = g_slist_prepend(finished, g_ptr_array_steal_index(stack, stack->len - 1));
            continue;
        }
        LLVMBasicBlockRef code = LLVMGetSuccessor(top->terminator, top->visit);
        Block *next = g_hash_table_lookup(blocks, code);
        if (!next) {
            g_hash_table_insert(blocks, code, next = block_new(code));
            g_ptr_array_add(stack, next);
        }
        add_edge(top, top->visit++, next);
    }
    return finished;
}

static Block *common_dominator(Block *a, Block *b) {
    while (a != b) {
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

static void find_dominators(const GPtrArray *graph) {
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 1; i < graph->len; i++) {
            Block *block = graph->pdata[i], *dominator = NULL;
            for (guint e = 0; e < block->edges->len; e++) {
                Block *from = cc_edge(block, e)->from;
                if (from->dominator || !from->order)
                    dominator = dominator ? common_dominator(dominator, from) : from;
            }
            changed |= block->dominator != dominator;
            block->dominator = dominator;
        }
    }
}

GPtrArray *cc_graph_new(LLVMValueRef function) {
    GPtrArray *graph = g_ptr_array_new_with_free_func(block_free);
    g_autoptr(GSList) blocks = list_blocks(function, block_new(NULL));
    for (GSList *link = blocks; link; link = link->next) {
        ((Block *)link->data)->order = graph->len;
        g_ptr_array_add(graph, link->data);
    }
    find_dominators(graph);
    return graph;
}
