#include "analysis/rwset/groups.h"

#include "analysis/place.h"
#include "corefile/variables.h"
#include "x86/abi.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* A pointer that is gone by the end is sought at the time of the access.  These bound how often
     * that is done, and how often in vain, which costs a hundred times more. */
    MAX_SEARCHES = 1 << 15,
    MAX_FAILED_SEARCHES = 1 << 7,
    /* What is left of a long copy after this many members is not named. */
    MAX_PIECES = 1 << 10,
};

/* The first letter of a group's key.  Elements that were only read are kept apart. */
enum { WRITTEN = 'w', READ = 'r' };

typedef struct {
    ResGroup public;
    GArray *indices; /* of ResRange, one for each [] in the name, with an inclusive end */
    bool has_offsets;
    ResRange offsets; /* that follow the name, with an inclusive end */
} Group;

typedef struct {
    ResLayers *layers;
    bool keeps_temporaries;
    ResLayers at_end;
    ResScope *scopes_at_end[RES_GRADE_COUNT]; /* NULL for a layer that is not asked */
    unsigned searches, failed_searches;
    GPtrArray *groups;
    GHashTable *by_key;
    GString *key;
    GArray *indices; /* of the name in the key */
} Grouper;

static void group_free(Group *group) {
    g_free(group->public.name);
    res_ranges_deinit(&group->public.memory);
    g_array_unref(group->indices);
    g_free(group);
}

/* Names with their indices taken out */

static void append_pattern(GString *pattern, const char *name, GArray *indices) {
    for (const char *bracket; (bracket = strchr(name, '[')) && g_ascii_isdigit(bracket[1]);) {
        g_string_append_len(pattern, name, bracket + 1 - name);
        char *rest;
        ResRange index = {.start = g_ascii_strtoull(bracket + 1, &rest, 10)};
        index.end =
            g_str_has_prefix(rest, "..") ? g_ascii_strtoull(rest + 2, &rest, 10) : index.start;
        g_array_append_val(indices, index);
        name = rest;
    }
    g_string_append(pattern, name);
}

/* Cuts "+0x10" from the end of @pattern. */
static uint64_t take_offset(GString *pattern) {
    const char *plus = g_strrstr(pattern->str, "+0x");
    uint64_t offset = 0;
    if (plus && g_ascii_string_to_unsigned(plus + strlen("+0x"), 16, 0, UINT64_MAX, &offset, NULL))
        g_string_truncate(pattern, plus - pattern->str);
    return offset;
}

static ResRange hull(ResRange a, ResRange b) {
    return (ResRange){MIN(a.start, b.start), MAX(a.end, b.end)};
}

static void fill_in_indices(Group *group) {
    GString *name = g_string_new(NULL);
    const char *rest = group->public.name, *bracket;
    for (unsigned i = 0; i < group->indices->len && (bracket = strstr(rest, "[]")); i++) {
        ResRange index = g_array_index(group->indices, ResRange, i);
        g_string_append_printf(name, "%.*s[%" PRIu64, (int)(bracket - rest), rest, index.start);
        if (index.end > index.start)
            g_string_append_printf(name, "..%" PRIu64, index.end);
        rest = bracket + 1;
    }
    g_string_append(name, rest);
    if (group->has_offsets && group->offsets.end)
        g_string_append_printf(name, "+0x%" PRIx64, group->offsets.start);
    if (group->has_offsets && group->offsets.end > group->offsets.start)
        g_string_append_printf(name, "..0x%" PRIx64, group->offsets.end);
    g_free(group->public.name);
    group->public.name = g_string_free(name, FALSE);
}

/* Without a type, memory is taken as the program took it, and at most a word at a time. */
static uint64_t unit_of(const ResName *name) {
    if (name->type && res_type_is_scalar(name->type))
        return name->type->size;
    return name->text[0] == '<' ? RES_ABI_WORD
                                : CLAMP(name->range.end - name->range.start, 1, RES_ABI_WORD);
}

static void add_to_group(Grouper *grouper, const ResCell *cell, const ResName *name, ResGrade grade,
                         bool is_temporary) {
    GString *key = grouper->key;
    /* Without a type, what one instruction touches in an object counts as one array. */
    bool has_offsets = !name->type && name->text[0] != '<';
    g_string_printf(key, "%c%d %d %p %p %" PRIx64 " ", cell->use.writes ? WRITTEN : READ, cell->lwp,
                    is_temporary, (const void *)name->function, (const void *)name->type,
                    has_offsets ? cell->pc : 0);
    size_t name_offset = key->len;
    g_array_set_size(grouper->indices, 0);
    append_pattern(key, name->text, grouper->indices);
    uint64_t offset = has_offsets ? take_offset(key) : 0;

    ResUse use = cell->use;
    use.grade = MAX(use.grade, grade);
    Group *group = g_hash_table_lookup(grouper->by_key, key->str);
    if (group) {
        res_use_merge(&group->public.use, &use);
    } else {
        group = g_new(Group, 1);
        *group = (Group){{g_strdup(key->str + name_offset),
                          name->function,
                          name->type,
                          unit_of(name),
                          {0},
                          cell->lwp,
                          use,
                          is_temporary},
                         g_array_copy(grouper->indices),
                         has_offsets,
                         {offset, offset}};
        g_hash_table_insert(grouper->by_key, g_strdup(key->str), group);
        g_ptr_array_add(grouper->groups, group);
    }
    res_ranges_add(&group->public.memory, name->range);
    for (unsigned i = 0; i < MIN(group->indices->len, grouper->indices->len); i++) {
        ResRange *all = &g_array_index(group->indices, ResRange, i);
        *all = hull(*all, g_array_index(grouper->indices, ResRange, i));
    }
    group->offsets = hull(group->offsets, (ResRange){offset, offset});
}

static bool covers(const ResRanges *set, const ResRanges *part) {
    for (size_t i = 0; i < part->count; i++) {
        size_t index = res_ranges_search(set, part->items[i].start);
        if (index == set->count || set->items[index].start > part->items[i].start ||
            set->items[index].end < part->items[i].end)
            return false;
    }
    return true;
}

/* What is written in one size and read in another is in two groups so far. */
static void merge_reads_into_writes(Grouper *grouper) {
    GHashTableIter each;
    void *key, *value;
    for (g_hash_table_iter_init(&each, grouper->by_key);
         g_hash_table_iter_next(&each, &key, &value);) {
        ResGroup *read = value;
        g_string_assign(grouper->key, key)->str[0] = WRITTEN;
        ResGroup *written = g_hash_table_lookup(grouper->by_key, grouper->key->str);
        if (written && written != read && covers(&written->memory, &read->memory)) {
            res_use_merge(&written->use, &read->use);
            read->use.reads = 0;
        }
    }
    for (unsigned i = grouper->groups->len; i-- > 0;) {
        const ResGroup *group = grouper->groups->pdata[i];
        if (!group->use.reads && !group->use.writes)
            g_ptr_array_remove_index_fast(grouper->groups, i);
    }
}

/* Finding a name.  Each of these tries the layers from @grade on, and sets it to the one used. */

typedef bool Namer(ResScope *scope, ResRange range, ResName *name);

static bool name_at_end(Grouper *grouper, Namer *namer, ResRange range, ResName *name,
                        ResGrade *grade) {
    for (ResGrade layer = *grade; layer <= grouper->layers->worst; layer++) {
        if (grouper->scopes_at_end[layer] && namer(grouper->scopes_at_end[layer], range, name)) {
            *grade = layer;
            return true;
        }
    }
    return false;
}

static bool name_at_access(Grouper *grouper, Namer *namer, const ResCell *cell, ResRange range,
                           ResName *name, ResGrade *grade) {
    for (ResGrade layer = *grade; layer <= grouper->layers->worst; layer++) {
        const ResState state = res_layers_state(grouper->layers, layer, cell->use.first);
        g_autoptr(ResScope) scope = res_scope_new(&state);
        if (namer(scope, range, name)) {
            *grade = layer;
            return true;
        }
    }
    return false;
}

static bool find_name(Grouper *grouper, const ResCell *cell, ResRange range, ResName *name,
                      ResGrade *grade) {
    if (cell->is_on_stack)
        return name_at_access(grouper, res_scope_name_variable, cell, range, name, grade) ||
               (!cell->is_dead &&
                name_at_end(grouper, res_scope_name_variable, range, name, grade));
    if (res_core_module_at(grouper->layers->core, range.start))
        return name_at_end(grouper, res_scope_name_variable, range, name, grade) ||
               name_at_access(grouper, res_scope_name_variable, cell, range, name, grade);
    if (name_at_end(grouper, res_scope_name, range, name, grade))
        return true;
    if (grouper->searches == MAX_SEARCHES || grouper->failed_searches == MAX_FAILED_SEARCHES)
        return false;
    bool is_found = name_at_access(grouper, res_scope_name, cell, range, name, grade);
    grouper->searches++;
    grouper->failed_searches += !is_found;
    return is_found;
}

/* Memory without a name */

static bool is_runtime(const ResCore *core, uint64_t address) {
    const ResModule *module = res_core_module_at(core, address);
    return module && module->is_runtime;
}

static char *describe_in_function(const char *what, ResCore *core, uint64_t pc) {
    g_autofree char *function = res_abbreviate(res_place_function(core, pc));
    return g_strdup_printf("<%s %s>", what, function);
}

/* In a function with variables, the rest of the frame is the compiler's, unless other code or an
 * overflow gets at it. */
static char *describe_stack(const ResState *state, ResRange *range, bool *is_temporary) {
    g_autoptr(ResScope) scope = res_scope_new(state);
    ResScopeFrame frame;
    if (!res_scope_frame_holding(scope, range->start, &frame))
        return g_strdup("<stack>");
    uint64_t return_address = frame.cfa - RES_ABI_WORD;
    bool is_return_address = range->start >= return_address;
    range->end = MIN(range->end, is_return_address ? frame.cfa : return_address);
    if (is_return_address)
        return describe_in_function("return address of", state->core, frame.pc);
    *is_temporary |=
        is_runtime(state->core, frame.pc) ||
        (frame.pc == state->registers->pc && res_core_function_at(state->core, frame.pc));
    return describe_in_function("frame of", state->core, frame.pc);
}

/* Most of what the C library touches is its own, but not where it works on strings. */
static bool keeps_books(ResCore *core, uint64_t pc) {
    g_autofree char *function = is_runtime(core, pc) ? res_place_function(core, pc) : NULL;
    return function && !g_str_has_prefix(function, "mem") && !g_str_has_prefix(function, "str") &&
           !g_str_has_prefix(function, "stp");
}

/* It may cut @range short. */
static char *describe_unnamed(Grouper *grouper, const ResCell *cell, ResRange *range,
                              bool *is_temporary) {

    ResCore *core = grouper->layers->core;
    const ResState state =
        res_layers_state(grouper->layers, grouper->layers->worst, cell->use.first);
    if (cell->is_on_stack)
        return describe_stack(&state, range, is_temporary);
    const ResMapping *mapping = res_core_mapping_at(core, range->start);
    bool is_constant = mapping && mapping->kind == RES_MEMORY_CONSTANT;
    *is_temporary |=
        is_constant || cell->is_linkage || keeps_books(core, state.registers->pc) ||
        range->start == state.registers->slots[RES_FS_BASE].value + RES_ABI_CANARY_OFFSET;
    if (res_core_module_at(core, range->start) && !is_constant)
        return res_core_describe(core, range->start);
    return describe_in_function(is_constant ? "constants used by" : "memory used by", core,
                                state.registers->pc);
}

static void add_cell(Grouper *grouper, const ResCell *cell) {
    bool is_temporary = cell->is_dead || (cell->is_on_stack && cell->is_linkage) ||
                        is_runtime(grouper->layers->core, cell->range.start);
    ResRange rest = cell->range;
    for (unsigned pieces = 0;
         rest.start < rest.end && (grouper->keeps_temporaries || !is_temporary); pieces++) {
        g_auto(ResName) name = {0};
        ResGrade grade = cell->use.grade;
        bool is_hidden = is_temporary;
        if (pieces >= MAX_PIECES || !find_name(grouper, cell, rest, &name, &grade)) {
            name.range = rest;
            name.text = describe_unnamed(grouper, cell, &name.range, &is_hidden);
        }
        if (grouper->keeps_temporaries || !is_hidden)
            add_to_group(grouper, cell, &name, grade, is_hidden);
        rest.start = MAX(name.range.end, rest.start + 1);
    }
}

GPtrArray *res_group_cells(const ResReport *report, ResLayers *layers, const GArray *cells,
                           ResPosition end, bool keeps_temporaries) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(ResRange));
    Grouper grouper = {.layers = layers,
                       .keeps_temporaries = keeps_temporaries,
                       .at_end = res_layers(layers->suffix, layers->worst),
                       .groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free),
                       .by_key = by_key,
                       .key = key,
                       .indices = indices};
    for (ResGrade layer = res_position_grade(layers->suffix, end); layer <= layers->worst;
         layer++) {
        const ResState state = res_layers_state(&grouper.at_end, layer, end);
        grouper.scopes_at_end[layer] = res_scope_new(&state);
    }
    for (unsigned i = 0; i < cells->len && !res_report_interrupted(report); i++)
        add_cell(&grouper, &g_array_index(cells, ResCell, i));
    merge_reads_into_writes(&grouper);
    for (unsigned i = 0; i < grouper.groups->len; i++)
        fill_in_indices(grouper.groups->pdata[i]);

    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        g_clear_pointer(&grouper.scopes_at_end[layer], res_scope_free);
    res_layers_deinit(&grouper.at_end);
    return grouper.groups;
}
