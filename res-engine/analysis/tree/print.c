/* The history as a call tree. */
#include "analysis/place.h"
#include "analysis/style.h"
#include "analysis/tree/outline.h"
#include "analysis/tree/signature.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Steps on either side of the focus that go into the tree.  More take longer, and only make
     * the counts of loops and calls that are longer still exact. */
    REACH = 1 << 22,
    WIDEST_PLACE = 28,
    /* Fewer rows would not show what a thread was doing. */
    FEWEST_THREAD_ROWS = 3,
};

typedef struct {
    const ResReport *report;
    ResLayers layers;
    ResSources *sources;
    ResTree *tree;
    size_t place_width;
} Printer;

/* A row, with what has to be looked up to show it. */
typedef struct {
    const ResOutlineRow *outline;
    const ResNode *node;
    bool is_call;
    ResSignature signature;
    ResGrade grade;
    bool is_marked;
} Row;

static uint64_t count_steps(const ResTree *tree, const ResNode *node) {
    return res_suffix_own_steps(tree->suffix, tree->lwp, node->oldest) -
           res_suffix_own_steps(tree->suffix, tree->lwp, res_tree_after(tree, node->newest));
}

static const ResLine *line_of(const ResNode *node) {
    if (!node->function)
        return &node->site->line;
    return node->function->host ? &node->function->call : &node->function->declaration;
}

static char *place_of(const Printer *printer, const ResNode *node) {
    if (line_of(node)->file)
        return res_line_text(line_of(node));
    const ResModule *module = res_core_module_at(printer->layers.core, node->site->pc);
    if (node->site->import || !module)
        return g_strdup("");
    /* "_ssl" says enough of "_ssl.cpython-311-x86_64-linux-gnu.so". */
    g_autofree char *name = g_path_get_basename(module->name);
    if (strlen(name) > WIDEST_PLACE)
        name[strcspn(name, ".")] = '\0';
    return res_symbol_text(name);
}

/* JSON */

static void add_signature(json_t *object, const ResSignature *signature) {
    json_object_set_new(object, "function", json_string(signature->function));
    if (signature->result)
        json_object_set_new(object, "result", json_string(signature->result));
    if (!signature->arguments)
        return;
    json_t *arguments = json_array();
    for (unsigned i = 0; i < signature->arguments->len; i++) {
        const ResArgument *argument = &g_array_index(signature->arguments, ResArgument, i);
        json_array_append_new(
            arguments, json_pack("{s:s?, s:s?}", "name", argument->name, "value", argument->value));
    }
    json_object_set_new(object, "arguments", arguments);
}

static json_t *row_json(const Printer *printer, const Row *row) {
    static const char *const kinds[] = {[RES_NODE_CALL] = "call",
                                        [RES_NODE_INLINE] = "inline",
                                        [RES_NODE_LOOP] = "loop",
                                        [RES_NODE_LINE] = "line",
                                        [RES_NODE_SUMMARY] = "summary"};
    const ResNode *node = row->node;
    json_t *object =
        json_pack("{s:I, s:I, s:i, s:s, s:s, s:i, s:b}", "position", (json_int_t)node->oldest,
                  "steps", (json_int_t)count_steps(printer->tree, node), "lwp", printer->tree->lwp,
                  "kind", kinds[node->kind], "grade", res_grade_name(row->grade), "depth",
                  (int)row->outline->depth, "folded", row->outline->is_folded);
    json_object_update_new(object, res_place_json(printer->layers.core, node->site->pc));
    json_object_del(object, "file");
    json_object_del(object, "line");
    if (line_of(node)->file)
        res_json_set_line(object, line_of(node));
    if (node->kind == RES_NODE_LOOP)
        json_object_set_new(object, "rounds", json_integer(node->rounds));
    if (row->is_call)
        add_signature(object, &row->signature);
    return object;
}

/* Text */

static void append_signature(const ResReport *report, GString *text, const ResSignature *call) {
    g_autofree char *name = res_abbreviate(g_strdup(call->function));
    res_style_append(report, text, RES_STYLE_FUNCTION, name);
    g_string_append(text, call->arguments ? " (" : " (...");
    for (unsigned i = 0; call->arguments && i < call->arguments->len; i++) {
        const ResArgument *argument = &g_array_index(call->arguments, ResArgument, i);
        g_string_append(text, i ? ", " : "");
        if (argument->name) {
            res_style_append(report, text, RES_STYLE_VARIABLE, argument->name);
            g_string_append_c(text, '=');
        }
        res_style_value(report, text, argument->value);
    }
    g_string_append_c(text, ')');
    if (call->result)
        g_string_append_printf(text, " = %s", call->result);
}

static void append_code(const Printer *printer, GString *text, const ResNode *node) {
    const ResLine *line = &node->site->line;
    g_autofree char *code =
        line->file ? res_sources_text(printer->sources, line)
                   : res_abbreviate(res_place_address(printer->layers.core, node->site->pc));
    res_style_append(printer->report, text, line->file ? RES_STYLE_PLAIN : RES_STYLE_ADDRESS,
                     code ? code : "...");
}

/* Whether it may have gone round before the tree begins, or after it ends. */
static bool is_cut_loop(const ResTree *tree, const ResNode *loop) {
    const ResNode *first = loop->parent->first;
    bool is_first = first == loop->first || first->next == loop->first;
    return (is_first && !loop->parent->is_entered) ||
           (loop->newest > 0 && loop->newest == tree->top.newest);
}

static char *loop_remark(const ResTree *tree, const ResOutlineRow *row) {
    uint32_t rounds = row->node.rounds;
    bool is_cut = is_cut_loop(tree, &row->node);
    if (row->is_open && row->round)
        return g_strdup_printf("loop, round %s of %s%s", res_count_text(row->round).text,
                               res_count_text(rounds).text, is_cut ? " in view" : "");
    return g_strdup_printf("loop, %s%s round%s", is_cut ? "at least " : "",
                           res_count_text(rounds).text, res_plural(rounds));
}

static void append_remarks(const Printer *printer, GString *text, const Row *row) {
    const ResNode *node = row->node;
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    char *neighbour = node->kind == RES_NODE_CALL && !node->import && !node->site->import
                          ? res_place_neighbour(printer->layers.core, node->site->pc)
                          : NULL;
    if (neighbour)
        g_ptr_array_add(remarks, res_abbreviate(g_strconcat("after ", neighbour, NULL)));
    g_free(neighbour);
    if (node->kind == RES_NODE_INLINE || node->is_tail_call)
        g_ptr_array_add(remarks, g_strdup(node->is_tail_call ? "tail call" : "inlined"));
    if (node->kind == RES_NODE_LOOP)
        g_ptr_array_add(remarks, loop_remark(printer->tree, row->outline));
    if (node->kind == RES_NODE_SUMMARY) {
        ResSummaryKind kind = res_suffix_segment_at(printer->layers.suffix, node->oldest)->summary;
        g_ptr_array_add(remarks, g_strconcat("summary of ", res_summary_text(kind), NULL));
    } else if (node->kind != RES_NODE_LINE && !row->outline->is_open &&
               count_steps(printer->tree, node) > 1) {
        g_ptr_array_add(remarks, g_strconcat(res_count_text(count_steps(printer->tree, node)).text,
                                             " steps", NULL));
    }
    if (!remarks->len)
        return;
    g_autofree char *joined = g_strjoinv(", ", (char **)remarks->pdata);
    g_autofree char *bracketed = g_strconcat("[", joined, "]", NULL);
    res_style_append(printer->report, g_string_append(text, "  "), RES_STYLE_METADATA, bracketed);
}

static void print_row(const Printer *printer, const Row *row) {
    const ResReport *report = printer->report;
    const ResOutlineRow *outline = row->outline;
    g_autofree char *place = place_of(printer, row->node);
    g_autoptr(GString) text = g_string_new(NULL);
    res_style_position(report, text, row->node->oldest, row->is_marked);
    res_style_grade(report, text, row->grade);
    res_style_column(report, text, RES_STYLE_FILENAME, place, printer->place_width);
    g_string_append_printf(text, "%*s%c ", 2 * (int)outline->depth, "",
                           outline->is_open     ? '-'
                           : outline->is_folded ? '+'
                                                : ' ');
    if (row->is_call)
        append_signature(report, text, &row->signature);
    else
        append_code(printer, text, row->node);
    if (outline->lacks_start)
        res_style_append(report, text, RES_STYLE_METADATA, " ...");
    append_remarks(printer, text, row);
    res_style_print(report, text);
}

static void report_row(Printer *printer, const ResOutlineRow *outline, bool is_marked) {
    const ResNode *node = &outline->node;
    Row row = {.outline = outline, .node = node, .is_marked = is_marked, .grade = node->grade};
    row.is_call = res_node_signature(&printer->layers, printer->tree, node, &row.signature);
    /* The rows below an open call grade all but its first step. */
    if (outline->is_open && node->kind != RES_NODE_LOOP)
        row.grade = res_position_grade(printer->layers.suffix, node->oldest);
    row.grade = MAX(row.grade, row.signature.grade);
    if (printer->report->json)
        res_report_object(printer->report, row_json(printer, &row));
    else
        print_row(printer, &row);
    res_signature_deinit(&row.signature);
}

static void report_rows(Printer *printer, const GArray *rows, ResPosition marked) {
    const ResOutlineRow *first = (const ResOutlineRow *)rows->data, *end = first + rows->len;
    const ResOutlineRow *innermost = NULL;
    for (const ResOutlineRow *row = first; row < end; row++) {
        g_autofree char *place = place_of(printer, &row->node);
        printer->place_width = CLAMP(strlen(place), printer->place_width, WIDEST_PLACE);
        innermost = res_node_holds(&row->node, marked) ? row : innermost;
    }
    for (const ResOutlineRow *row = first; row < end && !res_report_interrupted(printer->report);
         row++)
        report_row(printer, row, row == innermost);
}

static void print_earlier(const ResReport *report, const ResTree *tree, ResPosition oldest,
                          const char *way) {
    uint64_t earlier = res_suffix_own_steps(tree->suffix, tree->lwp, UINT64_MAX) -
                       res_suffix_own_steps(tree->suffix, tree->lwp, oldest);
    if (earlier && !report->json)
        fprintf(report->out, "%s earlier step%s: %s %" PRIu64 "\n", res_count_text(earlier).text,
                res_plural(earlier), way, res_suffix_step_before(tree->suffix, tree->lwp, oldest));
}

static void report_thread(const ResReport *report, ResSuffix *suffix, const ResTreeWindow *window,
                          int lwp, uint64_t count) {
    ResPosition focus = res_suffix_step_from(suffix, lwp, window->focus), oldest;
    g_autoptr(ResSources) sources = res_sources_new();
    g_autoptr(ResTree) tree = res_tree_new(suffix, lwp, focus + REACH, focus - MIN(focus, REACH));
    const ResOutlineLimits limits = {focus, count, window->looks_ahead ? count / 3 : 0};
    g_autoptr(GArray) rows = res_outline(tree, sources, limits, &oldest);
    Printer printer = {report, res_layers(suffix, window->values), sources, tree, 0};
    if (!report->json && res_core_thread_count(printer.layers.core) > 1)
        fprintf(report->out, "LWP %d:\n", lwp);
    report_rows(&printer, rows,
                lwp == window->lwp ? res_suffix_step_from(suffix, lwp, window->marked)
                                   : UINT64_MAX);
    print_earlier(report, tree, oldest, window->way);
    res_layers_deinit(&printer.layers);
}

/* They share up to half of the rows.  Returns how many they were given. */
static uint64_t report_other_threads(const ResReport *report, ResSuffix *suffix,
                                     const ResTreeWindow *window) {
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(int));
    for (size_t i = 0; i < res_suffix_thread_count(suffix); i++) {
        int lwp = res_suffix_thread_lwp(suffix, i);
        if (lwp != window->lwp)
            g_array_append_val(others, lwp);
    }
    uint64_t shown = MIN(others->len, window->rows / 2 / FEWEST_THREAD_ROWS),
             each = window->rows / 2 / MAX(shown, 1);
    for (uint64_t i = shown; i < others->len && !report->json; i++)
        fprintf(report->out, "%s%d%s", i == shown ? "Not listed: LWP " : ", ",
                g_array_index(others, int, i), i + 1 == others->len ? ".\n" : "");
    for (uint64_t i = shown; i-- > 0;)
        report_thread(report, suffix, window, g_array_index(others, int, i), each);
    return shown * each;
}

void res_report_tree(const ResReport *report, ResSuffix *suffix, ResTreeWindow window) {
    if (!window.lwp)
        window.lwp = res_position_lwp(suffix, window.marked);
    if (window.is_of_one_thread)
        report_thread(report, suffix, &window, res_position_lwp(suffix, window.focus), window.rows);
    else
        report_thread(report, suffix, &window, window.lwp,
                      window.rows - report_other_threads(report, suffix, &window));
}
