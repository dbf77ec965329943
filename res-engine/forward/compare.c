#include "forward/compare.h"

#include "forward/cpuid.h"
#include "ir/memory_private.h"

#include <linux/limits.h>

/* More differing bytes than this are counted, but not listed. */
enum { MOST_LISTED = 1 << 16 };

/* Memory that the run left alone may be gigabytes.  Of that, only the start of each mapping is
 * compared, and a margin around each page that the run touched. */
enum { COMPARED_START = 1 << 20, COMPARED_MARGIN = 1 << 16 };

enum { SIEVE_SIZE = 1 << 16 };

typedef struct {
    ResGuest *guest;
    ResDifference *difference;
    GHashTable *markers;    /* by value, a list of the secrets that have it */
    const char *folder;     /* that the run was told it worked in, or NULL */
    bool sieve[SIEVE_SIZE]; /* spares most values a look into @markers */
} Comparison;

/* Small and round numbers, such as limits, turn up by chance too often. */
static bool is_distinctive(uint64_t marker) {
    enum { SMALL = 1 << 16, ROUND = 1 << 12 };
    return (uint32_t)(marker + SMALL) >= 2 * SMALL && (marker + 1) % ROUND > 1;
}

static unsigned sieve_index(uint64_t value) {
    return (unsigned)(value ^ value >> 16) % SIEVE_SIZE;
}

static void index_markers(Comparison *comparison) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, comparison->guest->world->secrets);
    for (gpointer item; g_hash_table_iter_next(&all, NULL, &item);) {
        ResSecret *secret = item;
        unsigned size =
            secret->value > UINT32_MAX ? secret->size : MIN(secret->size, sizeof(uint32_t));
        ResBits left = res_memory_load(comparison->guest->memory, secret->found_at, size);
        secret->confirmed =
            secret->found_at && res_bits_is_exact(left) && left.value == secret->value;
        /* It was taken from a run that had gone astray. */
        if (secret->found_at && secret->found_at != RES_FOUND_SOMEWHERE && !secret->confirmed &&
            !comparison->guest->trouble) {
            *secret = (ResSecret){0};
            comparison->guest->world->learnt = true;
        }
        if (secret->found_at || !is_distinctive(secret->value))
            continue;
        GPtrArray *same = g_hash_table_lookup(comparison->markers, GSIZE_TO_POINTER(secret->value));
        if (!same)
            g_hash_table_insert(comparison->markers, GSIZE_TO_POINTER(secret->value),
                                same = g_ptr_array_new());
        g_ptr_array_add(same, item);
        comparison->sieve[sieve_index(secret->value)] = true;
    }
}

/* Secrets that share a value, such as a file's three times, cannot be told apart: they are all
 * given what was found, and none is confirmed. */
static void look_for_marker(Comparison *comparison, uint64_t address, const uint8_t *own,
                            const uint8_t *real, unsigned size) {
    uint64_t marker = 0, found = 0;
    memcpy(&marker, own, size);
    if (!comparison->sieve[sieve_index(marker)])
        return;
    memcpy(&found, real, size);
    const GPtrArray *secrets = g_hash_table_lookup(comparison->markers, GSIZE_TO_POINTER(marker));
    for (guint i = 0; secrets && i < secrets->len; i++) {
        ResSecret *secret = secrets->pdata[i];
        if (size > secret->size || secret->value != marker)
            continue;
        if (found == marker) {
            secret->confirmed = secrets->len == 1;
        } else if (!secret->confirmed) {
            secret->other = secret->other == marker ? found : secret->other;
            secret->value = found;
            secret->found_at = secrets->len == 1 ? address : RES_FOUND_SOMEWHERE;
            comparison->guest->world->learnt = true;
        }
    }
}

/* Where the run has the name of its folder, perhaps as part of a longer path, the core has the real
 * one. */
static void look_for_folder(Comparison *comparison, uint64_t address) {
    g_autofree char *own = res_guest_string(comparison->guest, address);
    char real[PATH_MAX] = "";
    res_core_read(comparison->guest->world->core, address, sizeof real - 1, real);
    const char *rest = own + strlen(comparison->folder);
    if (!g_str_has_prefix(own, comparison->folder) || real[0] != '/' ||
        !g_str_has_suffix(real, rest) || strlen(real) <= strlen(rest))
        return;
    real[strlen(real) - strlen(rest)] = '\0';
    res_world_suggest_folder(comparison->guest->world, real);
}

/* A stripped static program does not say where they are.  They may straddle two pages. */
static void look_for_cpu_features(const Comparison *comparison, uint64_t page) {
    enum { MARGIN = 512 };
    ResWorld *world = comparison->guest->world;
    uint8_t own[MARGIN + RES_GUEST_PAGE + MARGIN], known[sizeof own];
    res_memory_read(comparison->guest->memory, page - MARGIN, sizeof own, own, known);
    world->cpu_features = res_cpu_features_by_content(page - MARGIN, own, sizeof own);
    world->learnt |= world->cpu_features != 0;
}

static void compare_page(Comparison *comparison, uint64_t address) {
    ResPagesMarker untouched = RES_PAGES_UNKNOWN;
    if (!res_pages_find(comparison->guest->memory->pages, address, &untouched) &&
        untouched != RES_PAGES_ZERO)
        return;
    uint8_t real[RES_GUEST_PAGE], own[RES_GUEST_PAGE], known[RES_GUEST_PAGE];
    size_t size = res_core_read(comparison->guest->world->core, address, sizeof real, real);
    res_memory_read(comparison->guest->memory, address, size, own, known);
    /* A number that fits may have been kept in half of its size. */
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        if (at % sizeof(uint64_t) == 0 && at + sizeof(uint64_t) <= size)
            look_for_marker(comparison, address + at, own + at, real + at, sizeof(uint64_t));
        look_for_marker(comparison, address + at, own + at, real + at, sizeof(uint32_t));
    }
    if (!memcmp(real, own, size))
        return;
    for (size_t at = 0; at < size; at++)
        if ((real[at] ^ own[at]) & known[at] && comparison->difference->bytes++ < MOST_LISTED)
            res_ranges_add(&comparison->difference->memory, res_range(address + at, 1));
    if (!comparison->guest->world->cpu_features)
        look_for_cpu_features(comparison, address);
    const char *folder = comparison->folder;
    for (const uint8_t *found = own;
         folder && (found = memmem(found, size - (size_t)(found - own), folder, strlen(folder)));
         found++)
        look_for_folder(comparison, address + (uint64_t)(found - own));
}

static bool want_surroundings(void *wanted, uint64_t address, const ResPage *page G_GNUC_UNUSED) {
    res_ranges_add(wanted, res_range(address - MIN(address, COMPARED_MARGIN),
                                     RES_GUEST_PAGE + 2 * COMPARED_MARGIN));
    return true;
}

static void compare_mapping(Comparison *comparison, const ResMapping *mapping,
                            const ResRanges *wanted) {
    g_auto(ResRanges) mapped = {0}, chosen = {0}, compared = {0};
    res_ranges_add_within(&mapped, &comparison->guest->mapped, mapping->range);
    if (mapping->writable)
        comparison->difference->bytes +=
            mapping->range.end - mapping->range.start - res_ranges_size(&mapped);
    res_ranges_add_within(&chosen, wanted, mapping->range);
    res_ranges_add(&chosen, res_range(mapping->range.start, COMPARED_START));
    res_ranges_add_common(&compared, &mapped, &chosen);
    for (size_t i = 0; i < compared.count; i++)
        for (uint64_t page = compared.items[i].start; page < compared.items[i].end;
             page += RES_GUEST_PAGE)
            compare_page(comparison, page);
}

void res_guest_compare(ResGuest *guest, ResDifference *difference) {
    ResWorld *world = guest->world;
    g_autoptr(GHashTable) markers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Comparison comparison = {
        guest, difference, markers, guest->knows_folder ? res_world_folder(world) : NULL, {0}};
    index_markers(&comparison);
    g_auto(ResRanges) wanted = {0};
    res_pages_foreach(guest->memory->pages, want_surroundings, &wanted);
    size_t count;
    const ResMapping *mappings = res_core_mappings(world->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (!mapping->executable && mapping->readable)
            compare_mapping(&comparison, mapping, &wanted);
    const ResRegisters *real = &res_core_thread(world->core, 0)->registers;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        difference->registers |=
            (uint32_t)res_bits_conflict(guest->registers->slots[slot], real->slots[slot]) << slot;
    res_tape_settle(&guest->tape);
}
