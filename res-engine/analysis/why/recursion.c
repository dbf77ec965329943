/* A runaway recursion, from the core's stack alone. */
#include "analysis/place.h"
#include "analysis/why/explanation.h"

/* The cycle is sought among this many frames, and a call must come round this often in them. */
enum { FRAMES_SEARCHED = 4096, FEWEST_ROUNDS = 16 };
/* More than the usual 8 MiB of stack can hold; counting further would take seconds. */
enum { FRAMES_COUNTED = 1 << 20 };

static uint64_t pc_of(const GArray *frames, unsigned index) {
    return g_array_index(frames, ResFrame, index).pc;
}

static unsigned find_next(const GArray *frames, unsigned after, uint64_t pc) {
    while (++after < frames->len && pc_of(frames, after) != pc)
        continue;
    return after;
}

static unsigned count_frames(const GArray *frames, uint64_t pc) {
    unsigned count = 0;
    for (unsigned i = 0; (i = find_next(frames, i, pc)) < frames->len;)
        count++;
    return count;
}

/* The return address that is there most often. */
static uint64_t find_commonest(const GArray *frames) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    uint64_t best = 0;
    unsigned most = FEWEST_ROUNDS;
    for (unsigned i = 1; i < MIN(frames->len, FRAMES_SEARCHED); i++) {
        void *key = GSIZE_TO_POINTER(pc_of(frames, i));
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        if (count > most) {
            most = count;
            best = pc_of(frames, i);
        }
    }
    return best;
}

/* Strings that come round with the cycle are the input that it makes no progress on. */
static char *recurring_strings(const ResCore *core, const GArray *frames, unsigned first,
                               unsigned length) {
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    unsigned in_first_half = 0;
    for (unsigned i = 0; i < FEWEST_ROUNDS * length && first + i < frames->len; i++) {
        why_collect_strings(core, &g_array_index(frames, ResFrame, first + i), strings);
        if (i < FEWEST_ROUNDS / 2 * length)
            in_first_half = strings->len;
    }
    return strings->len && strings->len == in_first_half ? why_strings_text(strings, 0) : NULL;
}

bool why_add_recursion(Explanation *why) {
    ResTrail *trail = &why->trail;
    g_autoptr(GArray) frames =
        res_core_unwind(trail->core, &why->failure.registers, FRAMES_COUNTED, NULL);
    uint64_t repeated = find_commonest(frames);
    if (!repeated)
        return false;
    unsigned first = find_next(frames, 0, repeated), again = find_next(frames, first, repeated);
    for (unsigned i = first + 1; i <= again && why->links->len < MOST_LINKS; i++) {
        const ResInstruction *call = res_flow_call_before(trail->flow, pc_of(frames, i));
        g_autofree char *callee = res_place_function(trail->core, pc_of(frames, i - 1) - 1);
        Site site;
        if (why_site_of_code(trail, call ? call->address : pc_of(frames, i) - 1, &site))
            why_add_link(why, site, RES_PROVEN, g_strconcat("called ", callee, NULL));
    }
    if (why->links->len > 1)
        why->cause = (int)why->links->len - 1;
    why->kind = KIND_RECURSION;
    g_autofree char *strings = recurring_strings(trail->core, frames, again, again - first);
    why->diagnosis =
        g_strdup_printf("runaway recursion, %s%s times round a cycle of %u call%s%s%s",
                        frames->len == FRAMES_COUNTED ? "over " : "",
                        res_count_text(count_frames(frames, repeated)).text, again - first,
                        res_plural(again - first), strings ? " whose registers lead to " : "",
                        strings ? strings : "");
    return true;
}
