/* Facts are found latest first, and handed over in the opposite order. */
#include "search/facts.h"

typedef struct {
    uint32_t blocker;
    ResRange range;
} Overlap;

typedef struct {
    const ResSnapshot *snapshot;
    RES_VECTOR(ResFact) facts;
    ResRanges dirty; /* written later than the time that has been reached */
    GTree *loaded;   /* by address, the ResBits of dirty words that are read before that write */
} Finder;

static void add(Finder *finder, ResPosition position, ResFactKind kind, ResRange range,
                ResBits bits) {
    RES_PUSH(finder->facts) = (ResFact){position, kind, range.start, range.end - range.start, bits};
}

static gint by_address(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data) {
    return (a > b) - (a < b);
}

static uint64_t bytes_in(ResRange range, uint64_t word) {
    uint64_t from = MAX(range.start, word) - word, to = MIN(range.end - word, 8);
    return res_width_mask(8 * (unsigned)to) & ~res_width_mask(8 * (unsigned)from);
}

static void note_load(Finder *finder, ResRange range, ResBits bits) {
    if (!(bits.known & res_width_mask(8 * (unsigned)(range.end - range.start))) ||
        !res_ranges_overlap(&finder->dirty, range))
        return;
    for (uint64_t word = range.start & ~UINT64_C(7); word < range.end; word += 8) {
        ResBits *held = g_tree_lookup(finder->loaded, GSIZE_TO_POINTER(word));
        if (!held)
            g_tree_insert(finder->loaded, GSIZE_TO_POINTER(word), held = g_new0(ResBits, 1));
        uint64_t up = 8 * (MAX(range.start, word) - word),
                 down = 8 * (word - MIN(range.start, word));
        uint64_t known = bits.known >> down << up & bytes_in(range, word);
        *held = (ResBits){(held->value & ~known) | (bits.value >> down << up & known),
                          held->known | known};
    }
}

/* Drops the later loads from @range; and if @tells, makes facts of them. */
static void take_loads(Finder *finder, ResRange range, ResPosition position, bool tells) {
    for (uint64_t word = range.start & ~UINT64_C(7);; word += 8) {
        GTreeNode *node = g_tree_lower_bound(finder->loaded, GSIZE_TO_POINTER(word));
        word = node ? GPOINTER_TO_SIZE(g_tree_node_key(node)) : UINT64_MAX;
        if (word >= range.end)
            return;
        ResBits *held = g_tree_node_value(node);
        uint64_t taken = held->known & bytes_in(range, word);
        if (tells && taken)
            add(finder, position, RES_FACT_MEMORY, res_range(word, 8),
                (ResBits){held->value & taken, taken});
        *held = (ResBits){held->value & ~taken, held->known & ~taken};
        if (!held->known)
            g_tree_remove(finder->loaded, GSIZE_TO_POINTER(word));
    }
}

/* Tells all that is known of @range from later on. */
static void tell(Finder *finder, ResRange range, ResPosition position) {
    take_loads(finder, range, position, true);
    const ResRanges *dirty = &finder->dirty;
    for (size_t i = res_ranges_search(dirty, range.start); range.start < range.end; i++) {
        ResRange next = i < dirty->count ? dirty->items[i] : (ResRange){UINT64_MAX, UINT64_MAX};
        if (range.start < next.start)
            add(finder, position, RES_FACT_CORE_MEMORY,
                (ResRange){range.start, MIN(range.end, next.start)}, RES_BITS_UNKNOWN);
        range.start = next.end;
    }
}

static void mark_written(Finder *finder, ResRange range, ResMoment moment, bool runs) {
    if (!runs && moment.oldest > moment.newest)
        add(finder, moment.oldest - 1, RES_FACT_FORGET_MEMORY, range, RES_BITS_UNKNOWN);
    res_ranges_add(&finder->dirty, range);
}

static void note_clobber(Finder *finder, ResRange range, ResMoment moment, bool runs) {
    if (range.start == range.end)
        return;
    tell(finder, range, moment.newest - 1);
    if (!runs)
        add(finder, moment.newest - 1, RES_FACT_FORGET_MEMORY, range, RES_BITS_UNKNOWN);
    mark_written(finder, range, moment, runs);
}

static void note_access(Finder *finder, const ResAccess *access) {
    const ResSolver *solver = &finder->snapshot->solver;
    ResBits bits = res_solver_bits(solver, access->value);
    if (!access->resolved) {
        if (access->kind != RES_ACCESS_LOAD && !finder->snapshot->setup.assuming)
            note_clobber(finder, res_snapshot_extent(finder->snapshot, access), access->moment,
                         false);
    } else if (access->kind == RES_ACCESS_LOAD) {
        note_load(finder, access->range, bits);
    } else if (access->kind == RES_ACCESS_CLOBBER) {
        bool sized = !access->count || res_bits_is_exact(res_solver_bits(solver, access->count));
        note_clobber(finder, access->range, access->moment, access->computed && sized);
    } else if (!access->computed) {
        take_loads(finder, access->range, 0, false);
        add(finder, access->moment.newest - 1, RES_FACT_SET_MEMORY, access->range, bits);
        mark_written(finder, access->range, access->moment, false);
    }
}

static gint latest_first(gconstpointer a, gconstpointer b) {
    const Overlap *left = a, *right = b;
    return (left->blocker > right->blocker) - (left->blocker < right->blocker);
}

/* An assuming snapshot takes an open store to miss everything but the accesses that wait for it. */
static GArray *find_overlaps(const ResSnapshot *snapshot) {
    GArray *overlaps = g_array_new(false, false, sizeof(Overlap));
    for (uint32_t i = 1; i < snapshot->accesses.count && snapshot->setup.assuming; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        Overlap overlap = {access->waiting ? res_snapshot_blocker(snapshot, i) : 0, access->range};
        if (overlap.blocker)
            g_array_append_val(overlaps, overlap);
    }
    g_array_sort(overlaps, latest_first);
    return overlaps;
}

static void find_memory_facts(Finder *finder, ResPosition oldest) {
    const ResSnapshot *snapshot = finder->snapshot;
    g_autoptr(GArray) overlaps = find_overlaps(snapshot);
    for (uint32_t i = 1, next = 0; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        for (; next < overlaps->len && g_array_index(overlaps, Overlap, next).blocker == i; next++)
            note_clobber(finder, g_array_index(overlaps, Overlap, next).range, access->moment,
                         false);
        note_access(finder, access);
    }
    tell(finder, RES_RANGE_ALL, oldest);
}

static void tell_register(Finder *finder, ResPosition position, unsigned slot, ResTerm term) {
    ResBits bits = res_solver_bits(&finder->snapshot->solver, term);
    if (bits.known & (res_register_is_flag(slot) ? 1 : UINT64_MAX))
        add(finder, position, RES_FACT_REGISTER, res_range(slot, 0), bits);
}

static void find_register_facts(Finder *finder, const ResWalker *walker) {
    for (uint32_t i = 0; i < walker->definitions.count; i++) {
        const ResDefinition *definition = &walker->definitions.items[i];
        ResMoment moment = definition->moment;
        ResRange slots = res_range(definition->slot, definition->count);
        tell_register(finder, moment.newest - 1, definition->slot, definition->term);
        if (definition->unrun)
            add(finder, moment.newest - 1, RES_FACT_FORGET_REGISTERS, slots, RES_BITS_UNKNOWN);
        if (definition->unrun && moment.oldest > moment.newest)
            add(finder, moment.oldest - 1, RES_FACT_FORGET_REGISTERS, slots, RES_BITS_UNKNOWN);
    }
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        tell_register(finder, walker->at.steps, slot, walker->snapshot.registers[slot]);
}

/* The registers that a thread begins with are told once it has been switched to. */
static void find_switch_facts(Finder *finder, const ResWalker *walker) {
    for (const ResParked *parked = walker->parked.items;
         parked < walker->parked.items + walker->parked.count; parked++) {
        bool begins =
            parked->scene != walker->scene && res_walker_parked(walker, parked->scene) == parked;
        for (unsigned slot = 0; begins && slot < RES_REGISTER_COUNT; slot++)
            tell_register(finder, parked->at.steps, slot, parked->registers[slot]);
        add(finder, parked->at.steps, RES_FACT_SWITCH, (ResRange){0}, RES_BITS_UNKNOWN);
    }
}

void res_facts_add(ResSuffix *suffix, const ResWalker *walker) {
    Finder finder = {.snapshot = &walker->snapshot,
                     .loaded = g_tree_new_full(by_address, NULL, NULL, g_free)};
    find_switch_facts(&finder, walker);
    find_memory_facts(&finder, walker->at.steps);
    find_register_facts(&finder, walker);
    while (finder.facts.count)
        res_suffix_add_fact(suffix, walker->layer, &finder.facts.items[--finder.facts.count]);
    g_free(finder.facts.items);
    g_tree_unref(finder.loaded);
    res_ranges_deinit(&finder.dirty);
}
