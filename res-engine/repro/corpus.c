/* The inputs that are worth editing.  Those that matter most are first trimmed to what takes a run
 * through the same code: a short input is quick to run and to trace, and an edit hits where it
 * counts. */
#include "repro/hunt.h"
#include "repro/shorten.h"

enum { LARGEST_EDITED = 4096, LARGEST_CORPUS = 4096 };

/* The steps to spend on trimming one input. */
enum { TRIMMING_STEPS = 8 << 20 };

typedef struct {
    ResHunt *hunt;
    const ResTask *task;
    uint64_t footprint;
} Trimmer;

static GBytes *bytes_of(const ResHunt *hunt, const ResScenario *scenario, uint32_t input) {
    return res_scenario_content(scenario, hunt->stage->inputs, input).bytes;
}

static void add(ResHunt *hunt, ResCorpus *corpus, ResScenario *scenario, uint32_t input) {
    if (corpus->count == LARGEST_CORPUS ||
        g_bytes_get_size(bytes_of(hunt, scenario, input)) > LARGEST_EDITED)
        return;
    RES_PUSH(*corpus) = (ResSpecimen){res_scenario_ref(scenario), input};
    res_hunt_resume_mutations(hunt, scenario);
}

void res_corpus_deinit(ResCorpus *corpus) {
    while (corpus->count)
        res_scenario_unref(corpus->items[--corpus->count].scenario);
    g_free(corpus->items);
}

void res_hunt_collect(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    ResScenario *scenario = replica->scenario;
    if (!replica->new_legs && !news->is_notable && !news->is_best)
        return;
    for (uint32_t i = 0; scenario->strings == RES_STRINGS_MENDED && i < hunt->stage->inputs->len;
         i++)
        if (res_stage_input(hunt->stage, i)->is_damaged)
            add(hunt, &hunt->corpus, scenario, i);
    for (uint32_t i = 0; i < replica->uses.count; i++) {
        const ResInputUse *use = &replica->uses.items[i];
        if (!use->buffer.end)
            continue;
        add(hunt, &hunt->corpus, scenario, use->input);
        if (news->is_notable || (news->is_best && news->task->kind != RES_TASK_TRIM))
            res_agenda_add(&hunt->agenda, RES_QUEUE_TRIM,
                           (ResTask){RES_TASK_TRIM, scenario, use->input, .cost = !news->is_notable,
                                     .distance = news->nearness, .run = replica->number});
    }
}

static bool has_same_footprint(void *context, GBytes *bytes, int64_t *budget) {
    const Trimmer *trimmer = context;
    ResHunt *hunt = trimmer->hunt;
    g_autoptr(ResScenario) scenario =
        res_scenario_with(trimmer->task->scenario, trimmer->task->index, bytes);
    uint64_t before = hunt->steps, footprint = res_hunt_try(hunt, scenario, false, trimmer->task);
    *budget -= (int64_t)(hunt->steps - before + RES_STEPS_TO_START);
    if (res_hunt_is_over(hunt))
        *budget = -1;
    return footprint == trimmer->footprint;
}

void res_hunt_trim(ResHunt *hunt, const ResTask *task) {
    Trimmer trimmer = {hunt, task, res_hunt_try(hunt, task->scenario, false, task)};
    if (res_count_up(hunt->tried, res_mix(trimmer.footprint, task->index)) > 1)
        return;
    g_autoptr(GBytes) bytes =
        res_shorten(bytes_of(hunt, task->scenario, task->index),
                    (ResShortener){has_same_footprint, &trimmer, TRIMMING_STEPS});
    g_autoptr(ResScenario) trimmed = res_scenario_with(task->scenario, task->index, bytes);
    add(hunt, &hunt->notable, trimmed, task->index);
    res_hunt_suggest_variants(hunt, &(ResTask){.scenario = trimmed,
                                               .index = task->index,
                                               .cost = task->cost,
                                               .distance = task->distance,
                                               .run = task->run});
}
