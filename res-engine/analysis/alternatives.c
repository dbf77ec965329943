/* The other paths that fit the core, and where each differs from the suffix's own. */
#include "analysis/place.h"
#include "analysis/report.h"
#include "suffix/cursor.h"

#include <inttypes.h>

static json_t *alternative_json(ResCore *core, size_t number, const ResAlternative *other,
                                uint64_t own_pc) {
    return json_pack("{s:I, s:I, s:I, s:f, s:o, s:o}", "number", (json_int_t)number, "newest",
                     (json_int_t)other->newest, "oldest", (json_int_t)other->oldest, "margin",
                     CLAMP(other->margin, -G_MAXFLOAT, G_MAXFLOAT), "own",
                     res_place_json(core, own_pc), "other", res_place_json(core, other->pc));
}

static void print_alternative(FILE *out, ResCore *core, size_t number, const ResAlternative *other,
                              uint64_t own_pc) {
    g_autofree char *theirs = res_place_text(core, other->pc);
    g_autofree char *ours = res_place_text(core, own_pc);
    if (g_str_equal(theirs, ours))
        fprintf(out, "%3zu  Step %" PRIu64 " at 0x%" PRIx64 ", not 0x%" PRIx64 ", both in %s\n",
                number, other->newest, other->pc, own_pc, ours);
    else
        fprintf(out, "%3zu  Step %" PRIu64 " in %s, not %s\n", number, other->newest, theirs, ours);

    if (other->steps)
        fprintf(out, "     %s step%s in place of steps %" PRIu64 " to %" PRIu64,
                res_count_text(other->steps).text, res_plural(other->steps), other->newest,
                other->oldest);
    else
        fputs("     not seen to rejoin the history", out);
    if (other->margin >= 0.05)
        fprintf(out, "; %.1f bits less evidence\n", other->margin);
    else
        fputs("; fits as well\n", out);
}

static int compare_newest(const void *left, const void *right) {
    const ResAlternative *a = *(ResAlternative *const *)left, *b = *(ResAlternative *const *)right;
    return (a->newest > b->newest) - (a->newest < b->newest);
}

ResPosition res_report_alternatives(const ResReport *report, ResSuffix *suffix, ResWindow window) {
    ResCore *core = res_code_core(res_suffix_code(suffix));
    size_t count;
    const ResAlternative *all = res_suffix_alternatives(suffix, &count);
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (all[i].newest >= window.newest)
            g_ptr_array_add(listed, (void *)&all[i]);
    g_ptr_array_sort(listed, compare_newest);
    if (!listed->len && !report->json)
        fputs("No other path was found to fit.\n", report->out);

    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_PROVEN);
    for (unsigned i = 0; i < listed->len; i++) {
        const ResAlternative *other = listed->pdata[i];
        /* Those of one position stay together, so that a listing can go on from the next. */
        if (i >= window.rows && other->newest != res_cursor_position(cursor))
            return other->newest;
        res_cursor_seek(cursor, other->newest);
        size_t number = (size_t)(other - all) + 1;
        uint64_t own_pc = res_cursor_registers(cursor)->pc;
        if (report->json)
            res_report_object(report, alternative_json(core, number, other, own_pc));
        else
            print_alternative(report->out, core, number, other, own_pc);
    }
    return 0;
}
