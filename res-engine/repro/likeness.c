/* How much the memory of a run is like the core's. */
#include "repro/replica.h"

/* Of each of the core's mappings. */
enum { COMPARED_PAGES = 32 };

/* A long input resembles a heap by chance, so it counts as a difference for so many bytes. */
enum { BYTES_PER_DIFFERENCE = 8 };

typedef uint32_t Word;

static bool has_globals(G_GNUC_UNUSED const ResReplica *replica, const ResMapping *mapping) {
    return mapping->module && !mapping->module->is_runtime;
}

static bool is_heap(const ResReplica *replica, const ResMapping *mapping) {
    return !mapping->module && res_range_contains(mapping->range, replica->guest->brk_start);
}

static ResLikeness compare(const ResReplica *replica,
                           bool (*chosen)(const ResReplica *, const ResMapping *),
                           bool *has_agreed) {
    const ResCore *core = replica->stage->core;
    size_t count, number = 0;
    ResLikeness likeness = {0};
    Word own[RES_GUEST_PAGE / sizeof(Word)], real[G_N_ELEMENTS(own)];
    uint8_t known[RES_GUEST_PAGE];
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (!mapping->writable || replica->stage->crash->is_by_name || !chosen(replica, mapping))
            continue;
        ResRange range = mapping->range;
        range.end = MIN(range.end, range.start + (uint64_t)COMPARED_PAGES * RES_GUEST_PAGE);
        for (uint64_t page = range.start; page < range.end && number < RES_COMPARED_WORDS;
             page += RES_GUEST_PAGE) {
            size_t size = res_core_read(core, page, sizeof real, real);
            res_memory_read(replica->guest->memory, page, size, (uint8_t *)own, known);
            for (size_t i = 0; i < size / sizeof(Word); i++) {
                if (own[i] != real[i]) {
                    likeness.differing++;
                    likeness.print += res_mix(1, page + i);
                } else if (has_agreed && !has_agreed[number + i]) {
                    likeness.is_new = has_agreed[number + i] = true;
                }
            }
            number += G_N_ELEMENTS(own);
        }
    }
    return likeness;
}

ResLikeness res_replica_compare_globals(ResReplica *replica, bool *has_agreed) {
    return compare(replica, has_globals, has_agreed);
}

/* The zeros that the core has inside its strings, and that this run did not write. */
static uint64_t count_missing_holes(ResReplica *replica) {
    const ResStage *stage = replica->stage;
    uint64_t missing = 0;
    for (uint32_t i = 0; i < stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(stage, i);
        if (!input->is_damaged)
            continue;
        size_t size;
        const char *real = g_bytes_get_data(input->first.bytes, &size),
                   *given = g_bytes_get_data(
                       res_scenario_content(replica->scenario, stage->inputs, i).bytes, NULL);
        for (size_t at = 0; at < size; at++)
            missing += !real[at] &&
                       (!given[at] ||
                        res_memory_load(replica->guest->memory, input->address + at, 1).value);
    }
    return missing;
}

uint64_t res_replica_difference(ResReplica *replica) {
    uint64_t differing = compare(replica, is_heap, NULL).differing + count_missing_holes(replica);
    for (uint32_t i = 0; i < replica->uses.count; i++) {
        GBytes *bytes = res_scenario_content(replica->scenario, replica->stage->inputs,
                                             replica->uses.items[i].input)
                            .bytes;
        differing += bytes ? g_bytes_get_size(bytes) / BYTES_PER_DIFFERENCE : 0;
    }
    return differing;
}
