#include "analysis/tree/outline.h"

#include <string.h>

/* Deeper nesting would leave no room for the text. */
enum { MAX_CALLERS = 8, MAX_DEPTH = 32 };

typedef struct Item {
    ResOutlineRow row;
    bool is_shown;
    bool user_code_only; /* it is a library call, or a loop in one */
    GArray *inside;      /* of Item; NULL until first needed */
} Item;

typedef struct {
    const ResTree *tree;
    ResSources *sources;
    ResPosition focus;
} Outliner;

static void item_deinit(Item *item) {
    g_clear_pointer(&item->inside, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Item, item_deinit)

/* A crash inside the C library is best seen as the call that the program made. */
static bool hides_internals(const Outliner *outliner, const ResNode *call) {
    if (!call->is_library || !res_node_holds(call, outliner->focus))
        return call->is_library;
    return outliner->focus == 0 && call->site->is_runtime && call->parent->parent;
}

static bool is_brace(const Outliner *outliner, const ResLine *line) {
    g_autofree char *text = res_sources_text(outliner->sources, line);
    return text && text[strspn(text, "{};")] == '\0';
}

/* Whether @line adds nothing to the row of @holder, or to the line that was shown last. */
static bool says_nothing(const Outliner *outliner, const ResNode *holder, const ResNode *node,
                         const ResLine *last) {
    const ResLine *line = &node->site->line;
    bool is_prologue = holder->is_entered && node->oldest == holder->oldest && holder->function &&
                       line->line == holder->function->declaration.line && node->next;
    bool is_call = node->next && node->next->kind == RES_NODE_CALL;
    bool is_foreign = !holder->is_library && res_line_is_in_system_header(line);
    return !line->file || is_foreign || (last && res_same_line(line, last)) ||
           is_brace(outliner, line) || (!is_call && (is_prologue || !line->is_statement));
}

static bool continues(const Outliner *outliner, const ResNode *line, const ResNode *next) {
    return line->kind == RES_NODE_LINE &&
           res_tree_after(outliner->tree, line->newest) == next->oldest &&
           res_same_line(&line->site->line, &next->site->line);
}

/* The optimiser interleaves an inlined call with its caller, which cuts it into pieces. */
static bool resumes(const Outliner *outliner, const ResNode *call, const ResNode *next) {
    return call->kind == RES_NODE_INLINE && next->kind == RES_NODE_INLINE &&
           call->function == next->function && call->is_library && !call->calls_user_code &&
           !next->calls_user_code &&
           (outliner->focus > call->oldest || outliner->focus < next->newest);
}

static GArray *list_inside(const Outliner *outliner, Item *item) {
    const ResNode *holder = &item->row.node;
    g_autoptr(GArray) nodes =
        res_node_unfold(holder, outliner->focus, item->user_code_only, &item->row.round);
    GArray *inside = g_array_new(FALSE, FALSE, sizeof(Item));
    g_array_set_clear_func(inside, (GDestroyNotify)item_deinit);
    const ResLine *last_line = NULL;
    for (unsigned i = 0; i < nodes->len; i++) {
        const ResNode *node = &g_array_index(nodes, ResNode, i);
        ResNode *last = inside->len ? &g_array_index(inside, Item, inside->len - 1).row.node : NULL;
        if (last && ((node->kind == RES_NODE_LINE && continues(outliner, last, node)) ||
                     resumes(outliner, last, node))) {
            last->newest = node->newest;
            last->grade = MAX(last->grade, node->grade);
            continue;
        }
        if (node->kind == RES_NODE_LINE && !res_node_holds(node, outliner->focus) &&
            says_nothing(outliner, holder, node, last_line))
            continue;
        /* The start of a `for` is part of the loop's row. */
        if (node->kind == RES_NODE_LOOP && last && continues(outliner, last, node) &&
            !res_node_holds(last, outliner->focus))
            g_array_set_size(inside, inside->len - 1);
        if (node->kind == RES_NODE_LINE || node->kind == RES_NODE_LOOP)
            last_line = &node->site->line;
        Item child = {.row = {.node = *node, .depth = item->row.depth + 1},
                      .user_code_only = node->kind == RES_NODE_LOOP
                                            ? item->user_code_only
                                            : hides_internals(outliner, node)};
        g_array_append_val(inside, child);
    }
    return inside;
}

/* How many rows it takes to open @item; 0 if there is nothing to open. */
static unsigned count_inside(const Outliner *outliner, Item *item) {
    if (!item->row.node.first || item->row.depth > MAX_DEPTH)
        return 0;
    if (!item->inside)
        item->inside = list_inside(outliner, item);
    if (item->row.node.kind == RES_NODE_LOOP && item->inside->len == 1) {
        const ResNode *only = &g_array_index(item->inside, Item, 0).row.node;
        if (only->kind == RES_NODE_LINE &&
            res_same_line(&only->site->line, &item->row.node.site->line))
            return 0;
    }
    return item->inside->len;
}

static Item *inside_at(const Item *item, unsigned index) {
    return &g_array_index(item->inside, Item, index);
}

/* Opens @item, and then what is in it from the newest on, as far as @rows allow.  Returns how many
 * of them it took. */
static uint64_t spend(const Outliner *outliner, Item *item, uint64_t rows) {
    uint64_t count = rows && item->is_shown ? count_inside(outliner, item) : 0, spent = 0;
    if (!item->row.is_open) {
        if (!count || count > rows)
            return 0;
        item->row.is_open = true;
        for (; spent < count; spent++)
            inside_at(item, spent)->is_shown = true;
    }
    while (count-- > 0)
        spent += spend(outliner, inside_at(item, count), rows - spent);
    return spent;
}

/* An open item on the way to the focus, and the index of the next such item in it. */
typedef struct {
    Item *item;
    unsigned index;
} Level;

static GArray *open_way_to_focus(const Outliner *outliner, Item *item) {
    GArray *levels = g_array_new(FALSE, FALSE, sizeof(Level));
    for (unsigned count; res_node_holds(&item->row.node, outliner->focus) &&
                         (count = count_inside(outliner, item));) {
        Level level = {item, 0};
        while (level.index + 1 < count &&
               inside_at(item, level.index + 1)->row.node.oldest >= outliner->focus)
            level.index++;
        g_array_append_val(levels, level);
        item->row.is_open = true;
        item = inside_at(item, level.index);
        item->is_shown = true;
    }
    return levels;
}

/* Shows items ever further from the focus.  Each may take half of the rows that are left. */
static uint64_t spread(const Outliner *outliner, const GArray *levels, int direction,
                       uint64_t rows) {
    uint64_t spent = 0;
    for (unsigned depth = levels->len; depth-- > 0;) {
        const Level *level = &g_array_index(levels, Level, depth);
        for (unsigned i = level->index + direction; i < level->item->inside->len && spent < rows;
             i += direction) {
            inside_at(level->item, i)->is_shown = true;
            spent++;
            spent += spend(outliner, inside_at(level->item, i), (rows - spent) / 2);
        }
    }
    return spent;
}

static void list_rows(const Outliner *outliner, Item *holder, GArray *rows, ResPosition *oldest) {
    for (unsigned i = 0; holder->inside && i < holder->inside->len; i++) {
        Item *item = inside_at(holder, i);
        if (!item->is_shown) {
            if (item->row.node.newest > outliner->focus)
                *oldest = item->row.node.newest - 1;
            continue;
        }
        item->row.is_folded = !item->row.is_open && count_inside(outliner, item);
        item->row.lacks_start = item->row.is_open && !inside_at(item, 0)->is_shown;
        g_array_append_val(rows, item->row);
        g_array_index(rows, ResOutlineRow, rows->len - 1).depth--;
        if (item->row.is_open)
            list_rows(outliner, item, rows, oldest);
    }
}

/* What holds the outermost call that there is room for. */
static ResNode find_top(const ResTree *tree, ResOutlineLimits limits) {
    ResNode *call = (ResNode *)res_tree_call_at(tree, limits.focus);
    for (uint64_t callers = MIN(limits.rows / 3, MAX_CALLERS); call->parent; call = call->parent) {
        if (!callers && !call->is_library)
            return (ResNode){
                .oldest = call->oldest, .newest = call->newest, .first = call, .last = call};
        callers -= callers && !call->is_library;
    }
    return *call;
}

GArray *res_outline(const ResTree *tree, ResSources *sources, ResOutlineLimits limits,
                    ResPosition *oldest) {
    const Outliner outliner = {tree, sources, limits.focus};
    g_auto(Item) top = {.row.node = find_top(tree, limits), .is_shown = true};
    g_autoptr(GArray) levels = open_way_to_focus(&outliner, &top);
    uint64_t left = limits.rows - MIN(limits.rows, levels->len);
    left -= spread(&outliner, levels, 1, MIN(left, limits.newer_rows));
    left -= spread(&outliner, levels, -1, left);
    spend(&outliner, &top, left);

    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ResOutlineRow));
    *oldest = top.row.node.oldest;
    list_rows(&outliner, &top, rows, oldest);
    return rows;
}
