#include "crumbs/plan.h"

#include "crumbs/format.h"

#include <stdlib.h>

#define PLAN_VERSION 1

static const char *const kind_names[RES_PLAN_KIND_COUNT] = {"branch", "address", "load",
                                                            "result", "call",    "skip"};

const char *res_plan_kind_name(ResPlanKind kind) {
    return kind_names[kind];
}

static void entry_free(gpointer data) {
    ResPlanEntry *entry = data;
    g_free(entry->file);
    g_free(entry->text);
    g_free(entry->located_in);
    g_free(entry);
}

ResPlan *res_plan_new(void) {
    return g_ptr_array_new_with_free_func(entry_free);
}

/* Without the space around each, and as valid UTF-8. */
static GStrv read_lines(const char *path, GError **error) {
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)size);
    GStrv lines = g_strsplit(text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0), "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return lines;
}

/* The name of a source file comes from a binary, and could be that of a pipe or a device. */
static GStrv read_source(const char *path) {
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? read_lines(path, NULL) : NULL;
}

static bool is_remark(const char *line) {
    return !*line || *line == '#';
}

static bool parse_entry(ResPlan *plan, const char *line, unsigned row) {
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(\\w+)\\s+(\\S.*?):([1-9][0-9]{0,8})(?:\\s+|$)([^\\r]*)$", line, 0, 0);
    ResPlanKind kind = 0;
    if (g_strv_length(parts) < 5)
        return false;
    while (g_ascii_strcasecmp(parts[1], kind_names[kind]))
        if (++kind == RES_PLAN_KIND_COUNT)
            return false;
    ResPlanEntry entry = {kind, g_strdup(parts[2]), (unsigned)strtoul(parts[3], NULL, 10),
                          .text = g_strdup(parts[4]), .row = row};
    g_ptr_array_add(plan, g_memdup2(&entry, sizeof entry));
    return true;
}

static bool check_version(const char *path, const char *line, GError **error) {
    g_auto(GStrv) parts = g_regex_split_simple("^res-plan\\s+([0-9]+)$", line, 0, 0);
    if (g_strv_length(parts) < 2)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is not a plan, which is UTF-8 text that begins with \"res-plan %d\"",
                        path, PLAN_VERSION);
    return strtoul(parts[1], NULL, 10) == PLAN_VERSION ||
           res_fail(error, RES_ERROR_FORMAT,
                    "%s is a plan of version %s, and this RES reads version %d; use a newer RES",
                    path, parts[1], PLAN_VERSION);
}

ResPlan *res_plan_load(const char *path, GError **error) {
    g_auto(GStrv) lines = read_lines(path, error);
    if (!lines)
        return NULL;
    char **line = lines;
    while (*line && is_remark(*line))
        line++;
    if (!check_version(path, *line ? *line : "", error))
        return NULL;
    g_autoptr(ResPlan) plan = res_plan_new();
    while (*++line) {
        if (!is_remark(*line) && !parse_entry(plan, *line, (unsigned)(line - lines) + 1)) {
            res_fail(
                error, RES_ERROR_FORMAT,
                "%s:%td: expected branch, address, load, result, call or skip, then FILE:LINE, but "
                "found \"%.60s\"",
                path, line - lines + 1, *line);
            return NULL;
        }
    }
    return g_steal_pointer(&plan);
}

/* Those of the file first, as they were; then the new ones as the source has them. */
static gint by_place(gconstpointer a, gconstpointer b) {
    const ResPlanEntry *left = *(ResPlanEntry *const *)a, *right = *(ResPlanEntry *const *)b;
    if (left->row || right->row)
        return left->row - 1 < right->row - 1 ? -1 : 1;
    int order = strcmp(left->file, right->file);
    return order ? order : (int)left->line - (int)right->line;
}

bool res_plan_save(ResPlan *plan, const char *path, GError **error) {
    g_auto(GStrv) old = g_file_test(path, G_FILE_TEST_EXISTS)
                            ? read_lines(path, error)
                            : g_strsplit("res-plan " G_STRINGIFY(PLAN_VERSION), "\n", -1);
    if (!old)
        return false;
    g_ptr_array_sort(plan, by_place);
    g_autoptr(GString) text = g_string_new(NULL);
    guint next = 0;
    bool has_header = false;
    for (unsigned i = 0; old[i] && (*old[i] || old[i + 1]); i++) {
        bool stays = next < plan->len && ((ResPlanEntry *)plan->pdata[next])->row == i + 1;
        if (stays || is_remark(old[i]) || !has_header)
            g_string_append_printf(text, "%s\n", old[i]);
        has_header |= !is_remark(old[i]);
        next += stays;
    }
    for (; next < plan->len; next++) {
        const ResPlanEntry *entry = plan->pdata[next];
        g_string_append_printf(text, "%-7s %s:%u%s%s\n", kind_names[entry->kind], entry->file,
                               entry->line, *entry->text ? "  " : "", entry->text);
    }
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}

bool res_plan_entry_names(const ResPlanEntry *entry, const char *path) {
    size_t start = strlen(path) - strlen(entry->file);
    return g_str_has_suffix(path, entry->file) && (!start || path[start - 1] == '/');
}

unsigned res_plan_entry_locate(const ResPlanEntry *entry, const char *path) {
    g_auto(GStrv) lines = *entry->text ? read_source(path) : NULL;
    if (!lines)
        return entry->line;
    long found = 0;
    for (long number = 1; lines[number - 1]; number++)
        if (g_str_equal(lines[number - 1], entry->text) &&
            (!found || labs(number - entry->line) < labs(found - entry->line)))
            found = number;
    return (unsigned)found;
}

const ResPlanEntry *res_plan_find(const ResPlan *plan, ResPlanKind kind, const char *path,
                                  unsigned line) {
    for (guint i = 0; i < plan->len; i++) {
        ResPlanEntry *entry = plan->pdata[i];
        if (entry->kind != kind || !res_plan_entry_names(entry, path))
            continue;
        if (g_strcmp0(entry->located_in, path)) {
            g_free(entry->located_in);
            entry->located_in = g_strdup(path);
            entry->located_at = res_plan_entry_locate(entry, path);
        }
        if (entry->located_at == line)
            return entry;
    }
    return NULL;
}

void res_plan_add(ResPlan *plan, ResPlanKind kind, const char *path, unsigned line) {
    if (res_plan_find(plan, kind, path, line))
        return;
    g_auto(GStrv) lines = read_source(path);
    const char *text = lines && line - 1 < g_strv_length(lines) ? lines[line - 1] : "";
    ResPlanEntry entry = {kind, g_strdelimit(g_path_get_basename(path), "\r\n", '?'), line,
                          .text = g_strdup(strchr(text, '\r') ? "" : text)};
    g_ptr_array_add(plan, g_memdup2(&entry, sizeof entry));
}

uint32_t res_plan_entry_id(const ResPlanEntry *entry) {
    g_autofree char *key =
        g_strdup_printf("%s %s:%u", kind_names[entry->kind], entry->file, entry->line);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    digest[8] = '\0';
    return (uint32_t)strtoul(digest, NULL, 16) >> (32 - RES_SITE_KIND_SHIFT);
}
