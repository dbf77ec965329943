#include "analysis/rwset/accesses.h"

#include "ir/control.h"
#include "models/syscalls.h"
#include "x86/abi.h"

#include <string.h>

/* Steps between two looks at whether the user has interrupted. */
enum { INTERRUPT_INTERVAL = 1 << 16 };

/* At @position a call had just returned, which ended all that lay below @sp. */
typedef struct {
    ResPosition position;
    uint64_t sp;
} Return;

typedef struct {
    GHashTable *cells; /* from a key to an index, plus 1 */
    GArray *returns;   /* of Return: those that no later one has outdone, so sp falls */
    ResRange stack;
    uint64_t new_below; /* the highest stack pointer at a call */
} Thread;

typedef struct {
    ResLayers *layers;
    bool keeps_dead;
    GArray *cells;
    GHashTable *threads; /* by lwp */
    Thread *thread;
    const ResSegment *segment;
    ResPosition position;
    GArray *accesses; /* of the present step, as Access */
} Gatherer;

typedef struct {
    ResRange range;
    bool writes;
    ResGrade grade;
} Access;

void res_use_merge(ResUse *use, const ResUse *more) {
    if (more->writes && (!use->writes || more->last_write < use->last_write))
        use->last_write = more->last_write;
    if (more->first > use->first)
        use->is_new = more->is_new;
    use->reads += more->reads;
    use->writes += more->writes;
    use->first = MAX(use->first, more->first);
    use->last = MIN(use->last, more->last);
    use->grade = MAX(use->grade, more->grade);
}

/* Threads and their stacks */

static void thread_free(Thread *thread) {
    g_array_unref(thread->returns);
    g_hash_table_unref(thread->cells);
    g_free(thread);
}

static Thread *thread_of(Gatherer *gatherer, int lwp) {
    Thread *thread = g_hash_table_lookup(gatherer->threads, GINT_TO_POINTER(lwp));
    if (thread)
        return thread;
    thread = g_new0(Thread, 1);
    thread->cells = g_hash_table_new(NULL, NULL);
    thread->returns = g_array_new(FALSE, FALSE, sizeof(Return));
    g_hash_table_insert(gatherer->threads, GINT_TO_POINTER(lwp), thread);
    return thread;
}

static void note_stack(Thread *thread, const ResCore *core, ResBits sp) {
    if (!res_bits_is_exact(sp) || res_range_contains(thread->stack, sp.value))
        return;
    const ResMapping *mapping = res_core_mapping_at(core, sp.value);
    if (mapping)
        thread->stack = mapping->range;
}

static void note_call(Thread *thread, const ResInstruction *step, ResBits sp) {
    if (step && step->control == RES_CONTROL_CALL && res_bits_is_exact(sp))
        thread->new_below = MAX(thread->new_below, sp.value);
}

static void note_return(Thread *thread, ResPosition position, ResBits sp) {
    if (!res_bits_is_exact(sp))
        return;
    GArray *returns = thread->returns;
    unsigned kept = returns->len;
    while (kept && g_array_index(returns, Return, kept - 1).sp <= sp.value)
        kept--;
    g_array_set_size(returns, kept + 1);
    g_array_index(returns, Return, kept) = (Return){position, sp.value};
}

static bool has_died(const Thread *thread, const ResCell *cell) {
    const Return *returns = (const Return *)thread->returns->data;
    size_t low = 0, high = thread->returns->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (returns[middle].position < cell->use.last)
            high = middle;
        else
            low = middle + 1;
    }
    return cell->is_on_stack && low < thread->returns->len && cell->range.start < returns[low].sp;
}

/* Cells */

static bool moves_stack_or_jumps(const ResInstruction *instruction) {
    if (res_instruction_transfers(instruction))
        return true;
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out == RES_RSP)
            return true;
    return false;
}

static void add_access(Gatherer *gatherer, const Access *access, uint64_t pc, bool is_linkage) {
    Thread *thread = gatherer->thread;
    ResPosition position = gatherer->position;
    ResRange range = access->range;
    bool is_on_stack = res_range_contains(thread->stack, range.start);
    const ResCell fresh = {
        .range = range,
        .lwp = gatherer->segment->lwp,
        .pc = pc,
        .use = {!access->writes, access->writes, position, position, position, access->grade,
                access->writes && is_on_stack && range.start < thread->new_below},
        .is_on_stack = is_on_stack,
        .is_linkage = is_linkage};
    /* Two ranges that share a key only take turns in the table, and so make more cells. */
    void *key = GSIZE_TO_POINTER(range.start ^ (range.end - range.start) << 48);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(thread->cells, key));
    ResCell *cell = number ? &g_array_index(gatherer->cells, ResCell, number - 1) : NULL;
    bool is_same = cell && cell->range.start == range.start && cell->range.end == range.end;
    if (is_same && !has_died(thread, cell)) {
        res_use_merge(&cell->use, &fresh.use);
        cell->is_linkage &= is_linkage;
    } else if (is_same && !gatherer->keeps_dead) {
        *cell = fresh;
    } else {
        g_array_append_val(gatherer->cells, fresh);
        g_hash_table_insert(thread->cells, key, GUINT_TO_POINTER(gatherer->cells->len));
    }
}

/* Steps */

static bool note_access(void *context, G_GNUC_UNUSED const ResInstruction *by, ResRange range,
                        bool writes) {
    Gatherer *gatherer = context;
    const Access access = {range, writes, gatherer->layers->worst};
    g_array_append_val(gatherer->accesses, access);
    return true;
}

typedef struct {
    GArray *accesses;
    ResGrade layer;
} Confirmation;

static bool confirm_access(void *context, G_GNUC_UNUSED const ResInstruction *by, ResRange range,
                           bool writes) {
    const Confirmation *confirmation = context;
    for (unsigned i = 0; i < confirmation->accesses->len; i++) {
        Access *access = &g_array_index(confirmation->accesses, Access, i);
        if (access->range.start == range.start && access->range.end == range.end &&
            access->writes == writes)
            access->grade = MIN(access->grade, confirmation->layer);
    }
    return true;
}

/* How many of its operations touch memory whatever their operands. */
static unsigned count_sure_accesses(const ResInstruction *instruction) {
    unsigned count = 0;
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        count += (op->code == RES_IR_LOAD && op->args[1] == RES_SLOT_NONE) ||
                 (op->code == RES_IR_STORE && op->args[2] == RES_SLOT_NONE);
    return count;
}

/* Adds what the kernel wrote, as far as its result tells.  False if it may have written more. */
static bool add_kernel_writes(Gatherer *gatherer, const ResBits *before, ResBits result) {
    ResBits arguments[RES_ABI_ARGUMENT_COUNT];
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] = before[res_abi_syscall_argument(i)];
    const ResSyscall *model = res_bits_is_exact(before[RES_RAX])
                                  ? res_syscall_model(before[RES_RAX].value, arguments)
                                  : NULL;
    bool is_complete = model && !model->writes_anywhere;
    for (unsigned i = 0; model && i < model->write_count; i++) {
        const ResSyscallWrite *write = &model->writes[i];
        ResBits start = arguments[write->address_argument];
        if (res_bits_is_exact(start) && !start.value)
            continue;
        /* A model gives upper bounds, so what it says is never proven. */
        if (!res_bits_is_exact(start) || !res_bits_is_exact(result) || (int64_t)result.value < 0 ||
            write->extent == RES_EXTENT_ARGUMENT || gatherer->layers->worst == RES_PROVEN) {
            is_complete = false;
            continue;
        }
        uint64_t size = write->size * (write->extent == RES_EXTENT_RESULT ? result.value : 1);
        const Access access = {res_range(start.value, size), true, gatherer->layers->worst};
        if (size)
            g_array_append_val(gatherer->accesses, access);
    }
    return is_complete;
}

static void gather_step(Gatherer *gatherer, ResOmissions *omissions) {
    ResLayers *layers = gatherer->layers;
    ResCursor *cursor = res_layers_cursor(layers, layers->worst, gatherer->position);
    const ResRegisters *registers = res_cursor_registers(cursor);
    const ResInstruction *instruction = res_code_at(res_suffix_code(layers->suffix), registers->pc);
    note_stack(gatherer->thread, layers->core, registers->slots[RES_RSP]);
    note_call(gatherer->thread, instruction, registers->slots[RES_RSP]);
    bool is_system_call = instruction && instruction->control == RES_CONTROL_SYSCALL;
    ResBits before[RES_GENERAL_COUNT];
    if (is_system_call)
        memcpy(before, registers->slots, sizeof before);
    g_array_set_size(gatherer->accesses, 0);
    res_cursor_step(cursor, &(ResObserver){.access = note_access, .context = gatherer});
    for (ResGrade layer = gatherer->segment->grade; layer < layers->worst; layer++)
        res_cursor_step(res_layers_cursor(layers, layer, gatherer->position),
                        &(ResObserver){.access = confirm_access,
                                       .context = &(Confirmation){gatherer->accesses, layer}});
    if (!instruction)
        return;

    if (is_system_call)
        omissions->unknown_addresses +=
            !add_kernel_writes(gatherer, before, res_cursor_registers(cursor)->slots[RES_RAX]);
    bool is_linkage =
        !is_system_call && gatherer->accesses->len && moves_stack_or_jumps(instruction);
    for (unsigned i = 0; i < gatherer->accesses->len; i++) {
        const Access *access = &g_array_index(gatherer->accesses, Access, i);
        /* An instruction without semantics may have written anything, or nothing. */
        if (instruction->modelled)
            add_access(gatherer, access, instruction->address, is_linkage);
    }
    omissions->unknown_addresses += instruction->modelled
                                        ? gatherer->accesses->len < count_sure_accesses(instruction)
                                        : gatherer->accesses->len > 0;
    if (instruction->control == RES_CONTROL_RETURN)
        note_return(gatherer->thread, gatherer->position - 1,
                    res_cursor_registers(cursor)->slots[RES_RSP]);
}

/* Steps that are not run may have returned from anything below the next stack pointer. */
static void skip_to(Gatherer *gatherer, ResPosition position) {
    ResLayers *layers = gatherer->layers;
    for (ResPosition at = gatherer->position; at > position; at--) {
        ResCursor *cursor = res_layers_cursor(layers, RES_GUESSED, at);
        const ResInstruction *instruction =
            res_code_at(res_suffix_code(layers->suffix), res_cursor_registers(cursor)->pc);
        res_cursor_step(cursor, NULL);
        if (gatherer->segment->summary != RES_SUMMARY_NONE ||
            (instruction && instruction->control == RES_CONTROL_RETURN))
            note_return(gatherer->thread, at - 1, res_cursor_registers(cursor)->slots[RES_RSP]);
    }
    gatherer->position = position;
}

static void gather_segment(Gatherer *gatherer, const ResReport *report, ResPosition end,
                           ResOmissions *omissions) {
    if (gatherer->segment->summary != RES_SUMMARY_NONE) {
        omissions->summaries++;
        skip_to(gatherer, end);
    } else if (gatherer->segment->grade > gatherer->layers->worst) {
        omissions->worse_steps += gatherer->position - end;
        skip_to(gatherer, end);
    }
    for (; gatherer->position > end; gatherer->position--) {
        if (gatherer->position % INTERRUPT_INTERVAL == 0 && res_report_interrupted(report))
            return;
        gather_step(gatherer, omissions);
    }
}

/* A stretch that begins at a function's entry has all of its frame's life before it. */
static void note_call_before(Gatherer *gatherer, ResPosition start) {
    ResLayers *layers = gatherer->layers;
    const ResSegment *segment = start < res_suffix_steps(layers->suffix)
                                    ? res_suffix_segment_at(layers->suffix, start + 1)
                                    : NULL;
    if (!segment || segment->summary != RES_SUMMARY_NONE)
        return;
    const ResRegisters *registers = res_layers_state(layers, RES_GUESSED, start + 1).registers;
    note_call(thread_of(gatherer, segment->lwp),
              res_code_at(res_suffix_code(layers->suffix), registers->pc),
              registers->slots[RES_RSP]);
}

static int compare_first_accesses(const void *left, const void *right) {
    const ResCell *a = left, *b = right;
    return (a->use.first < b->use.first) - (a->use.first > b->use.first);
}

GArray *res_gather_cells(const ResReport *report, ResLayers *layers, ResStretch stretch,
                         bool keeps_dead, ResOmissions *omissions) {
    g_autoptr(GHashTable) threads =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_free);
    g_autoptr(GArray) accesses = g_array_new(FALSE, FALSE, sizeof(Access));
    Gatherer gatherer = {.layers = layers,
                         .keeps_dead = keeps_dead,
                         .cells = g_array_new(FALSE, FALSE, sizeof(ResCell)),
                         .threads = threads,
                         .position = stretch.start,
                         .accesses = accesses};
    note_call_before(&gatherer, stretch.start);
    while (gatherer.position > stretch.end && !res_report_interrupted(report)) {
        const ResSegment *segment = res_suffix_segment_at(layers->suffix, gatherer.position);
        gatherer.segment = segment;
        gatherer.thread = thread_of(&gatherer, segment->lwp);
        ResPosition end = MAX(segment->position - segment->steps, stretch.end);
        if (stretch.lwp && stretch.lwp != segment->lwp)
            gatherer.position = end;
        else
            gather_segment(&gatherer, report, end, omissions);
    }
    for (unsigned i = 0; i < gatherer.cells->len; i++) {
        ResCell *cell = &g_array_index(gatherer.cells, ResCell, i);
        cell->is_dead = has_died(thread_of(&gatherer, cell->lwp), cell);
    }
    g_array_sort(gatherer.cells, compare_first_accesses);
    return gatherer.cells;
}
