#include "analysis/tree/signature.h"

#include "analysis/place.h"
#include "analysis/value.h"
#include "corefile/variables.h"
#include "flow/flow.h"
#include "suffix/track.h"
#include "x86/abi.h"

#include <string.h>

enum { FLOAT_ARGUMENT_COUNT = 8, NO_REGISTER = RES_REGISTER_COUNT };

typedef struct {
    const ResSite *site;
    const ResFunction *function; /* or NULL */
    const char *symbol;          /* or NULL */
    bool is_before_call;         /* at its oldest position, the call has yet to be made */
    ResPosition returned_at;
    bool has_returned;
} Callee;

/* An argument or a result. */
typedef struct {
    const Callee *callee;
    const ResVariable *variable; /* or NULL */
    const ResType *type;
    bool is_string;
    unsigned slot; /* where the ABI puts it, or NO_REGISTER */
} Operand;

static void argument_deinit(ResArgument *argument) {
    g_free(argument->value);
}

void res_signature_deinit(ResSignature *signature) {
    g_free(signature->function);
    g_clear_pointer(&signature->arguments, g_array_unref);
    g_free(signature->result);
}

static ResLocation locate_at_entry(const ResState *state, const Operand *operand) {
    ResRegisters registers = *state->registers;
    registers.pc = operand->callee->site->pc;
    if (operand->callee->is_before_call && res_bits_is_exact(registers.slots[RES_RSP]))
        registers.slots[RES_RSP].value -= RES_ABI_WORD;
    ResState at_entry = *state;
    at_entry.registers = &registers;
    g_autoptr(ResScope) scope = res_scope_new(&at_entry);
    return res_scope_locate(scope, 0, operand->variable);
}

static char *describe_operand(const ResState *state, const void *subject) {
    const Operand *operand = subject;
    ResBits bits =
        operand->slot == NO_REGISTER ? RES_BITS_UNKNOWN : state->registers->slots[operand->slot];
    if (operand->variable) {
        /* A place in the frame is filled only by the code that is about to run. */
        ResLocation location = locate_at_entry(state, operand);
        if (location.kind != RES_LOCATION_MEMORY && location.kind != RES_LOCATION_UNKNOWN)
            bits = location.bits;
    }
    if (operand->is_string)
        return res_bits_is_exact(bits) ? res_value_string(state, bits.value) : NULL;
    if (!operand->type)
        return res_bits_is_exact(bits) ? res_value_pointer(state->core, bits.value) : NULL;
    return res_type_is_scalar(operand->type) ? res_value_text(state, operand->type, bits) : NULL;
}

typedef struct {
    ResLayers *layers;
    int lwp;
    ResPosition entry;
    Callee callee;
    ResSignature *signature;
} Reader;

static void add_argument(Reader *reader, const char *name, Operand operand) {
    operand.callee = &reader->callee;
    ResArgument argument = {name, res_layers_describe_thread(reader->layers, reader->lwp,
                                                             reader->entry, describe_operand,
                                                             &operand, &reader->signature->grade)};
    g_array_append_val(reader->signature->arguments, argument);
}

static void set_result(Reader *reader, Operand operand) {
    if (reader->callee.has_returned)
        reader->signature->result =
            res_layers_describe_thread(reader->layers, reader->lwp, reader->callee.returned_at,
                                       describe_operand, &operand, &reader->signature->grade);
}

/* The compiler's own variants, such as "find.isra.0", pass what they like. */
static bool follows_abi(const Callee *callee) {
    return !callee->function->host && callee->symbol && !strchr(callee->symbol, '.');
}

static void read_declared(Reader *reader, const ResFunction *function) {
    const ResType *result = res_function_result(function);
    /* Where a struct is passed or returned takes more to work out, and moves the others. */
    bool is_simple = follows_abi(&reader->callee) && (!result || res_type_is_scalar(result));
    if (is_simple && result)
        set_result(reader,
                   (Operand){.type = result,
                             .slot = result->kind == RES_TYPE_FLOAT ? RES_VECTOR0 : RES_RAX});

    unsigned integers = 0, floats = 0;
    const ResVariable *parameter;
    for (size_t i = 0;
         reader->signature->arguments && (parameter = res_function_parameter(function, i)); i++) {
        Operand operand = {
            .variable = parameter, .type = res_variable_type(parameter), .slot = NO_REGISTER};
        bool is_float = operand.type->kind == RES_TYPE_FLOAT;
        is_simple &= res_type_is_scalar(operand.type);
        if (is_simple && is_float && floats < FLOAT_ARGUMENT_COUNT)
            operand.slot = res_vector_lane(floats++, 0);
        else if (is_simple && !is_float && integers < RES_ABI_ARGUMENT_COUNT)
            operand.slot = res_abi_argument(integers++);
        add_argument(reader, *parameter->name ? parameter->name : NULL, operand);
    }
}

static Operand operand_of(char letter, ResRegister slot) {
    static const ResType integer = {.kind = RES_TYPE_SIGNED, .size = sizeof(int32_t)},
                         wide = {.kind = RES_TYPE_SIGNED, .size = sizeof(int64_t)},
                         size = {.kind = RES_TYPE_UNSIGNED, .size = sizeof(uint64_t)};
    const ResType *type = letter == 'i'   ? &integer
                          : letter == 'l' ? &wide
                          : letter == 'u' ? &size
                                          : NULL;
    return (Operand){.type = type, .is_string = letter == 's', .slot = slot};
}

static void read_by_prototype(Reader *reader, const char *prototype) {
    if (*prototype != 'v')
        set_result(reader, operand_of(*prototype, RES_RAX));
    for (unsigned i = 0; reader->signature->arguments && prototype[i + 1]; i++)
        add_argument(reader, NULL, operand_of(prototype[i + 1], res_abi_argument(i)));
}

static const char *symbol_of(ResCore *core, const ResSite *site) {
    ResSymbol symbol;
    if (site->import)
        return site->import;
    return res_core_symbol_at(core, site->pc, &symbol) ? symbol.name
                                                       : res_core_import_name(core, site->start);
}

static bool find_summarised_callee(ResLayers *layers, const ResTree *tree, const ResNode *node,
                                   Callee *callee) {
    const ResSegment *summary = res_suffix_segment_at(layers->suffix, node->oldest);
    const ResInstruction *call = node->site->instruction;
    if (!call || call->control != RES_CONTROL_CALL || summary->summary == RES_SUMMARY_STRETCH ||
        summary->summary == RES_SUMMARY_SIGNAL)
        return false;
    uint64_t target = call->indirect ? 0 : call->target;
    if (!target && summary->entry_count &&
        summary->entries->return_address == res_instruction_end(call))
        target = summary->entries->pc;
    const ResSite *site = res_sites_at(tree->sites, target);
    *callee =
        (Callee){.site = site,
                 .function = site->outermost,
                 .symbol = target ? symbol_of(layers->core, site)
                                  : res_core_import_name(layers->core, res_transfer_slot(call)),
                 .is_before_call = true,
                 .returned_at = res_tree_after(tree, node->oldest),
                 .has_returned = summary->summary == RES_SUMMARY_CALL};
    return target || callee->symbol;
}

/* @position is the thread's step before @node, or 0. */
static bool is_surer_before_call(const ResSuffix *suffix, const ResNode *node,
                                 ResPosition position) {
    if (node->kind != RES_NODE_CALL || !node->is_entered || !position)
        return false;
    const ResSegment *before = res_suffix_segment_at(suffix, position);
    const ResInstruction *call =
        res_code_at(res_suffix_code(suffix), res_track_at(suffix, position).pc);
    return call && call->control == RES_CONTROL_CALL && before->summary == RES_SUMMARY_NONE &&
           before->grade < res_position_grade(suffix, node->oldest);
}

bool res_node_signature(ResLayers *layers, const ResTree *tree, const ResNode *node,
                        ResSignature *signature) {
    Reader reader = {
        .layers = layers, .lwp = tree->lwp, .entry = node->oldest, .signature = signature};
    Callee *callee = &reader.callee;
    if (node->kind <= RES_NODE_INLINE)
        *callee =
            (Callee){.site = node->site,
                     .function = node->function,
                     .symbol = node->import ? node->import : symbol_of(layers->core, node->site),
                     .returned_at = node->newest,
                     .has_returned = node->has_returned};
    else if (node->kind != RES_NODE_SUMMARY || !find_summarised_callee(layers, tree, node, callee))
        return false;
    /* The call may be surer than the code that it leads to, and has the same arguments. */
    ResPosition before = res_suffix_step_before(layers->suffix, tree->lwp, node->oldest);
    if (is_surer_before_call(layers->suffix, node, before)) {
        reader.entry = before;
        callee->is_before_call = true;
    }

    *signature = (ResSignature){
        .function = callee->symbol && !callee->function
                        ? res_symbol_text(callee->symbol)
                        : res_place_name(layers->core, callee->function, callee->site->pc)};
    const char *prototype =
        callee->symbol && callee->site->is_library ? res_library_prototype(callee->symbol) : NULL;
    if ((callee->function || prototype) && (node->is_entered || callee->is_before_call)) {
        signature->arguments = g_array_new(FALSE, FALSE, sizeof(ResArgument));
        g_array_set_clear_func(signature->arguments, (GDestroyNotify)argument_deinit);
    }
    if (callee->function)
        read_declared(&reader, callee->function);
    else if (prototype)
        read_by_prototype(&reader, prototype);
    return true;
}
