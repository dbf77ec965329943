/* Whether anything that went into the failing value came from outside the process. */
#include "analysis/why/explanation.h"
#include "corefile/text.h"

#include <string.h>

/* Bounds on the time that the search takes. */
enum { MOST_SOURCES = 1024, MOST_ROUNDS = 16 };
static const uint64_t MOST_WORK = 6 << 20;

void why_input_deinit(Input *input) {
    g_free(input->source);
    g_free(input->what);
}

static bool is_system_input(ResTrail *trail, const ResSource *source, Input *input) {
    ResBits arguments[6];
    const ResSyscall *model = res_trail_syscall(trail, source->position, arguments);
    if (!model || !model->is_input)
        return false;
    bool reads = g_str_has_prefix(model->name, "rec") || g_str_equal(model->name, "read") ||
                 g_str_has_prefix(model->name, "pread");
    ResBits file = res_trail_register(trail, RES_LIKELY, source->position, RES_RDI);
    input->source = g_strdup(model->name);
    input->what = reads && res_bits_is_exact(file)
                      ? g_strdup_printf("the %s system call on file descriptor %d", model->name,
                                        (int)file.value)
                      : g_strdup_printf("the %s system call", model->name);
    return true;
}

static bool is_library_input(ResTrail *trail, const ResSource *source, Input *input) {
    ResCall call;
    if (!res_trail_call_at(trail, source->position, &call) ||
        call.model->role != RES_CALL_READS_INPUT)
        return false;
    input->source = res_escape(call.name);
    input->what = g_strconcat("a call of ", input->source, NULL);
    return true;
}

static bool is_argument_count(ResTrail *trail, const ResDatum *datum) {
    const ResProcess *process = res_core_process(trail->core);
    uint64_t count;
    if (res_trail_is_whole(trail))
        return res_datum_is_memory(datum) &&
               datum->where == res_trail_register(trail, RES_GUESSED, trail->steps, RES_RSP).value;
    return datum->slot == RES_RDI && res_suffix_stop(trail->suffix) == RES_STOP_OUTERMOST &&
           res_core_thread(trail->core, 0)->lwp == process->pid &&
           why_argument_count(trail->core, &count) &&
           !res_bits_conflict(datum->bits, res_bits_exact(count));
}

static char *argument_text(const char *name) {
    return g_strconcat(*name == '$' ? "the environment variable " : "", name, NULL);
}

static bool is_startup_input(ResTrail *trail, const ResDatum *datum, Input *input) {
    input->is_count = is_argument_count(trail, datum);
    if (input->is_count)
        input->source = g_strdup("argc");
    else if (res_datum_is_memory(datum))
        input->source = why_argument_at(trail->core, datum->where);
    if (input->source)
        input->what = argument_text(input->source);
    return input->source;
}

bool why_source_is_input(ResTrail *trail, const ResSource *source, Input *input) {
    switch (source->kind) {
    case RES_SOURCE_SYSCALL: return is_system_input(trail, source, input);
    case RES_SOURCE_SUMMARY: return is_library_input(trail, source, input);
    case RES_SOURCE_EARLIER: return is_startup_input(trail, &source->datum, input);
    default: return false;
    }
}

typedef struct {
    ResSource source; /* only its datum, until it has been visited */
    int user;         /* the node that it went into, or -1 */
} Node;

static void add_node(GArray *nodes, ResDatum datum, int user) {
    if (datum.slot != RES_SLOT_IMMEDIATE && datum.slot != RES_RSP &&
        datum.slot != RES_FLOAT_CONTROL) {
        Node node = {{.datum = datum}, user};
        g_array_append_val(nodes, node);
    }
}

static void add_inputs_of(ResTrail *trail, GArray *nodes, int index) {
    ResSource source = g_array_index(nodes, Node, index).source;
    ResDatum from;
    if (res_source_copies(&source, &from) || res_trail_call_input(trail, &source, &from))
        add_node(nodes, from, index);
    else if (source.kind == RES_SOURCE_OPERATION && source.values.op->code < RES_OP_COUNT)
        for (unsigned i = 0; i < res_operator_arity(source.values.op->code); i++)
            add_node(nodes, res_source_operand(&source, i), index);
}

static ResGrade grade_of_node(ResTrail *trail, const GArray *nodes, int index) {
    ResGrade grade = RES_PROVEN;
    for (; index >= 0 && grade < RES_GUESSED; index = g_array_index(nodes, Node, index).user) {
        const ResSource *source = &g_array_index(nodes, Node, index).source;
        grade = MAX(grade, res_trail_grade(trail, source));
        grade = MAX(grade, res_trail_grade_of_input(trail, source));
    }
    return grade;
}

static bool find_on_lineage(Explanation *why) {
    int last = why_hop_count(why) - 1;
    for (int i = 0; i < last; i++)
        if (why_hop(why, i)->kind == RES_HOP_BRANCH)
            return false;
    if (why_hop(why, last)->kind != RES_HOP_END ||
        !why_source_is_input(&why->trail, &why_hop(why, last)->source, &why->input))
        return false;
    why->input.grade = why_hop_grade(why, last);
    return !why->input.is_count;
}

/* How often the search has now met the operation of @source.  A loop soon shows all its inputs. */
static unsigned count_round(GHashTable *rounds, const ResSource *source) {
    if (source->kind != RES_SOURCE_OPERATION)
        return 1;
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(rounds, source->values.op)) + 1;
    g_hash_table_insert(rounds, (void *)source->values.op, GUINT_TO_POINTER(count));
    return count;
}

/* Goes breadth first through every operand, where a lineage takes only one. */
static void search_operands(Explanation *why) {
    ResTrail *trail = &why->trail;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(Node));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rounds = g_hash_table_new(NULL, NULL);
    uint64_t enough = trail->work + MOST_WORK;
    add_node(nodes, why->subject.datum, -1);
    for (int i = 0; i < (int)MIN(nodes->len, MOST_SOURCES) && trail->work < enough; i++) {
        ResSource *source = &g_array_index(nodes, Node, i).source;
        *source = res_trail_source(trail, source->datum);
        g_auto(Input) input = {0};
        if (why_source_is_input(trail, source, &input) && !(input.is_count && why->input.source)) {
            Input replaced = why->input;
            input.grade = MAX(grade_of_node(trail, nodes, i), why->datum_grade);
            why->input = input;
            input = replaced;
            if (!why->input.is_count)
                return;
        }
        if (g_hash_table_add(seen,
                             GSIZE_TO_POINTER(source->position * RES_SLOT_COUNT + source->op)) &&
            count_round(rounds, source) <= MOST_ROUNDS)
            add_inputs_of(trail, nodes, i);
    }
}

/* By content */

static bool is_in_program(const ResCore *core, const void *text, size_t size) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (mapping->kind == RES_MEMORY_CONSTANT && mapping->module &&
            mapping->module->is_program && why_find_bytes(core, mapping->range, text, size))
            return true;
    return false;
}

static bool is_in_standard_input(ResCore *core, const void *text, size_t size) {
    ResSymbol file;
    ResRange buffer;
    return res_core_find_symbol(core, "_IO_2_1_stdin_", &file) &&
           res_core_read_word(core, file.range.start + offsetof(FILE, _IO_buf_base),
                              &buffer.start) &&
           res_core_read_word(core, file.range.start + offsetof(FILE, _IO_buf_end), &buffer.end) &&
           why_find_bytes(core, buffer, text, size);
}

/* Text where a pointer should be is seldom also in the input by chance. */
static void match_text(Explanation *why, const ResDatum *datum, ResGrade grade) {
    ResCore *core = why->trail.core;
    const char *text = (const char *)&datum->bits.value;
    size_t size = strnlen(text, sizeof datum->bits.value);
    if (is_in_program(core, text, size))
        return;
    Input input = {.grade = MAX(grade, RES_LIKELY)};
    input.source = why_argument_at(core, why_find_in_arguments(core, text, size));
    if (!input.source && is_in_standard_input(core, text, size))
        input.source = g_strdup("stdin");
    if (!input.source)
        return;
    g_autofree char *name = argument_text(input.source);
    input.what = g_strconcat(name, ", which holds the same text", NULL);
    why_input_deinit(&why->input);
    why->input = input;
}

static void search_by_content(Explanation *why) {
    for (int i = 0; i < why_hop_count(why) && why_hop_grade(why, i) != RES_GUESSED; i++) {
        const ResHop *hop = why_hop(why, i);
        if (hop->role != RES_ROLE_CONTEXT && hop->source.datum.size == sizeof(uint64_t) &&
            why_is_text(&hop->source.datum)) {
            match_text(why, &hop->source.datum, why_value_grade(&why->trail, &hop->source.datum));
            return;
        }
    }
}

static void search_lookups(Explanation *why) {
    for (int i = 0; i < why_hop_count(why) && why_hop(why, i)->kind != RES_HOP_BRANCH; i++) {
        Input input = {.grade = MAX(why_hop_grade(why, i), RES_LIKELY)};
        input.source = why_parsed_lookup(&why->trail, &why_hop(why, i)->source, &input.grade);
        if (input.source) {
            input.what = argument_text(input.source);
            why_input_deinit(&why->input);
            why->input = input;
            return;
        }
    }
}

static bool lacks_input(const Input *input) {
    return !input->source || input->is_count || input->grade == RES_GUESSED;
}

void why_find_input(Explanation *why) {
    /* What a freed block holds is malloc's doing, wherever the pointer came from. */
    if (!why_hop_count(why) || why->subject.lineage.is_stale)
        return;
    if (!find_on_lineage(why))
        search_operands(why);
    if (lacks_input(&why->input))
        search_lookups(why);
    if (lacks_input(&why->input))
        search_by_content(why);
}
