#include "crumbs/rings.h"

#include "corefile/reader.h"
#include "crumbs/locator.h"

/* The oldest words of a full ring may hold part of an entry that was being written, or what a
 * signal handler wrote past a head that the interrupted code then put back. */
enum { UNRELIABLE_WORDS = 256 };

struct ResCrumbs {
    const ResCore *core;
    int64_t offset;      /* of a ring from its thread's pointer; 0 if there are none */
    GArray *sites;       /* by address */
    GHashTable *ids;     /* to the site */
    GHashTable *planned; /* ids */
    GHashTable *rings;   /* by thread, for those that have been read */
    GPtrArray *warnings;
};

static bool read_table(ResCrumbs *crumbs, const ResModule *module) {
    ResRange range = res_module_section(module, RES_SITES_SECTION);
    ResSiteRecord record;
    for (uint64_t at = range.start; range.end - at >= sizeof record; at += sizeof record) {
        if (res_core_read(crumbs->core, at, sizeof record, &record) < sizeof record)
            return false;
        if (record.version != RES_CRUMBS_VERSION) {
            res_warn_of_version(crumbs->warnings, module, record.version);
            return false;
        }
        uint64_t commit = at + offsetof(ResSiteRecord, commit) + (uint64_t)(int64_t)record.commit;
        ResSite site = {
            {commit - record.length, commit + 1}, commit, record.id, record.follows_target, true};
        if (res_site_kind(record.id) == RES_SITE_PLANNED)
            g_hash_table_add(crumbs->planned, GUINT_TO_POINTER(record.id));
        else if (res_range_contains(module->range, commit))
            g_array_append_val(crumbs->sites, site);
    }
    return true;
}

static gint by_address(gconstpointer a, gconstpointer b) {
    const ResSite *left = a, *right = b;
    return (left->commit > right->commit) - (left->commit < right->commit);
}

static void index_sites(ResCrumbs *crumbs) {
    g_array_sort(crumbs->sites, by_address);
    for (guint i = 0; i < crumbs->sites->len; i++) {
        ResSite *site = &g_array_index(crumbs->sites, ResSite, i);
        ResSite *twin = g_hash_table_lookup(crumbs->ids, GUINT_TO_POINTER(site->id));
        if (twin)
            twin->is_unique = site->is_unique = false;
        g_hash_table_insert(crumbs->ids, GUINT_TO_POINTER(site->id), site);
    }
}

static void ring_free(gpointer data) {
    if (data)
        g_free((ResCrumb *)((ResRing *)data)->crumbs);
    g_free(data);
}

ResCrumbs *res_crumbs_new(const ResCore *core) {
    ResCrumbs *crumbs = g_new(ResCrumbs, 1);
    *crumbs = (ResCrumbs){.core = core,
                          .sites = g_array_new(FALSE, FALSE, sizeof(ResSite)),
                          .ids = g_hash_table_new(NULL, NULL),
                          .planned = g_hash_table_new(NULL, NULL),
                          .rings = g_hash_table_new_full(NULL, NULL, NULL, ring_free),
                          .warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    crumbs->offset = res_locate_image(core, RES_RING_SECTION, crumbs->warnings);
    for (size_t i = 0; crumbs->offset && i < res_core_module_count(core); i++)
        if (!read_table(crumbs, res_core_module(core, i)))
            crumbs->offset = 0;
    if (crumbs->offset)
        index_sites(crumbs);
    else
        g_array_set_size(crumbs->sites, 0);
    return crumbs;
}

void res_crumbs_free(ResCrumbs *crumbs) {
    g_array_unref(crumbs->sites);
    g_hash_table_destroy(crumbs->ids);
    g_hash_table_destroy(crumbs->planned);
    g_hash_table_destroy(crumbs->rings);
    g_ptr_array_unref(crumbs->warnings);
    g_free(crumbs);
}

const ResSite *res_crumbs_site_at(const ResCrumbs *crumbs, uint64_t pc) {
    const ResSite *sites = (const ResSite *)crumbs->sites->data;
    guint low = 0;
    for (guint high = crumbs->sites->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (sites[middle].commit < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low < crumbs->sites->len && res_range_contains(sites[low].code, pc) ? &sites[low] : NULL;
}

const ResSite *res_crumbs_site(const ResCrumbs *crumbs, uint32_t id) {
    return g_hash_table_lookup(crumbs->ids, GUINT_TO_POINTER(id));
}

bool res_crumbs_follow_entry(const ResCrumbs *crumbs, uint32_t id) {
    return g_hash_table_contains(crumbs->planned, GUINT_TO_POINTER(id));
}

bool res_crumbs_follow_plan(const ResCrumbs *crumbs) {
    return g_hash_table_size(crumbs->planned);
}

static bool is_sealed(const ResRingImage *image) {
    return image->guard == RES_RING_GUARD && image->end_guard == RES_RING_GUARD &&
           image->head >> 16 == RES_RING_GUARD >> 16 && image->head % sizeof(uint32_t) == 0;
}

/* The word that is @back words before the head. */
static uint32_t word_at(const ResRingImage *image, uint32_t back) {
    return image->words[((uint16_t)image->head / sizeof(uint32_t) - back) % RES_RING_WORDS];
}

/* Reads the entry that ends @back words before the head, and returns its size; or 0 if it is none.
 */
static uint32_t read_crumb(const ResCrumbs *crumbs, const ResRingImage *image, uint32_t back,
                           ResCrumb *crumb) {
    *crumb = (ResCrumb){.id = word_at(image, back + 1),
                        .head = (uint16_t)(image->head - back * sizeof(uint32_t))};
    ResSiteKind kind = res_site_kind(crumb->id);
    uint32_t size = kind == RES_SITE_EDGE ? 1 : kind == RES_SITE_CALL ? 2 : 3;
    if (kind != RES_SITE_EDGE)
        crumb->value = word_at(image, back + size);
    bool is_intact = kind != RES_SITE_VALUE || word_at(image, back + 2) == ~crumb->value;
    return is_intact && res_crumbs_site(crumbs, crumb->id) ? size : 0;
}

static bool has_wrapped(const ResRingImage *image) {
    for (size_t i = (uint16_t)image->head / sizeof(uint32_t) + UNRELIABLE_WORDS; i < RES_RING_WORDS;
         i++)
        if (image->words[i])
            return true;
    return image->words[RES_RING_WORDS - 1];
}

static void decode(const ResCrumbs *crumbs, const ResRingImage *image, ResRing *ring) {
    bool wrapped = has_wrapped(image);
    uint32_t words =
        wrapped ? RES_RING_WORDS - UNRELIABLE_WORDS : (uint16_t)image->head / sizeof(uint32_t);
    ResCrumb *entries = g_new(ResCrumb, words + 1);
    uint32_t back = 0;
    for (uint32_t size;
         back < words && (size = read_crumb(crumbs, image, back, &entries[ring->count]));
         back += size)
        ring->count++;
    ring->crumbs = entries;
    ring->state = back < words ? RES_RING_OVERWRITTEN : wrapped ? RES_RING_WRAPPED : RES_RING_WHOLE;
}

static ResRing *read_ring(ResCrumbs *crumbs, const ResThread *thread) {
    ResBits pointer = thread->registers.slots[RES_FS_BASE];
    ResRange memory = res_range(pointer.value + (uint64_t)crumbs->offset, sizeof(ResRingImage));
    g_autofree ResRingImage *image = g_new(ResRingImage, 1);
    if (!res_bits_is_exact(pointer) ||
        res_core_read(crumbs->core, memory.start, sizeof *image, image) < sizeof *image)
        return NULL;
    ResRing *ring = g_new(ResRing, 1);
    *ring = (ResRing){.memory = memory, .state = RES_RING_OVERWRITTEN};
    if (is_sealed(image))
        decode(crumbs, image, ring);
    if (ring->state == RES_RING_OVERWRITTEN)
        g_ptr_array_add(crumbs->warnings,
                        g_strdup_printf("the breadcrumbs of LWP %d have been overwritten; only the "
                                        "%u that are newer than the damage are believed",
                                        thread->lwp, ring->count));
    return ring;
}

const ResRing *res_crumbs_ring(ResCrumbs *crumbs, const ResThread *thread) {
    if (crumbs->offset && !g_hash_table_contains(crumbs->rings, thread))
        g_hash_table_insert(crumbs->rings, (gpointer)thread, read_ring(crumbs, thread));
    return g_hash_table_lookup(crumbs->rings, thread);
}

const char *const *res_crumbs_warnings(ResCrumbs *crumbs) {
    for (size_t i = 0; i < res_core_thread_count(crumbs->core); i++)
        res_crumbs_ring(crumbs, res_core_thread(crumbs->core, i));
    return (const char *const *)crumbs->warnings->pdata;
}
