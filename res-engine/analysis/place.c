#include "analysis/place.h"

#include "corefile/symbols.h"
#include "corefile/unwind.h"

#include <inttypes.h>

char *res_printable(const char *text) {
    GString *safe = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(safe, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(safe, FALSE);
}

char *res_place_function(ResCore *core, uint64_t address) {
    ResSymbol symbol;
    if (res_core_symbol_at(core, address, &symbol))
        return res_printable(symbol.name);
    const ResFde *fde = res_core_fde_at(core, address);
    return res_core_describe(core, fde ? fde->range.start : address);
}

char *res_place_line(ResCore *core, uint64_t address) {
    ResLine line;
    if (!res_core_line_at(core, address, &line))
        return NULL;
    g_autofree char *name = g_path_get_basename(line.file);
    g_autofree char *safe = res_printable(name);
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
        g_autofree char *file = res_printable(line.file);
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
