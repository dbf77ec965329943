#include "forward/trial.h"

/* The bytes in which a run that matches may still differ: clocks, and what is derived from them. */
enum { TOLERATED_BYTES = 256 };

/* Runs for one set of choices while secrets keep turning up, and runs in all. */
enum { MAX_RECOVERIES = 10, MAX_RUNS = 48 };

/* A longer run is repeated with other choices only if it came close. */
enum { CHEAP_STEPS = 5000000 };

/* A longer run that matches is repeated only for another folder or length of input. */
enum { POLISHED_STEPS = 50000000 };

static void clear(ResOutcome *outcome) {
    g_clear_pointer(&outcome->guest, res_guest_free);
    res_ranges_deinit(&outcome->difference.memory);
    *outcome = (ResOutcome){0};
}

static bool arrived(const ResOutcome *outcome) {
    return outcome->guest && !outcome->guest->trouble;
}

static bool matches(const ResOutcome *outcome) {
    return arrived(outcome) && !outcome->difference.registers &&
           outcome->difference.bytes <= TOLERATED_BYTES;
}

static bool is_cheap(const ResOutcome *outcome) {
    return outcome->guest->tape.steps <= CHEAP_STEPS;
}

/* A match with fewer differences is more likely to have taken the real steps, so the search for one
 * goes on while runs are short. */
static bool is_settled(const ResTrial *trial) {
    const ResOutcome *best = &trial->best;
    return matches(best) &&
           (!best->difference.bytes || g_get_monotonic_time() > trial->polishing_deadline);
}

static bool is_long_match(const ResOutcome *outcome) {
    return matches(outcome) && outcome->guest->tape.steps > POLISHED_STEPS;
}

/* Lower is better. */
static uint64_t rank(const ResOutcome *outcome) {
    return !outcome->guest ? UINT64_MAX
                           : outcome->difference.bytes + (uint64_t)!matches(outcome) * UINT32_MAX +
                                 (uint64_t)!arrived(outcome) * UINT32_MAX;
}

static void keep_resumable(ResTrial *trial, ResGuest *guest) {
    /* Each is a fifth further than the last, which bounds the copying. */
    ResGuest *copy = !trial->resumable || guest->tape.steps / 6 >= trial->resumable->tape.steps / 5
                         ? res_guest_copy(guest)
                         : NULL;
    if (!copy)
        return;
    g_clear_pointer(&trial->resumable, res_guest_free);
    trial->resumable = copy;
    memcpy(trial->resumable_choices, trial->world.choices, sizeof trial->resumable_choices);
}

static void run_slice(ResTrial *trial, ResGuest *guest) {
    const ResLifeOptions *options = trial->options;
    res_guest_run(guest);
    trial->stopped = g_get_monotonic_time() > trial->deadline ||
                     (options->progress && !options->progress(options->context, guest->tape.steps));
    if (trial->stopped)
        res_guest_give_up(guest, "it was still going when time ran out");
    /* The best run, a checkpoint and the replay may each take as much again. */
    if (res_guest_bytes(guest) >> 20 >= options->memory_mib / 4) {
        res_guest_give_up(guest, "it needed more memory than RES may use");
        trial->stopped = true;
    }
}

static ResOutcome run_once(ResTrial *trial) {
    if (trial->world.learnt || memcmp(trial->resumable_choices, trial->world.choices,
                                      sizeof trial->resumable_choices) != 0)
        g_clear_pointer(&trial->resumable, res_guest_free);
    trial->world.learnt = trial->world.resized = false;
    ResOutcome outcome = {.guest = trial->resumable ? res_guest_copy(trial->resumable)
                                                    : res_guest_new(&trial->world)};
    while (!outcome.guest->over) {
        run_slice(trial, outcome.guest);
        keep_resumable(trial, outcome.guest);
    }
    if (outcome.guest->is_void || (trial->stopped && outcome.guest->trouble))
        outcome.difference.bytes = UINT32_MAX - outcome.guest->tape.steps;
    else
        res_guest_compare(outcome.guest, &outcome.difference);
    trial->stopped |= ++trial->runs == MAX_RUNS;
    return outcome;
}

/* A secret that seemed to be recovered by a run that went astray may be anything. */
static void forget_secrets(ResWorld *world) {
    g_hash_table_remove_all(world->secrets);
    world->learnt = true;
}

static bool try_choices(ResTrial *trial) {
    bool better = false;
    if (!arrived(&trial->best))
        forget_secrets(&trial->world);
    for (unsigned runs = 0; runs < MAX_RECOVERIES &&
                            (!runs || ((trial->world.learnt || trial->world.resized) &&
                                       !is_long_match(&trial->best))) &&
                            !trial->stopped && !is_settled(trial);
         runs++) {
        ResOutcome outcome = run_once(trial);
        /* Of two runs with the same choices, the later one knew more. */
        bool is_repeat =
            !memcmp(trial->best_choices, trial->world.choices, sizeof trial->best_choices);
        if (rank(&outcome) < rank(&trial->best) ||
            (is_repeat && rank(&outcome) == rank(&trial->best))) {
            clear(&trial->best);
            trial->best = outcome;
            memcpy(trial->best_choices, trial->world.choices, sizeof trial->best_choices);
            better = true;
        } else {
            clear(&outcome);
        }
    }
    return better;
}

static bool is_worth_more_runs(const ResTrial *trial) {
    const ResOutcome *best = &trial->best;
    return !trial->stopped && !is_settled(trial) &&
           (is_cheap(best) || arrived(best) || g_hash_table_size(best->guest->files.wanted));
}

static bool is_open(const ResOutcome *best, ResChoice choice) {
    return choice == RES_CHOICE_LOADER_CACHE ? !matches(best)
                                             : choice < RES_CHOICE_STDIN || !is_long_match(best);
}

/* Changes one choice at a time, for as long as that brings a run closer to the core. */
void res_trial_search(ResTrial *trial) {
    ResWorld *world = &trial->world;
    g_autoptr(GHashTable) tried =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_hash_table_add(tried, g_bytes_new(world->choices, sizeof world->choices));
    for (bool better = try_choices(trial); better;) {
        better = false;
        /* The likelier options of every choice come before the rarer ones of any. */
        for (unsigned option = 0; option < RES_MOST_OPTIONS; option++) {
            for (ResChoice choice = 0; choice < RES_CHOICE_COUNT && is_worth_more_runs(trial);
                 choice++) {
                memcpy(world->choices, trial->best_choices, sizeof world->choices);
                world->choices[choice] = (uint8_t)option;
                better |=
                    option < world->options[choice] && is_open(&trial->best, choice) &&
                    g_hash_table_add(tried, g_bytes_new(world->choices, sizeof world->choices)) &&
                    try_choices(trial);
            }
        }
    }
}

bool res_trial_matches(const ResTrial *trial) {
    return matches(&trial->best);
}

ResGuest *res_trial_run_contrary(ResTrial *trial) {
    ResWorld *world = &trial->world;
    const ResTape *tape = &trial->best.guest->tape;
    memcpy(world->choices, trial->best_choices, sizeof world->choices);
    g_clear_pointer(&trial->resumable, res_guest_free);
    forget_secrets(world);
    for (const ResSecretUse *use = tape->secrets.items;
         use < tape->secrets.items + tape->secrets.count; use++)
        res_world_fix_secret(world, &use->used, use->confirmed ? use->used.value : use->used.other);
    /* A missing input may have had another size in the latest run. */
    for (bool is_first = true;; is_first = false) {
        world->resized = false;
        g_autoptr(ResGuest) guest = res_guest_new(world);
        while (!guest->over)
            run_slice(trial, guest);
        if (!is_first || !world->resized)
            return g_steal_pointer(&guest);
    }
}

void res_trial_deinit(ResTrial *trial) {
    g_clear_pointer(&trial->resumable, res_guest_free);
    clear(&trial->best);
    res_world_deinit(&trial->world);
}
