/* The history by source line, indented by the depth of calls. */
#include "analysis/place.h"
#include "analysis/report.h"
#include "analysis/source.h"
#include "corefile/unwind.h"
#include "suffix/cursor.h"

#include <inttypes.h>

/* Deeper calls are indented no further, so that a recursion leaves room for the text. */
enum { DEEPEST_INDENT = 8, FUNCTION_WIDTH = 24 };

/* A source line; where there is none, a function; failing that, just code. */
typedef struct {
    ResLine line;
    const ResFde *function;
} Site;

typedef struct {
    ResPosition newest, oldest;
    uint64_t pc; /* of the oldest step */
    const ResSegment *segment;
    int depth;
} Row;

typedef struct {
    const ResReport *report;
    ResSuffix *suffix;
    ResCore *core;
    ResCursor *cursor;
    GHashTable *sites; /* by pc */
} Walk;

static Walk walk_start(const ResReport *report, ResSuffix *suffix) {
    return (Walk){report, suffix, res_code_core(res_suffix_code(suffix)),
                  res_cursor_new(suffix, RES_PROVEN),
                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

static void walk_deinit(Walk *walk) {
    g_hash_table_unref(walk->sites);
    res_cursor_free(walk->cursor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_deinit)

static uint64_t pc_at(Walk *walk, ResPosition position) {
    res_cursor_seek(walk->cursor, position);
    return res_cursor_registers(walk->cursor)->pc;
}

static const Site *site_of(Walk *walk, uint64_t pc) {
    Site *site = g_hash_table_lookup(walk->sites, GSIZE_TO_POINTER(pc));
    if (!site) {
        site = g_new0(Site, 1);
        if (!res_core_line_at(walk->core, pc, &site->line))
            *site = (Site){.function = res_core_fde_at(walk->core, pc)};
        g_hash_table_insert(walk->sites, GSIZE_TO_POINTER(pc), site);
    }
    return site;
}

/* How much deeper in calls the step after step @position is. */
static int depth_change(Walk *walk, ResPosition position) {
    if (res_suffix_segment_at(walk->suffix, position)->summary != RES_SUMMARY_NONE)
        return 0;
    const ResInstruction *step = res_code_at(res_suffix_code(walk->suffix), pc_at(walk, position));
    return step ? (step->control == RES_CONTROL_CALL) - (step->control == RES_CONTROL_RETURN) : 0;
}

/* Whether step @position is in one row with the step before it. */
static bool continues_row(Walk *walk, ResPosition position) {
    if (position == res_suffix_steps(walk->suffix) || res_report_interrupted(walk->report))
        return false;
    const ResSegment *newer = res_suffix_segment_at(walk->suffix, position);
    const ResSegment *older = res_suffix_segment_at(walk->suffix, position + 1);
    if (newer->grade != older->grade || newer->lwp != older->lwp ||
        newer->summary != RES_SUMMARY_NONE || older->summary != RES_SUMMARY_NONE)
        return false;
    const Site *a = site_of(walk, pc_at(walk, position));
    const Site *b = site_of(walk, pc_at(walk, position + 1));
    return a->line.line == b->line.line && a->function == b->function &&
           g_strcmp0(a->line.file, b->line.file) == 0 && depth_change(walk, position + 1) == 0;
}

ResPosition res_lines_after(const ResReport *report, ResSuffix *suffix, ResPosition position,
                            uint64_t rows) {
    g_auto(Walk) walk = walk_start(report, suffix);
    for (; position > 1 && !res_report_interrupted(report); position--)
        if (!continues_row(&walk, position - 1) && rows-- == 0)
            break;
    return position;
}

/* Newest first. */
static GArray *collect_rows(Walk *walk, ResWindow window) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
    Row row = {.oldest = window.newest - 1};
    do {
        row.newest = ++row.oldest;
        row.depth -= depth_change(walk, row.newest);
        while (continues_row(walk, row.oldest))
            row.oldest++;
        row.pc = pc_at(walk, row.oldest);
        row.segment = res_suffix_segment_at(walk->suffix, row.oldest);
        g_array_append_val(rows, row);
    } while (rows->len < window.rows && row.oldest < res_suffix_steps(walk->suffix) &&
             !res_report_interrupted(walk->report));
    return rows;
}

static json_t *row_json(ResCore *core, const Row *row) {
    json_t *object =
        json_pack("{s:I, s:I, s:i, s:s, s:s}", "position", (json_int_t)row->oldest, "steps",
                  (json_int_t)(row->oldest - row->newest + 1), "lwp", row->segment->lwp, "kind",
                  row->segment->summary == RES_SUMMARY_NONE ? "instruction" : "summary", "grade",
                  res_grade_name(row->segment->grade));
    json_object_update_new(object, res_place_json(core, row->pc));
    return object;
}

static void print_row(Walk *walk, ResSources *sources, const Row *row, ResPosition marked) {
    FILE *out = walk->report->out;
    int indent = 2 * MIN(row->depth, DEEPEST_INDENT);
    g_autofree char *function = res_place_function(walk->core, row->pc);
    g_autofree char *line = res_place_line(walk->core, row->pc);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%2s%8" PRIu64 "  %-7s  %*s%-*s %-20s ",
                    row->newest <= marked && marked <= row->oldest ? "=>" : "", row->oldest,
                    res_grade_name(row->segment->grade), indent, "", FUNCTION_WIDTH - indent,
                    function, line ? line : "");
    if (row->segment->summary != RES_SUMMARY_NONE) {
        g_string_append_printf(text, "[summary of %s]", res_summary_text(row->segment->summary));
    } else if (line) {
        g_autofree char *source = res_sources_text(sources, &site_of(walk, row->pc)->line);
        g_string_append(text, source ? source : "");
    }
    fprintf(out, "%s\n", g_strchomp(text->str));
}

ResPosition res_report_lines(const ResReport *report, ResSuffix *suffix, ResWindow window) {
    g_auto(Walk) walk = walk_start(report, suffix);
    g_autoptr(ResSources) sources = res_sources_new();
    g_autoptr(GArray) rows = collect_rows(&walk, window);
    int shallowest = G_MAXINT;
    for (unsigned i = 0; i < rows->len; i++)
        shallowest = MIN(shallowest, g_array_index(rows, Row, i).depth);
    for (unsigned i = rows->len; i-- > 0;) {
        Row *row = &g_array_index(rows, Row, i);
        row->depth -= shallowest;
        if (report->json)
            res_report_object(report, row_json(walk.core, row));
        else
            print_row(&walk, sources, row, window.marked);
    }
    return g_array_index(rows, Row, rows->len - 1).oldest;
}
