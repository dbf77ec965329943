/* The strings that live frames point to.  Without debug information, they are often all that says
 * which piece of its input the program was working on. */
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/reader.h"
#include "x86/abi.h"

#include <string.h>

/* Shorter runs of printable bytes are too often a number, or part of a pointer. */
enum { SHORTEST_STRING = 7, LONGEST_QUOTE = 60 };
enum { FRAMES_SEARCHED = 12, MOST_HOLDERS = 2, MOST_QUOTED = 3 };

/* The string at @address, if the program could have written it; else NULL.  The outer frames of
 * any program point to its arguments and environment, so those say nothing. */
static const char *string_at(const ResCore *core, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(core, address);
    g_autofree char *argument = why_argument_at(core, address);
    if (!mapping || !mapping->writable || argument)
        return NULL;
    ResReader reader = res_reader_at(core, address);
    const char *text = res_read_string(&reader);
    size_t length = 0;
    while (g_ascii_isprint(text[length]) || g_ascii_isspace(text[length]))
        length++;
    return length >= SHORTEST_STRING && !text[length] ? text : NULL;
}

static bool is_part_of_any(const GPtrArray *strings, const char *text) {
    for (unsigned i = 0; i < strings->len; i++)
        if (strstr(strings->pdata[i], text))
            return true;
    return false;
}

void why_collect_strings(const ResCore *core, const ResFrame *frame, GPtrArray *strings) {
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++) {
        if (!res_abi_is_preserved(slot) || !res_bits_is_exact(frame->general[slot]))
            continue;
        /* A std::string, like a parser's cursor, begins with a pointer to the text. */
        uint64_t address = frame->general[slot].value, inner;
        const char *text = string_at(core, address);
        if (!text && res_core_read_word(core, address, &inner))
            text = string_at(core, inner);
        if (text && !is_part_of_any(strings, text))
            g_ptr_array_add(strings, (void *)text);
    }
}

char *why_strings_text(const GPtrArray *strings, unsigned first) {
    GString *list = g_string_new(NULL);
    for (unsigned i = first; i < MIN(strings->len, first + MOST_QUOTED); i++) {
        const char *text = strings->pdata[i];
        size_t length = strnlen(text, LONGEST_QUOTE);
        g_autofree char *quoted = res_value_quote(text, length);
        g_string_append_printf(list, "%s%s%s", i > first ? ", " : "", quoted,
                               text[length] ? "..." : "");
    }
    return g_string_free(list, FALSE);
}

void why_add_strings(Explanation *why) {
    ResTrail *trail = &why->trail;
    g_autoptr(GArray) frames =
        res_core_unwind(trail->core, &why->failure.registers, FRAMES_SEARCHED, NULL);
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    for (unsigned i = 0, holders = 0;
         i < frames->len && holders < MOST_HOLDERS && why->links->len < MOST_LINKS; i++) {
        const ResFrame *frame = &g_array_index(frames, ResFrame, i);
        const ResInstruction *call = i ? res_flow_call_before(trail->flow, frame->pc) : NULL;
        unsigned first = strings->len;
        Site site;
        if (!why_site_of_code(trail, call ? call->address : frame->pc, &site) || site.function)
            continue;
        why_collect_strings(trail->core, frame, strings);
        if (strings->len == first)
            continue;
        g_autofree char *list = why_strings_text(strings, first);
        why_add_link(why, site, RES_PROVEN,
                     g_strconcat("was under way, with registers that lead to ", list, NULL));
        holders++;
    }
}
