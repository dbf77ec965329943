#include "analysis/tree/tree.h"

#include "suffix/track.h"

enum { CHUNK_NODES = 1 << 12 };

typedef struct {
    ResPosition position;
    const ResSite *site;
    const ResSegment *segment;
} Step;

typedef struct {
    ResTree *tree;
    size_t spare_nodes; /* in the last chunk */
    ResNode *open;      /* the innermost node that may still grow */
    Step previous, step;
} Builder;

static void adopt(ResNode *parent, ResNode *child) {
    child->parent = parent;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

static ResNode *new_node(Builder *builder, ResNodeKind kind) {
    GPtrArray *chunks = builder->tree->chunks;
    if (!builder->spare_nodes) {
        g_ptr_array_add(chunks, g_new(ResNode, CHUNK_NODES));
        builder->spare_nodes = CHUNK_NODES;
    }
    ResNode *node = (ResNode *)chunks->pdata[chunks->len - 1] + --builder->spare_nodes;
    const Step *step = &builder->step;
    *node = (ResNode){.oldest = step->position,
                      .newest = step->position,
                      .site = step->site,
                      .kind = kind,
                      .is_library = step->site->is_library};
    return node;
}

static ResNode *open_node(Builder *builder, ResNodeKind kind) {
    ResNode *node = new_node(builder, kind);
    adopt(builder->open, node);
    return builder->open = node;
}

static void pass_on_to_parent(const ResNode *node) {
    ResNode *parent = node->parent;
    parent->newest = node->newest;
    parent->grade = MAX(parent->grade, node->grade);
    parent->calls_user_code |=
        node->calls_user_code || (node->kind <= RES_NODE_INLINE && !node->is_library);
}

static void close_down_to(Builder *builder, const ResNode *node) {
    for (; builder->open != node; builder->open = builder->open->parent)
        pass_on_to_parent(builder->open);
}

/* The top counts as a call, so this always finds one. */
static ResNode *enclosing(ResNode *node, ResNodeKind worst) {
    while (node->kind > worst)
        node = node->parent;
    return node;
}

static ResNode *current_call(const Builder *builder) {
    return enclosing(builder->open, RES_NODE_CALL);
}

/* Inlined calls */

static bool is_inlined_in(const ResFunction *function, const ResFunction *host) {
    while (function && function != host)
        function = function->host;
    return function != NULL;
}

static void open_inlined(Builder *builder, const ResFunction *function, bool is_entered) {
    if (function == builder->open->function)
        return;
    open_inlined(builder, function->host, is_entered);
    ResNode *node = open_node(builder, RES_NODE_INLINE);
    node->function = function;
    node->is_entered = is_entered;
    node->is_library = res_line_is_in_system_header(&function->declaration);
}

static void follow_inlining(Builder *builder, bool is_entered) {
    const ResFunction *function = builder->step.site->function;
    ResNode *node = enclosing(builder->open, RES_NODE_INLINE);
    if (node->function == function)
        return;
    while (node->kind == RES_NODE_INLINE && !is_inlined_in(function, node->function))
        node = node->parent;
    close_down_to(builder, node);
    if (is_inlined_in(function, node->function))
        open_inlined(builder, function, is_entered);
}

/* Calls */

static ResNode *open_call(Builder *builder, bool is_entered) {
    close_down_to(builder, enclosing(builder->open, RES_NODE_INLINE));
    ResNode *call = open_node(builder, RES_NODE_CALL);
    call->function = builder->step.site->outermost;
    call->import = builder->step.site->import;
    call->is_entered = is_entered;
    follow_inlining(builder, is_entered);
    return call;
}

/* The step is in a function that was running before the tree begins.  The newest of the outermost
 * calls moves into it. */
static void open_older_caller(Builder *builder) {
    ResNode *top = &builder->tree->top;
    close_down_to(builder, top);
    ResNode *caller = top->last, *callee = new_node(builder, RES_NODE_CALL);
    const ResNode fresh = *callee;
    *callee = *caller;
    for (ResNode *child = callee->first; child; child = child->next)
        child->parent = callee;
    *caller = fresh;
    caller->parent = top;
    caller->function = builder->step.site->outermost;
    builder->open = caller;
    follow_inlining(builder, false);
    adopt(builder->open, callee);
    pass_on_to_parent(callee);
    for (ResNode *node = builder->open; node != top; node = node->parent)
        node->oldest = callee->oldest;
}

static void return_from_call(Builder *builder) {
    ResNode *call;
    do {
        call = current_call(builder);
        call->has_returned = true;
        close_down_to(builder, call->parent);
    } while (call->is_tail_call);
    if (builder->open == &builder->tree->top)
        open_older_caller(builder);
}

/* After a throw or a longjmp.  False if no open call is in the step's function. */
static bool unwind(Builder *builder) {
    for (ResNode *node = builder->open; node->parent; node = node->parent) {
        if (node->kind == RES_NODE_CALL &&
            res_sites_share_function(node->site, builder->step.site)) {
            close_down_to(builder, node);
            return true;
        }
    }
    return false;
}

/* What the stub and the loader did on the way is of no interest. */
static void arrive_from_stub(Builder *builder, ResNode *call) {
    close_down_to(builder, call);
    call->first = call->last = NULL;
    call->site = builder->step.site;
    call->function = call->site->outermost;
    call->is_library = call->site->is_library;
}

static void change_function(Builder *builder) {
    const ResSite *site = builder->step.site;
    const ResInstruction *last = builder->previous.site->instruction;
    ResSummaryKind summary = builder->previous.segment->summary;
    ResNode *call = current_call(builder);
    if (call->site->import) {
        if (site->is_entry && !site->is_loader)
            arrive_from_stub(builder, call);
    } else if (summary == RES_SUMMARY_UNWIND) {
        if (!unwind(builder))
            open_older_caller(builder);
    } else if (summary != RES_SUMMARY_NONE && summary != RES_SUMMARY_BINDING) {
        if (site->is_entry || !unwind(builder))
            open_call(builder, site->is_entry);
    } else if (site->is_entry) {
        open_call(builder, true)->is_tail_call = true;
    } else if (last && last->indirect && !unwind(builder)) {
        open_older_caller(builder);
    }
}

static void follow_calls(Builder *builder) {
    const Step *previous = &builder->previous, *step = &builder->step;
    if (!previous->site) {
        open_call(builder, step->site->is_entry);
        return;
    }
    const ResInstruction *last = previous->site->instruction;
    bool is_summary = previous->segment->summary != RES_SUMMARY_NONE;
    ResControl control = last && !is_summary ? last->control : RES_CONTROL_JUMP;
    if (control == RES_CONTROL_CALL ||
        (previous->segment->frames > 0 && previous->segment != step->segment))
        open_call(builder, true);
    else if (control == RES_CONTROL_RETURN || previous->segment->summary == RES_SUMMARY_FUNCTION)
        return_from_call(builder);
    else if (control != RES_CONTROL_NEXT && !res_sites_share_function(previous->site, step->site))
        change_function(builder);
}

/* Lines */

/* Like gdb's `step`, this passes over instructions that were moved out of their statement. */
static bool shows_its_line(const Step *step) {
    const ResInstruction *instruction = step->site->instruction;
    return step->site->line.is_statement || step->position == 0 ||
           (instruction && instruction->control == RES_CONTROL_CALL);
}

static void add_step(Builder *builder) {
    const Step *step = &builder->step;
    follow_calls(builder);
    bool is_summary = step->segment->summary != RES_SUMMARY_NONE;
    bool is_shown = is_summary || step->site->is_loop_head || shows_its_line(step);
    if (is_shown)
        follow_inlining(builder, true);
    const ResNode *open = builder->open;
    if (open->kind != RES_NODE_LINE || is_summary || step->site->is_loop_head ||
        (is_shown && !res_same_line(&open->site->line, &step->site->line))) {
        close_down_to(builder, enclosing(builder->open, RES_NODE_INLINE));
        open_node(builder, is_summary ? RES_NODE_SUMMARY : RES_NODE_LINE);
    }
    builder->open->newest = step->position;
    builder->open->grade = MAX(builder->open->grade, step->segment->grade);
}

static void mark_loop_heads(const ResTree *tree, ResTrack track, ResPosition newest) {
    for (const ResSite *from = res_sites_at(tree->sites, track.pc); track.position > newest;) {
        res_track_step_thread(&track, tree->suffix, tree->lwp);
        ResSite *to = res_sites_at(tree->sites, track.pc);
        ResControl control = from->instruction ? from->instruction->control : RES_CONTROL_NEXT;
        if (to->pc <= from->pc && (control == RES_CONTROL_JUMP || control == RES_CONTROL_BRANCH) &&
            res_sites_share_function(from, to))
            to->is_loop_head = true;
        from = to;
    }
}

ResTree *res_tree_new(ResSuffix *suffix, int lwp, ResPosition oldest, ResPosition newest) {
    ResTrack track = res_track_of_thread(suffix, lwp, oldest);
    ResTree *tree = g_new(ResTree, 1);
    *tree = (ResTree){.suffix = suffix,
                      .lwp = lwp,
                      .sites = res_sites_new(res_suffix_code(suffix)),
                      .top = {.oldest = track.position, .kind = RES_NODE_CALL},
                      .chunks = g_ptr_array_new_with_free_func(g_free)};
    mark_loop_heads(tree, track, newest);

    const ResSegment end = {.lwp = lwp};
    Builder builder = {.tree = tree, .open = &tree->top};
    for (;; res_track_step_thread(&track, suffix, lwp)) {
        builder.previous = builder.step;
        builder.step = (Step){track.position, res_sites_at(tree->sites, track.pc),
                              track.position ? res_suffix_segment(suffix, track.segment) : &end};
        add_step(&builder);
        if (track.position <= newest)
            break;
    }
    close_down_to(&builder, &tree->top);
    return tree;
}

void res_tree_free(ResTree *tree) {
    g_ptr_array_unref(tree->chunks);
    res_sites_free(tree->sites);
    g_free(tree);
}

const ResNode *res_tree_call_at(const ResTree *tree, ResPosition position) {
    const ResNode *call = &tree->top;
    for (const ResNode *node = call->first; node;) {
        if (node->kind <= RES_NODE_INLINE && res_node_holds(node, position)) {
            call = node;
            node = node->first;
        } else {
            node = node->next;
        }
    }
    return call;
}
