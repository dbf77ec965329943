#include "forward/proofs.h"

#include "snapshot/vector.h"
#include "suffix/cursor.h"

/* Visits to its place that are looked at for a run of proven steps. */
enum { MAX_VISITS = 1 << 16 };

/* Proven instructions that follow each other. */
typedef struct {
    ResPosition after, steps; /* in the backward history */
    ResPosition life_after;
} Run;

typedef RES_VECTOR(Run) Runs;

typedef struct {
    ResSuffix *life, *backward;
    ResCursor *lived, *proven;
} Pair;

static bool agree(const Pair *pair, ResPosition in_life, ResPosition in_backward) {
    res_cursor_seek(pair->lived, in_life);
    res_cursor_seek(pair->proven, in_backward);
    const ResRegisters *lived = res_cursor_registers(pair->lived),
                       *proven = res_cursor_registers(pair->proven);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (res_bits_conflict(lived->slots[slot], proven->slots[slot]))
            return false;
    return lived->pc == proven->pc;
}

static bool fits(const Pair *pair, const Run *run) {
    if (run->life_after + run->steps > res_suffix_steps(pair->life) ||
        !agree(pair, run->life_after + 1, run->after + 1))
        return false;
    for (ResPosition step = run->steps; step > 1; step--)
        if (!agree(pair, run->life_after + step, run->after + step))
            return false;
    return true;
}

/* Beyond a gap, it is the latest that fits. */
static bool place(const Pair *pair, Run *run) {
    if (!run->after)
        return fits(pair, run);
    res_cursor_seek(pair->proven, run->after + 1);
    uint64_t pc = res_cursor_registers(pair->proven)->pc;
    const ResScan scan = {
        .breakpoints = &pc, .breakpoint_count = 1, .bound = res_suffix_steps(pair->life)};
    for (unsigned visits = 0; visits < MAX_VISITS; visits++) {
        size_t watch;
        res_cursor_seek(pair->lived, run->life_after + 1);
        if (res_cursor_scan(pair->lived, &scan, &watch) != RES_SCAN_BREAKPOINT)
            return false;
        run->life_after = res_cursor_position(pair->lived) - 1;
        if (fits(pair, run))
            return true;
    }
    return false;
}

static bool find_runs(const Pair *pair, Runs *runs) {
    for (size_t i = 0; i < res_suffix_segment_count(pair->backward); i++) {
        const ResSegment *segment = res_suffix_segment(pair->backward, i);
        ResPosition after = segment->position - segment->steps;
        if (segment->grade != RES_PROVEN || segment->summary != RES_SUMMARY_NONE)
            continue;
        if (runs->count && RES_LAST(*runs).after + RES_LAST(*runs).steps == after)
            RES_LAST(*runs).steps += segment->steps;
        else
            RES_PUSH(*runs) = (Run){after, segment->steps, 0};
    }
    for (Run *run = runs->items; run < runs->items + runs->count; run++) {
        run->life_after = run == runs->items ? 0 : run[-1].life_after + run[-1].steps;
        if (!place(pair, run))
            return false;
    }
    return true;
}

/* The proven layer runs nothing between two runs, so the facts there can wait until the later one.
 */
static void add_facts(ResSuffix *merged, const ResSuffix *backward, const Runs *runs) {
    size_t count;
    const ResFact *facts = res_suffix_facts(backward, RES_PROVEN, &count);
    uint32_t later = runs->count;
    for (size_t i = 0; i < count; i++) {
        ResFact fact = facts[i];
        while (later && runs->items[later - 1].after > fact.position)
            later--;
        const Run *run = later ? &runs->items[later - 1] : &(Run){0};
        fact.position = run->life_after + MIN(fact.position - run->after, run->steps);
        if (later)
            res_suffix_add_fact(merged, RES_PROVEN, &fact);
    }
    /* What the newest gap changed is not told, since nothing proven comes after it. */
    if (runs->count && runs->items[0].after) {
        res_suffix_add_fact(
            merged, RES_PROVEN,
            &(ResFact){.kind = RES_FACT_FORGET_REGISTERS, .size = RES_REGISTER_COUNT});
        res_suffix_add_fact(merged, RES_PROVEN,
                            &(ResFact){.kind = RES_FACT_FORGET_MEMORY, .size = UINT64_MAX});
    }
}

ResSuffix *res_proofs_merge(ResSuffix *life, ResSuffix *backward) {
    g_autoptr(ResCursor) lived = res_cursor_new(life, RES_LIKELY),
                         proven = res_cursor_new(backward, RES_PROVEN);
    Runs runs = {0};
    ResSuffix *merged = find_runs(&(Pair){life, backward, lived, proven}, &runs)
                            ? res_suffix_new(res_suffix_code(life))
                            : NULL;
    for (const Run *run = runs.items; merged && run < runs.items + runs.count; run++) {
        res_suffix_prepend_part(merged, life, res_suffix_steps(merged), run->life_after,
                                RES_LIKELY);
        res_suffix_prepend_part(merged, life, run->life_after, run->life_after + run->steps,
                                RES_PROVEN);
    }
    if (merged) {
        res_suffix_prepend_part(merged, life, res_suffix_steps(merged), res_suffix_steps(life),
                                RES_LIKELY);
        add_facts(merged, backward, &runs);
        res_suffix_set_shared(merged, res_suffix_shared(backward));
        res_suffix_set_volatile(merged, NULL);
    }
    g_free(runs.items);
    return merged;
}
