/* Chooses the functions whose branches are recorded, and the calls that a search is to skip.
 *
 * A guessed history shows some of the code that ran, but seldom the branch that was taken once.  So
 * the choice is made on the call graph, from the live frames down.  The cost of code is judged by
 * the loops that it lies in, those around its calls included. */
#include "analysis/plan/loops.h"
#include "analysis/plan/planner.h"
#include "corefile/unwind.h"
#include "trail/library.h"

/* The functions that are looked at in all. */
enum { MOST_FUNCTIONS = 2000 };

/* One round takes on no more functions once it has added this many entries. */
enum { MOST_NEW_ENTRIES = 64 };

typedef struct Function Function;
struct Function {
    const ResRoutine *routine;
    Function *caller; /* by which it was found; NULL for a live frame */
    unsigned *loops;  /* around each block, within the function */
    bool *matters;    /* by block: it leads to a return, to a live frame's place or to a lead */
    unsigned outer;   /* loops around its call */
    unsigned deepest; /* the most that a branch of its own lies in, in all */
    unsigned led;     /* the same for a lead */
    bool is_needed;   /* it is live, or leads to code that the explanation names */
    bool is_chosen;
};

typedef struct {
    Planner *planner;
    GPtrArray *functions; /* callers first */
    GHashTable *known;    /* the same, by routine */
    GHashTable *targets;  /* by the address of a call through a pointer, a set of addresses */
    unsigned most_loops;
} Graph;

static void function_free(gpointer data) {
    g_free(((Function *)data)->loops);
    g_free(((Function *)data)->matters);
    g_free(data);
}

static bool is_own(Graph *graph, uint64_t pc) {
    ResLine line;
    return plan_line_at(graph->planner, pc, &line);
}

static bool decides(const ResInstruction *instruction) {
    return instruction->control == RES_CONTROL_BRANCH ||
           (instruction->control == RES_CONTROL_JUMP && instruction->indirect);
}

static unsigned loops_around(const Function *function, const ResBlock *block) {
    return function->outer + function->loops[block->index];
}

/* Marks @last, and every block that leads to it. */
static void mark_way_to(Function *function, const ResBlock *last) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (gpointer)last);
    while (waiting->len) {
        const ResBlock *block = g_ptr_array_steal_index(waiting, waiting->len - 1);
        for (uint32_t i = 0; !function->matters[block->index] && i < block->predecessor_count; i++)
            g_ptr_array_add(waiting, (gpointer)block->predecessors[i].from);
        function->matters[block->index] = true;
    }
}

static void mark_ways_out(Function *function) {
    const ResRoutine *routine = function->routine;
    for (uint32_t i = 0; i < routine->exit_count; i++)
        mark_way_to(function, routine->exits[i]);
}

static Function *add_function(Graph *graph, const ResRoutine *routine, Function *caller,
                              unsigned outer) {
    Function *function = g_hash_table_lookup(graph->known, routine);
    if (function)
        return function;
    function = g_new(Function, 1);
    *function = (Function){routine, caller, plan_count_loops(routine),
                           g_new0(bool, routine->block_count), .outer = outer};
    for (uint32_t i = 0; i < routine->block_count; i++) {
        const ResInstruction *last = res_block_last(routine->blocks[i]);
        /* An open jump may lead from any block to any other. */
        function->matters[i] = routine->open_jump_count;
        if (decides(last) && is_own(graph, last->address))
            function->deepest = MAX(function->deepest, loops_around(function, routine->blocks[i]));
    }
    g_hash_table_insert(graph->known, (gpointer)routine, function);
    g_ptr_array_add(graph->functions, function);
    return function;
}

/* Returns the loops that the thread's innermost frame is in. */
static unsigned add_frames(Graph *graph, const ResThread *thread) {
    ResTrail *trail = &graph->planner->trail;
    g_autoptr(GArray) frames = res_core_unwind(trail->core, &thread->registers, PLAN_FRAMES, NULL);
    unsigned loops = 0;
    bool has_caller = false;
    for (guint i = frames->len; i-- > 0;) {
        const ResFrame *frame = &g_array_index(frames, ResFrame, i);
        const ResInstruction *call =
            i && !frame->interrupted ? res_flow_call_before(trail->flow, frame->pc) : NULL;
        uint64_t pc = call ? call->address : frame->pc;
        const ResRoutine *routine =
            is_own(graph, pc) ? res_flow_routine_around(trail->flow, pc) : NULL;
        uint32_t index;
        const ResBlock *block = routine ? res_routine_find(routine, pc, &index) : NULL;
        if (!block)
            continue;
        Function *function = add_function(graph, routine, NULL, loops);
        function->is_needed = true;
        mark_way_to(function, block);
        /* A thread's outermost function has never returned. */
        if (has_caller || frames->len == PLAN_FRAMES)
            mark_ways_out(function);
        has_caller = true;
        loops = loops_around(function, block);
    }
    return loops;
}

static void add_target(Graph *graph, uint64_t call, uint64_t target) {
    GHashTable *targets = g_hash_table_lookup(graph->targets, GSIZE_TO_POINTER(call));
    if (!targets)
        g_hash_table_insert(graph->targets, GSIZE_TO_POINTER(call),
                            targets = g_hash_table_new(NULL, NULL));
    g_hash_table_add(targets, GSIZE_TO_POINTER(target));
}

/* Notes where calls through pointers went. */
static void study_history(Graph *graph) {
    ResTrail *trail = &graph->planner->trail;
    for (ResPosition at = 1; at <= MIN(trail->steps, PLAN_STUDIED_STEPS); at++) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (instruction && instruction->control == RES_CONTROL_CALL && instruction->indirect &&
            !res_trail_summary(trail, at))
            add_target(graph, instruction->address, res_trail_pc_after(trail, at));
    }
}

/* The same for the calls that the history skips, or does not reach. */
static void study_ring(Graph *graph, const ResThread *thread) {
    Planner *planner = graph->planner;
    const ResRing *ring = res_crumbs_ring(planner->crumbs, thread);
    for (uint32_t i = 0; ring && i + 2 < ring->count; i++) {
        const ResSite *site = res_crumbs_site(planner->crumbs, ring->crumbs[i].id);
        const ResRoutine *routine = site->follows_target
                                        ? res_flow_routine_around(planner->trail.flow, site->commit)
                                        : NULL;
        uint32_t index;
        const ResBlock *block = routine ? res_routine_find(routine, site->commit, &index) : NULL;
        if (block)
            add_target(graph, res_block_last(block)->address, res_ring_pointer_before(ring, i));
    }
}

static void add_callee(Graph *graph, Function *caller, const ResBlock *block, uint64_t target) {
    const ResRoutine *routine = target && graph->functions->len < MOST_FUNCTIONS
                                    ? res_flow_routine(graph->planner->trail.flow, target)
                                    : NULL;
    /* A stub leads on to a function of another module. */
    if (routine && (is_own(graph, target) ||
                    (routine->exit_count && is_own(graph, res_block_start(routine->exits[0])))))
        mark_ways_out(add_function(graph, routine, caller, loops_around(caller, block)));
}

static gint by_address(gconstpointer a, gconstpointer b) {
    return (a > b) - (a < b);
}

static void add_callees(Graph *graph, Function *function) {
    for (uint32_t i = 0; i < function->routine->block_count; i++) {
        const ResBlock *block = function->routine->blocks[i];
        const ResInstruction *call = res_block_last(block);
        if (call->control != RES_CONTROL_CALL || !function->matters[i] ||
            !is_own(graph, call->address))
            continue;
        add_callee(graph, function, block, res_flow_call_target(graph->planner->trail.flow, call));
        GHashTable *seen = g_hash_table_lookup(graph->targets, GSIZE_TO_POINTER(call->address));
        g_autoptr(GList) targets =
            seen ? g_list_sort(g_hash_table_get_keys(seen), by_address) : NULL;
        for (const GList *target = targets; target; target = target->next)
            add_callee(graph, function, block, GPOINTER_TO_SIZE(target->data));
    }
}

static void need(Graph *graph, const ResRoutine *routine) {
    for (Function *function = g_hash_table_lookup(graph->known, routine); function;
         function = function->caller)
        function->is_needed = true;
}

static void follow_leads(Graph *graph) {
    Planner *planner = graph->planner;
    for (guint i = 0; i < planner->leads->len; i++) {
        uint64_t pc = g_array_index(planner->leads, uint64_t, i);
        const ResRoutine *routine =
            is_own(graph, pc) ? res_flow_routine_around(planner->trail.flow, pc) : NULL;
        const ResInstruction *call = res_code_at(planner->trail.code, pc);
        if (!routine)
            continue;
        /* It may be called through a pointer, from anywhere. */
        Function *function = add_function(graph, routine, NULL, graph->most_loops);
        uint32_t index;
        const ResBlock *block = res_routine_find(routine, pc, &index);
        if (block) {
            mark_way_to(function, block);
            function->led = MAX(function->led, loops_around(function, block));
        }
        if (!function->is_needed)
            mark_ways_out(function);
        need(graph, routine);
        if (call && call->control == RES_CONTROL_CALL && call->target)
            need(graph, res_flow_routine(planner->trail.flow, call->target));
    }
}

static guint line_key(Graph *graph, uint64_t pc) {
    ResLine line;
    return plan_line_at(graph->planner, pc, &line) ? 31 * g_str_hash(line.file) + (guint)line.line
                                                   : 0;
}

/* The loops that the way to a lead goes through have to be recorded, whatever they cost. */
static unsigned most_loops_in(Graph *graph, const Function *function) {
    ResFlow *flow = graph->planner->trail.flow;
    unsigned most = MAX(graph->most_loops, function->led);
    for (uint32_t i = 0; i < function->routine->block_count; i++) {
        const ResBlock *block = function->routine->blocks[i];
        const ResInstruction *last = res_block_last(block);
        uint64_t target = last->control == RES_CONTROL_CALL ? res_flow_call_target(flow, last) : 0;
        const Function *callee =
            target ? g_hash_table_lookup(graph->known, res_flow_routine(flow, target)) : NULL;
        if (callee && callee->is_needed)
            most = MAX(most, loops_around(function, block));
    }
    return most;
}

/* An entry stands for a whole line, so one that also has a costly branch is left out. */
static bool add_branches(Graph *graph, const Function *function) {
    const ResRoutine *routine = function->routine;
    unsigned most_loops = most_loops_in(graph, function);
    g_autoptr(GHashTable) costly = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < routine->block_count; i++)
        if (decides(res_block_last(routine->blocks[i])) &&
            loops_around(function, routine->blocks[i]) > most_loops)
            g_hash_table_add(costly, GUINT_TO_POINTER(line_key(
                                         graph, res_block_last(routine->blocks[i])->address)));
    for (uint32_t i = 0; i < routine->block_count; i++) {
        const ResBlock *block = routine->blocks[i];
        uint64_t pc = res_block_last(block)->address;
        if (loops_around(function, block) > most_loops || !function->matters[i])
            continue;
        for (uint32_t at = 0; at < block->count; at++)
            g_hash_table_add(graph->planner->covered, (gpointer)block->instructions[at]);
        if (decides(res_block_last(block)) &&
            !g_hash_table_contains(costly, GUINT_TO_POINTER(line_key(graph, pc))))
            plan_add(graph->planner, RES_PLAN_BRANCH, pc);
    }
    return g_hash_table_size(costly);
}

/* Every call that the search will not be led through needs an entry to go on from. */
static void add_calls(Graph *graph, const Function *function) {
    ResFlow *flow = graph->planner->trail.flow;
    for (uint32_t i = 0; i < function->routine->block_count; i++) {
        const ResInstruction *last = res_block_last(function->routine->blocks[i]);
        bool leaves = last->control == RES_CONTROL_JUMP &&
                      (last->indirect || res_flow_is_stub(flow, last->target));
        if ((last->control != RES_CONTROL_CALL && !leaves) ||
            !g_hash_table_contains(graph->planner->covered, last))
            continue;
        uint64_t target = leaves ? 0 : res_flow_call_target(flow, last);
        const Function *callee =
            target ? g_hash_table_lookup(graph->known, res_flow_routine(flow, target)) : NULL;
        bool is_table = leaves && last->indirect && !function->routine->open_jump_count;
        if (!is_table && !(callee && callee->is_chosen))
            plan_add(graph->planner, RES_PLAN_CALL, last->address);
    }
}

/* A function that is not needed is taken whole or not at all: a search can skip only a call that
 * leaves no breadcrumbs. */
static bool choose(Graph *graph) {
    guint most_entries = graph->planner->plan->len + MOST_NEW_ENTRIES;
    bool left_out = false;
    for (int needed = true; needed >= false; needed--) {
        for (guint i = 0; i < graph->functions->len; i++) {
            Function *function = graph->functions->pdata[i];
            if (function->is_needed != needed)
                continue;
            function->is_chosen =
                needed ||
                (function->caller->is_chosen && function->deepest <= graph->most_loops &&
                 function->outer <= graph->most_loops && graph->planner->plan->len < most_entries &&
                 !plan_skips(graph->planner, res_block_start(function->routine->entry)));
            left_out |= !function->is_chosen || add_branches(graph, function);
        }
    }
    for (guint i = 0; i < graph->functions->len; i++)
        if (((Function *)graph->functions->pdata[i])->is_chosen)
            add_calls(graph, graph->functions->pdata[i]);
    return left_out;
}

bool plan_add_branches(Planner *planner, unsigned more_loops) {
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(function_free);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) targets =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_destroy);
    Graph graph = {planner, functions, known, targets, 1};
    const ResCore *core = planner->trail.core;
    ResThread failing = *res_core_thread(core, 0);
    const ResMapping *mapping = res_core_mapping_at(core, failing.registers.pc);
    /* After a jump to nowhere, the frames are those of the step before. */
    if ((!mapping || !mapping->executable) && planner->trail.steps)
        failing.registers = *res_cursor_registers(
            res_trail_cursor(&planner->trail, RES_GUESSED,
                             MIN(res_trail_before(&planner->trail, 0), planner->trail.steps)));
    unsigned loops = add_frames(&graph, &failing);
    graph.most_loops = MAX(loops, 1) + more_loops;
    for (size_t i = 1; i < res_core_thread_count(core); i++)
        add_frames(&graph, res_core_thread(core, i));
    study_history(&graph);
    study_ring(&graph, res_core_thread(core, 0));
    guint done = 0;
    for (int round = 0; round < 2; round++) {
        for (; done < functions->len; done++)
            add_callees(&graph, functions->pdata[done]);
        follow_leads(&graph);
    }
    return choose(&graph);
}
