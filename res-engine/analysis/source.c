#include "analysis/source.h"

#include "corefile/text.h"

#include <sys/stat.h>

/* Debug information may name any file at all; a larger one is not worth reading for one line. */
enum { LARGEST_SOURCE = 32 << 20, LONGEST_TEXT = 200 };

struct ResSources {
    GHashTable *files; /* path to GPtrArray of lines, which is empty if it cannot be read */
};

ResSources *res_sources_new(void) {
    ResSources *sources = g_new(ResSources, 1);
    sources->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return sources;
}

void res_sources_free(ResSources *sources) {
    g_hash_table_unref(sources->files);
    g_free(sources);
}

static GPtrArray *read_lines(const char *path) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    struct stat status;
    g_autofree char *contents = NULL;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > LARGEST_SOURCE || !g_file_get_contents(path, &contents, NULL, NULL))
        return lines;
    for (char *rest = contents; rest;) {
        char *line = g_strdelimit(g_strstrip(strsep(&rest, "\n")), "\t", ' ');
        g_ptr_array_add(lines, g_strndup(line, MIN(strlen(line), LONGEST_TEXT)));
    }
    return lines;
}

char *res_sources_text(ResSources *sources, const ResLine *line) {
    GPtrArray *lines = g_hash_table_lookup(sources->files, line->file);
    if (!lines) {
        lines = read_lines(line->file);
        g_hash_table_insert(sources->files, g_strdup(line->file), lines);
    }
    unsigned index = (unsigned)line->line - 1;
    return index < lines->len ? res_escape(lines->pdata[index]) : NULL;
}
