#include "forward/contrast.h"

#include "suffix/path.h"

bool res_tape_has_inventions(const ResTape *tape) {
    for (const ResSecretUse *use = tape->secrets.items;
         use < tape->secrets.items + tape->secrets.count; use++)
        if (!use->confirmed && use->used.other != use->used.value)
            return true;
    return false;
}

static bool same_bytes(const ResPathBytes *a, const ResPathBytes *b) {
    return a->size == b->size && (!a->size || !memcmp(a->data, b->data, a->size));
}

static bool same_stretch(const ResStretch *a, const ResStretch *b) {
    return a->steps == b->steps && a->pc == b->pc &&
           same_bytes(&a->path->branches, &b->path->branches) &&
           same_bytes(&a->path->targets, &b->path->targets);
}

static void doubt(ResTape *tape, guint index, ResFactKind kind, uint64_t where, uint64_t size) {
    RES_PUSH(tape->doubts) = (ResFact){index, kind, where, size, RES_BITS_UNKNOWN};
}

static void contrast_fact(ResTape *tape, const ResTape *other, guint index) {
    const ResFact *own = &g_array_index(tape->facts, ResFact, index),
                  *theirs = &g_array_index(other->facts, ResFact, index);
    bool is_moved = own->where != theirs->where || own->size != theirs->size;
    if (own->kind != RES_FACT_DATA) {
        if (own->bits.value != theirs->bits.value || (is_moved && own->kind == RES_FACT_SET_MEMORY))
            doubt(tape, index, own->kind, own->where, own->size);
        return;
    }
    /* By words, since a byte is the same by chance too often. */
    const uint8_t *a = tape->data->data + own->bits.value,
                  *b = other->data->data + theirs->bits.value;
    for (uint64_t at = 0, size; at < own->size; at += size) {
        size = MIN(own->size - at, sizeof at - (own->where + at) % sizeof at);
        if (is_moved || memcmp(a + at, b + at, size) != 0)
            doubt(tape, index, RES_FACT_FORGET_MEMORY, own->where + at, size);
    }
}

bool res_tape_contrast(ResTape *tape, const ResTape *other, uint64_t *steps) {
    *steps = 0;
    for (uint32_t i = 0; i < tape->stretches.count; *steps += tape->stretches.items[i++].steps)
        if (i >= other->stretches.count ||
            !same_stretch(&tape->stretches.items[i], &other->stretches.items[i]))
            return false;
    for (guint i = 0; i < tape->facts->len; i++) {
        const ResFact *fact = &g_array_index(tape->facts, ResFact, i);
        *steps = fact->position;
        if (i >= other->facts->len || fact->kind != g_array_index(other->facts, ResFact, i).kind)
            return false;
        contrast_fact(tape, other, i);
    }
    return true;
}
