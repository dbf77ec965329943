#include "flow/tables.h"

#include "x86/abi.h"

/* A jump with more entries stays open. */
enum { MAX_ENTRIES = 1 << 14 };
/* The same for a table of functions, each of which adds all its code to the routine. */
enum { MAX_FUNCTIONS = 16 };
/* How far labels are sought beyond a gap in a table of addresses: all that a byte can index. */
enum { GAP_REACH = 256 };

typedef struct {
    const Graph *graph;
    const Site *jump;
    const Table *table;
    GArray *targets;
} Reading;

static bool read_entry(const Reading *reading, int64_t index, uint64_t *target) {
    const Table *table = reading->table;
    uint64_t entry;
    if (!res_flow_read_constant(reading->graph->flow, table->address + index * table->stride,
                                table->size, &entry))
        return false;
    uint64_t sign = table->is_signed ? UINT64_C(1) << (8 * table->size - 1) : 0;
    *target = table->origin + table->scale * ((entry ^ sign) - sign);
    return true;
}

static bool holds_addresses(const Table *table) {
    return table->size == RES_ABI_WORD && !table->origin;
}

/* The function of the jump or that of the routine's entry, if it holds @target. */
static Function *own_function_at(const Reading *reading, uint64_t target) {
    Function *own = reading->jump->function;
    if (own && res_range_contains(own->range, target))
        return own;
    own = reading->graph->entry->function;
    return own && res_range_contains(own->range, target) ? own : NULL;
}

static bool starts_callable(ResFlow *flow, uint64_t target) {
    Function *function = res_function_at(flow, target);
    return function && function->range.start == target && !res_function_is_cold(flow, function);
}

/* For a table whose every entry up to the bound may be used. */
static bool read_all(Reading *reading) {
    const Table *table = reading->table;
    const Function *own = reading->jump->function;
    ResFlow *flow = reading->graph->flow;
    unsigned functions = 0;
    if (table->last.most >= MAX_ENTRIES)
        return false;
    for (uint64_t i = 0, target; i <= table->last.most; i++) {
        if (!read_entry(reading, (int64_t)i, &target) || !res_flow_is_executable(flow, target))
            return false;
        if (!own_function_at(reading, target)) {
            bool callable = starts_callable(flow, target);
            /* A case that cannot happen is given the address just past the function. */
            if (own && target == own->range.end && !(callable && holds_addresses(table)))
                continue;
            if (callable && holds_addresses(table) && ++functions > MAX_FUNCTIONS &&
                res_heights_may_agree(reading->jump->height, 0))
                return false;
        }
        g_array_append_val(reading->targets, target);
    }
    return true;
}

typedef enum {
    ENTRY_LABEL,     /* an instruction inside a function that the routine has code in */
    ENTRY_ELSEWHERE, /* any other instruction with the same frame */
    ENTRY_UNUSED,    /* what a compiler may put for a case that cannot happen */
    ENTRY_ALIEN,     /* cannot be part of the table */
} EntryKind;

static EntryKind classify(const Reading *reading, uint64_t target) {
    ResFlow *flow = reading->graph->flow;
    Function *function = own_function_at(reading, target);
    bool is_own = function != NULL;
    if (!is_own) {
        if (!res_flow_is_executable(flow, target))
            return ENTRY_ALIEN;
        function = res_function_at(flow, target);
        if (!function)
            return ENTRY_UNUSED;
        if (res_frame_rules_differ(res_flow_frame_rule(flow, target),
                                   res_flow_frame_rule(flow, reading->jump->instruction->address)))
            return target == function->range.start ? ENTRY_UNUSED : ENTRY_ALIEN;
    }
    if (target == function->range.start)
        return ENTRY_ELSEWHERE;
    if (!res_graph_reached(reading->graph, target) &&
        res_function_instruction_start(flow, function, target) != target)
        return ENTRY_ALIEN;
    return is_own || res_graph_reached(reading->graph, function->range.start) ? ENTRY_LABEL
                                                                              : ENTRY_ELSEWHERE;
}

/* Cheaper than classifying, for entries that are most likely no part of the table. */
static bool may_be_label(const Reading *reading, uint64_t target) {
    const Function *function = res_function_at(reading->graph->flow, target);
    return own_function_at(reading, target) ||
           (function && res_graph_reached(reading->graph, function->range.start));
}

static bool has_entry(const GArray *entries, uint64_t target) {
    for (unsigned i = 0; i < entries->len; i++)
        if (g_array_index(entries, uint64_t, i) == target)
            return true;
    return false;
}

/* Tells the jump's cold part from the owner of the next table, which is entered by calls alone. */
static void keep_cold_entries(Reading *reading, const GArray *elsewhere) {
    ResFlow *flow = reading->graph->flow;
    for (unsigned i = 0; i < elsewhere->len; i++) {
        uint64_t target = g_array_index(elsewhere, uint64_t, i);
        Function *function = res_function_at(flow, target);
        if (res_function_is_cold(flow, function) ||
            res_graph_reached(reading->graph, function->range.start) ||
            has_entry(elsewhere, function->range.start))
            g_array_append_val(reading->targets, target);
    }
}

/* A table of labels that a programmer wrote may have holes, and its index may be biased.  Looks
 * from entry @from in the direction of @step, and returns how many it found. */
static unsigned keep_outlying_labels(Reading *reading, int64_t from, int step) {
    unsigned found = 0, gap = 0;
    for (int64_t i = from; gap++ < GAP_REACH && (i < 0 || (uint64_t)i <= reading->table->last.most);
         i += step) {
        uint64_t target;
        if (!read_entry(reading, i, &target) || !may_be_label(reading, target) ||
            classify(reading, target) != ENTRY_LABEL)
            continue;
        g_array_append_val(reading->targets, target);
        found++;
        gap = 0;
    }
    return found;
}

/* Every entry of a table of labels is an instruction, so it ends before the first that is none. */
static bool read_labels(Reading *reading) {
    const Table *table = reading->table;
    g_autoptr(GArray) elsewhere = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    unsigned labels = 0;
    int64_t count = 0;
    for (uint64_t target; (uint64_t)count <= table->last.most; count++) {
        if (count == MAX_ENTRIES)
            return false;
        if (!read_entry(reading, count, &target))
            break;
        EntryKind kind = !target ? ENTRY_UNUSED : classify(reading, target);
        if (kind == ENTRY_ALIEN)
            break;
        if (kind != ENTRY_UNUSED)
            g_array_append_val(kind == ENTRY_LABEL ? reading->targets : elsewhere, target);
        labels += kind == ENTRY_LABEL;
    }
    /* Where a tail call is possible, labels further on may lie beyond a table of functions. */
    if (!labels && res_heights_may_agree(reading->jump->height, 0))
        return false;
    keep_cold_entries(reading, elsewhere);
    if (holds_addresses(table)) {
        labels += keep_outlying_labels(reading, count, 1);
        if (table->last.most > INT64_MAX)
            labels += keep_outlying_labels(reading, -1, -1);
    }
    return labels > 0;
}

bool res_table_read(const Graph *graph, const Site *jump, const Table *table, GArray *targets) {
    Reading reading = {graph, jump, table, targets};
    unsigned before = targets->len;
    if (table->last.compared && read_all(&reading))
        return true;
    g_array_set_size(targets, before);
    if (read_labels(&reading))
        return true;
    g_array_set_size(targets, before);
    return table->last.most < MAX_FUNCTIONS && read_all(&reading);
}
