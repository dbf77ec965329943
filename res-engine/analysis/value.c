#include "analysis/value.h"

#include "corefile/symbols.h"

#include <inttypes.h>
#include <string.h>

/* A string is shown to tell it from others, not to be read in full. */
enum { LONGEST_STRING = 24 };

static ResBits load_from_cursor(void *cursor, uint64_t address, unsigned size) {
    return res_cursor_load(cursor, address, size);
}

ResState res_cursor_state(ResCore *core, ResCursor *cursor) {
    return (ResState){core, res_cursor_registers(cursor), load_from_cursor, cursor};
}

char *res_value_quote(const char *bytes, size_t count) {
    GString *text = g_string_new("\"");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *escaped = g_strescape((char[]){bytes[i], '\0'}, NULL);
        g_string_append(text, bytes[i] ? escaped : "\\000");
    }
    return g_string_free(g_string_append_c(text, '"'), FALSE);
}

char *res_value_string(const ResState *state, uint64_t address) {
    char bytes[LONGEST_STRING];
    size_t length = 0;
    ResBits next;
    while (next = res_state_load(state, address + length, 1),
           length < sizeof bytes && res_bits_is_exact(next) && next.value)
        bytes[length++] = (char)next.value;
    bool is_whole = res_bits_is_exact(next) && !next.value;
    if (!length && !is_whole)
        return res_value_pointer(state->core, address);
    g_autofree char *quoted = res_value_quote(bytes, length);
    return g_strdup_printf("0x%" PRIx64 " %s%s", address, quoted, is_whole ? "" : "...");
}

char *res_value_pointer(ResCore *core, uint64_t address) {
    ResSymbol symbol;
    if (!address)
        return g_strdup("NULL");
    if (!res_core_symbol_at(core, address, &symbol))
        return g_strdup_printf("0x%" PRIx64, address);
    g_autofree char *name = res_core_describe(core, address);
    return g_strdup_printf("0x%" PRIx64 " <%s>", address, name);
}

static char *float_text(uint64_t size, uint64_t value) {
    float narrow;
    double wide;
    memcpy(&narrow, &value, sizeof narrow);
    memcpy(&wide, &value, sizeof wide);
    return size == sizeof narrow ? g_strdup_printf("%.9g", narrow) : g_strdup_printf("%.17g", wide);
}

static char *signed_text(uint64_t size, uint64_t value) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return g_strdup_printf("%" PRId64, (int64_t)((value ^ sign) - sign));
}

static char *character_text(uint64_t value) {
    if (!g_ascii_isprint(value))
        return g_strdup_printf("'\\%03o'", (unsigned)value);
    return g_strdup_printf("'%s%c'", value == '\'' || value == '\\' ? "\\" : "", (char)value);
}

char *res_value_text(const ResState *state, const ResType *type, ResBits bits) {
    bool is_scalar = type && res_type_is_scalar(type);
    bits = res_bits_truncate(bits, is_scalar ? 8 * (unsigned)type->size : 64);
    if (!res_bits_is_exact(bits))
        return NULL;
    uint64_t value = bits.value;
    const char *enumerator;
    switch (is_scalar ? type->kind : RES_TYPE_OTHER) {
    case RES_TYPE_SIGNED: return signed_text(type->size, value);
    case RES_TYPE_UNSIGNED: return g_strdup_printf("%" PRIu64, value);
    case RES_TYPE_CHARACTER: return character_text(value);
    case RES_TYPE_BOOLEAN:
        return value > 1 ? signed_text(type->size, value) : g_strdup(value ? "true" : "false");
    case RES_TYPE_FLOAT: return float_text(type->size, value);
    case RES_TYPE_ENUM:
        enumerator = res_type_enumerator(type, value);
        return enumerator ? g_strdup(enumerator) : signed_text(type->size, value);
    case RES_TYPE_POINTER:
        return res_type_target(type)->kind == RES_TYPE_CHARACTER
                   ? res_value_string(state, value)
                   : res_value_pointer(state->core, value);
    case RES_TYPE_REFERENCE: return g_strdup_printf("@0x%" PRIx64, value);
    default: return g_strdup_printf("0x%" PRIx64, value);
    }
}
