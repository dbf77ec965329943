#include "analysis/style.h"

#include "analysis/place.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

const char *res_style_name(ResStyle style) {
    static const char *const names[RES_STYLE_COUNT] = {
        [RES_STYLE_PLAIN] = "plain",        [RES_STYLE_FUNCTION] = "function",
        [RES_STYLE_FILENAME] = "filename",  [RES_STYLE_VARIABLE] = "variable",
        [RES_STYLE_ADDRESS] = "address",    [RES_STYLE_METADATA] = "metadata",
        [RES_STYLE_HIGHLIGHT] = "highlight"};
    return names[style];
}

const ResPalette *res_palette_for(FILE *out) {
    static const ResPalette defaults = {{[RES_STYLE_FUNCTION] = "33",
                                         [RES_STYLE_FILENAME] = "32",
                                         [RES_STYLE_VARIABLE] = "36",
                                         [RES_STYLE_ADDRESS] = "34",
                                         [RES_STYLE_METADATA] = "2",
                                         [RES_STYLE_HIGHLIGHT] = "31"}};
    const char *terminal = g_getenv("TERM"), *refusal = g_getenv("NO_COLOR");
    bool is_capable = isatty(fileno(out)) && terminal && !g_str_equal(terminal, "dumb");
    return is_capable && !(refusal && *refusal) ? &defaults : NULL;
}

void res_style_append(const ResReport *report, GString *line, ResStyle style, const char *text) {
    const char *code = report->palette ? report->palette->codes[style] : NULL;
    if (code && *code && *text)
        g_string_append_printf(line, "\033[%sm%s\033[m", code, text);
    else
        g_string_append(line, text);
}

void res_style_column(const ResReport *report, GString *line, ResStyle style, const char *text,
                      size_t width) {
    res_style_append(report, line, style, text);
    size_t length = (size_t)g_utf8_strlen(text, -1);
    g_string_append_printf(line, "%*s", (int)(width - MIN(width, length) + 1), "");
}

void res_style_position(const ResReport *report, GString *line, ResPosition position,
                        bool is_marked) {
    res_style_append(report, line, is_marked ? RES_STYLE_HIGHLIGHT : RES_STYLE_PLAIN,
                     is_marked ? "=>" : "  ");
    g_string_append_printf(line, "%8" PRIu64 "  ", position);
}

void res_style_value(const ResReport *report, GString *line, const char *value) {
    res_style_append(report, line, value ? RES_STYLE_PLAIN : RES_STYLE_METADATA,
                     value ? value : "?");
}

void res_style_grade(const ResReport *report, GString *line, ResGrade grade) {
    res_style_column(report, line, grade == RES_GUESSED ? RES_STYLE_HIGHLIGHT : RES_STYLE_PLAIN,
                     res_grade_name(grade), strlen(res_grade_name(RES_GUESSED)) + 1);
}

char *res_style_place(const ResReport *report, ResCore *core, uint64_t address) {
    g_autofree char *line = res_place_line(core, address);
    g_autofree char *name =
        line ? res_abbreviate(res_place_function(core, address)) : res_place_text(core, address);
    GString *text = g_string_new(NULL);
    res_style_append(report, text, RES_STYLE_FUNCTION, name);
    if (line) {
        g_string_append(text, " (");
        res_style_append(report, text, RES_STYLE_FILENAME, line);
        g_string_append_c(text, ')');
    }
    return g_string_free(text, FALSE);
}

void res_style_print(const ResReport *report, GString *line) {
    fprintf(report->out, "%s\n", g_strchomp(line->str));
    g_string_truncate(line, 0);
}
