#include "breadcrumbs/edges.h"

#include "breadcrumbs/graph.h"

/* The blocks that a search may have to go back through to rule out an edge that has no mark. */
enum { MAX_UNMARKED_BLOCKS = 6 };

/* A switch with more cases than this may be compiled to a tree of comparisons. */
enum { MAX_CHAINED_CASES = 3 };

/* Whether one of @branches lies between @join and its dominator. */
static bool is_decided_by(Block *join, GHashTable *branches) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, join);
    while (waiting->len) {
        const Block *block = g_ptr_array_steal_index(waiting, waiting->len - 1);
        for (guint i = 0; i < block->edges->len; i++) {
            Block *from = cc_edge(block, i)->from;
            if (g_hash_table_contains(branches, from->terminator))
                return true;
            if (from != join->dominator && from->visit != join->order)
                g_ptr_array_add(waiting, from);
            from->visit = join->order;
        }
    }
    return false;
}

static bool is_landing_pad(const Block *block) {
    LLVMValueRef before =
        block->code ? LLVMGetPreviousInstruction(cc_first_insertion(block->code)) : NULL;
    return before && LLVMIsALandingPadInst(before);
}

static bool calls(const Block *block) {
    for (LLVMValueRef at = block->terminator; at; at = LLVMGetPreviousInstruction(at))
        if (cc_is_real_call(at) || LLVMIsAMemIntrinsic(at))
            return true;
    return false;
}

/* Whether every way back from the end of @block soon meets a mark that does not lead to @join.
 * Lists the edges that have those. */
static bool meets_marks(const Block *block, const Block *join, GPtrArray *marks, int *budget) {
    if (block == join || !block->edges->len || --*budget < 0 || calls(block) ||
        (block->edges->len > 1 && !block->is_recorded))
        return false;
    for (guint i = 0; i < block->edges->len; i++) {
        Edge *edge = cc_edge(block, i);
        if (edge->marked)
            g_ptr_array_add(marks, edge);
        else if (!meets_marks(edge->from, join, marks, budget))
            return false;
    }
    return true;
}

static bool try_to_spare(const Block *join, Edge *edge) {
    g_autoptr(GPtrArray) marks = g_ptr_array_new();
    int budget = MAX_UNMARKED_BLOCKS;
    if (edge->needed || !meets_marks(edge->from, join, marks, &budget))
        return false;
    for (guint i = 0; i < marks->len; i++)
        ((Edge *)marks->pdata[i])->needed = true;
    edge->marked = false;
    return true;
}

/* One edge into a join may do without a mark.  It saves the most where it closes a loop, and next
 * where the mark would need a block of its own. */
static void spare_one_edge(const Block *join) {
    for (int pass = 0; pass < 3; pass++) {
        for (guint i = 0; i < join->edges->len; i++) {
            Edge *edge = cc_edge(join, i);
            int rank = edge->from->order >= join->order       ? 0
                       : cc_condition(edge->from->terminator) ? 1
                                                              : 2;
            if (rank == pass && try_to_spare(join, edge))
                return;
        }
    }
}

/* Whether the machine code may have several ways to the default, which only the value tells apart.
 */
static bool is_sparse_switch(LLVMValueRef terminator) {
    unsigned cases = LLVMGetNumSuccessors(terminator) - 1;
    if (!LLVMIsASwitchInst(terminator) || cases <= MAX_CHAINED_CASES ||
        !cc_can_mark_value(cc_condition(terminator)) ||
        LLVMIsAUnreachableInst(cc_first_insertion(LLVMGetSwitchDefaultDest(terminator))))
        return false;
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (unsigned i = 1; i <= cases; i++) {
        int64_t value = LLVMConstIntGetSExtValue(LLVMGetOperand(terminator, 2 * i));
        low = MIN(low, value);
        high = MAX(high, value);
    }
    return (uint64_t)high - (uint64_t)low >= cases;
}

/* The C interface cannot change where a phi's value comes from, so each is made anew.  @moved
 * leads from each old predecessor to a list of the blocks that replace some of its edges. */
static void redirect_phis(Marker *marker, LLVMBasicBlockRef join, GHashTable *moved) {
    LLVMValueRef next;
    for (LLVMValueRef old = LLVMGetFirstInstruction(join); LLVMIsAPHINode(old); old = next) {
        g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
        next = LLVMGetNextInstruction(old);
        LLVMPositionBuilderBefore(marker->builder, old);
        LLVMValueRef phi = LLVMBuildPhi(marker->builder, LLVMTypeOf(old), "");
        for (unsigned i = 0; i < LLVMCountIncoming(old); i++) {
            LLVMValueRef value = LLVMGetIncomingValue(old, i);
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(old, i);
            const GPtrArray *blocks = g_hash_table_lookup(moved, from);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(used, from));
            g_hash_table_insert(used, from, GUINT_TO_POINTER(count + 1));
            if (blocks && count < blocks->len)
                from = blocks->pdata[count];
            LLVMAddIncoming(phi, &value, &from, 1);
        }
        LLVMReplaceAllUsesWith(old, phi);
        LLVMInstructionEraseFromParent(old);
    }
}

/* Puts a block on @edge, and returns its only instruction. */
static LLVMValueRef split(Marker *marker, const Block *join, const Edge *edge, GHashTable *moved) {
    LLVMBasicBlockRef middle = LLVMInsertBasicBlockInContext(marker->context, join->code, "");
    LLVMPositionBuilderBefore(marker->builder, edge->from->terminator);
    LLVMPositionBuilderAtEnd(marker->builder, middle);
    LLVMSetSuccessor(edge->from->terminator, edge->successor, middle);
    if (!g_hash_table_contains(moved, edge->from->code))
        g_hash_table_insert(moved, edge->from->code, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(moved, edge->from->code), middle);
    return LLVMBuildBr(marker->builder, join->code);
}

static void mark_join(Marker *marker, const Block *join, GHashTable *branches, GHashTable *ends) {
    g_autoptr(GHashTable) moved =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < join->edges->len; i++) {
        const Edge *edge = cc_edge(join, i);
        LLVMValueRef end = edge->from->terminator;
        if (!edge->successor && g_hash_table_contains(branches, end) && is_sparse_switch(end))
            cc_mark_value(marker, split(marker, join, edge, moved), cc_condition(end));
        else if (!edge->marked)
            continue;
        else if (LLVMIsASwitchInst(end) || LLVMIsAInvokeInst(end) ||
                 (LLVMIsABranchInst(end) && LLVMIsConditional(end)))
            cc_mark_edge(marker, split(marker, join, edge, moved));
        else if (g_hash_table_add(ends, end))
            cc_mark_edge(marker, cc_previous(end) && cc_is_tail_call(cc_previous(end))
                                     ? cc_previous(end)
                                     : end);
    }
    if (g_hash_table_size(moved))
        redirect_phis(marker, join->code, moved);
}

/* Otherwise `a && b` may become two jumps to one place, with nothing to tell which was taken. */
static void keep_whole(Marker *marker, LLVMValueRef branch) {
    static const char kind[] = "unpredictable";
    LLVMSetMetadata(
        branch, LLVMGetMDKindIDInContext(marker->context, kind, strlen(kind)),
        LLVMMetadataAsValue(marker->context, LLVMMDNodeInContext2(marker->context, NULL, 0)));
}

/* Where its table ends may not show in the machine code, and the jump then seems to lead to more
 * places than it does.  A site just before it rules those out.  With no check of its bounds at all,
 * it could lead anywhere; so a default that cannot happen gets a trap. */
static void mark_table(Marker *marker, LLVMValueRef branch) {
    if (!LLVMIsASwitchInst(branch) || LLVMGetNumSuccessors(branch) - 1 <= MAX_CHAINED_CASES)
        return;
    LLVMValueRef otherwise = cc_first_insertion(LLVMGetSwitchDefaultDest(branch));
    if (LLVMIsAUnreachableInst(otherwise))
        cc_add_intrinsic(marker->builder, otherwise, "llvm.trap");
    cc_mark_edge(marker, branch);
}

bool cc_mark_edges(Marker *marker, LLVMValueRef function, GHashTable *branches) {
    if (!g_hash_table_size(branches))
        return false;
    g_autoptr(GPtrArray) graph = cc_graph_new(function);
    bool any = false;
    for (guint i = 0; i < graph->len; i++) {
        Block *block = graph->pdata[i];
        block->is_recorded =
            block->edges->len > 1 && !is_landing_pad(block) && is_decided_by(block, branches);
        for (guint e = 0; e < block->edges->len; e++)
            cc_edge(block, e)->marked = block->is_recorded;
        if (block->code && g_hash_table_contains(branches, block->terminator)) {
            keep_whole(marker, block->terminator);
            mark_table(marker, block->terminator);
        }
        any |= block->is_recorded;
    }
    for (guint i = 0; i < graph->len; i++)
        if (((Block *)graph->pdata[i])->is_recorded)
            spare_one_edge(graph->pdata[i]);
    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->len; i++)
        mark_join(marker, graph->pdata[i], branches, ends);
    return any;
}
