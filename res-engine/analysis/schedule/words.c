#include "analysis/schedule/words.h"

#include "suffix/suffix.h"

bool res_json_is_guess(const json_t *object) {
    return g_strcmp0(res_json_text(object, "grade"), res_grade_name(RES_GUESSED)) == 0;
}

char *res_event_place_text(const json_t *event) {
    if (!res_json_text(event, "file"))
        return g_strdup(res_json_text(event, "code"));
    g_autofree char *file = g_path_get_basename(res_json_text(event, "file"));
    return g_strdup_printf("%s:%d", file, (int)res_json_number(event, "line"));
}

char *res_event_action_text(const json_t *event) {
    const char *value = res_json_text(event, "value");
    /* "0x4040 <parcel>" is too wide for a column. */
    const char *symbol = value && g_str_has_suffix(value, ">") ? strstr(value, " <") : NULL;
    g_autofree char *shown =
        symbol ? g_strdup_printf("&%.*s", (int)strlen(symbol) - 3, symbol + 2) : g_strdup(value);
    return g_strdup_printf("%s %s%s%s", res_json_text(event, "kind"), res_json_text(event, "name"),
                           shown ? " = " : "", shown ? shown : "");
}
