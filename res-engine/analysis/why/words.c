/* Values, names and operations as text. */
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/reader.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTE = 80, MOST_NAMING_HOPS = 6 };
/* Fewer printable bytes than this are too often a number. */
enum { SHORTEST_TEXT = 6 };
/* A larger number without a type is more readable in hex. */
static const int64_t LARGEST_DECIMAL = INT64_C(1) << 44;

static size_t text_length(const ResDatum *datum) {
    size_t length = 0;
    uint64_t rest = datum->bits.value;
    for (; g_ascii_isprint(rest & UINT8_MAX) || (rest & UINT8_MAX) == '\n'; rest >>= 8)
        length++;
    return rest || !res_bits_is_exact(datum->bits) ? 0 : length;
}

bool why_is_text(const ResDatum *datum) {
    return text_length(datum) >= MIN(datum->size, SHORTEST_TEXT);
}

char *why_number_text(ResTrail *trail, const ResDatum *datum, ResRole role) {
    uint64_t value = datum->bits.value;
    int64_t number = res_datum_signed(datum);
    bool is_pointer = res_trail_is_mapped(trail, value);
    if (role == RES_ROLE_ADDRESS && !value && datum->size == sizeof value)
        return g_strdup("NULL");
    if (!is_pointer && why_is_text(datum) &&
        (role == RES_ROLE_ADDRESS || datum->size == sizeof value))
        return res_value_quote((const char *)&value, text_length(datum));
    if ((role == RES_ROLE_ADDRESS && value) || is_pointer || number <= -LARGEST_DECIMAL ||
        number >= LARGEST_DECIMAL)
        return g_strdup_printf("0x%" PRIx64, value);
    return g_strdup_printf("%" PRId64, number);
}

char *why_name_memory(ResTrail *trail, ResGrade layer, ResPosition position, const ResDatum *datum,
                      const ResType **type) {
    ResState state = res_cursor_state(trail->core, res_trail_cursor(trail, layer, position));
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    if (!res_scope_name(scope, res_range(datum->where, datum->size), &name))
        return NULL;
    if (type && name.type && res_type_is_scalar(name.type) && name.type->size == datum->size &&
        name.range.start == datum->where)
        *type = name.type;
    return g_strdup(name.text);
}

static char *name_register(ResTrail *trail, ResGrade layer, const ResDatum *datum) {
    ResRegisters registers = {.pc = res_trail_pc(trail, datum->position)};
    for (ResSlot slot = 0; slot < RES_GENERAL_COUNT; slot++)
        registers.slots[slot] = res_trail_register(trail, layer, datum->position, slot);
    g_autoptr(ResScope) scope =
        res_scope_new(&(ResState){.core = trail->core, .registers = &registers});
    const ResVariable *variable = res_scope_variable_in(scope, datum->slot);
    /* The parameters of a header's inline functions mean nothing to the user. */
    Site site;
    return variable && why_site_of_code(trail, registers.pc, &site) &&
                   site.function == res_core_function_at(trail->core, registers.pc)
               ? g_strdup(variable->name)
               : NULL;
}

char *why_name_datum(ResTrail *trail, ResGrade layer, ResDatum datum) {
    for (unsigned hops = 0; hops < MOST_NAMING_HOPS && datum.slot != RES_SLOT_IMMEDIATE; hops++) {
        if (res_datum_is_memory(&datum))
            return why_name_memory(trail, layer, datum.position, &datum, NULL);
        ResSource source = res_trail_source(trail, datum);
        char *name = datum.slot < RES_GENERAL_COUNT && source.position > datum.position
                         ? name_register(trail, layer, &datum)
                         : NULL;
        if (name || source.passed_at || source.returned_at ||
            res_trail_grade(trail, &source) > layer || !res_source_copies(&source, &datum))
            return name;
    }
    return NULL;
}

ResGrade why_value_grade(ResTrail *trail, const ResDatum *datum) {
    ResGrade layer = RES_PROVEN;
    while (layer < RES_GRADE_COUNT && !res_bits_is_exact(res_trail_bits(trail, layer, datum)))
        layer++;
    return layer;
}

bool why_takes_floats(const ResIrOp *op) {
    return op->code >= RES_OP_FLOAT_ADD && op->code < RES_OP_COUNT &&
           op->code != RES_OP_FLOAT_FROM_INTEGER;
}

char *why_float_text(const ResDatum *datum) {
    return res_value_text(NULL, &(ResType){.kind = RES_TYPE_FLOAT, .size = datum->size},
                          datum->bits);
}

/* "balance (55)", or whichever half of that is known. */
static char *operand_text(ResTrail *trail, const ResSource *source, unsigned index,
                          ResGrade *grade) {
    ResDatum operand = res_source_operand(source, index);
    ResGrade known = why_value_grade(trail, &operand);
    g_autofree char *value = NULL;
    if (known <= MAX(*grade, RES_LIKELY)) {
        *grade = MAX(*grade, known);
        operand.bits = res_trail_bits(trail, known, &operand);
        value = why_takes_floats(source->values.op)
                    ? why_float_text(&operand)
                    : why_number_text(trail, &operand, RES_ROLE_VALUE);
    }
    g_autofree char *name = why_name_datum(trail, *grade, operand);
    return name && value ? g_strdup_printf("%s (%s)", name, value) : g_strdup(name ? name : value);
}

static char *join_operands(ResTrail *trail, const ResSource *source, unsigned first,
                           const char *word, ResGrade *grade) {
    g_autofree char *a = operand_text(trail, source, first, grade);
    g_autofree char *b = operand_text(trail, source, first + 1, grade);
    return a && b ? g_strdup_printf("%s %s %s", a, word, b) : NULL;
}

char *why_operation_text(ResTrail *trail, const ResSource *source, ResGrade *grade) {
    static const char *const signs[RES_OP_COUNT] = {
        [RES_OP_ADD] = "+",       [RES_OP_SUB] = "-",
        [RES_OP_MUL] = "*",       [RES_OP_AND] = "&",
        [RES_OP_OR] = "|",        [RES_OP_XOR] = "^",
        [RES_OP_SHL] = "<<",      [RES_OP_SHR] = ">>",
        [RES_OP_SAR] = ">>",      [RES_OP_EQUAL] = "==",
        [RES_OP_BELOW] = "<",     [RES_OP_LESS] = "<",
        [RES_OP_DIVIDE] = "/",    [RES_OP_DIVIDE_SIGNED] = "/",
        [RES_OP_REMAINDER] = "%", [RES_OP_REMAINDER_SIGNED] = "%",
        [RES_OP_FLOAT_ADD] = "+", [RES_OP_FLOAT_SUB] = "-",
        [RES_OP_FLOAT_MUL] = "*", [RES_OP_FLOAT_DIVIDE] = "/"};
    unsigned code = source->values.op->code;
    if (code == RES_OP_FLOAT_TRUNCATE || code == RES_OP_FLOAT_TO_INTEGER) {
        g_autofree char *number = operand_text(trail, source, 0, grade);
        return g_strconcat("(integer) ", number ? number : "a floating-point number", NULL);
    }
    /* A division's first argument is the upper half of the dividend. */
    bool divides = code >= RES_OP_DIVIDE && code <= RES_OP_REMAINDER_SIGNED;
    return code < RES_OP_COUNT && signs[code]
               ? join_operands(trail, source, divides, signs[code], grade)
               : NULL;
}

char *why_comparison_text(ResTrail *trail, const ResSource *comparison, ResGrade *grade) {
    return join_operands(trail, comparison, 0, "with", grade);
}

char *why_quote_string(const ResCore *core, uint64_t address) {
    ResReader reader = res_reader_at(core, address);
    const char *text = res_read_string(&reader);
    return reader.failed ? NULL : res_value_quote(text, strnlen(text, LONGEST_QUOTE));
}
