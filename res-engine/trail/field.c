#include "trail/field.h"

/* Bounds on the operations between a load and its store, and on the stores that are passed. */
enum { MOST_OPERATIONS = 16, MOST_STORES = 4096 };

typedef enum {
    KEPT,  /* the bits were copied from the field itself */
    MADE,  /* they come from elsewhere */
    UNSURE /* it depends on values that are not known */
} Fate;

/* Follows some bits of one byte back from a store. */
typedef struct {
    ResTrail *trail;
    uint64_t address;
    uint8_t mask;
    ResGrade grade;
    ResDatum loaded; /* for KEPT */
} Tracer;

ResBits res_field_bits(ResBits bits, uint64_t mask) {
    unsigned shift = (unsigned)__builtin_ctzll(mask);
    return (ResBits){(bits.value & mask) >> shift, ~((~bits.known & mask) >> shift)};
}

static ResDatum byte_of_operand(const ResSource *source, unsigned index) {
    ResDatum operand = res_source_operand(source, index);
    operand.where = source->datum.where;
    operand.size = 1;
    operand.bits = res_field_bits(operand.bits, (uint64_t)UINT8_MAX << 8 * operand.where);
    return operand;
}

static bool merges(const ResSource *source) {
    return res_source_is(source, RES_OP_OR) || res_source_is(source, RES_OP_XOR) ||
           res_source_is(source, RES_OP_ADD);
}

/* What the operation does to the bits of the operand other than @other, going by @layer. */
static Fate fate_in(const Tracer *tracer, const ResSource *source, unsigned other, ResGrade layer) {
    ResOpValues values = res_trail_operation(tracer->trail, layer, source->position, source->op);
    ResBits by = values.args[other], kept = values.args[1 - other];
    if (values.op->args[other] == RES_SLOT_IMMEDIATE)
        by = res_bits_exact(values.op->immediate);
    uint64_t mask = (uint64_t)tracer->mask << 8 * source->datum.where;
    uint64_t neutral = res_source_is(source, RES_OP_AND) ? UINT64_MAX : 0;
    if ((by.value ^ neutral) & by.known & mask)
        return MADE;
    uint64_t carries = (by.value | ~by.known) & (kept.value | ~kept.known) & (mask - 1) & ~mask;
    return (~by.known & mask) || (res_source_is(source, RES_OP_ADD) && carries) ? UNSURE : KEPT;
}

static Fate trace(Tracer *tracer, ResDatum byte, unsigned operations);

static Fate trace_operand(Tracer *tracer, const ResSource *source, unsigned index,
                          unsigned operations) {
    ResGrade layer = RES_PROVEN;
    Fate fate;
    while ((fate = fate_in(tracer, source, 1 - index, layer)) == UNSURE && layer < RES_GUESSED)
        layer++;
    Fate before = fate == MADE ? MADE : trace(tracer, byte_of_operand(source, index), operations);
    if (before != MADE || fate == MADE)
        tracer->grade = MAX(tracer->grade, layer);
    return before == KEPT ? fate : before;
}

static Fate trace(Tracer *tracer, ResDatum byte, unsigned operations) {
    if (res_datum_is_memory(&byte)) {
        tracer->loaded = byte;
        return byte.where == tracer->address ? KEPT : MADE;
    }
    ResSource source = res_trail_source(tracer->trail, byte);
    /* A function merges a neighbour into bytes that it has loaded itself. */
    if (source.kind == RES_SOURCE_CONSTANT || source.passed_at || source.returned_at)
        return MADE;
    if (source.kind != RES_SOURCE_OPERATION || !operations--)
        return UNSURE;
    tracer->grade = MAX(tracer->grade, res_trail_grade(tracer->trail, &source));
    if (res_source_copies(&source, &byte))
        return trace(tracer, byte, operations);
    if ((!merges(&source) && !res_source_is(&source, RES_OP_AND)) ||
        8 * byte.where >= source.values.op->width)
        return MADE;
    Fate first = trace_operand(tracer, &source, 0, operations);
    Fate second = first == KEPT ? KEPT : trace_operand(tracer, &source, 1, operations);
    return second == MADE ? first : second;
}

static ResFieldWrite write_of_byte(ResTrail *trail, ResDatum byte, uint8_t mask) {
    Tracer tracer = {trail, byte.where, mask, RES_PROVEN, byte};
    for (unsigned stores = 0;; stores++) {
        ResSource source = res_trail_source(trail, tracer.loaded);
        tracer.grade = MAX(tracer.grade, res_trail_grade(trail, &source));
        ResDatum stored;
        Fate fate =
            res_source_copies(&source, &stored) ? trace(&tracer, stored, MOST_OPERATIONS) : MADE;
        if (fate != KEPT || stores == MOST_STORES)
            return (ResFieldWrite){source, fate == MADE ? tracer.grade : RES_GUESSED, false, byte};
    }
}

/* Finds the operand that brought the bits of @mask, before it was moved to its place. */
static bool find_inserted(ResTrail *trail, uint64_t mask, ResDatum *datum) {
    for (unsigned hops = 0; hops < MOST_OPERATIONS && !res_datum_is_memory(datum); hops++) {
        ResSource source = res_trail_source(trail, *datum);
        if (source.kind != RES_SOURCE_OPERATION || source.passed_at || source.returned_at)
            break;
        if (res_source_is(&source, RES_IR_LOAD))
            return mask & 1;
        if (res_source_copies(&source, datum))
            continue;
        const ResOpValues *values = &source.values;
        bool by_constant = values->op->args[1] == RES_SLOT_IMMEDIATE;
        bool may_bring[2];
        for (unsigned i = 0; i < G_N_ELEMENTS(may_bring); i++)
            may_bring[i] = (values->args[i].value | ~values->args[i].known) & mask;
        bool joins = res_source_is(&source, RES_OP_OR),
             masks = res_source_is(&source, RES_OP_AND) && by_constant;
        if ((joins && may_bring[0] == may_bring[1]) || (masks && mask & ~values->args[1].value))
            return false;
        if (res_source_is(&source, RES_OP_SHL) && by_constant)
            mask >>= values->args[1].value % 64;
        else if (!joins && !masks)
            break;
        *datum = res_source_operand(&source, joins && may_bring[1]);
    }
    return mask & 1 && datum->slot != RES_SLOT_IMMEDIATE;
}

ResFieldWrite res_trail_field_write(ResTrail *trail, ResDatum bytes, uint64_t mask) {
    ResFieldWrite newest = {.source = {.kind = RES_SOURCE_EARLIER, .position = UINT64_MAX}};
    ResGrade grade = RES_PROVEN;
    for (uint64_t i = 0; i < bytes.size; i++) {
        ResFieldWrite write =
            write_of_byte(trail, res_datum_in_memory(bytes.position, res_range(bytes.where + i, 1)),
                          (uint8_t)(mask >> 8 * i));
        grade = MAX(grade, write.grade);
        if (write.source.position < newest.source.position)
            newest = write;
    }
    newest.grade = grade;
    const ResOpValues *values = &newest.source.values;
    uint64_t offset = bytes.where - values->address.value;
    if (res_source_is(&newest.source, RES_IR_STORE) && offset < sizeof mask &&
        8 * (offset + bytes.size) <= values->op->width) {
        newest.value = res_source_operand(&newest.source, 1);
        newest.has_value = find_inserted(trail, mask << 8 * offset, &newest.value);
    }
    return newest;
}
