/* Tries what the core holds for each input that a run asks for. */
#include "repro/hunt.h"
#include "repro/listing.h"
#include "repro/seeds.h"

/* The texts of the core that are tried before any symbolic work. */
enum { URGENT_TEXTS = 16 };

/* A guess at one input may name any number of others, so only the first few are urgent. */
enum { URGENT_FILES = 8 };

/* A buffer that holds no text may only seem to be the input's, so a few texts come first. */
enum { TEXT_COST = 8, BINARY_COST = 12 };

/* Arguments that look whole are varied only late, and only if the way to the inputs is short. */
enum { WHOLE_STRINGS_COST = 6, SHORT_START = 2 << 20 };

/* The playback fills the pipe before the start, and any user may make one hold twice this. */
enum { LARGEST_PIPED = 1 << 19 };

static bool is_among_first(const ResStage *stage, uint32_t input) {
    return input < URGENT_FILES || res_stage_input(stage, input - URGENT_FILES)->address;
}

static void sow(ResHunt *hunt, const ResReplica *replica, uint32_t input, ResContent content,
                ResQueue queue, uint32_t cost) {
    g_autoptr(ResScenario) scenario = res_scenario_new(replica->scenario);
    res_scenario_set(scenario, input, (ResContent){g_bytes_ref(content.bytes), content.source});
    if (!is_among_first(hunt->stage, input))
        queue = RES_QUEUE_SEEDS;
    res_agenda_add(&hunt->agenda, queue,
                   (ResTask){RES_TASK_RUN, scenario, .cost = cost, .run = replica->number});
}

void res_hunt_sow_strings(ResHunt *hunt, ResScenario *root) {
    static const char separators[] = RES_SEPARATORS;
    bool is_damaged = res_stage_has_damage(hunt->stage), has_arguments = false;
    for (uint32_t i = RES_FIRST_ARGUMENT; i < hunt->stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(hunt->stage, i);
        has_arguments |= input->kind == RES_INPUT_ARGUMENT && !input->is_name;
    }
    for (uint32_t i = 0; is_damaged && separators[i]; i++) {
        g_autoptr(ResScenario) mended = res_seeds_mend_strings(hunt->stage, root, separators[i]);
        res_agenda_add(&hunt->agenda, RES_QUEUE_SEEDS, (ResTask){RES_TASK_RUN, mended, .cost = i});
    }
    g_autoptr(ResScenario) filled = res_seeds_mend_strings(hunt->stage, root, 'x');
    if (is_damaged)
        res_agenda_add(&hunt->agenda, RES_QUEUE_EXPLORE,
                       (ResTask){.kind = RES_TASK_TRACE, .scenario = filled});
    g_autoptr(ResScenario) varied = res_scenario_new(filled);
    varied->strings = RES_STRINGS_FREE;
    if ((is_damaged || has_arguments) && hunt->at_choice->steps < SHORT_START)
        res_agenda_add(&hunt->agenda, RES_QUEUE_EXPLORE,
                       (ResTask){RES_TASK_TRACE, varied, .cost = WHOLE_STRINGS_COST});
}

static void sow_texts(ResHunt *hunt, ResReplica *replica, uint32_t input, bool is_urgent) {
    if (!hunt->texts)
        hunt->texts = res_seeds_in_memory(replica);
    for (guint i = 0; i < hunt->texts->len; i++)
        sow(hunt, replica, input, (ResContent){hunt->texts->pdata[i], RES_FROM_CORE},
            is_urgent && i < URGENT_TEXTS ? RES_QUEUE_URGENT : RES_QUEUE_SEEDS, i + TEXT_COST);
}

static bool is_binary(GBytes *bytes) {
    return memchr(g_bytes_get_data(bytes, NULL), 0, g_bytes_get_size(bytes));
}

static bool is_first_time(ResHunt *hunt, uint32_t input, uint64_t what) {
    return g_hash_table_add(hunt->seeded, GSIZE_TO_POINTER(res_mix(res_mix(1, input), what)));
}

/* A file is the plainer kind, but a program may only cope with, or fail on, a pipe. */
static void sow_pipe(ResHunt *hunt, const ResReplica *replica, GBytes *bytes) {
    if (replica->scenario->pipes_stdin || g_bytes_get_size(bytes) > LARGEST_PIPED)
        return;
    g_autoptr(ResScenario) piped = res_scenario_new(replica->scenario);
    piped->pipes_stdin = true;
    res_agenda_add(&hunt->agenda, RES_QUEUE_SEEDS,
                   (ResTask){RES_TASK_RUN, piped, .run = replica->number});
}

void res_hunt_sow(ResHunt *hunt, ResReplica *replica, const ResNews *news) {
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    for (uint32_t i = 0; i < replica->uses.count; i++) {
        const ResInputUse *use = &replica->uses.items[i];
        GBytes *bytes =
            res_scenario_content(replica->scenario, hunt->stage->inputs, use->input).bytes;
        const ResInput *input = res_stage_input(hunt->stage, use->input);
        if (input->kind == RES_INPUT_STDIN && news->is_best)
            sow_pipe(hunt, replica, bytes);
        if (input->kind == RES_INPUT_FOLDER || input->first.source == RES_FROM_GIVEN)
            continue;
        /* A closer run may have other inputs right, which this one needs. */
        uint64_t round =
            news->is_best && (!bytes || !g_bytes_get_size(bytes)) ? replica->number : 0;
        if (!bytes && is_first_time(hunt, use->input, res_mix(1, round)))
            sow(hunt, replica, use->input, (ResContent){nothing, RES_FROM_SEARCH},
                is_first_time(hunt, use->input, 0) ? RES_QUEUE_URGENT : RES_QUEUE_SEEDS, 0);
        if (!bytes || hunt->stage->crash->is_by_name)
            continue;
        if (input->kind == RES_INPUT_LISTING &&
            is_first_time(hunt, use->input, use->buffer.start)) {
            g_autoptr(GBytes) listing = res_listing_in_buffer(hunt->stage->core, use->buffer);
            sow(hunt, replica, use->input, (ResContent){listing, RES_FROM_CORE}, RES_QUEUE_URGENT,
                0);
        }
        if (use->buffer.end && is_first_time(hunt, use->input, use->buffer.start)) {
            ResQueue queue =
                is_first_time(hunt, use->input, 2) ? RES_QUEUE_URGENT : RES_QUEUE_SEEDS;
            g_autoptr(GPtrArray) seeds = res_seeds_in_buffer(hunt->stage->core, use->buffer);
            for (guint seed = 0; seed < seeds->len; seed++)
                sow(hunt, replica, use->input, (ResContent){seeds->pdata[seed], RES_FROM_CORE},
                    queue, seed + (is_binary(seeds->pdata[seed]) ? BINARY_COST : 1));
        }
        if (use->wants_more && is_first_time(hunt, use->input, res_mix(2, round)))
            sow_texts(hunt, replica, use->input, is_first_time(hunt, use->input, 1));
    }
}
