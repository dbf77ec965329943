#include "crumbs/rings.h"

#include "corefile/reader.h"
#include "corefile/text.h"
#include "crumbs/decode.h"
#include "crumbs/locator.h"

struct ResCrumbs {
    const ResCore *core;
    ResImageLocator locator;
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
        if (record.version != RES_SITES_VERSION) {
            res_warn_of_version(crumbs->warnings, module, record.version, RES_SITES_VERSION);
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

/* A program that hides its symbols has a ring to itself, and its libraries then share another.
 * Returns the only module that writes to the ring that is followed, or NULL if all do. */
static const ResModule *locate_ring(ResCrumbs *crumbs) {
    const ResModule *owner = NULL;
    bool is_shared = true;
    for (size_t i = 0; i < res_core_module_count(crumbs->core); i++) {
        const ResModule *module = res_core_module(crumbs->core, i);
        ResImageLocator locator = res_read_locator(crumbs->core, module, RES_RING_SECTION,
                                                   RES_RING_VERSION, crumbs->warnings);
        if (!locator.offset)
            continue;
        is_shared &= !owner || locator.offset == crumbs->locator.offset;
        if (!owner || module->is_program) {
            owner = module;
            crumbs->locator = locator;
        }
    }
    if (is_shared)
        return NULL;
    g_autofree char *name = res_escape(owner->name);
    g_ptr_array_add(crumbs->warnings,
                    g_strdup_printf("only the breadcrumbs of %s are followed, since it hides its "
                                    "ring from the libraries; export the symbol " RES_RING_SYMBOL,
                                    name));
    return owner;
}

ResCrumbs *res_crumbs_new(const ResCore *core) {
    ResCrumbs *crumbs = g_new(ResCrumbs, 1);
    *crumbs = (ResCrumbs){.core = core,
                          .sites = g_array_new(FALSE, FALSE, sizeof(ResSite)),
                          .ids = g_hash_table_new(NULL, NULL),
                          .planned = g_hash_table_new(NULL, NULL),
                          .rings = g_hash_table_new_full(NULL, NULL, NULL, ring_free),
                          .warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    const ResModule *only = locate_ring(crumbs);
    for (size_t i = 0; crumbs->locator.offset && i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        if ((!only || module == only) && !read_table(crumbs, module))
            crumbs->locator.offset = 0;
    }
    if (crumbs->locator.offset)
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

static ResRing *read_ring(ResCrumbs *crumbs, const ResThread *thread) {
    ResBits pointer = thread->registers.slots[RES_FS_BASE];
    size_t size = crumbs->locator.version == 1 ? offsetof(ResRingImage, interruption_count)
                                               : sizeof(ResRingImage);
    ResRange memory = res_range(pointer.value + (uint64_t)crumbs->locator.offset, size);
    g_autofree ResRingImage *image = g_new0(ResRingImage, 1);
    if (!res_bits_is_exact(pointer) ||
        res_core_read(crumbs->core, memory.start, size, image) < size)
        return NULL;
    ResRing *ring = g_new(ResRing, 1);
    *ring = res_ring_decode(crumbs, image);
    ring->memory = memory;
    if (ring->state == RES_RING_OVERWRITTEN)
        g_ptr_array_add(
            crumbs->warnings,
            g_strdup_printf("the breadcrumbs of LWP %d have been overwritten, or are from "
                            "a library that is gone; only the newest %u are believed",
                            thread->lwp, ring->count));
    return ring;
}

const ResRing *res_crumbs_ring(ResCrumbs *crumbs, const ResThread *thread) {
    if (crumbs->locator.offset && !g_hash_table_contains(crumbs->rings, thread))
        g_hash_table_insert(crumbs->rings, (gpointer)thread, read_ring(crumbs, thread));
    return g_hash_table_lookup(crumbs->rings, thread);
}

const char *const *res_crumbs_warnings(ResCrumbs *crumbs) {
    for (size_t i = 0; i < res_core_thread_count(crumbs->core); i++)
        res_crumbs_ring(crumbs, res_core_thread(crumbs->core, i));
    return (const char *const *)crumbs->warnings->pdata;
}
