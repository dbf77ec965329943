#include "analysis/schedule/columns.h"

#include "analysis/schedule/words.h"
#include "analysis/style.h"

enum { MARGIN = sizeof "position" - 1 };

typedef struct {
    int thread;
    size_t width;
} Column;

static char *cell_text(const json_t *event, bool marks_guesses) {
    if (res_json_number(event, "repeats"))
        return g_strdup_printf("(%d more like the next)", (int)res_json_number(event, "repeats"));
    g_autoptr(GString) text = g_string_new(res_json_text(event, "function"));
    if (res_json_text(event, "file"))
        g_string_append_printf(text, ":%d", (int)res_json_number(event, "line"));
    g_autofree char *action = res_event_action_text(event);
    return g_strdup_printf("%s %s%s", text->str, action,
                           marks_guesses && res_json_is_guess(event) ? " ?" : "");
}

static int by_thread(const void *a, const void *b) {
    return ((const Column *)a)->thread - ((const Column *)b)->thread;
}

static GArray *lay_out(const json_t *rows, bool marks_guesses) {
    GArray *columns = g_array_new(false, false, sizeof(Column));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *event = json_array_get(rows, i);
        g_autofree char *text = cell_text(event, marks_guesses);
        const Column wanted = {res_event_thread(event), (size_t)g_utf8_strlen(text, -1) + 1};
        guint at;
        if (!g_array_binary_search(columns, &wanted, by_thread, &at)) {
            g_array_sort(g_array_append_val(columns, wanted), by_thread);
            continue;
        }
        Column *column = &g_array_index(columns, Column, at);
        column->width = MAX(column->width, wanted.width);
    }
    return columns;
}

static void append_orderings(GString *line, const json_t *all, const json_t *event) {
    const json_t *after = json_object_get(event, "after");
    for (size_t i = 0; i < json_array_size(after); i++) {
        const json_t *ordering = json_array_get(after, i);
        const json_t *earlier = json_array_get(all, (size_t)res_json_number(ordering, "event"));
        g_string_append_printf(line, "%safter %" JSON_INTEGER_FORMAT " (%s)", i ? ", " : "",
                               res_json_number(earlier, "position"),
                               res_json_flag(ordering, "forced") ? "forced" : "chosen");
    }
}

static void start_row(GString *line, const json_t *event) {
    if (json_is_integer(json_object_get(event, "position")))
        g_string_printf(line, "%*" JSON_INTEGER_FORMAT "  ", MARGIN,
                        res_json_number(event, "position"));
    else
        g_string_printf(line, "%*s  ", MARGIN, res_json_number(event, "repeats") ? "..." : "new");
}

static bool is_unordered(const json_t *event) {
    return json_is_false(json_object_get(event, "ordered"));
}

void res_print_columns(const ResReport *report, const json_t *rows, const json_t *all,
                       bool marks_guesses) {
    g_autoptr(GArray) columns = lay_out(rows, marks_guesses);
    g_autoptr(GString) line = g_string_new("position  ");
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        g_autofree char *title = g_strdup_printf("Thread %d", column->thread);
        res_style_column(report, line, RES_STYLE_METADATA, title, column->width);
    }
    res_style_print(report, line);
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const json_t *event = json_array_get(rows, row);
        start_row(line, event);
        g_autofree char *text = cell_text(event, marks_guesses);
        for (guint i = 0; i < columns->len; i++) {
            const Column *column = &g_array_index(columns, Column, i);
            res_style_column(report, line, RES_STYLE_PLAIN,
                             column->thread == res_event_thread(event) ? text : "", column->width);
        }
        append_orderings(line, all, event);
        res_style_print(report, line);
        if (is_unordered(event) && !is_unordered(json_array_get(rows, row + 1)))
            fputs("  ---- horizon: the order of the threads above is not known ----\n",
                  report->out);
    }
}
