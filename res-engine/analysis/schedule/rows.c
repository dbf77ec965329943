#include "analysis/schedule/rows.h"

#include "analysis/schedule/words.h"

#include <glib.h>

static json_int_t position_of(const json_t *event) {
    return res_json_number(event, "position");
}

static const json_t *blamed_accesses(const json_t *findings) {
    return json_object_get(json_object_get(findings, "diagnosis"), "accesses");
}

/* A read that no step of the history conflicts with is no event, and may yet be to blame. */
static void insert_if_missing(json_t *rows, json_t *event) {
    size_t at = 0;
    while (at < json_array_size(rows) && position_of(json_array_get(rows, at)) > position_of(event))
        at++;
    if (position_of(json_array_get(rows, at)) != position_of(event))
        json_array_insert(rows, at, event);
}

json_t *res_schedule_rows(const json_t *findings) {
    const json_t *events = json_object_get(findings, "events"), *blamed = blamed_accesses(findings);
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(events); i++)
        if (res_json_flag(json_array_get(events, i), "matters"))
            json_array_append(rows, json_array_get(events, i));
    for (size_t i = 0; i < json_array_size(blamed); i++)
        insert_if_missing(rows, json_array_get(blamed, i));
    return rows;
}

static void *key_of(const json_t *event) {
    return GSIZE_TO_POINTER(position_of(event));
}

/* The positions that the diagnosis or an ordering refers to. */
static GHashTable *find_cited(const json_t *findings) {
    const json_t *events = json_object_get(findings, "events"), *blamed = blamed_accesses(findings);
    GHashTable *cited = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(blamed); i++)
        g_hash_table_add(cited, key_of(json_array_get(blamed, i)));
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *after = json_object_get(json_array_get(events, i), "after");
        for (size_t j = 0; j < json_array_size(after); j++) {
            size_t earlier = (size_t)res_json_number(json_array_get(after, j), "event");
            g_hash_table_add(cited, key_of(json_array_get(events, i)));
            g_hash_table_add(cited, key_of(json_array_get(events, earlier)));
        }
    }
    return cited;
}

static bool have_same(const json_t *a, const json_t *b, const char *member) {
    return json_equal(json_object_get(a, member), json_object_get(b, member));
}

/* Whether its thread does the same again, before another runs. */
static bool recurs(const json_t *rows, size_t index) {
    const json_t *event = json_array_get(rows, index);
    for (size_t i = index + 1; i < json_array_size(rows); i++) {
        const json_t *later = json_array_get(rows, i);
        if (!have_same(event, later, "thread") || !have_same(event, later, "ordered"))
            return false;
        if (have_same(event, later, "pc") && have_same(event, later, "kind") &&
            have_same(event, later, "address"))
            return true;
    }
    return false;
}

json_t *res_schedule_fold_rows(const json_t *findings, const json_t *rows) {
    g_autoptr(GHashTable) cited = find_cited(findings);
    json_t *folded = json_array();
    for (size_t i = 0; i < json_array_size(rows);) {
        json_t *event = json_array_get(rows, i);
        size_t end = i;
        while (recurs(rows, end) &&
               !g_hash_table_contains(cited, key_of(json_array_get(rows, end))))
            end++;
        if (end - i > 1)
            json_array_append_new(folded,
                                  json_pack("{s:i, s:I, s:O}", "thread", res_event_thread(event),
                                            "repeats", (json_int_t)(end - i), "ordered",
                                            json_object_get(event, "ordered")));
        else
            json_array_append(folded, event);
        i = MAX(end, i + 1);
    }
    return folded;
}
