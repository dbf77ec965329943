/* One hop back: from some bytes to whatever last wrote them. */
#pragma once

#include "trail/library.h"

/* Some bytes of a slot or of memory, as they are just before operation @op of step @position. */
typedef struct {
    ResPosition position;
    unsigned op;
    ResSlot slot;   /* RES_SLOT_NONE for memory */
    uint64_t where; /* an address, or an offset in the slot */
    uint64_t size;
    ResBits bits; /* what the first eight are known to hold */
} ResDatum;

static inline ResDatum res_datum_in_memory(ResPosition position, ResRange range) {
    return (ResDatum){position, 0, RES_SLOT_NONE, range.start, range.end - range.start, {0}};
}

static inline ResDatum res_datum_in_register(ResPosition position, ResSlot slot, unsigned size) {
    return (ResDatum){position, 0, slot, 0, size, {0}};
}

static inline bool res_datum_is_memory(const ResDatum *datum) {
    return datum->slot == RES_SLOT_NONE;
}

static inline unsigned res_datum_width(const ResDatum *datum) {
    return 8 * (unsigned)MIN(datum->size, sizeof(uint64_t));
}

static inline int64_t res_datum_signed(const ResDatum *datum) {
    unsigned unused = 64 - res_datum_width(datum);
    return (int64_t)(datum->bits.value << unused) >> unused;
}

typedef enum {
    RES_SOURCE_OPERATION,
    RES_SOURCE_CONSTANT, /* an immediate, or read-only memory */
    RES_SOURCE_SYSCALL,
    RES_SOURCE_SUMMARY, /* also a library call that is taken whole, by its model */
    RES_SOURCE_UNSEEN,  /* the last write that the history shows left something else there */
    RES_SOURCE_EARLIER, /* no step is seen to write them */
} ResSourceKind;

typedef struct {
    ResSourceKind kind;
    ResDatum datum;       /* as asked for, cut to what the source wrote */
    ResPosition position; /* the datum's for a constant; the oldest for RES_SOURCE_EARLIER */
    unsigned op;
    ResOpValues values; /* of an operation */
    /* For a register, the return or the call that it was last carried through; or 0. */
    ResPosition returned_at, passed_at;
    bool needs_writer; /* for RES_SOURCE_UNSEEN: no step of any thread accounts for the bytes */
} ResSource;

ResSource res_trail_source(ResTrail *trail, ResDatum datum);

/* All that an operation reads of its argument @index. */
ResDatum res_source_operand(const ResSource *source, unsigned index);
/* Sets @from to where the bytes were before, if @source only moved them. */
bool res_source_copies(const ResSource *source, ResDatum *from);
/* What made the bytes that @datum is a copy of, looking through at most @most_copies. */
ResSource res_trail_maker(ResTrail *trail, ResDatum datum, unsigned most_copies);
/* Whether it is an operation of this code. */
static inline bool res_source_is(const ResSource *source, unsigned code) {
    return source->kind == RES_SOURCE_OPERATION && source->values.op->code == code;
}
/* Whether it loads or stores at a fixed place in its own stack frame. */
bool res_source_uses_frame(ResTrail *trail, const ResSource *source);

/* The program's call of a library that it is, or is a part of. */
bool res_source_call(ResTrail *trail, const ResSource *source, ResCall *call);

/* Whether it is a step of malloc, free or their like. */
bool res_source_is_allocators(ResTrail *trail, const ResSource *source);

ResDatum res_datum_of_argument(const ResCall *call, int index);

/* What @layer knows of @datum. */
ResBits res_trail_bits(ResTrail *trail, ResGrade layer, const ResDatum *datum);
/* How sure it is that @source, and nothing after it, wrote its datum. */
ResGrade res_trail_grade(ResTrail *trail, const ResSource *source);
/* If @source is a call taken whole, how sure it is what that call read. */
ResGrade res_trail_grade_of_input(ResTrail *trail, const ResSource *source);
