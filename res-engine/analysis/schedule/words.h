/* Reading the findings, and putting their events into words. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* A member that is missing gives 0, false or NULL. */

static inline const char *res_json_text(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static inline json_int_t res_json_number(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static inline bool res_json_flag(const json_t *object, const char *name) {
    return json_is_true(json_object_get(object, name));
}

static inline int res_event_thread(const json_t *event) {
    return (int)res_json_number(event, "thread");
}

bool res_json_is_guess(const json_t *object);

/* "pool.c:14", else the function; and "write sink = NULL".  The caller frees each. */
char *res_event_place_text(const json_t *event);
char *res_event_action_text(const json_t *event);
