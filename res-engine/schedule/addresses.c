#include "schedule/addresses.h"

#include "schedule/order.h"

/* Each order follows one more pointer. */
enum { MAX_ORDERS = 3 };

static bool reveals(const ResSnapshot *snapshot, const ResAccess *access) {
    return !access->resolved && access->origin && !access->count && !access->optional &&
           access->moment.newest == access->moment.oldest &&
           res_bits_is_exact(res_solver_bits(&snapshot->solver, access->base));
}

static bool differs_from_core(const ResSnapshot *snapshot, const ResAccess *access,
                              ResRange range) {
    uint64_t value = 0;
    return access->value && access->size <= sizeof value &&
           res_core_read(snapshot->setup.core, range.start, access->size, &value) == access->size &&
           res_bits_conflict(res_solver_bits(&snapshot->solver, access->value),
                             res_bits_exact(value));
}

/* Returns whether there were any. */
static bool add_revealed(ResStrand *strand, const ResActions *actions, uint32_t thread) {
    const ResSnapshot *snapshot = &actions->walker.snapshot;
    uint32_t before = strand->guesses.count;
    for (uint32_t i = 1; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        ResPosition step = res_actions_own_step(actions, thread, access->moment.newest);
        if (!step || !reveals(snapshot, access) || res_strand_guess_at(strand, step, access))
            continue;
        ResRange range = res_snapshot_extent(snapshot, access);
        if (res_core_mapping_at(strand->scene->core, range.start))
            RES_PUSH(strand->guesses) =
                (ResAddressGuess){{step, range, access->kind != RES_ACCESS_LOAD},
                                  access->offset,
                                  differs_from_core(snapshot, access, range)};
    }
    return strand->guesses.count > before;
}

static ResActions *find_order(const ResStrands *strands, unsigned preemption_bound) {
    ResActions *actions = res_actions_new(strands, RES_GUESSED);
    res_order_search(&(ResOrder){.bound = preemption_bound}, &actions->board);
    return actions;
}

/* Whether what the failing thread surely read does not fit. */
static bool is_at_odds(const ResBoard *board) {
    const ResLane *failing = &board->lanes.items[0];
    for (uint32_t i = failing->first; i < failing->first + failing->placed; i++)
        if (board->actions.items[i].excused && !board->actions.items[i].guessed)
            return true;
    return false;
}

ResActions *res_addresses_guess(const ResStrands *strands, unsigned preemption_bound) {
    ResActions *actions = find_order(strands, preemption_bound);
    for (unsigned orders = 1; orders < MAX_ORDERS; orders++) {
        uint32_t known[RES_MAX_STRANDS];
        bool has_more = false;
        for (uint32_t i = 0; i < strands->count; i++) {
            known[i] = strands->strands[i]->guesses.count;
            has_more |= add_revealed(strands->strands[i], actions, i);
        }
        if (!has_more)
            break;
        ResActions *next = find_order(strands, preemption_bound);
        bool is_refuted = is_at_odds(&next->board) && !is_at_odds(&actions->board);
        res_actions_free(is_refuted ? next : actions);
        if (is_refuted) {
            for (uint32_t i = 0; i < strands->count; i++)
                strands->strands[i]->guesses.count = known[i];
            break;
        }
        actions = next;
    }
    return actions;
}

void res_addresses_note(const ResStrand *strand, ResUsage *usage) {
    for (uint32_t i = 0; i < strand->guesses.count; i++) {
        const ResAddressGuess *guess = &strand->guesses.items[i];
        if (res_ranges_overlap(&strand->scene->shared, guess->touch.range))
            res_usage_note(usage, guess->touch.range, guess->touch.writes, guess->has_changed);
    }
}
