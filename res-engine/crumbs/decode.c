#include "crumbs/decode.h"

/* The oldest words of a full ring may hold part of an entry that was being written, or what was
 * left by a handler that the runtime did not see installed. */
enum { UNRELIABLE_WORDS = 256 };

static bool is_sealed(const ResRingImage *image) {
    return image->guard == RES_RING_GUARD && image->end_guard == RES_RING_GUARD &&
           image->head >> 16 == RES_RING_GUARD >> 16 && image->head % sizeof(uint32_t) == 0;
}

/* The word that is @back words before the head. */
static uint32_t word_at(const ResRingImage *image, uint32_t back) {
    return image->words[((uint16_t)image->head / sizeof(uint32_t) - back) % RES_RING_WORDS];
}

/* Among any so many words, one is an id or a mark. */
static bool has_wrapped(const ResRingImage *image) {
    for (size_t i = RES_RING_WORDS - RES_HANDLER_WORDS; i < RES_RING_WORDS; i++)
        if (image->words[i])
            return true;
    return false;
}

static uint32_t size_of_entry(uint32_t id) {
    switch (res_site_kind(id)) {
    case RES_SITE_CALL: return 2;
    case RES_SITE_VALUE: return 3;
    default: return id == RES_HANDLER_MARK ? RES_HANDLER_WORDS : 1;
    }
}

static bool meets_end(const ResRingImage *image, uint32_t back, uint32_t size) {
    for (uint32_t i = 1; i <= size; i++)
        if (word_at(image, back + i) == RES_END_MARK)
            return true;
    return false;
}

/* Reads the entry that ends @back words before the head.  False if it is none. */
static bool read_crumb(const ResCrumbs *crumbs, const ResRingImage *image, uint32_t back,
                       ResCrumb *crumb) {
    *crumb = (ResCrumb){.id = word_at(image, back + 1),
                        .head = (uint16_t)(image->head - back * sizeof(uint32_t))};
    ResSiteKind kind = res_site_kind(crumb->id);
    if (kind != RES_SITE_EDGE)
        crumb->value = word_at(image, back + size_of_entry(crumb->id));
    return res_crumbs_site(crumbs, crumb->id) &&
           (kind != RES_SITE_VALUE || word_at(image, back + 2) == ~crumb->value) &&
           (kind != RES_SITE_CALL || crumb->value % sizeof(uint64_t) == 0);
}

static void note_interruptions(const ResRingImage *image, uint32_t back, ResRing *ring) {
    uint16_t head = (uint16_t)(image->head - back * sizeof(uint32_t));
    for (uint64_t i = 0; i < MIN(image->interruption_count, RES_INTERRUPTIONS); i++)
        if (image->interruptions[i].head == head)
            ring->interruptions[ring->interruption_count++] =
                (ResInterruption){image->interruptions[i].pc, ring->count};
}

static ResRingState read_entries(const ResCrumbs *crumbs, const ResRingImage *image,
                                 ResCrumb *entries, ResRing *ring) {
    bool wrapped = has_wrapped(image);
    uint32_t words =
        wrapped ? RES_RING_WORDS - UNRELIABLE_WORDS : (uint16_t)image->head / sizeof(uint32_t);
    for (uint32_t back = 0, size;; back += size) {
        note_interruptions(image, back, ring);
        if (back >= words)
            return wrapped ? RES_RING_WRAPPED : RES_RING_WHOLE;
        uint32_t id = word_at(image, back + 1);
        size = size_of_entry(id);
        if (id == RES_HANDLER_MARK)
            continue;
        if (meets_end(image, back, size))
            return RES_RING_WRAPPED;
        if (!read_crumb(crumbs, image, back, &entries[ring->count]))
            return RES_RING_OVERWRITTEN;
        ring->count++;
    }
}

ResRing res_ring_decode(const ResCrumbs *crumbs, const ResRingImage *image) {
    ResRing ring = {.state = RES_RING_OVERWRITTEN};
    if (!is_sealed(image))
        return ring;
    ResCrumb *entries = g_new(ResCrumb, RES_RING_WORDS);
    ring.crumbs = entries;
    ring.state = read_entries(crumbs, image, entries, &ring);
    /* The damage may reach into a stack pointer, which has no check of its own. */
    if (ring.state == RES_RING_OVERWRITTEN && ring.count &&
        res_site_kind(entries[ring.count - 1].id) == RES_SITE_CALL)
        ring.count--;
    return ring;
}
