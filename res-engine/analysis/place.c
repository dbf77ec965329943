#include "analysis/place.h"

#include "corefile/text.h"
#include "corefile/unwind.h"

#include <inttypes.h>

/* The start of the function that holds @address, and its symbol's name or NULL. */
static const char *find_function(ResCore *core, uint64_t address, uint64_t *start) {
    ResSymbol symbol;
    if (res_core_symbol_at(core, address, &symbol)) {
        *start = symbol.range.start;
        return symbol.name;
    }
    const ResFde *fde = res_core_fde_at(core, address);
    *start = fde ? fde->range.start : address;
    return fde ? res_core_import_name(core, *start) : NULL;
}

char *res_place_name(ResCore *core, const ResFunction *function, uint64_t address) {
    uint64_t start;
    const char *symbol = find_function(core, address, &start);
    /* Debug information gives no mangled name, and so no namespace, for a static function. */
    if (function && (function->host || !symbol || !g_str_has_prefix(symbol, "_Z")))
        return g_strdup(function->name);
    return symbol ? res_symbol_text(symbol) : res_core_describe(core, start);
}

char *res_place_function(ResCore *core, uint64_t address) {
    return res_place_name(core, res_core_function_at(core, address), address);
}

char *res_place_neighbour(ResCore *core, uint64_t address) {
    uint64_t start;
    ResSymbol symbol;
    if (find_function(core, address, &start) || res_core_function_at(core, address) ||
        !res_core_symbol_before(core, address, &symbol))
        return NULL;
    return res_symbol_text(symbol.name);
}

char *res_place_address(ResCore *core, uint64_t address) {
    uint64_t start;
    const char *symbol = find_function(core, address, &start);
    if (!symbol)
        return res_core_describe(core, address);
    g_autofree char *name = res_symbol_text(symbol);
    return address > start ? g_strdup_printf("%s+0x%" PRIx64, name, address - start)
                           : g_steal_pointer(&name);
}

char *res_line_text(const ResLine *line) {
    g_autofree char *base = g_path_get_basename(line->file);
    g_autofree char *file = res_escape(base);
    return g_strdup_printf("%s:%d", file, line->line);
}

char *res_place_line(ResCore *core, uint64_t address) {
    ResLine line;
    return res_core_line_at(core, address, &line) ? res_line_text(&line) : NULL;
}

/* The end of the template arguments that begin at @opening, or NULL. */
static const char *closing_bracket(const char *opening) {
    int depth = 0;
    for (const char *at = opening; *at; at++)
        if ((depth += (*at == '<') - (*at == '>')) == 0)
            return at;
    return NULL;
}

char *res_abbreviate(char *name) {
    enum { LONGEST_ARGUMENTS = 16 };
    GString *brief = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        const char *closing = *at == '<' ? closing_bracket(at) : NULL;
        if (closing && closing - at > LONGEST_ARGUMENTS) {
            g_string_append(brief, "<...");
            at = closing;
        }
        g_string_append_c(brief, *at);
    }
    g_free(name);
    return g_string_free(brief, FALSE);
}

char *res_place_text(ResCore *core, uint64_t address) {
    g_autofree char *line = res_place_line(core, address);
    if (!line) {
        g_autofree char *place = res_place_address(core, address);
        g_autofree char *neighbour = res_place_neighbour(core, address);
        return res_abbreviate(neighbour ? g_strdup_printf("%s (after %s)", place, neighbour)
                                        : g_steal_pointer(&place));
    }
    g_autofree char *function = res_abbreviate(res_place_function(core, address));
    return g_strdup_printf("%s (%s)", function, line);
}

void res_json_set_line(json_t *place, const ResLine *line) {
    g_autofree char *file = res_escape(line->file);
    json_object_set_new(place, "file", json_string(file));
    json_object_set_new(place, "line", json_integer(line->line));
}

json_t *res_place_json(ResCore *core, uint64_t address) {
    g_autofree char *function = res_place_function(core, address);
    g_autofree char *neighbour = res_place_neighbour(core, address);
    json_t *place = json_pack("{s:o, s:s, s:s*}", "pc", res_json_hex(address), "function", function,
                              "nearest_name", neighbour);
    ResLine line;
    if (res_core_line_at(core, address, &line))
        res_json_set_line(place, &line);
    return place;
}

json_t *res_json_hex(uint64_t value) {
    char text[sizeof "0xffffffffffffffff"];
    g_snprintf(text, sizeof text, "0x%" PRIx64, value);
    return json_string_nocheck(text);
}

ResCountText res_count_text(uint64_t count) {
    ResCountText result = {0};
    char digits[sizeof result.text];
    char *next = result.text;
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

const char *res_summary_text(ResSummaryKind kind) {
    static const char *const texts[RES_SUMMARY_COUNT] = {
        [RES_SUMMARY_NONE] = "nothing",
        [RES_SUMMARY_FUNCTION] = "this function",
        [RES_SUMMARY_CALL] = "a call",
        [RES_SUMMARY_UNWIND] = "a throw or longjmp",
        [RES_SUMMARY_DEATH] = "the way to the signal",
        [RES_SUMMARY_BINDING] = "lazy binding",
        [RES_SUMMARY_STRETCH] = "part of this function",
        [RES_SUMMARY_SIGNAL] = "a signal's handling",
    };
    return texts[kind];
}

bool res_stop_is_final(ResStop stop) {
    return stop != RES_STOP_TIMEOUT && stop != RES_STOP_STEPS && stop != RES_STOP_INTERRUPT &&
           stop != RES_STOP_CAUSE;
}
