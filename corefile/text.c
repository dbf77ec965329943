#include "corefile/text.h"

#include <glib.h>

char *res_escape(const char *text) {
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
