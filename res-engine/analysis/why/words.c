/* Values, names and operations as text. */
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/reader.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTE = 80 };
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

ResGrade why_value_grade(ResTrail *trail, const ResDatum *datum) {
    ResGrade layer = RES_PROVEN;
    while (layer < RES_GRADE_COUNT && !res_bits_is_exact(res_trail_bits(trail, layer, datum)))
        layer++;
    return layer;
}

static bool takes_floats(const ResIrOp *op) {
    return op->code >= RES_OP_FLOAT_ADD && op->code < RES_OP_COUNT &&
           op->code != RES_OP_FLOAT_FROM_INTEGER;
}

static char *operand_text(ResTrail *trail, const ResSource *source, unsigned index,
                          ResGrade *grade) {
    ResDatum operand = res_source_operand(source, index);
    ResGrade known = why_value_grade(trail, &operand);
    if (known > MAX(*grade, RES_LIKELY))
        return NULL;
    *grade = MAX(*grade, known);
    operand.bits = res_trail_bits(trail, known, &operand);
    if (takes_floats(source->values.op))
        return res_value_text(NULL, &(ResType){.kind = RES_TYPE_FLOAT, .size = operand.size},
                              operand.bits);
    return why_number_text(trail, &operand, RES_ROLE_VALUE);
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
        return g_strdup_printf("%s converted to an integer",
                               number ? number : "a floating-point number");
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
