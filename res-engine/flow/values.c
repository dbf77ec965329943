/* Constants and stack addresses in the general registers, over the whole routine.  They give the
 * heights, and the addresses of tables that were loaded long before their jumps. */
#include "flow/graph.h"
#include "x86/abi.h"

/* Linux's numbers on x86-64. */
enum { SYSCALL_CLONE = 56, SYSCALL_VFORK = 58, SYSCALL_CLONE3 = 435 };

typedef struct {
    enum { UNKNOWN, CONSTANT, ON_STACK } kind;
    uint64_t number;
} Value;

typedef struct {
    Graph *graph;
    Values now;
    Value temporaries[RES_IR_TEMPORARY_COUNT];
    enum { UNSEEN, PENDING, SETTLED } * progress; /* of each node */
} Analysis;

static Value get(const Values *values, unsigned slot) {
    if (values->constant >> slot & 1)
        return (Value){CONSTANT, values->values[slot]};
    return values->on_stack >> slot & 1 ? (Value){ON_STACK, values->values[slot]} : (Value){0};
}

static void set(Values *values, unsigned slot, Value value) {
    unsigned others = ~(1U << slot);
    values->constant = (values->constant & others) | (value.kind == CONSTANT) << slot;
    values->on_stack = (values->on_stack & others) | (value.kind == ON_STACK) << slot;
    values->values[slot] = value.number;
}

static int32_t height_of(const Values *values) {
    Value rsp = get(values, RES_RSP);
    int64_t height = (int64_t)-rsp.number;
    return rsp.kind == ON_STACK && height == (int32_t)height ? (int32_t)height : RES_HEIGHT_UNKNOWN;
}

static bool is_temporary(ResSlot slot) {
    return slot >= RES_SLOT_TEMPORARY0 && slot < RES_SLOT_IMMEDIATE;
}

static Value argument(const Analysis *analysis, const ResIrOp *op, unsigned index) {
    ResSlot slot = op->args[index];
    if (slot < RES_GENERAL_COUNT)
        return get(&analysis->now, slot);
    if (is_temporary(slot))
        return analysis->temporaries[slot - RES_SLOT_TEMPORARY0];
    if (slot == RES_SLOT_NONE)
        return (Value){CONSTANT, 0};
    return slot == RES_SLOT_IMMEDIATE ? (Value){CONSTANT, op->immediate} : (Value){0};
}

static Value sum(Value a, Value b) {
    if (a.kind == UNKNOWN || b.kind == UNKNOWN || (a.kind == ON_STACK && b.kind == ON_STACK))
        return (Value){0};
    return (Value){MAX(a.kind, b.kind), a.number + b.number};
}

static Value load(Analysis *analysis, const ResIrOp *op) {
    Value address = sum(argument(analysis, op, 0), (Value){CONSTANT, op->immediate});
    /* Code that takes its return address before it has a frame means to return there again. */
    if (address.kind == ON_STACK && address.number == 0 && height_of(&analysis->now) == 0 &&
        op->out < RES_GENERAL_COUNT)
        analysis->graph->returns_twice = true;
    Value loaded = {CONSTANT, 0};
    return address.kind == CONSTANT && op->width == 64 && op->args[1] == RES_SLOT_NONE &&
                   res_flow_read_constant(analysis->graph->flow, address.number, RES_ABI_WORD,
                                          &loaded.number)
               ? loaded
               : (Value){0};
}

static Value evaluate(Analysis *analysis, const ResIrOp *op) {
    Value result;
    switch (op->code) {
    case RES_OP_COPY: result = argument(analysis, op, 0); break;
    case RES_OP_ADD: result = sum(argument(analysis, op, 0), argument(analysis, op, 1)); break;
    case RES_OP_SUB: {
        Value b = argument(analysis, op, 1);
        if (b.kind != CONSTANT)
            return (Value){0};
        result = sum(argument(analysis, op, 0), (Value){CONSTANT, -b.number});
        break;
    }
    case RES_IR_LOAD: return load(analysis, op);
    default: return (Value){0};
    }
    if (result.kind == ON_STACK && op->width < 64)
        return (Value){0};
    result.number &= res_width_mask(op->width);
    return result;
}

static void note_new_task(Analysis *analysis) {
    Value number = get(&analysis->now, RES_RAX);
    if (number.kind != CONSTANT)
        return;
    Value stack = get(&analysis->now, res_abi_syscall_argument(1));
    bool keeps_stack = stack.kind == CONSTANT && !stack.number;
    bool changes_stack =
        number.number == SYSCALL_CLONE3 || (number.number == SYSCALL_CLONE && !keeps_stack);
    if (changes_stack)
        set(&analysis->now, RES_RSP, (Value){0});
    if (changes_stack || number.number == SYSCALL_VFORK)
        analysis->graph->returns_twice = true;
}

static void run_site(Analysis *analysis, const Site *site) {
    const ResInstruction *instruction = site->instruction;
    if (instruction->control == RES_CONTROL_CALL) {
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
            if (!res_call_preserves(site, slot))
                set(&analysis->now, slot, (Value){0});
        return;
    }
    if (instruction->control == RES_CONTROL_SYSCALL)
        note_new_task(analysis);
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        if (op->out < RES_GENERAL_COUNT)
            set(&analysis->now, op->out, evaluate(analysis, op));
        else if (is_temporary(op->out))
            analysis->temporaries[op->out - RES_SLOT_TEMPORARY0] = evaluate(analysis, op);
    }
}

/* The unwinder drops the arguments that were pushed for the call, so the call's height is no guide
 * to that of its pad. */
static Value stack_at_pad(const Graph *graph, const Node *pad) {
    FrameRule entry = res_flow_frame_rule(graph->flow, graph->entry->instruction->address);
    FrameRule there = res_flow_frame_rule(graph->flow, pad->first->instruction->address);
    return entry.known && there.known && entry.base == RES_RSP && there.base == RES_RSP
               ? (Value){ON_STACK, entry.offset - there.offset}
               : (Value){0};
}

static void flow_into(Analysis *analysis, Node *node, const Values *values) {
    Values *known = &node->values;
    if (analysis->progress[node->index] == UNSEEN) {
        *known = *values;
        analysis->progress[node->index] = PENDING;
        return;
    }
    unsigned had = known->constant | known->on_stack;
    unsigned kept = (known->constant & values->constant) | (known->on_stack & values->on_stack);
    for (unsigned rest = kept; rest; rest &= rest - 1) {
        unsigned slot = __builtin_ctz(rest);
        if (known->values[slot] == values->values[slot])
            continue;
        kept &= ~(1U << slot);
        analysis->graph->heights_clash |= slot == RES_RSP;
    }
    known->constant &= kept;
    known->on_stack &= kept;
    if (kept != had)
        analysis->progress[node->index] = PENDING;
}

static void run_node(Analysis *analysis, const Node *node) {
    analysis->progress[node->index] = SETTLED;
    analysis->now = node->values;
    for (Site *site = node->first; site; site = res_site_following(site)) {
        site->height = height_of(&analysis->now);
        run_site(analysis, site);
    }
    for (uint32_t i = 0; i < node->successor_count; i++) {
        Link link = node->successors[i];
        if (link.kind != RES_EDGE_LANDING) {
            flow_into(analysis, link.node, &analysis->now);
            continue;
        }
        Values landed = analysis->now;
        set(&landed, RES_RSP, stack_at_pad(analysis->graph, link.node));
        flow_into(analysis, link.node, &landed);
    }
}

void res_graph_propagate_values(Graph *graph) {
    Analysis analysis;
    analysis.graph = graph;
    analysis.progress = g_malloc0_n(graph->node_count, sizeof *analysis.progress);
    graph->heights_clash = graph->returns_twice = false;
    flow_into(&analysis, graph->entry->node, &(Values){.on_stack = 1 << RES_RSP});
    for (bool busy = true; busy;) {
        busy = false;
        for (uint32_t i = 0; i < graph->node_count; i++) {
            if (analysis.progress[i] == PENDING) {
                run_node(&analysis, &graph->nodes[i]);
                busy = true;
            }
        }
    }
    g_free(analysis.progress);
}
