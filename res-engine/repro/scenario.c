#include "repro/scenario.h"

#include "repro/tally.h"

#include <string.h>

/* What an input is filled with: it ends no string, no line and no word. */
enum { FILLER = 'x' };

static void clear(gpointer data) {
    ResScenario *scenario = data;
    for (uint32_t i = 0; i < scenario->contents.count; i++)
        g_bytes_unref(scenario->contents.items[i].bytes);
    g_free(scenario->contents.items);
    g_free(scenario->detours.items);
}

ResScenario *res_scenario_new(const ResScenario *parent) {
    if (!parent)
        return g_rc_box_new0(ResScenario);
    ResScenario *scenario = g_rc_box_dup(sizeof *parent, (gpointer)parent);
    scenario->contents.items = g_memdup2(parent->contents.items, RES_BYTES(parent->contents));
    scenario->contents.capacity = parent->contents.count;
    scenario->detours.items = g_memdup2(parent->detours.items, RES_BYTES(parent->detours));
    scenario->detours.capacity = parent->detours.count;
    for (uint32_t i = 0; i < scenario->contents.count; i++)
        if (scenario->contents.items[i].bytes)
            g_bytes_ref(scenario->contents.items[i].bytes);
    return scenario;
}

ResScenario *res_scenario_with(const ResScenario *parent, uint32_t input, GBytes *bytes) {
    ResScenario *scenario = res_scenario_new(parent);
    res_scenario_set(scenario, input, (ResContent){g_bytes_ref(bytes), RES_FROM_SEARCH});
    return scenario;
}

ResScenario *res_scenario_ref(ResScenario *scenario) {
    return g_rc_box_acquire(scenario);
}

void res_scenario_unref(ResScenario *scenario) {
    g_rc_box_release_full(scenario, clear);
}

ResContent res_scenario_content(const ResScenario *scenario, const GPtrArray *inputs,
                                uint32_t input) {
    return input < scenario->contents.count && scenario->contents.items[input].bytes
               ? scenario->contents.items[input]
               : ((const ResInput *)inputs->pdata[input])->first;
}

void res_scenario_set(ResScenario *scenario, uint32_t input, ResContent content) {
    while (scenario->contents.count <= input)
        RES_PUSH(scenario->contents) = (ResContent){0};
    g_bytes_unref(scenario->contents.items[input].bytes);
    scenario->contents.items[input] = content;
}

uint64_t res_scenario_hash(const ResScenario *scenario) {
    const uint64_t settings[] = {scenario->generation, scenario->effort,  scenario->pace,
                                 scenario->parks,      scenario->strings, scenario->pipes_stdin};
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        hash = res_mix(hash, settings[i]);
    for (uint32_t i = 0; i < scenario->contents.count; i++) {
        size_t size;
        GBytes *content = scenario->contents.items[i].bytes;
        if (!content)
            continue;
        const uint8_t *bytes = g_bytes_get_data(content, &size);
        hash = res_mix(res_mix(hash, i + 1), size);
        for (size_t at = 0; at < size; at += sizeof hash) {
            uint64_t word = 0;
            memcpy(&word, bytes + at, MIN(size - at, sizeof word));
            hash = res_mix(hash, word);
        }
    }
    for (uint32_t i = 0; i < scenario->detours.count; i++)
        hash = res_mix(res_mix(hash, scenario->detours.items[i].chance),
                       scenario->detours.items[i].thread);
    return hash;
}

uint8_t *res_bytes_resize(GBytes *bytes, size_t size) {
    uint8_t *copy = memset(g_malloc(size + 1), FILLER, size);
    size_t kept = bytes ? MIN(g_bytes_get_size(bytes), size) : 0;
    if (kept)
        memcpy(copy, g_bytes_get_data(bytes, NULL), kept);
    return copy;
}
