/* A finished routine, and the questions put to it. */
#include "flow/graph.h"
#include "x86/abi.h"

typedef struct {
    ResBlock public; /* first, so that a ResBlock pointer converts */
    const Function *function;
    uint32_t family;
    bool overlaps_earlier; /* as where a branch skips a lock prefix */
} Block;

static void *keep_array(ResFlow *flow, size_t count, size_t size) {
    return res_flow_keep(flow, g_malloc0_n(MAX(count, 1), size));
}

static void copy_instructions(const Graph *graph, Block *blocks) {
    const ResInstruction **instructions =
        keep_array(graph->flow, graph->reached->len, sizeof(ResInstruction *));
    int32_t *heights = keep_array(graph->flow, graph->reached->len, sizeof *heights);
    for (unsigned i = 0; i < graph->reached->len; i++) {
        const Site *site = graph->reached->pdata[i];
        ResBlock *block = &blocks[site->node->index].public;
        if (!block->count++) {
            block->instructions = &instructions[i];
            block->heights = &heights[i];
        }
        instructions[i] = site->instruction;
        heights[i] = site->height;
    }
}

static void copy_edges(const Graph *graph, Block *blocks) {
    size_t total = 0;
    for (uint32_t i = 0; i < graph->node_count; i++)
        total += graph->nodes[i].predecessor_count;
    ResEdge *edges = keep_array(graph->flow, total, sizeof *edges);
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const Node *node = &graph->nodes[i];
        ResBlock *block = &blocks[i].public;
        block->predecessors = edges;
        for (uint32_t j = 0; j < node->predecessor_count; j++) {
            Link link = node->predecessors[j];
            if (!link.node->last->open)
                edges[block->predecessor_count++] =
                    (ResEdge){&blocks[link.node->index].public, link.kind};
        }
        edges += block->predecessor_count;
    }
}

static void copy_constants(const Graph *graph, Block *blocks) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(ResConstant));
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const Values *values = &graph->nodes[i].values;
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++) {
            if (!(values->constant >> slot & 1) || !res_abi_is_preserved(slot))
                continue;
            g_array_append_vals(all, &(ResConstant){slot, values->values[slot]}, 1);
            blocks[i].public.constant_count++;
        }
    }
    const ResConstant *next = res_flow_keep(graph->flow, g_array_steal(all, NULL));
    for (uint32_t i = 0; i < graph->node_count && next; i++) {
        blocks[i].public.constants = next;
        next += blocks[i].public.constant_count;
    }
}

static bool is_any(const Site *last G_GNUC_UNUSED) {
    return true;
}

static bool is_return(const Site *last) {
    return last->instruction->control == RES_CONTROL_RETURN;
}

static bool is_open(const Site *last) {
    return last->open;
}

static const ResBlock **select_blocks(const Graph *graph, const Block *blocks,
                                      bool (*wanted)(const Site *last), uint32_t *count) {
    g_autoptr(GPtrArray) selected = g_ptr_array_new();
    for (uint32_t i = 0; i < graph->node_count; i++)
        if (wanted(graph->nodes[i].last))
            g_ptr_array_add(selected, (void *)&blocks[i].public);
    *count = selected->len;
    return res_flow_keep(graph->flow, g_ptr_array_steal(selected, NULL));
}

const ResRoutine *res_graph_publish(const Graph *graph) {
    ResRoutine *routine = keep_array(graph->flow, 1, sizeof *routine);
    Block *blocks = keep_array(graph->flow, graph->node_count, sizeof *blocks);
    uint64_t covered = 0;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const Node *node = &graph->nodes[i];
        blocks[i] = (Block){
            .public = {.routine = routine,
                       .index = i,
                       .dominator = node->dominator ? &blocks[node->dominator->index].public : NULL,
                       .side_entry = node->first->side_entry},
            .function = node->first->function,
            .family = node->family,
            .overlaps_earlier = node->first->instruction->address < covered,
        };
        covered = MAX(covered, res_instruction_end(node->last->instruction));
    }
    copy_instructions(graph, blocks);
    copy_edges(graph, blocks);
    copy_constants(graph, blocks);
    routine->entry = &blocks[graph->entry->node->index].public;
    routine->blocks = select_blocks(graph, blocks, is_any, &routine->block_count);
    routine->exits = select_blocks(graph, blocks, is_return, &routine->exit_count);
    routine->open_jumps = select_blocks(graph, blocks, is_open, &routine->open_jump_count);
    routine->partial = graph->partial;
    routine->returns_twice = graph->returns_twice;
    return routine;
}

static bool find_in_block(const ResBlock *block, uint64_t pc, uint32_t *index) {
    uint32_t low = 0, high = block->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (block->instructions[middle]->address < pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == block->count || block->instructions[low]->address != pc)
        return false;
    *index = low;
    return true;
}

const ResBlock *res_routine_find(const ResRoutine *routine, uint64_t pc, uint32_t *index) {
    uint32_t started = 0, high = routine->block_count;
    while (started < high) {
        uint32_t middle = started + (high - started) / 2;
        if (res_block_start(routine->blocks[middle]) <= pc)
            started = middle + 1;
        else
            high = middle;
    }
    while (started-- > 0) {
        const ResBlock *block = routine->blocks[started];
        if (find_in_block(block, pc, index))
            return block;
        if (!((const Block *)block)->overlaps_earlier)
            break;
    }
    return NULL;
}

bool res_flow_open_jump_reaches(ResFlow *flow G_GNUC_UNUSED, const ResBlock *jump,
                                const ResBlock *block, uint32_t index) {
    const Block *from = (const Block *)jump, *to = (const Block *)block;
    /* The heights of two routines count from different entries. */
    if (jump->routine != block->routine)
        return from->function == to->function;
    return from->family == to->family &&
           res_heights_may_agree(jump->heights[jump->count - 1], block->heights[index]);
}
