#include "analysis/place.h"

#include "corefile/symbols.h"
#include "corefile/text.h"
#include "corefile/unwind.h"

#include <inttypes.h>

char *res_place_function(ResCore *core, uint64_t address) {
    ResSymbol symbol;
    if (res_core_symbol_at(core, address, &symbol))
        return res_escape(symbol.name);
    const ResFde *fde = res_core_fde_at(core, address);
    return res_core_describe(core, fde ? fde->range.start : address);
}

char *res_place_line(ResCore *core, uint64_t address) {
    ResLine line;
    if (!res_core_line_at(core, address, &line))
        return NULL;
    g_autofree char *name = g_path_get_basename(line.file);
    g_autofree char *safe = res_escape(name);
    return g_strdup_printf("%s:%d", safe, line.line);
}

char *res_place_text(ResCore *core, uint64_t address) {
    g_autofree char *line = res_place_line(core, address);
    if (!line)
        return res_core_describe(core, address);
    g_autofree char *function = res_place_function(core, address);
    return g_strdup_printf("%s (%s)", function, line);
}

json_t *res_place_json(ResCore *core, uint64_t address) {
    g_autofree char *function = res_place_function(core, address);
    json_t *place = json_pack("{s:o, s:s}", "pc", res_json_hex(address), "function", function);
    ResLine line;
    if (res_core_line_at(core, address, &line)) {
        g_autofree char *file = res_escape(line.file);
        json_object_set_new(place, "file", json_string(file));
        json_object_set_new(place, "line", json_integer(line.line));
    }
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
