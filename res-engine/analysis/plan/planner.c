#include "analysis/plan/planner.h"

#include "analysis/place.h"
#include "analysis/plan/refine.h"
#include "analysis/why/why.h"
#include "corefile/text.h"
#include "corefile/unwind.h"
#include "trail/library.h"

/* How many loops deeper than the failure a plan may go. */
enum { MOST_MORE_LOOPS = 8 };

bool plan_line_at(Planner *planner, uint64_t pc, ResLine *line) {
    ResTrail *trail = &planner->trail;
    return res_core_module_at(trail->core, pc) && !res_trail_is_library(trail, pc) &&
           res_core_line_at(trail->core, pc, line) && line->file && line->line > 0;
}

bool plan_has(Planner *planner, ResPlanKind kind, uint64_t pc) {
    ResLine line;
    return plan_line_at(planner, pc, &line) &&
           res_plan_find(planner->plan, kind, line.file, (unsigned)line.line);
}

bool plan_skips(Planner *planner, uint64_t pc) {
    const ResFde *function = res_core_fde_at(planner->trail.core, pc);
    return function && plan_has(planner, RES_PLAN_SKIP, function->range.start);
}

void plan_add(Planner *planner, ResPlanKind kind, uint64_t pc) {
    ResLine line;
    if (plan_line_at(planner, pc, &line) && !plan_skips(planner, pc))
        res_plan_add(planner->plan, kind, line.file, (unsigned)line.line);
}

/* Whether the way to the cause leads through @function. */
static bool is_needed(Planner *planner, const ResFde *function) {
    ResCore *core = planner->trail.core;
    g_autoptr(GArray) frames =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, PLAN_FRAMES, NULL);
    for (guint i = 0; i < frames->len; i++)
        if (res_range_contains(function->range, g_array_index(frames, ResFrame, i).pc - !!i))
            return true;
    for (guint i = 0; i < planner->leads->len; i++)
        if (res_range_contains(function->range, g_array_index(planner->leads, uint64_t, i)))
            return true;
    return false;
}

/* The function that made more than half of the entries of a ring that was too short, unless it is
 * needed; or NULL. */
static const ResFde *find_flood(Planner *planner) {
    ResCore *core = planner->trail.core;
    const ResRing *ring = res_crumbs_ring(planner->crumbs, res_core_thread(core, 0));
    if (!ring || ring->state != RES_RING_WRAPPED || !res_crumbs_follow_plan(planner->crumbs))
        return NULL;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const ResFde *flood = NULL;
    for (uint32_t i = 0; i < ring->count; i++) {
        const ResFde *fde =
            res_core_fde_at(core, res_crumbs_site(planner->crumbs, ring->crumbs[i].id)->commit);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, fde)) + 1;
        g_hash_table_insert(counts, (gpointer)fde, GUINT_TO_POINTER(count));
        if (count > ring->count / 2)
            flood = fde;
    }
    return flood && !is_needed(planner, flood) ? flood : NULL;
}

/* Returns how many entries it took out. */
static unsigned drop_flood(Planner *planner) {
    const ResFde *flood = find_flood(planner);
    guint before = planner->plan->len;
    ResLine line;
    if (!flood)
        return 0;
    for (uint64_t pc = flood->range.start; pc < flood->range.end; pc++) {
        if (!plan_line_at(planner, pc, &line))
            continue;
        for (ResPlanKind kind = 0; kind < RES_PLAN_SKIP; kind++)
            g_ptr_array_remove(
                planner->plan,
                (gpointer)res_plan_find(planner->plan, kind, line.file, (unsigned)line.line));
        pc = MAX(pc, line.range.end - 1);
    }
    unsigned dropped = before - planner->plan->len;
    if (dropped)
        plan_add(planner, RES_PLAN_SKIP, flood->range.start);
    return dropped;
}

/* Goes into deeper loops only when all that is cheaper has been tried. */
static void extend(Planner *planner) {
    guint before = planner->plan->len;
    bool left_out = true;
    for (unsigned more = 0; more <= MOST_MORE_LOOPS && left_out && planner->plan->len == before;
         more++) {
        left_out = plan_add_branches(planner, more);
        plan_add_values(planner);
    }
}

/* The entries of which the build that dumped the core had no trace. */
static json_t *list_unmatched(const Planner *planner) {
    json_t *unmatched = json_array();
    for (guint i = 0; i < planner->plan->len && res_crumbs_follow_plan(planner->crumbs); i++) {
        const ResPlanEntry *entry = planner->plan->pdata[i];
        if (entry->kind == RES_PLAN_SKIP ||
            res_crumbs_follow_entry(planner->crumbs, res_plan_entry_id(entry)))
            continue;
        g_autofree char *file = res_escape(entry->file);
        json_array_append_new(unmatched, json_sprintf("%s %s:%u", res_plan_kind_name(entry->kind),
                                                      file, entry->line));
    }
    return unmatched;
}

json_t *res_refine_plan(ResSuffix *suffix, const char *path, GError **error) {
    g_autoptr(ResPlan) plan =
        g_file_test(path, G_FILE_TEST_EXISTS) ? res_plan_load(path, error) : res_plan_new();
    if (!plan)
        return NULL;
    g_autoptr(ResCrumbs) crumbs = res_crumbs_new(res_code_core(res_suffix_code(suffix)));
    g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    Planner planner = {.crumbs = crumbs, .plan = plan, .leads = leads, .covered = covered};
    g_autoptr(json_t) unmatched = list_unmatched(&planner);
    bool is_reached = res_why_reaches_cause(suffix, leads);
    unsigned added = 0, dropped = 0;
    if (!is_reached) {
        res_trail_init(&planner.trail, suffix);
        dropped = drop_flood(&planner);
        guint kept = plan->len;
        extend(&planner);
        added = plan->len - kept;
        res_trail_deinit(&planner.trail);
    }
    if ((added || dropped) && !res_plan_save(plan, path, error))
        return NULL;
    return json_pack("{s:b, s:i, s:i, s:i, s:O}", "cause_reached", is_reached, "added", added,
                     "dropped", dropped, "entries", plan->len, "unmatched", unmatched);
}

void res_report_plan(const ResReport *report, json_t *outcome, const char *path) {
    if (report->json) {
        res_report_object(report, json_incref(outcome));
        return;
    }
    int is_reached, added, dropped, entries;
    json_t *unmatched;
    json_unpack(outcome, "{s:b, s:i, s:i, s:i, s:o}", "cause_reached", &is_reached, "added", &added,
                "dropped", &dropped, "entries", &entries, "unmatched", &unmatched);
    g_autofree char *name = res_escape(path);
    FILE *out = report->out;
    if (is_reached)
        fputs("Plan:    the cause is reached, so nothing more need be recorded\n", out);
    else if (added || dropped)
        fprintf(out, "Plan:    %d added, %d dropped, %d in all; rebuild with res cc --plan %s\n",
                added, dropped, entries, name);
    else if (entries)
        fprintf(out, "Plan:    nothing to add to %s; try a longer search, or all branches\n", name);
    else
        fputs("Plan:    none; it needs the source lines of the program, from -g\n", out);
    for (size_t i = 0; i < json_array_size(unmatched); i++)
        fprintf(out, "         not in this build: %s\n",
                json_string_value(json_array_get(unmatched, i)));
}
