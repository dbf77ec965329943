#include "repro/seeds.h"

enum { LARGEST_BUFFER = 1 << 20, SCANNED_BYTES = 64 << 20, SHORTEST_TEXT = 4, MOST_TEXTS = 2000 };

enum { MOST_IMITATED = 1 << 13, MOST_PROBED = 32 };

static GPtrArray *new_list(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static void add_once(GPtrArray *list, const void *bytes, size_t size) {
    g_autoptr(GBytes) seed = g_bytes_new(bytes, size);
    if (size && !g_ptr_array_find_with_equal_func(list, seed, g_bytes_equal, NULL))
        g_ptr_array_add(list, g_steal_pointer(&seed));
}

static size_t through_last_line(const char *text, size_t size) {
    const char *last = memrchr(text, '\n', size);
    return last ? (size_t)(last + 1 - text) : 0;
}

GPtrArray *res_seeds_in_buffer(const ResCore *core, ResRange buffer) {
    size_t size = MIN(buffer.end - buffer.start, LARGEST_BUFFER);
    g_autofree char *bytes = g_malloc0(size + 1);
    size = res_core_read(core, buffer.start, size, bytes);
    size_t text = strlen(bytes), used = size;
    while (used && !bytes[used - 1])
        used--;
    GPtrArray *seeds = new_list();
    add_once(seeds, bytes, through_last_line(bytes, text));
    add_once(seeds, bytes, text);
    add_once(seeds, bytes, used);
    add_once(seeds, bytes, used ? size : 0);
    return seeds;
}

static bool is_text(uint8_t byte) {
    return g_ascii_isprint(byte) || byte == '\n' || byte == '\t' || byte == '\r';
}

static void collect_texts(GHashTable *texts, const uint8_t *bytes, size_t size) {
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size;) {
            gunichar letter =
                bytes[end] < 0x80
                    ? 0
                    : g_utf8_get_char_validated((const char *)bytes + end, (gssize)(size - end));
            if (!is_text(bytes[end]) &&
                !(letter && g_unichar_validate(letter) && g_unichar_isgraph(letter)))
                break;
            end += (size_t)g_utf8_skip[bytes[end]];
        }
        if (end - start >= SHORTEST_TEXT)
            g_hash_table_add(texts, g_strndup((const char *)bytes + start, end - start));
    }
}

/* Whole lines first, and then the longer. */
static gint by_promise(gconstpointer a, gconstpointer b) {
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = !strchr(left, '\n') - !strchr(right, '\n');
    order = order ? order : (strlen(left) < strlen(right)) - (strlen(left) > strlen(right));
    return order ? order : strcmp(left, right);
}

GPtrArray *res_seeds_in_memory(ResReplica *replica) {
    const ResCore *core = replica->stage->core;
    g_autoptr(GHashTable) real = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count, left = SCANNED_BYTES;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        size_t size = 0;
        const uint8_t *bytes =
            mapping->writable ? res_core_bytes(core, mapping->range.start, &size) : NULL;
        if (!bytes)
            continue;
        left -= size = MIN(MIN(size, mapping->range.end - mapping->range.start), left);
        collect_texts(real, bytes, size);
        g_autofree uint8_t *emulated = g_malloc(size + 1);
        res_guest_read(replica->guest, mapping->range.start, emulated, size);
        collect_texts(own, emulated, size);
    }
    guint length;
    g_autofree char **texts = (char **)g_hash_table_get_keys_as_array(real, &length);
    qsort(texts, length, sizeof *texts, by_promise);
    GPtrArray *seeds = new_list();
    for (guint i = 0; i < length && seeds->len < MOST_TEXTS; i++) {
        if (g_hash_table_contains(own, texts[i]))
            continue;
        add_once(seeds, texts[i], through_last_line(texts[i], strlen(texts[i])));
        add_once(seeds, texts[i], strlen(texts[i]));
    }
    return seeds;
}

ResScenario *res_seeds_mend_strings(const ResStage *stage, const ResScenario *parent, char filler) {
    ResScenario *scenario = res_scenario_new(parent);
    scenario->strings = RES_STRINGS_MENDED;
    for (uint32_t i = 0; i < stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(stage, i);
        if (!input->is_damaged)
            continue;
        size_t size = g_bytes_get_size(input->first.bytes);
        uint8_t *bytes = res_bytes_resize(input->first.bytes, size);
        /* A variable has most likely lost its equals sign. */
        for (uint8_t *zero; (zero = memchr(bytes, 0, size));)
            *zero = input->kind == RES_INPUT_VARIABLE && !memchr(bytes, '=', size) ? '=' : filler;
        res_scenario_set(scenario, i, (ResContent){g_bytes_new_take(bytes, size), RES_FROM_SEARCH});
    }
    return scenario;
}

static void imitate_byte(const ResFormula *formula, ResNodeId node, uint8_t real, GArray *changes) {
    ResNodeTable table;
    res_formula_tabulate(formula, node, &table);
    for (unsigned value = 0; value < RES_BYTE_VALUES; value++) {
        if (table.entries[value] == real) {
            g_array_append_val(changes, ((ResAssignment){res_node(formula, node)->symbol, value}));
            return;
        }
    }
}

GArray *res_seeds_imitate(ResReplica *replica) {
    ResShadow *shadow = replica->shadow;
    ResFormula *formula = &shadow->formula;
    GArray *changes = g_array_new(false, false, sizeof(ResAssignment));
    ResNodeId all = res_formula_constant(formula, 1);
    unsigned seen = 0, probed = 0;
    for (size_t i = 0; i < shadow->tainted.count && !replica->stage->crash->is_by_name; i++) {
        ResRange range = shadow->tainted.items[i];
        if (res_range_overlaps(range, replica->guest->stack) &&
            replica->ending != RES_ENDING_SIGNAL)
            continue;
        uint8_t real;
        for (uint64_t at = range.start; at < range.end && seen++ < MOST_IMITATED &&
                                        res_core_read(replica->stage->core, at, 1, &real);
             at++) {
            ResNodeId node =
                GPOINTER_TO_UINT(g_hash_table_lookup(shadow->bytes, GSIZE_TO_POINTER(at)));
            if (res_formula_sole_byte(formula, node) && res_node(formula, node)->value != real)
                imitate_byte(formula, node, real, changes);
            else if (!res_formula_sole_byte(formula, node) && probed++ < MOST_PROBED)
                all = res_formula_apply(formula, RES_OP_AND, 1, all,
                                        res_formula_with(formula, RES_OP_EQUAL, 8, node, real), 0);
        }
    }
    if (res_node(formula, all)->symbol && !res_node(formula, all)->value)
        RES_PUSH(shadow->decisions) = (ResDecision){.node = all, .kind = RES_DECISION_PROBE};
    return changes;
}
