#include "forward/life.h"

#include "corefile/symbols.h"
#include "forward/compare.h"
#include "forward/mend.h"
#include "forward/proofs.h"
#include "suffix/suffix_private.h"

#include <inttypes.h>

/* Emulation is some tens of times slower, and takes several runs. */
static const double SLOWDOWN = 10;

/* The share of the time for emulating.  The rest goes into replaying the result. */
static const double RUNS_SHARE = 0.7;

/* The bytes in which a run that matches may still differ: clocks, and what is derived from them. */
enum { TOLERATED_BYTES = 256 };

/* Runs for one set of choices while secrets keep turning up, and runs in all. */
enum { MAX_RECOVERIES = 10, MAX_RUNS = 48 };

/* A longer run is repeated with other choices only if it came close. */
enum { CHEAP_STEPS = 5000000 };

/* A longer run that matches is taken as it is. */
enum { POLISHED_STEPS = 50000000 };

typedef struct {
    ResGuest *guest;
    ResDifference difference;
} Outcome;

typedef struct {
    ResWorld world;
    const ResLifeOptions *options;
    int64_t deadline, polishing_deadline; /* in microseconds */
    bool stopped;
    unsigned runs;
    /* A late point on which no choice but the folder has a bearing, for as long as the world learns
     * nothing; or NULL. */
    ResGuest *resumable;
    uint8_t resumable_folder;
    Outcome best;
    uint8_t best_choices[RES_CHOICE_COUNT];
} Trial;

static void clear(Outcome *outcome) {
    g_clear_pointer(&outcome->guest, res_guest_free);
    res_ranges_deinit(&outcome->difference.memory);
    *outcome = (Outcome){0};
}

static bool arrived(const Outcome *outcome) {
    return outcome->guest && !outcome->guest->trouble;
}

static bool matches(const Outcome *outcome) {
    return arrived(outcome) && !outcome->difference.registers &&
           outcome->difference.bytes <= TOLERATED_BYTES;
}

static bool is_cheap(const Outcome *outcome) {
    return outcome->guest->tape.steps <= CHEAP_STEPS;
}

/* A match with fewer differences is more likely to have taken the real steps, so the search for one
 * goes on while runs are short. */
static bool is_settled(const Trial *trial) {
    const Outcome *best = &trial->best;
    return matches(best) && (!best->difference.bytes || best->guest->tape.steps > POLISHED_STEPS ||
                             g_get_monotonic_time() > trial->polishing_deadline);
}

/* Lower is better. */
static uint64_t rank(const Outcome *outcome) {
    return !outcome->guest ? UINT64_MAX
                           : outcome->difference.bytes + (uint64_t)!matches(outcome) * UINT32_MAX +
                                 (uint64_t)!arrived(outcome) * UINT32_MAX;
}

static void keep_resumable(Trial *trial, ResGuest *guest) {
    /* Each is a fifth further than the last, which bounds the copying. */
    ResGuest *copy = !trial->resumable || guest->tape.steps / 6 >= trial->resumable->tape.steps / 5
                         ? res_guest_copy(guest)
                         : NULL;
    if (!copy)
        return;
    g_clear_pointer(&trial->resumable, res_guest_free);
    trial->resumable = copy;
    trial->resumable_folder = trial->world.choices[RES_CHOICE_FOLDER];
}

static Outcome run_once(Trial *trial) {
    if (trial->world.learnt || trial->resumable_folder != trial->world.choices[RES_CHOICE_FOLDER])
        g_clear_pointer(&trial->resumable, res_guest_free);
    trial->world.learnt = trial->world.resized = false;
    Outcome outcome = {.guest = trial->resumable ? res_guest_copy(trial->resumable)
                                                 : res_guest_new(&trial->world)};
    const ResLifeOptions *options = trial->options;
    while (!outcome.guest->over) {
        res_guest_run(outcome.guest);
        keep_resumable(trial, outcome.guest);
        trial->stopped =
            g_get_monotonic_time() > trial->deadline ||
            (options->progress && !options->progress(options->context, outcome.guest->tape.steps));
        if (trial->stopped)
            res_guest_give_up(outcome.guest, "it was still going when time ran out");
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

static bool try_choices(Trial *trial) {
    bool better = false;
    if (!arrived(&trial->best))
        forget_secrets(&trial->world);
    for (unsigned runs = 0;
         runs < MAX_RECOVERIES && (!runs || trial->world.learnt || trial->world.resized) &&
         !trial->stopped && !is_settled(trial);
         runs++) {
        Outcome outcome = run_once(trial);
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

static bool is_worth_more_runs(const Trial *trial) {
    const Outcome *best = &trial->best;
    return !trial->stopped && !is_settled(trial) &&
           (is_cheap(best) || arrived(best) || g_hash_table_size(best->guest->files.wanted));
}

/* Changes one choice at a time, for as long as that brings a run closer to the core. */
static void search(Trial *trial) {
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
                    option < world->options[choice] &&
                    g_hash_table_add(tried, g_bytes_new(world->choices, sizeof world->choices)) &&
                    try_choices(trial);
            }
        }
    }
}

/* NULL unless it replays with every store in its place. */
static ResSuffix *replay_tape(ResTape *tape, ResCode *code) {
    for (bool is_mended = false;; is_mended = true) {
        g_autoptr(ResSuffix) life = res_tape_path_suffix(tape, code);
        res_tape_add_facts(tape, life, false);
        ResConflict conflict;
        bool replays = res_suffix_check(life, &conflict);
        if (!life->unknown_stores || is_mended || !res_tape_mend(tape, life))
            return replays && !life->unknown_stores ? g_steal_pointer(&life) : NULL;
    }
}

static ResSuffix *make_suffix(Outcome *outcome, ResSuffix *backward) {
    ResTape *tape = &outcome->guest->tape;
    for (size_t i = 0; i < outcome->difference.memory.count; i++)
        res_tape_range(tape, RES_FACT_FORGET_MEMORY, outcome->difference.memory.items[i]);
    res_tape_range(tape, RES_FACT_FORGET_REGISTERS, (ResRange){RES_GS_BASE, RES_REGISTER_COUNT});
    g_autoptr(ResSuffix) life = replay_tape(tape, res_suffix_code(backward));
    g_autoptr(ResSuffix) merged = life ? res_proofs_merge(life, backward) : NULL;
    if (!merged)
        return NULL;
    res_tape_add_facts(tape, merged, false);
    res_suffix_borrow_replay(merged, life);
    ResConflict conflict;
    return res_suffix_check(merged, &conflict) ? g_steal_pointer(&merged) : NULL;
}

static gint by_name(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GStrv sorted_names(GHashTable *set) {
    guint count;
    g_autofree gpointer *names = g_hash_table_get_keys_as_array(set, &count);
    qsort(names, count, sizeof *names, by_name);
    return g_strdupv((GStrv)names);
}

static gboolean is_same_file(gpointer path, G_GNUC_UNUSED gpointer value, gpointer other) {
    struct stat a, b;
    return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static char *describe_failure(const Outcome *best) {
    uint64_t steps = best->guest->tape.steps;
    if (best->guest->trouble)
        return g_strdup_printf("after %" PRIu64 " steps %s", steps, best->guest->trouble);
    if (matches(best))
        return g_strdup("it ended like the core, but not by the steps that are proven");
    const ResDifference *difference = &best->difference;
    g_autofree char *first =
        difference->memory.count
            ? res_core_describe(best->guest->world->core, difference->memory.items[0].start)
            : NULL;
    return g_strdup_printf("after %" PRIu64
                           " steps it came to the same place, but %d registers and %" PRIu64
                           " bytes differed%s%s",
                           steps, __builtin_popcount(difference->registers), difference->bytes,
                           first ? ", the first at " : "", first ? first : "");
}

ResSuffix *res_life_find(ResSuffix *backward, const ResLifeOptions *options, ResLifeNotes *notes) {
    ResCore *core = res_code_core(res_suffix_code(backward));
    double used = res_core_process(core)->user_seconds;
    if (used * SLOWDOWN > options->seconds) {
        notes->failure = g_strdup_printf("the process had run for too long, %.1f s", used);
        return NULL;
    }
    g_autofree char *inputs = options->inputs ? g_canonicalize_filename(options->inputs, NULL)
                                              : g_path_get_dirname(res_core_path(core));
    Trial trial = {.options = options,
                   .deadline = g_get_monotonic_time() + (int64_t)(MIN(options->seconds, G_MAXINT) *
                                                                  RUNS_SHARE * G_USEC_PER_SEC)};
    trial.polishing_deadline = (g_get_monotonic_time() + trial.deadline) / 2;
    res_world_init(&trial.world, res_suffix_code(backward), inputs, options->sysroot);
    search(&trial);
    g_clear_pointer(&trial.resumable, res_guest_free);
    ResSuffix *suffix = matches(&trial.best) ? make_suffix(&trial.best, backward) : NULL;
    ResFiles *files = &trial.best.guest->files;
    for (size_t i = 0; i < res_core_module_count(core); i++)
        if (res_core_module(core, i)->path)
            g_hash_table_foreach_remove(files->used, is_same_file,
                                        (gpointer)res_core_module(core, i)->path);
    notes->files = sorted_names(files->used);
    notes->missing =
        sorted_names(suffix || g_hash_table_size(files->wanted) ? files->wanted : files->absent);
    notes->differing_bytes = trial.best.difference.bytes;
    notes->failure = suffix ? NULL : describe_failure(&trial.best);
    clear(&trial.best);
    res_world_deinit(&trial.world);
    return suffix;
}
