#include "breadcrumbs/profile.h"

#include "breadcrumbs/runtime/train.h"

GHashTable *cc_profile_load(const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (!*lines || !g_str_equal(g_strstrip(*lines), RES_PROFILE_HEADER)) {
        res_fail(error, RES_ERROR_FORMAT,
                 "%s does not begin with \"" RES_PROFILE_HEADER "\"; make a profile by running a "
                 "program that res cc --train has built",
                 path);
        return NULL;
    }
    g_autoptr(GHashTable) profile = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **line = lines; *line; line++) {
        bool is_input = g_str_has_prefix(g_strstrip(*line), RES_PROFILE_INPUT);
        if (!**line || g_str_equal(*line, RES_PROFILE_HEADER))
            continue;
        if (!is_input && !g_str_has_prefix(*line, RES_PROFILE_SEEN)) {
            res_fail(error, RES_ERROR_FORMAT, "%s:%td is no line of a profile", path,
                     line - lines + 1);
            return NULL;
        }
        const char *name = strchr(*line, ' ') + 1;
        if (is_input || !g_hash_table_contains(profile, name))
            g_hash_table_insert(profile, g_strdup(name), GINT_TO_POINTER(is_input));
    }
    return g_steal_pointer(&profile);
}

char *cc_branch_name(LLVMValueRef branch) {
    LLVMValueRef condition = LLVMIsAInstruction(cc_condition(branch));
    if (condition && LLVMGetDebugLocLine(condition))
        branch = condition;
    g_autofree char *path = cc_source_path(branch);
    g_autofree char *file = path ? g_path_get_basename(path) : NULL;
    return file ? g_strdup_printf("%s:%u:%u", file, LLVMGetDebugLocLine(branch),
                                  LLVMGetDebugLocColumn(branch))
                : NULL;
}
