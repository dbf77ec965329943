/* Rewrites an input so that a comparison comes out equal, or just beside that: a word becomes the
 * one that it was held against, and a numeral that of the wanted number.  That takes one run and no
 * solver, and unlike a flip it can change how long they are. */
#include "repro/hunt.h"

#include <inttypes.h>
#include <math.h>

/* How often one substitution is tried, unless its run is the closest. */
enum { MOST_TRIES = 6 };

/* Then the rest of a trace waits for its next turn. */
enum { RUNS_PER_TURN = 16 };

/* Of what a number was computed from, only so many nodes and numerals are looked at. */
enum { MOST_NODES = 2048, MOST_NUMERALS = 3 };

/* The way that puts a word on a first line of its own, for what it may set for the others. */
enum { AS_COMMAND = 16 };

typedef struct {
    ResHunt *hunt;
    const ResTask *task;
    uint64_t key;      /* of the comparison */
    GHashTable *taken; /* the keys of this task, with how often each has come up */
} Rewriter;

typedef struct {
    uint32_t input;
    ResRange range;
} Span;

static const char *text_of(const Rewriter *rewriter, uint32_t input, size_t *size) {
    return g_bytes_get_data(
        res_scenario_content(rewriter->task->scenario, rewriter->hunt->stage->inputs, input).bytes,
        size);
}

static void substitute(const Rewriter *rewriter, unsigned way, Span span, const char *word) {
    enum { MOST_IN_ONE_RUN = 2 };
    ResHunt *hunt = rewriter->hunt;
    uint64_t key = res_mix(rewriter->key, way);
    if (res_hunt_is_over(hunt) || res_count_up(rewriter->taken, key) > MOST_IN_ONE_RUN)
        return;
    uint32_t tries = res_count_up(hunt->tried, key);
    if (tries > MOST_TRIES && !rewriter->task->value)
        return;
    size_t size;
    const char *old = text_of(rewriter, span.input, &size);
    g_autoptr(GString) text = g_string_new_len(old, (gssize)size);
    g_string_erase(text, (gssize)span.range.start, (gssize)(span.range.end - span.range.start));
    g_string_insert(text, (gssize)span.range.start, word);
    /* A string fills its room. */
    if (res_stage_input(hunt->stage, span.input)->address) {
        if (strlen(text->str) > size)
            return;
        while (text->len < size)
            g_string_append_c(text, 0);
        g_string_truncate(text, size);
    }
    g_autoptr(GBytes) bytes = g_bytes_new(text->str, text->len);
    g_autoptr(ResScenario) scenario =
        res_scenario_with(rewriter->task->scenario, span.input, bytes);
    /* Without a branch on it, only a trace shows that the comparison has changed. */
    res_hunt_try(hunt, scenario,
                 (tries == 1 || way == AS_COMMAND) && rewriter->task->duration < RES_QUICK_TRACE,
                 rewriter->task);
}

/* A string function may have wanted all of its argument, its first word, or only its start. */
static void substitute_word(Rewriter *rewriter, const ResWordComparison *comparison) {
    rewriter->key = comparison->key;
    size_t size;
    const char *text = text_of(rewriter, comparison->start.input, &size);
    size_t start = comparison->start.offset, end = MIN(start + comparison->length, size);
    size_t line = start, word = start;
    while (line < end && text[line] != '\n')
        line++;
    while (word < line && g_ascii_isalnum(text[word]))
        word++;
    const size_t ends[] = {line, word, start};
    for (unsigned way = 0; way < G_N_ELEMENTS(ends) && start < end; way++)
        substitute(rewriter, way, (Span){comparison->start.input, {start, ends[way]}},
                   comparison->wanted);
    g_autofree char *longer = g_strconcat(comparison->wanted, "xxxxxxxx", NULL);
    if (comparison->may_go_on && start < end)
        substitute(rewriter, G_N_ELEMENTS(ends), (Span){comparison->start.input, {start, word}},
                   longer);
    g_autofree char *command = g_strconcat(comparison->wanted, " 1\n", NULL);
    substitute(rewriter, AS_COMMAND, (Span){.input = comparison->start.input}, command);
}

static ResRange numeral_around(const char *text, size_t size, size_t at, bool is_float) {
    ResRange range = {at, at};
    while (range.start &&
           (g_ascii_isdigit(text[range.start - 1]) || (is_float && text[range.start - 1] == '.')))
        range.start--;
    while (range.end < size &&
           (g_ascii_isdigit(text[range.end]) || (is_float && text[range.end] == '.')))
        range.end++;
    /* After a letter or a digit, it is a hyphen. */
    if (range.start && text[range.start - 1] == '-' &&
        (range.start == 1 || !g_ascii_isalnum(text[range.start - 2])))
        range.start--;
    return range;
}

/* The numerals that @id was computed from, the latest first.  Returns how many. */
static unsigned find_numerals(const Rewriter *rewriter, const ResFormula *formula, ResNodeId id,
                              bool is_float, Span *numerals) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GQueue) left = g_queue_new();
    g_queue_push_tail(left, GUINT_TO_POINTER(id));
    unsigned count = 0;
    while (count < MOST_NUMERALS && g_hash_table_size(seen) < MOST_NODES &&
           (id = GPOINTER_TO_UINT(g_queue_pop_head(left)))) {
        const ResFormulaNode *node = res_node(formula, id);
        ResNodeId byte = res_formula_sole_byte(formula, id);
        for (unsigned i = 0; i < 3 && !byte; i++)
            if (res_node(formula, node->args[i])->symbol &&
                g_hash_table_add(seen, GUINT_TO_POINTER(node->args[i])))
                g_queue_push_tail(left, GUINT_TO_POINTER(node->args[i]));
        if (!byte || !g_ascii_isdigit(res_node(formula, byte)->value))
            continue;
        size_t size;
        ResInputPart part = res_formula_part(formula, byte);
        const char *text = text_of(rewriter, part.input, &size);
        bool is_new = part.offset < size;
        for (unsigned i = 0; i < count; i++)
            is_new &= numerals[i].input != part.input ||
                      !res_range_contains(numerals[i].range, part.offset);
        if (is_new)
            numerals[count++] =
                (Span){part.input, numeral_around(text, size, part.offset, is_float)};
    }
    return count;
}

static double as_float(uint64_t bits, unsigned width) {
    union {
        uint64_t bits;
        double twice;
        float single;
    } held = {bits};
    return width == 64 ? held.twice : held.single;
}

static void substitute_float(const Rewriter *rewriter, Span span, double wanted) {
    static const double nudge = 1e-4;
    for (int side = -1; side <= 1 && isfinite(wanted); side++) {
        char numeral[G_ASCII_DTOSTR_BUF_SIZE];
        substitute(rewriter, (unsigned)(side + 1), span,
                   g_ascii_formatd(numeral, sizeof numeral, "%.15g",
                                   wanted + side * nudge * MAX(fabs(wanted), 1)));
    }
}

/* What was compared is taken to be the numeral's value plus a constant, as in a check of range. */
static void substitute_integer(const Rewriter *rewriter, Span span, uint64_t shortfall,
                               unsigned width) {
    enum { SIGNED, UNSIGNED, HEXADECIMAL, STYLE_COUNT, HEXADECIMAL_BASE = 16 };
    size_t size;
    g_autofree char *old = g_strndup(text_of(rewriter, span.input, &size) + span.range.start,
                                     span.range.end - span.range.start);
    for (unsigned way = 0; way < 3 * STYLE_COUNT; way++) {
        unsigned style = way / 3;
        uint64_t number =
            g_ascii_strtoull(old, NULL, style == HEXADECIMAL ? HEXADECIMAL_BASE : 10) + shortfall +
            way % 3 - 1;
        uint64_t cut = number & res_width_mask(width);
        g_autofree char *numeral =
            style == SIGNED
                ? g_strdup_printf("%" G_GINT64_FORMAT,
                                  (int64_t)(number << (64 - width)) >> (64 - width))
                : g_strdup_printf(style == UNSIGNED ? "%" G_GUINT64_FORMAT : "%" PRIx64, cut);
        substitute(rewriter, way, span, numeral);
    }
}

static void substitute_number(Rewriter *rewriter, const ResFormula *formula,
                              const ResNumberComparison *comparison) {
    const ResFormulaNode *other = res_node(formula, comparison->other);
    Span numerals[MOST_NUMERALS];
    unsigned count =
        find_numerals(rewriter, formula, comparison->node, comparison->is_float, numerals);
    for (unsigned i = 0; i < count; i++) {
        rewriter->key = res_mix(comparison->key, i);
        if (comparison->is_float)
            substitute_float(rewriter, numerals[i], as_float(other->value, comparison->width));
        else
            substitute_integer(rewriter, numerals[i],
                               other->value - res_node(formula, comparison->node)->value,
                               comparison->width);
    }
}

void res_hunt_substitute(ResHunt *hunt, const ResTask *task) {
    if (!task->index &&
        res_count_up(hunt->tried, res_mix(res_scenario_hash(task->scenario), task->value)) > 1)
        return;
    /* The runs that follow bring traces of their own. */
    ResShadow *shadow = res_hunt_take_trace(hunt, task->scenario);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    Rewriter rewriter = {hunt, task, 0, taken};
    uint32_t words = shadow->words.count, all = words + shadow->numbers.count,
             first_run = hunt->stage->runs;
    ResTask rest = *task;
    for (; rest.index < all && hunt->stage->runs < first_run + RUNS_PER_TURN; rest.index++)
        if (rest.index < words)
            substitute_word(&rewriter, &shadow->words.items[words - 1 - rest.index]);
        else
            substitute_number(&rewriter, &shadow->formula,
                              &shadow->numbers.items[all - 1 - rest.index]);
    if (rest.index < all)
        res_agenda_add(&hunt->agenda, RES_QUEUE_SUBSTITUTE, rest);
    res_hunt_keep_trace(hunt, task->scenario, shadow);
}
