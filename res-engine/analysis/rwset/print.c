/* What a stretch of the history read and wrote, with the values before and after. */
#include "analysis/place.h"
#include "analysis/rwset/sharers.h"
#include "analysis/style.h"
#include "analysis/value.h"

#include <inttypes.h>
#include <string.h>

/* Of an array, only the start is shown. */
enum { SHOWN_ELEMENTS = 4, SHOWN_CHARACTERS = 24, WIDEST_NAME = 36 };
enum { SHOWN_SHARERS = 3 };

typedef struct {
    const ResGroup *group;
    char *label;
    char *before, *after; /* NULL if unknown */
    ResGrade grade;
    GArray *sharers; /* see res_sharers_of */
} Row;

static void row_deinit(Row *row) {
    g_free(row->label);
    g_free(row->before);
    g_free(row->after);
    g_clear_pointer(&row->sharers, g_array_unref);
}

/* Values */

static uint64_t count_bytes(const ResGroup *group) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < group->memory.count; i++)
        bytes += group->memory.items[i].end - group->memory.items[i].start;
    return bytes;
}

static char *describe_characters(const ResState *state, ResRange range) {
    char bytes[SHOWN_CHARACTERS];
    size_t count = 0;
    for (; count < MIN(range.end - range.start, sizeof bytes); count++) {
        ResBits byte = res_state_load(state, range.start + count, 1);
        if (!res_bits_is_exact(byte))
            break;
        bytes[count] = (char)byte.value;
    }
    /* Of the zeros that pad a string, one is enough. */
    while (count > 1 && !bytes[count - 1] && !bytes[count - 2])
        count--;
    g_autofree char *quoted = count ? res_value_quote(bytes, count) : NULL;
    return quoted ? g_strconcat(quoted, count < range.end - range.start ? "..." : "", NULL) : NULL;
}

static char *describe_elements(const ResState *state, const ResGroup *group) {
    const ResType *type = group->type && res_type_is_scalar(group->type) ? group->type : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned count = 0, known = 0;
    for (size_t i = 0; i < group->memory.count && count <= SHOWN_ELEMENTS; i++) {
        ResRange range = group->memory.items[i];
        for (uint64_t size; range.start < range.end && count <= SHOWN_ELEMENTS;
             range.start += size) {
            size = MIN(group->unit, range.end - range.start);
            g_autofree char *value =
                count < SHOWN_ELEMENTS
                    ? res_value_text(state, type,
                                     res_state_load(state, range.start, (unsigned)size))
                    : NULL;
            g_string_append(text, count ? ", " : "");
            g_string_append(text, value ? value : count < SHOWN_ELEMENTS ? "?" : "...");
            known += value != NULL;
            count++;
        }
    }
    return !known ? NULL : g_strdup_printf(count > 1 ? "{%s}" : "%s", text->str);
}

static char *describe_group(const ResState *state, const void *subject) {
    const ResGroup *group = subject;
    bool is_text = group->type && group->type->kind == RES_TYPE_CHARACTER &&
                   group->memory.count == 1 && count_bytes(group) > 1;
    return is_text ? describe_characters(state, group->memory.items[0])
                   : describe_elements(state, group);
}

typedef struct {
    ResPosition position;
    Row *row;
    char **value;
} Lookup;

static int compare_lookups(const void *left, const void *right) {
    const Lookup *a = left, *b = right;
    return (a->position < b->position) - (a->position > b->position);
}

/* In the order of time, since replay is much faster forward. */
static void look_up_values(const ResReport *report, ResLayers *layers, GArray *rows) {
    g_autoptr(GArray) lookups = g_array_new(FALSE, FALSE, sizeof(Lookup));
    for (unsigned i = 0; i < rows->len; i++) {
        Row *row = &g_array_index(rows, Row, i);
        const ResUse *use = &row->group->use;
        const Lookup before = {use->first, row, &row->before};
        const Lookup after = {use->last_write - 1, row, &row->after};
        /* What an earlier frame left in its place was never the variable's value. */
        if (!use->is_new)
            g_array_append_val(lookups, before);
        if (use->writes)
            g_array_append_val(lookups, after);
    }
    g_array_sort(lookups, compare_lookups);
    for (unsigned i = 0; i < lookups->len && !res_report_interrupted(report); i++) {
        const Lookup *lookup = &g_array_index(lookups, Lookup, i);
        *lookup->value = res_layers_describe(layers, lookup->position, describe_group,
                                             lookup->row->group, &lookup->row->grade);
    }
}

/* Rows */

static ResPosition position_of(const ResGroup *group) {
    return group->use.writes ? group->use.last_write : group->use.last;
}

/* By thread; then what was written, the latest first; then what was only read. */
static int compare_groups(const void *left, const void *right) {
    const ResGroup *a = *(ResGroup *const *)left, *b = *(ResGroup *const *)right;
    if (a->lwp != b->lwp)
        return a->lwp < b->lwp ? -1 : 1;
    if (!a->use.writes != !b->use.writes)
        return a->use.writes ? -1 : 1;
    return (position_of(a) > position_of(b)) - (position_of(a) < position_of(b));
}

static json_t *row_json(const Row *row) {
    const ResGroup *group = row->group;
    json_t *object = json_pack(
        "{s:s, s:s*, s:i, s:s, s:o, s:I, s:I, s:I, s:I, s:b, s:s?}", "name", group->name,
        "function", group->function ? group->function->name : NULL, "lwp", group->lwp, "grade",
        res_grade_name(row->grade), "address", res_json_hex(group->memory.items[0].start), "bytes",
        (json_int_t)count_bytes(group), "reads", (json_int_t)group->use.reads, "writes",
        (json_int_t)group->use.writes, "position", (json_int_t)position_of(group), "temporary",
        group->is_temporary, "before", row->before);
    if (group->use.writes)
        json_object_set_new(object, "after", row->after ? json_string(row->after) : json_null());
    json_t *sharers = row->sharers ? json_array() : json_null();
    for (unsigned i = 0; row->sharers && i < row->sharers->len; i++)
        json_array_append_new(sharers, json_integer(g_array_index(row->sharers, int, i)));
    json_object_set_new(object, "shared_with", sharers);
    return object;
}

static char *label_of(const ResGroup *group) {
    return group->function
               ? res_abbreviate(g_strconcat(group->function->name, "::", group->name, NULL))
               : g_strdup(group->name);
}

static void append_counts(const ResReport *report, GString *text, const ResGroup *group) {
    g_autoptr(GString) counts = g_string_new("  [");
    const ResUse *use = &group->use;
    if (use->writes)
        g_string_append_printf(counts, "%s write%s%s", res_count_text(use->writes).text,
                               res_plural(use->writes), use->reads ? ", " : "");
    if (use->reads)
        g_string_append_printf(counts, "%s read%s", res_count_text(use->reads).text,
                               res_plural(use->reads));
    if (group->memory.count > 1)
        g_string_append_printf(counts, " in %s places", res_count_text(group->memory.count).text);
    if (group->name[0] == '<')
        g_string_append_printf(counts, " %s 0x%" PRIx64, group->memory.count > 1 ? "from" : "at",
                               group->memory.items[0].start);
    res_style_append(report, text, RES_STYLE_METADATA, g_string_append_c(counts, ']')->str);
}

static void append_sharers(const ResReport *report, GString *text, const GArray *sharers) {
    g_autoptr(GString) mark = g_string_new(sharers->len ? "shared with LWP " : "may be shared");
    for (unsigned i = 0; i < MIN(sharers->len, SHOWN_SHARERS); i++)
        g_string_append_printf(mark, "%s%d", i ? ", " : "", g_array_index(sharers, int, i));
    if (sharers->len > SHOWN_SHARERS)
        g_string_append_printf(mark, " and %u more", sharers->len - SHOWN_SHARERS);
    res_style_append(report, g_string_append(text, "  "), RES_STYLE_HIGHLIGHT, mark->str);
}

static void print_row(const ResReport *report, const Row *row, size_t name_width) {
    g_autoptr(GString) text = g_string_new(NULL);
    res_style_position(report, text, position_of(row->group), false);
    res_style_grade(report, text, row->grade);
    res_style_column(report, text, RES_STYLE_VARIABLE, row->label, name_width + 1);
    res_style_value(report, text, row->before);
    if (row->group->use.writes)
        res_style_value(report, g_string_append(text, " -> "), row->after);
    append_counts(report, text, row->group);
    if (row->sharers)
        append_sharers(report, text, row->sharers);
    res_style_print(report, text);
}

static void print_rows(const ResReport *report, const ResCore *core, const GArray *rows) {
    const Row *first = (const Row *)rows->data, *end = first + rows->len;
    size_t name_width = 0;
    for (const Row *row = first; row < end; row++)
        if (strlen(row->label) <= WIDEST_NAME)
            name_width = MAX(name_width, strlen(row->label));
    for (const Row *row = first; row < end; row++) {
        const ResGroup *group = row->group;
        if (row == first || group->lwp != row[-1].group->lwp ||
            !group->use.writes != !row[-1].group->use.writes) {
            fputs(group->use.writes ? "Written" : "Read", report->out);
            if (res_core_thread_count(core) > 1)
                fprintf(report->out, " by LWP %d", group->lwp);
            fputs(":\n", report->out);
        }
        print_row(report, row, name_width);
    }
    if (!rows->len)
        fputs("No variable was read or written.\n", report->out);
}

static void print_omissions(FILE *out, const ResOmissions *omissions, ResGrade worst) {
    const struct {
        uint64_t count;
        const char *one, *many;
    } kinds[] = {
        {omissions->summaries, "summary", "summaries"},
        {omissions->worse_steps, worst == RES_PROVEN ? "unproven step" : "guessed step",
         worst == RES_PROVEN ? "unproven steps" : "guessed steps"},
        {omissions->unknown_addresses, "step with an unknown address",
         "steps with unknown addresses"},
    };
    bool has_begun = false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].count)
            fprintf(out, "%s%s %s",
                    has_begun ? ", " : "Not included: ", res_count_text(kinds[i].count).text,
                    kinds[i].count == 1 ? kinds[i].one : kinds[i].many);
        has_begun |= kinds[i].count > 0;
    }
    if (has_begun)
        fputs(".\n", out);
}

uint64_t res_report_rwset(const ResReport *report, ResSuffix *suffix, ResRwsetQuery query) {
    g_auto(ResLayers) layers = res_layers(suffix, query.values);
    ResOmissions omissions = {0};
    g_autoptr(GArray) cells =
        res_gather_cells(report, &layers, query.stretch, query.with_temporaries, &omissions);
    g_autoptr(GPtrArray) groups =
        res_group_cells(report, &layers, cells, query.stretch.end, query.with_temporaries);
    g_ptr_array_sort(groups, compare_groups);
    g_autoptr(ResSharers) sharers = res_sharers_new(&layers, groups);

    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_array_set_clear_func(rows, (GDestroyNotify)row_deinit);
    for (unsigned i = 0; i < MIN(groups->len, query.rows); i++) {
        const ResGroup *group = groups->pdata[i];
        const Row row = {.group = group,
                         .label = label_of(group),
                         .grade = group->use.grade,
                         .sharers = res_sharers_of(sharers, group)};
        g_array_append_val(rows, row);
    }
    look_up_values(report, &layers, rows);
    /* A part of the answer would pass for all of it. */
    if (res_report_interrupted(report))
        return 0;
    for (unsigned i = 0; report->json && i < rows->len; i++)
        res_report_object(report, row_json(&g_array_index(rows, Row, i)));
    if (!report->json) {
        print_rows(report, layers.core, rows);
        print_omissions(report->out, &omissions, query.values);
    }
    return groups->len - rows->len;
}
