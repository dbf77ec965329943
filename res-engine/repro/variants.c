/* The few changes to a trimmed input that are always worth a run. */
#include "repro/hunt.h"

/* The inputs that are traced, and that are varied. */
enum { LONGEST_TRACED = 4096, LONGEST_VARIED = 256 };

typedef struct {
    ResHunt *hunt;
    const ResTask *task;
    const char *text;
    size_t size;
} Original;

static void suggest(const Original *original, ResTaskKind kind, ResScenario *scenario) {
    res_agenda_add(&original->hunt->agenda, RES_QUEUE_SUBSTITUTE,
                   (ResTask){kind, scenario, .value = true, .distance = original->task->distance,
                             .run = original->task->run});
}

static void suggest_insertion(const Original *original, size_t at, const char *insertion) {
    g_autoptr(GBytes) longer = g_string_free_to_bytes(g_string_insert(
        g_string_new_len(original->text, (gssize)original->size), (gssize)at, insertion));
    g_autoptr(ResScenario) scenario =
        res_scenario_with(original->task->scenario, original->task->index, longer);
    suggest(original, RES_TASK_TRACE, scenario);
}

/* A line may be a command that lacks its operand, and what is not there is compared with nothing.
 */
static void suggest_operands(const Original *original) {
    uint64_t line = 0;
    for (size_t end = 0; end <= original->size; end++) {
        if (end < original->size && original->text[end] != '\n') {
            line = res_mix(line, (uint8_t)original->text[end]);
            continue;
        }
        if (line && res_count_up(original->hunt->tried, line) == 1) {
            suggest_insertion(original, end, "1");
            suggest_insertion(original, end, " 1");
        }
        line = 0;
    }
}

/* Code that has tested for a leading zero goes on with a constant, which no trace follows. */
static void suggest_without_zeros(const Original *original) {
    for (size_t at = 0; at < original->size; at++)
        if (original->text[at] == '0' && (!at || !g_ascii_isalnum(original->text[at - 1])))
            suggest_insertion(original, at, "1");
}

/* Then each of its commands also comes after all the others. */
static void suggest_twice(const Original *original) {
    g_autofree char *copy = g_strdup_printf("%.*s\n", (int)original->size, original->text);
    suggest_insertion(original, 0, copy);
}

/* A buffer may overflow, or a counter, only with more of the same. */
static void suggest_repeated(const Original *original) {
    enum { FIRST_SIZE = 1 << 10, GROWTH = 8, MICROSECONDS_PER_BYTE = 4 };
    const ResTask *task = original->task;
    g_autoptr(GString) copies = g_string_new(NULL);
    for (uint32_t most = FIRST_SIZE, cost = 0; most <= RES_LONGEST_INPUT; most *= GROWTH, cost++) {
        while (copies->len + original->size < most) {
            g_string_append_len(copies, original->text, (gssize)original->size);
            if (!original->size || original->text[original->size - 1] != '\n')
                g_string_append_c(copies, '\n');
        }
        g_autoptr(GBytes) repeated = g_bytes_new(copies->str, copies->len);
        g_autoptr(ResScenario) scenario = res_scenario_with(task->scenario, task->index, repeated);
        res_agenda_add(&original->hunt->agenda, RES_QUEUE_LONG,
                       (ResTask){RES_TASK_RUN, scenario, .cost = cost, .distance = task->distance,
                                 .duration = most * MICROSECONDS_PER_BYTE});
    }
}

void res_hunt_suggest_variants(ResHunt *hunt, const ResTask *task) {
    size_t size;
    const char *text = g_bytes_get_data(task->scenario->contents.items[task->index].bytes, &size);
    const Original original = {hunt, task, size ? text : "", size};
    if (size > LONGEST_TRACED)
        return;
    suggest(&original, RES_TASK_TRACE, task->scenario);
    suggest(&original, RES_TASK_SUBSTITUTE, task->scenario);
    if (size > LONGEST_VARIED)
        return;
    suggest_twice(&original);
    suggest_operands(&original);
    suggest_without_zeros(&original);
    if (!task->cost)
        suggest_repeated(&original);
}
