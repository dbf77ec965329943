/* The targets of indirect jumps.  Each is worked out from its own block, and where that says too
 * little, from every way of getting there through a few more. */
#include "flow/tables.h"

/* These trade time for jumps that stay open, or have more targets than they can reach. */
enum { MAX_PATH_BLOCKS = 8, MAX_PATHS = 512, MAX_PATHS_OF_TAIL_CALL = 32 };
/* A table is known without its guard, so that is not sought as far. */
enum { MAX_BLOCKS_TO_GUARD = 4, MAX_FAN_IN_TO_GUARD = 4 };
/* For a jump into a row of pieces of equal size. */
enum { MAX_PIECES = 64, MAX_CHOICE_DEPTH = 3 };

/* From worst to best. */
typedef enum {
    ANSWER_NEVER, /* unknown, and no earlier block can change that */
    ANSWER_NONE,  /* unknown */
    ANSWER_LOOSE, /* a table whose index was not seen to be checked */
    ANSWER_EXACT,
} Answer;

typedef struct {
    Graph *graph;
    Path *path;
    Site *jump;
    Link links[MAX_PATH_BLOCKS]; /* from the jump backward */
    unsigned paths_left;
    GArray *tables;  /* of Table */
    GArray *targets; /* of addresses, apart from the tables */
} Resolver;

static Answer add_target(Resolver *resolver, uint64_t target) {
    /* A jump to nowhere stays open, for it may be the very crash. */
    if (!res_flow_is_executable(resolver->graph->flow, target))
        return ANSWER_NONE;
    g_array_append_val(resolver->targets, target);
    return ANSWER_EXACT;
}

/* The step between the values of @index, which a mask may have given zeros at its low end. */
static uint64_t granule(const Term *index) {
    uint64_t mask = index->code == RES_OP_AND && index->args[1]->code == TERM_CONSTANT
                        ? index->args[1]->number
                        : 0;
    return mask ? mask & -mask : 1;
}

static Answer add_loaded(Resolver *resolver, Linear target, const Term *load, bool is_signed) {
    ResFlow *flow = resolver->graph->flow;
    Linear address = res_flow_path_linear(resolver->path, load->args[0]);
    Table table = {.address = address.offset + load->number,
                   .size = load->width / 8,
                   .is_signed = is_signed,
                   .origin = target.offset,
                   .scale = target.scale,
                   .last = {0, true}};
    if (address.index) {
        table.stride = address.scale * granule(address.index);
        table.last = res_flow_path_bound(resolver->path, address.index);
        table.last.most /= granule(address.index);
    }
    uint64_t first;
    if (!res_flow_read_constant(flow, table.address, table.size, &first))
        return address.index ? ANSWER_NONE : ANSWER_NEVER;
    if (address.index && table.stride < table.size)
        return ANSWER_NONE;
    g_array_append_val(resolver->tables, table);
    return table.last.compared ? ANSWER_EXACT : ANSWER_LOOSE;
}

static Answer add_pieces(Resolver *resolver, Linear target) {
    const Function *function = resolver->jump->function;
    uint64_t step = granule(target.index);
    uint64_t last = res_flow_path_bound(resolver->path, target.index).most / step;
    if (!function || last >= MAX_PIECES)
        return ANSWER_NONE;
    for (uint64_t i = 0; i <= last; i++) {
        uint64_t piece = target.offset + target.scale * step * i;
        if (!res_range_contains(function->range, piece) ||
            res_function_instruction_start(resolver->graph->flow, resolver->jump->function,
                                           piece) != piece)
            return ANSWER_NONE;
        g_array_append_val(resolver->targets, piece);
    }
    return ANSWER_EXACT;
}

static Answer add_term(Resolver *resolver, const Term *term, unsigned depth) {
    if (term->code == RES_OP_SELECT && term->width == 64 && depth < MAX_CHOICE_DEPTH) {
        Answer chosen = add_term(resolver, term->args[1], depth + 1);
        Answer other = add_term(resolver, term->args[2], depth + 1);
        return MIN(chosen, other);
    }
    Linear target = res_flow_path_linear(resolver->path, term);
    const Term *index = target.index;
    if (!index)
        return add_target(resolver, target.offset);
    const Term *sum = index->code == RES_IR_LOAD ? index->args[0] : index;
    resolver->jump->indexes |= sum && sum->code == RES_OP_ADD;
    if (index->code == RES_IR_LOAD)
        return add_loaded(resolver, target, index, false);
    if (index->code == RES_OP_SIGN_EXTEND && index->args[1]->number == 64 &&
        index->args[0]->code == RES_IR_LOAD && index->args[0]->width == index->width)
        return add_loaded(resolver, target, index->args[0], true);
    return add_pieces(resolver, target);
}

typedef struct {
    unsigned tables, targets;
} Mark;

static Mark mark(const Resolver *resolver) {
    return (Mark){resolver->tables->len, resolver->targets->len};
}

static void drop_between(Resolver *resolver, Mark from, Mark to) {
    g_array_remove_range(resolver->tables, from.tables, to.tables - from.tables);
    g_array_remove_range(resolver->targets, from.targets, to.targets - from.targets);
}

/* Whether the predecessors of the path's first block are few, and are all the ways into it. */
static bool can_extend(const Resolver *resolver, unsigned count, Answer so_far) {
    const Node *first = resolver->links[count - 1].node;
    if (count == MAX_PATH_BLOCKS || first == resolver->graph->entry->node ||
        first->predecessor_count > resolver->paths_left)
        return false;
    if (so_far == ANSWER_LOOSE &&
        (count >= MAX_BLOCKS_TO_GUARD || first->predecessor_count > MAX_FAN_IN_TO_GUARD))
        return false;
    for (uint32_t i = 0; i < first->predecessor_count; i++)
        if (first->predecessors[i].kind == EDGE_PRESUMED)
            return false;
    return true;
}

/* Adds where the jump goes after the first @count links. */
static Answer follow(Resolver *resolver, unsigned count) {
    Mark before = mark(resolver);
    Answer own = add_term(resolver, res_flow_path_run(resolver->path, resolver->links, count), 0);
    if (own == ANSWER_EXACT || own == ANSWER_NEVER || !can_extend(resolver, count, own))
        return own;

    Mark between = mark(resolver);
    const Node *first = resolver->links[count - 1].node;
    resolver->paths_left -= first->predecessor_count;
    Answer longer = ANSWER_EXACT;
    for (uint32_t i = 0; i < first->predecessor_count && longer > own; i++) {
        resolver->links[count] = first->predecessors[i];
        Answer answer = follow(resolver, count + 1);
        longer = MIN(longer, answer);
    }
    if (longer > own)
        drop_between(resolver, before, between);
    else
        drop_between(resolver, between, mark(resolver));
    return MAX(own, longer);
}

static bool same_table(const Table *a, const Table *b) {
    return a->address == b->address && a->stride == b->stride && a->size == b->size &&
           a->is_signed == b->is_signed && a->origin == b->origin && a->scale == b->scale &&
           a->last.most == b->last.most && a->last.compared == b->last.compared;
}

/* An interpreter has hundreds of jumps through one table, in every round. */
typedef struct {
    Table table;
    const Function *function;
    int32_t height;
    GArray *targets; /* NULL if they are not known */
} ReadTable;

static void read_table_clear(ReadTable *read) {
    g_clear_pointer(&read->targets, g_array_unref);
}

static const GArray *targets_of(const Resolver *resolver, const Table *table, GArray *cache) {
    const Site *jump = resolver->jump;
    for (unsigned i = cache->len; i-- > 0;) {
        const ReadTable *read = &g_array_index(cache, ReadTable, i);
        if (same_table(&read->table, table) && read->function == jump->function &&
            read->height == jump->height)
            return read->targets;
    }
    ReadTable read = {*table, jump->function, jump->height,
                      g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    if (!res_table_read(resolver->graph, jump, table, read.targets))
        read_table_clear(&read);
    g_array_append_val(cache, read);
    return read.targets;
}

static bool find_targets(Resolver *resolver, GArray *cache) {
    drop_between(resolver, (Mark){0}, mark(resolver));
    resolver->links[0] = (Link){resolver->jump->node, RES_EDGE_TABLE};
    resolver->paths_left = resolver->jump->height ? MAX_PATHS : MAX_PATHS_OF_TAIL_CALL;
    if (follow(resolver, 1) < ANSWER_LOOSE)
        return false;
    for (unsigned i = 0; i < resolver->tables->len; i++) {
        const GArray *more =
            targets_of(resolver, &g_array_index(resolver->tables, Table, i), cache);
        if (!more)
            return false;
        g_array_append_vals(resolver->targets, more->data, more->len);
    }
    return true;
}

static bool resolve(Resolver *resolver, Site *jump, GArray *cache) {
    Graph *graph = resolver->graph;
    uint64_t slot = res_transfer_slot(jump->instruction);
    if (slot) {
        Binding binding;
        jump->open = !res_flow_binding(graph->flow, slot, &binding) ||
                     !res_flow_is_executable(graph->flow, binding.target);
        return !jump->open &&
               res_graph_add_transfer(graph, jump, binding.target,
                                      binding.bound_lazily ? RES_EDGE_LAZY : RES_EDGE_TABLE);
    }
    if (!resolver->path)
        resolver->path = res_flow_path_new();
    resolver->jump = jump;
    jump->open = !find_targets(resolver, cache);
    bool changed = false;
    for (unsigned i = 0; i < resolver->targets->len && !jump->open; i++)
        changed |= res_graph_add_transfer(
            graph, jump, g_array_index(resolver->targets, uint64_t, i), RES_EDGE_TABLE);
    return changed;
}

bool res_graph_resolve_jumps(Graph *graph) {
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(Table));
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) cache = g_array_new(FALSE, FALSE, sizeof(ReadTable));
    g_array_set_clear_func(cache, (GDestroyNotify)read_table_clear);
    Resolver resolver = {.graph = graph, .tables = tables, .targets = targets};
    bool changed = false;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        Site *last = graph->nodes[i].last;
        if (res_site_is_indirect_jump(last) && !last->presumes)
            changed |= resolve(&resolver, last, cache);
    }
    res_flow_path_free(resolver.path);
    return changed;
}
