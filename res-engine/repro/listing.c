#include "repro/listing.h"

#include <dirent.h>
#include <string.h>

enum { NAME_OFFSET = offsetof(struct dirent64, d_name), ALIGNMENT = 8, MOST_FILES = 1024 };

static bool is_name(const char *name) {
    return *name && strlen(name) <= NAME_MAX && !strchr(name, '/') && !g_str_equal(name, ".") &&
           !g_str_equal(name, "..");
}

GPtrArray *res_listing_names(GBytes *listing) {
    size_t size;
    const char *bytes = g_bytes_get_data(listing, &size);
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (char **line = lines; *line && names->len < MOST_FILES; line++)
        if (is_name(*line) && !g_ptr_array_find_with_equal_func(names, *line, g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup(*line));
    return names;
}

static size_t entry_size(const char *name) {
    return (NAME_OFFSET + strlen(name) + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
}

static void add_entry(GByteArray *entries, const char *name, unsigned char type) {
    struct dirent64 entry = {.d_ino = entries->len + 1,
                             .d_off = entries->len + 1,
                             .d_reclen = (unsigned short)entry_size(name),
                             .d_type = type};
    g_strlcpy(entry.d_name, name, sizeof entry.d_name);
    g_byte_array_append(entries, (const uint8_t *)&entry, entry.d_reclen);
}

GBytes *res_listing_entries(GBytes *listing) {
    g_autoptr(GPtrArray) names = res_listing_names(listing);
    GByteArray *entries = g_byte_array_new();
    add_entry(entries, ".", DT_DIR);
    add_entry(entries, "..", DT_DIR);
    for (guint i = 0; i < names->len; i++)
        add_entry(entries, names->pdata[i], DT_REG);
    return g_byte_array_free_to_bytes(entries);
}

GBytes *res_listing_in_buffer(const ResCore *core, ResRange buffer) {
    GString *listing = g_string_new(NULL);
    struct dirent64 entry;
    for (uint64_t at = buffer.start;
         at < buffer.end && res_core_read(core, at, sizeof entry, &entry) == sizeof entry;) {
        entry.d_name[NAME_MAX] = 0;
        bool is_whole = entry.d_reclen == entry_size(entry.d_name);
        if (is_whole && entry.d_type == DT_REG)
            g_string_append_printf(listing, "%s\n", entry.d_name);
        /* Some of the buffer may have been put to other uses since. */
        at += is_whole ? entry.d_reclen : ALIGNMENT;
    }
    return g_string_free_to_bytes(listing);
}
