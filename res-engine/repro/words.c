#include "repro/words.h"

#include <string.h>

enum { MOST_TOKENS = 512 };

void res_vocabulary_init(ResVocabulary *vocabulary) {
    *vocabulary = (ResVocabulary){g_ptr_array_new_with_free_func(g_free),
                                  g_ptr_array_new_with_free_func(g_free)};
}

void res_vocabulary_deinit(ResVocabulary *vocabulary) {
    g_ptr_array_unref(vocabulary->words);
    g_ptr_array_unref(vocabulary->numbers);
}

static void add_token(GPtrArray *tokens, const char *token) {
    if (tokens->len < MOST_TOKENS &&
        !g_ptr_array_find_with_equal_func(tokens, token, g_str_equal, NULL))
        g_ptr_array_add(tokens, g_strdup(token));
}

void res_vocabulary_add_word(ResVocabulary *vocabulary, const char *word) {
    add_token(vocabulary->words, word);
}

/* The end of the conversion at @text, or NULL if there is none. */
static const char *skip_conversion(const char *text) {
    if (*text != '%')
        return NULL;
    text += 1 + strspn(text + 1, "*0123456789hlLjztm");
    const char *last = *text == '[' ? strchr(text, ']') : *text ? text : NULL;
    return last && strchr("diouxXefgsc]", *last) ? last + 1 : NULL;
}

char *res_word_matching(const char *text) {
    if (!memchr(text, 0, RES_LONGEST_WORD))
        return NULL;
    g_autoptr(GString) word = g_string_new(NULL);
    while (g_ascii_isprint(*text) || g_ascii_isspace(*text)) {
        const char *end = skip_conversion(text);
        g_string_append_c(word, !end ? *text : strchr("sc]", end[-1]) ? 'a' : '1');
        text = end ? end : text + 1;
    }
    return *text || !word->str[strspn(word->str, " \t\r\n")] ? NULL : g_strdup(word->str);
}

void res_vocabulary_note(ResVocabulary *vocabulary, const ResCore *core, const ResIrOp *op) {
    if (op->code == RES_OP_LESS && op->args[1] == RES_SLOT_IMMEDIATE) {
        int64_t number = (int64_t)(op->immediate << (64 - op->width)) >> (64 - op->width);
        for (int step = -1; step <= 1 && ABS(number / 2) < INT32_MAX; step++) {
            g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, number + step);
            add_token(vocabulary->numbers, digits);
        }
    }
    const ResMapping *mapping =
        op->code == RES_OP_COPY ? res_core_mapping_at(core, op->immediate) : NULL;
    if (!mapping || mapping->kind != RES_MEMORY_CONSTANT)
        return;
    char text[RES_LONGEST_WORD] = "";
    res_core_read(core, op->immediate, sizeof text, text);
    g_autofree char *word = res_word_matching(text);
    if (word)
        add_token(vocabulary->words, word);
}
