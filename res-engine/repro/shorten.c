#include "repro/shorten.h"

#include <string.h>

typedef struct {
    ResShortener shortener;
    GBytes *bytes;
    const char *text;
    size_t size;
} Draft;

static void adopt(Draft *draft, GBytes *bytes) {
    g_bytes_unref(draft->bytes);
    draft->bytes = g_bytes_ref(bytes);
    draft->text = g_bytes_get_data(bytes, &draft->size);
}

static bool goes_on(const Draft *draft) {
    return draft->shortener.budget >= 0;
}

static bool do_without(Draft *draft, size_t start, size_t end) {
    GString *text = g_string_new_len(draft->text, (gssize)draft->size);
    g_autoptr(GBytes) shorter =
        g_string_free_to_bytes(g_string_erase(text, (gssize)start, (gssize)(end - start)));
    if (!draft->shortener.suffices(draft->shortener.context, shorter, &draft->shortener.budget))
        return false;
    adopt(draft, shorter);
    return true;
}

static void cut_end(Draft *draft) {
    for (size_t low = 0; low < draft->size && goes_on(draft);)
        if (!do_without(draft, (low + draft->size) / 2, draft->size))
            low = (low + draft->size) / 2 + 1;
}

/* Where @count lines from @start end; or 0 if there are fewer. */
static size_t after_lines(const Draft *draft, size_t start, size_t count) {
    for (; count > 0 && start < draft->size; count--) {
        const char *newline = memchr(draft->text + start, '\n', draft->size - start);
        if (!newline)
            return 0;
        start = (size_t)(newline + 1 - draft->text);
    }
    return count ? 0 : start;
}

static size_t after_bytes(const Draft *draft, size_t start, size_t count) {
    return start + count < draft->size ? start + count : 0;
}

static void cut_pieces(Draft *draft, size_t (*after)(const Draft *, size_t, size_t)) {
    for (size_t count = (size_t)1 << g_bit_storage(draft->size); count > 0; count /= 2)
        for (size_t at = 0, end; goes_on(draft) && (end = after(draft, at, count));)
            if (!do_without(draft, at, end))
                at = end;
}

GBytes *res_shorten(GBytes *bytes, ResShortener shortener) {
    Draft draft = {.shortener = shortener};
    adopt(&draft, bytes);
    cut_pieces(&draft, after_lines);
    cut_end(&draft);
    cut_pieces(&draft, after_bytes);
    return draft.bytes;
}
