/* Values, names and operations as text. */
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/reader.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTE = 160, MOST_NAMING_HOPS = 6 };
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

char *why_plain_name(const char *name) {
    static const struct {
        const char *members, *meaning;
    } wrappers[] = {{"._M_t._M_t._M_head_impl", ""},
                    {"._M_ptr", ""},
                    {"._M_elems", ""},
                    {"._M_impl._M_start[", "["},
                    {"._M_dataplus._M_p[", "["},
                    {"._M_mutex", ""}};
    if (g_str_has_prefix(name + strspn(name, "(*"), "__"))
        return NULL;
    GString *plain = g_string_new(name);
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
        g_string_replace(plain, wrappers[i].members, wrappers[i].meaning, 0);
    const char *inside = strstr(plain->str, "._M_");
    if (inside)
        g_string_prepend(g_string_truncate(plain, (size_t)(inside - plain->str)), "a part of ");
    return g_string_free(plain, FALSE);
}

static bool find_name(ResTrail *trail, ResGrade layer, ResPosition position, ResRange range,
                      ResName *name) {
    ResState state = why_state(trail, layer, position);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    return res_scope_name(scope, range, name);
}

char *why_name_object(ResTrail *trail, ResGrade layer, ResPosition position, uint64_t address) {
    g_auto(ResName) name = {0};
    return find_name(trail, layer, position, res_range(address, 1), &name)
               ? why_plain_name(name.object)
               : NULL;
}

static bool fits(const ResType *type, const ResDatum *datum) {
    return type && res_type_is_scalar(type) && type->size == datum->size;
}

char *why_name_memory(ResTrail *trail, ResGrade layer, ResPosition position, const ResDatum *datum,
                      const ResType **type) {
    g_auto(ResName) name = {0};
    if (!find_name(trail, layer, position, res_range(datum->where, datum->size), &name))
        return NULL;
    if (type && fits(name.type, datum) && name.range.start == datum->where)
        *type = name.type;
    return why_plain_name(name.text);
}

char *why_typed_text(ResTrail *trail, const ResDatum *datum, const ResType *type) {
    return res_type_is_pointer(type) ? why_number_text(trail, datum, RES_ROLE_ADDRESS)
                                     : res_value_text(NULL, type, datum->bits);
}

static char *name_register(ResTrail *trail, ResGrade layer, const ResDatum *datum,
                           const ResType **type) {
    ResRegisters registers = {.pc = res_trail_pc(trail, datum->position)};
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        registers.slots[slot] = res_trail_register(trail, layer, datum->position, slot);
    g_autoptr(ResScope) scope =
        res_scope_new(&(ResState){.core = trail->core, .registers = &registers});
    const ResVariable *variable = res_scope_variable_in(scope, datum->slot);
    /* The parameters of a header's inline functions mean nothing to the user. */
    Site site;
    if (!variable || !why_site_of_code(trail, registers.pc, &site) ||
        site.function != res_core_function_at(trail->core, registers.pc))
        return NULL;
    if (type && fits(res_variable_type(variable), datum))
        *type = res_variable_type(variable);
    return g_strdup(variable->name);
}

char *why_name_datum(ResTrail *trail, ResGrade layer, ResDatum datum, const ResType **type) {
    for (unsigned hops = 0; hops < MOST_NAMING_HOPS && datum.slot != RES_SLOT_IMMEDIATE; hops++) {
        if (res_datum_is_memory(&datum))
            return why_name_memory(trail, layer, datum.position, &datum, type);
        ResSource source = res_trail_source(trail, datum);
        char *name = datum.slot < RES_GENERAL_COUNT && source.position > datum.position
                         ? name_register(trail, layer, &datum, type)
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

typedef struct {
    char *name, *value; /* each may be NULL */
} Operand;

static void operand_deinit(Operand *operand) {
    g_free(operand->name);
    g_free(operand->value);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operand, operand_deinit)

static Operand describe_operand(ResTrail *trail, const ResSource *source, unsigned index,
                                ResGrade *grade) {
    ResDatum datum = res_source_operand(source, index);
    ResGrade known = why_value_grade(trail, &datum);
    bool shows_value = known <= MAX(*grade, RES_LIKELY);
    if (shows_value)
        *grade = MAX(*grade, known);
    const ResType *type = NULL;
    Operand operand = {why_name_datum(trail, *grade, datum, &type), NULL};
    if (shows_value) {
        datum.bits = res_trail_bits(trail, known, &datum);
        operand.value = why_takes_floats(source->values.op) ? why_float_text(&datum)
                        : fits(type, &datum)                ? why_typed_text(trail, &datum, type)
                                             : why_number_text(trail, &datum, RES_ROLE_VALUE);
    }
    return operand;
}

/* "balance (55)", or whichever half of that is known. */
static char *operand_text(ResTrail *trail, const ResSource *source, unsigned index,
                          ResGrade *grade) {
    g_auto(Operand) operand = describe_operand(trail, source, index, grade);
    return operand.name && operand.value ? g_strdup_printf("%s (%s)", operand.name, operand.value)
                                         : g_strdup(operand.name ? operand.name : operand.value);
}

static char *join_operands(ResTrail *trail, const ResSource *source, unsigned first,
                           const char *word, ResGrade *grade) {
    g_autofree char *a = operand_text(trail, source, first, grade);
    g_autofree char *b = operand_text(trail, source, first + 1, grade);
    if (!a || !b)
        return NULL;
    return *word == '+' && *b == '-' ? g_strdup_printf("%s - %s", a, b + 1)
                                     : g_strdup_printf("%s %s %s", a, word, b);
}

/* Where there is source, an operation on nothing that has a name is mostly a piece of another. */
static bool is_compilers_own(ResTrail *trail, const ResSource *source, unsigned first,
                             ResGrade grade) {
    g_autofree char *a = why_name_datum(trail, grade, res_source_operand(source, first), NULL);
    g_autofree char *b = why_name_datum(trail, grade, res_source_operand(source, first + 1), NULL);
    return !a && !b && res_core_function_at(trail->core, res_trail_pc(trail, source->position));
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
    return code < RES_OP_COUNT && signs[code] && !is_compilers_own(trail, source, divides, *grade)
               ? join_operands(trail, source, divides, signs[code], grade)
               : NULL;
}

/* The name of what @flags is a copy of, or NULL.  Sets @offset to that of its bytes there. */
static char *name_flags(ResTrail *trail, ResGrade layer, ResDatum flags, uint64_t *offset) {
    for (unsigned hops = 0; hops < MOST_NAMING_HOPS && !res_datum_is_memory(&flags); hops++) {
        *offset = flags.where;
        ResSource source = res_trail_source(trail, flags);
        char *name = flags.slot < RES_GENERAL_COUNT && source.position > flags.position
                         ? name_register(trail, layer, &flags, NULL)
                         : NULL;
        if (name || source.passed_at || source.returned_at ||
            res_trail_grade(trail, &source) > layer || !res_source_copies(&source, &flags))
            return name;
    }
    g_auto(ResName) name = {0};
    if (!res_datum_is_memory(&flags) ||
        !find_name(trail, layer, flags.position, res_range(flags.where, flags.size), &name) ||
        !fits(name.type, &(ResDatum){.size = name.range.end - name.range.start}))
        return NULL;
    *offset = flags.where - name.range.start;
    return why_plain_name(name.text);
}

/* The operation that masked what @comparison tests for zero. */
static bool find_masking(ResTrail *trail, const ResSource *comparison, ResGrade grade,
                         ResSource *masking) {
    const ResOpValues *values = &comparison->values;
    if (values->op->code != RES_OP_EQUAL || values->op->args[1] != RES_SLOT_IMMEDIATE ||
        values->args[1].value)
        return false;
    ResDatum tested = res_source_operand(comparison, 0);
    for (unsigned hops = 0; hops < MOST_NAMING_HOPS; hops++) {
        *masking = res_trail_source(trail, tested);
        if (tested.where || res_trail_grade(trail, masking) > grade)
            break;
        if (!res_source_copies(masking, &tested))
            return res_source_is(masking, RES_OP_AND);
    }
    return false;
}

char *why_flag_text(ResTrail *trail, const ResSource *comparison, ResGrade *grade) {
    ResSource masking;
    if (!find_masking(trail, comparison, *grade, &masking))
        return NULL;
    ResDatum mask = res_source_operand(&masking, 1), tested = res_source_operand(comparison, 0);
    ResGrade known = why_value_grade(trail, &tested);
    if (mask.slot != RES_SLOT_IMMEDIATE || __builtin_popcountll(mask.bits.value) != 1 ||
        known > MAX(*grade, RES_LIKELY))
        return NULL;
    *grade = MAX(*grade, known);
    uint64_t offset = 0;
    g_autofree char *name = name_flags(trail, *grade, res_source_operand(&masking, 0), &offset);
    return g_strdup_printf("found the flag 0x%" PRIx64 " %s%s%s",
                           mask.bits.value << 8 * (offset % sizeof(uint64_t)),
                           res_trail_bits(trail, known, &tested).value ? "set" : "clear",
                           name ? " in " : "", name ? name : "");
}

char *why_comparison_text(ResTrail *trail, const ResSource *comparison, ResGrade *grade) {
    const ResOpValues *values = &comparison->values;
    char *flag = why_flag_text(trail, comparison, grade);
    if (flag)
        return flag;
    if (values->op->args[1] == RES_SLOT_IMMEDIATE && values->args[1].value == 0) {
        g_auto(Operand) tested = describe_operand(trail, comparison, 0, grade);
        if (tested.value)
            return g_strdup_printf("found that %s was %s", tested.name ? tested.name : "the value",
                                   tested.value);
    }
    g_autofree char *operands = join_operands(trail, comparison, 0, "with", grade);
    return operands ? g_strconcat("compared ", operands, NULL) : NULL;
}

char *why_quote_string(const ResCore *core, uint64_t address) {
    ResReader reader = res_reader_at(core, address);
    const char *text = res_read_string(&reader);
    if (reader.failed)
        return NULL;
    size_t length = strnlen(text, LONGEST_QUOTE);
    g_autofree char *quoted = res_value_quote(text, length);
    return g_strconcat(quoted, text[length] ? "..." : "", NULL);
}
