/* The schedule in Graphviz's language. */
#include "analysis/schedule/schedule.h"
#include "analysis/schedule/words.h"

/* In a label a backslash begins an escape, and an ampersand an entity. */
static void put_escaped(FILE *out, const char *text) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
        if (*text == '&')
            fputs("amp;", out);
    }
}

static bool is_drawn(const json_t *events, size_t index) {
    return res_json_flag(json_array_get(events, index), "matters");
}

static void put_node(FILE *out, size_t index, const json_t *event) {
    g_autofree char *place = res_event_place_text(event);
    g_autofree char *action = res_event_action_text(event);
    fprintf(out, "    e%zu [label=\"", index);
    put_escaped(out, place);
    fputs("\\n", out);
    put_escaped(out, action);
    fprintf(out, "\\n%s%s\"];\n", res_json_text(event, "grade"),
            res_json_flag(event, "ordered") ? "" : ", before the horizon");
}

static void put_thread(FILE *out, const json_t *events, size_t first) {
    json_int_t thread = res_json_number(json_array_get(events, first), "thread");
    fprintf(out, "  subgraph cluster_%d {\n    label=\"Thread %d\";\n", (int)thread, (int)thread);
    for (size_t i = first, previous = first; i < json_array_size(events); i++) {
        if (!is_drawn(events, i) || res_json_number(json_array_get(events, i), "thread") != thread)
            continue;
        put_node(out, i, json_array_get(events, i));
        if (i != first)
            fprintf(out, "    e%zu -> e%zu [color=gray, weight=10];\n", previous, i);
        previous = i;
    }
    fputs("  }\n", out);
}

void res_report_schedule_graph(const ResReport *report, const json_t *findings) {
    FILE *out = report->out;
    const json_t *events = json_object_get(findings, "events"),
                 *unseen = json_object_get(findings, "unseen_writes");
    /* Ranks that span the clusters make time run downward in all threads together. */
    fputs("digraph schedule {\n  newrank=true;\n  node [shape=box];\n", out);
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(events); i++)
        if (is_drawn(events, i) &&
            g_hash_table_add(drawn,
                             GINT_TO_POINTER(res_json_number(json_array_get(events, i), "thread"))))
            put_thread(out, events, i);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *after = json_object_get(json_array_get(events, i), "after");
        for (size_t j = 0; j < json_array_size(after); j++)
            fprintf(out, "  e%d -> e%zu [%s];\n",
                    (int)res_json_number(json_array_get(after, j), "event"), i,
                    res_json_flag(json_array_get(after, j), "forced")
                        ? "label=forced, style=bold"
                        : "label=chosen, style=dashed");
    }
    for (size_t i = 0; i < json_array_size(unseen); i++) {
        fprintf(out, "  u%zu [style=dotted, label=\"unseen write to ", i);
        put_escaped(out, res_json_text(json_array_get(unseen, i), "name"));
        fputs("\"];\n", out);
    }
    fputs("}\n", out);
}
