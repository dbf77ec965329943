/* Puts a builder's nodes in order and gives them slots.  A result goes straight into its register
 * if that can wait for every access to memory and every reader of the old value. */
#include "x86/builder.h"

typedef struct {
    bool waiting;   /* needed, and not yet placed */
    bool has_users; /* among the other nodes */
    ResSlot slot;   /* where its result is, once placed */
} Progress;

typedef struct {
    GArray *nodes;
    Progress *progress;
    unsigned readers[RES_SLOT_TEMPORARY0]; /* waiting uses of each register's old value */
    unsigned accesses;                     /* waiting nodes that touch memory */
    unsigned temporaries;
    ResInstruction *instruction;
} Order;

static Node *node_at(GArray *nodes, size_t index) {
    return &g_array_index(nodes, Node, index);
}

static bool touches_memory(const Node *node) {
    return node->code >= RES_IR_LOAD;
}

static void append_copy(GArray *nodes, ResSlot out, Value value) {
    bool is_one_bit = res_register_is_flag(out) || out == RES_SLOT_CONDITION;
    Node copy = {RES_OP_COPY, is_one_bit ? 1 : 64, out, {value}, 0};
    g_array_append_val(nodes, copy);
}

static void attach_assignments(Builder *builder) {
    for (unsigned slot = 0; slot < RES_SLOT_TEMPORARY0; slot++) {
        Value value = builder->assigned[slot];
        if (value.kind == VALUE_NONE || same_value(value, old_value(slot)))
            continue;
        if (value.kind == VALUE_RESULT &&
            node_at(builder->nodes, value.number)->out == RES_SLOT_NONE)
            node_at(builder->nodes, value.number)->out = (ResSlot)slot;
        else
            append_copy(builder->nodes, (ResSlot)slot, value);
    }
}

static void find_needed(Order *order) {
    for (unsigned index = order->nodes->len; index-- > 0;) {
        const Node *node = node_at(order->nodes, index);
        Progress *progress = &order->progress[index];
        progress->waiting =
            progress->has_users || node->out != RES_SLOT_NONE || touches_memory(node);
        if (!progress->waiting)
            continue;
        order->accesses += touches_memory(node);
        for (unsigned i = 0; i < 3; i++) {
            if (node->args[i].kind == VALUE_RESULT)
                order->progress[node->args[i].number].has_users = true;
            else if (node->args[i].kind == VALUE_REGISTER)
                order->readers[node->args[i].number]++;
        }
    }
}

static bool has_arguments(const Order *order, const Node *node) {
    for (unsigned i = 0; i < 3; i++)
        if (node->args[i].kind == VALUE_RESULT && order->progress[node->args[i].number].waiting)
            return false;
    return true;
}

static bool may_write(const Order *order, const Node *node) {
    if (node->out >= RES_REGISTER_COUNT)
        return true;
    unsigned own_reads = 0;
    for (unsigned i = 0; i < 3; i++)
        own_reads += same_value(node->args[i], old_value(node->out));
    return order->readers[node->out] == own_reads && order->accesses == touches_memory(node);
}

static ResSlot argument_slot(Order *order, Value value, ResIrOp *op) {
    switch (value.kind) {
    case VALUE_CONSTANT: op->immediate = value.number; return RES_SLOT_IMMEDIATE;
    case VALUE_REGISTER: order->readers[value.number]--; return (ResSlot)value.number;
    case VALUE_RESULT: return order->progress[value.number].slot;
    default: return RES_SLOT_NONE;
    }
}

static void place(Order *order, unsigned index) {
    const Node *node = node_at(order->nodes, index);
    ResIrOp op = {node->code, node->width, node->out, {0}, node->offset};
    for (unsigned i = 0; i < 3; i++)
        op.args[i] = argument_slot(order, node->args[i], &op);
    if (op.out == RES_SLOT_NONE && node->code <= RES_IR_LOAD) {
        g_assert(order->temporaries < RES_IR_TEMPORARY_COUNT);
        op.out = (ResSlot)(RES_SLOT_TEMPORARY0 + order->temporaries++);
    }
    order->accesses -= touches_memory(node);
    order->progress[index] = (Progress){.slot = op.out};
    order->instruction->ops[order->instruction->op_count++] = op;
}

/* Breaks a deadlock: the result goes to a temporary now, and to its register later. */
static void place_by_way_of_temporary(Order *order, unsigned index) {
    ResSlot out = node_at(order->nodes, index)->out;
    node_at(order->nodes, index)->out = RES_SLOT_NONE;
    place(order, index);
    order->progress[order->nodes->len].waiting = true;
    append_copy(order->nodes, out, (Value){VALUE_RESULT, 64, index});
}

/* Whether running @node lets some other node go ahead. */
static bool holds_up_others(const Order *order, unsigned index) {
    return order->progress[index].has_users || touches_memory(node_at(order->nodes, index));
}

/* Returns false once no node is left. */
static bool place_some(Order *order) {
    const unsigned none = G_MAXUINT;
    unsigned blocked = none;
    bool placed = false;
    bool access_waits = false;
    for (unsigned index = 0; index < order->nodes->len; index++) {
        const Node *node = node_at(order->nodes, index);
        if (!order->progress[index].waiting)
            continue;
        bool ready = has_arguments(order, node) && !(touches_memory(node) && access_waits);
        if (ready && may_write(order, node)) {
            place(order, index);
            placed = true;
            continue;
        }
        access_waits |= touches_memory(node);
        if (ready && (blocked == none ||
                      (!holds_up_others(order, blocked) && holds_up_others(order, index))))
            blocked = index;
    }
    if (!placed && blocked != none)
        place_by_way_of_temporary(order, blocked);
    return placed || blocked != none;
}

ResInstruction *res_builder_finish(Builder *builder) {
    attach_assignments(builder);
    /* Each node may gain one copy. */
    size_t capacity = 2 * (size_t)builder->nodes->len;
    g_autofree Progress *progress = g_new0(Progress, capacity + 1);
    Order order = {
        .nodes = builder->nodes,
        .progress = progress,
        .instruction = g_malloc0(sizeof(ResInstruction) + capacity * sizeof(ResIrOp)),
    };
    find_needed(&order);
    while (place_some(&order))
        continue;
    return g_realloc(order.instruction,
                     sizeof(ResInstruction) + order.instruction->op_count * sizeof(ResIrOp));
}
