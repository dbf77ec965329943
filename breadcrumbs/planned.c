#include "breadcrumbs/planned.h"

void cc_planned_init(Planned *planned, const Recipe *recipe) {
    *planned = (Planned){
        recipe,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        g_hash_table_new(NULL, NULL)};
}

void cc_planned_deinit(Planned *planned) {
    g_hash_table_destroy(planned->files);
    g_hash_table_destroy(planned->matched);
}

static const GArray *lines_in(Planned *planned, const char *path) {
    GArray *lines = g_hash_table_lookup(planned->files, path);
    if (lines)
        return lines;
    lines = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (guint i = 0; i < planned->recipe->plan->len; i++) {
        const ResPlanEntry *entry = planned->recipe->plan->pdata[i];
        bool named = entry->kind != RES_PLAN_SKIP && res_plan_entry_names(entry, path);
        unsigned line = named ? res_plan_entry_locate(entry, path) : 0;
        if (named && !line)
            cc_warn("warning: %s: %s:%u no longer matches, since no line of %s reads \"%s\"",
                    planned->recipe->plan_path, entry->file, entry->line, path, entry->text);
        g_array_append_val(lines, line);
    }
    g_hash_table_insert(planned->files, g_strdup(path), lines);
    return lines;
}

bool cc_planned_wants(Planned *planned, ResPlanKind kind, LLVMValueRef instruction) {
    const ResPlan *plan = planned->recipe->plan;
    unsigned line = plan ? LLVMGetDebugLocLine(instruction) : 0;
    g_autofree char *path = line ? cc_source_path(instruction) : NULL;
    const GArray *lines = path ? lines_in(planned, path) : NULL;
    bool wanted = false;
    for (guint i = 0; lines && i < lines->len; i++) {
        if (g_array_index(lines, unsigned, i) == line &&
            ((const ResPlanEntry *)plan->pdata[i])->kind == kind) {
            g_hash_table_add(planned->matched, plan->pdata[i]);
            wanted = true;
        }
    }
    return wanted;
}

void cc_planned_note(Planned *planned, LLVMValueRef instruction) {
    cc_planned_wants(planned, RES_PLAN_BRANCH, instruction);
    cc_planned_wants(planned, RES_PLAN_CALL, instruction);
}

void cc_planned_report(Planned *planned, Marker *marker) {
    const ResPlan *plan = planned->recipe->plan;
    if (!plan)
        return;
    /* A file may have lost all its code. */
    size_t length;
    const char *name = LLVMGetSourceFileName(marker->module, &length);
    g_autofree char *relative = g_strndup(name, length);
    g_autofree char *source = g_canonicalize_filename(relative, NULL);
    if (!g_hash_table_size(planned->files))
        lines_in(planned, source);
    for (guint i = 0; i < plan->len; i++)
        if (g_hash_table_contains(planned->matched, plan->pdata[i]))
            cc_mark_planned(marker, res_plan_entry_id(plan->pdata[i]));
}
