#include "forward/life.h"

#include "analysis/place.h"
#include "corefile/image.h"
#include "corefile/symbols.h"
#include "forward/contrast.h"
#include "forward/mend.h"
#include "forward/proofs.h"
#include "forward/trial.h"
#include "suffix/suffix_private.h"
#include "x86/abi.h"

/* Emulation is some tens of times slower, and takes several runs. */
static const double SLOWDOWN = 10;

/* The shares of the time by which to have a match, and to have run it a last time.  The rest goes
 * into replaying it. */
static const double RUNS_SHARE = 0.7, CONTRAST_SHARE = 0.9;

/* Each of the next three sets @failure if it fails. */

static bool doubt_inventions(ResTrial *trial, char **failure) {
    ResTape *tape = &trial->best.guest->tape;
    if (!res_tape_has_inventions(tape))
        return true;
    g_autoptr(ResGuest) contrary = res_trial_run_contrary(trial);
    uint64_t steps;
    if (res_tape_contrast(tape, &contrary->tape, &steps))
        return true;
    *failure =
        trial->stopped
            ? g_strdup("it ended like the core, but time ran out for checking it")
            : g_strdup_printf("it ended like the core, but after %s steps or more its way depends "
                              "on a clock or on random bytes that the core does not hold",
                              res_count_text(steps).text);
    return false;
}

static ResSuffix *replay_tape(ResTape *tape, ResCode *code, char **failure) {
    ResConflict conflict;
    for (bool is_mended = false;; is_mended = true) {
        g_autoptr(ResSuffix) life = res_tape_path_suffix(tape, code);
        res_tape_add_facts(tape, life, false);
        bool replays = res_suffix_check(life, &conflict);
        if (life->unknown_stores && !is_mended && res_tape_mend(tape, life))
            continue;
        if (replays && !life->unknown_stores)
            return g_steal_pointer(&life);
        g_autofree char *place = replays || conflict.position || !conflict.in_memory
                                     ? NULL
                                     : res_core_describe(res_code_core(code), conflict.where);
        *failure = place ? g_strdup_printf("it came to the same place, but left another value than "
                                           "the core's at %s; an input may have changed",
                                           place)
                         : g_strdup("it ended like the core, but could not be replayed without the "
                                    "values that were not recovered");
        return NULL;
    }
}

static ResSuffix *make_suffix(ResTrial *trial, ResSuffix *backward, char **failure) {
    ResGuest *guest = trial->best.guest;
    ResTape *tape = &guest->tape;
    if (!doubt_inventions(trial, failure))
        return NULL;
    /* Any other byte that differs must be one that the replay does not know. */
    res_tape_range(tape, RES_FACT_FORGET_MEMORY,
                   (ResRange){guest->stack.start,
                              CLAMP(guest->registers->slots[RES_RSP].value - RES_ABI_RED_ZONE,
                                    guest->stack.start, guest->stack.end)});
    res_tape_range(tape, RES_FACT_FORGET_REGISTERS, (ResRange){RES_GS_BASE, RES_REGISTER_COUNT});
    g_autoptr(ResSuffix) life = replay_tape(tape, res_suffix_code(backward), failure);
    if (!life)
        return NULL;
    g_autoptr(ResSuffix) merged = res_proofs_merge(life, backward);
    ResConflict conflict;
    if (merged) {
        res_tape_add_facts(tape, merged, false);
        res_suffix_borrow_replay(merged, life);
    }
    if (merged && res_suffix_check(merged, &conflict))
        return g_steal_pointer(&merged);
    *failure = g_strdup("it ended like the core, but not by the steps that are proven");
    return NULL;
}

static char *describe_miss(const ResOutcome *best) {
    const ResDifference *difference = &best->difference;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "after %s steps ", res_count_text(best->guest->tape.steps).text);
    if (best->guest->trouble)
        return g_string_free(g_string_append(text, best->guest->trouble), false);
    g_string_append(text, "it came to the same place, but with other values");
    if (difference->registers)
        g_string_append_printf(text, " in %s%s",
                               res_register_name((unsigned)__builtin_ctz(difference->registers)),
                               difference->memory.count ? " and" : "");
    if (difference->memory.count) {
        g_autofree char *first =
            res_core_describe(best->guest->world->core, difference->memory.items[0].start);
        g_string_append_printf(text, " in %s byte%s from %s on",
                               res_count_text(difference->bytes).text,
                               res_plural(difference->bytes), first);
    }
    return g_string_free(text, false);
}

/* The user's own inputs come first. */
static gint by_interest(gconstpointer a, gconstpointer b, gpointer inputs) {
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = g_str_has_prefix(right, inputs) - g_str_has_prefix(left, inputs);
    return order ? order : strcmp(left, right);
}

static GStrv sorted_names(GHashTable *set, const char *inputs) {
    guint count;
    g_autofree gpointer *names = g_hash_table_get_keys_as_array(set, &count);
    g_qsort_with_data(names, (gint)count, sizeof *names, by_interest, (gpointer)inputs);
    return g_strdupv((GStrv)names);
}

static gboolean is_same_file(gpointer path, G_GNUC_UNUSED gpointer value, gpointer other) {
    return res_is_same_file(path, other);
}

static void note_files(ResLifeNotes *notes, ResFiles *files) {
    const ResWorld *world = files->world;
    for (size_t i = 0; i < res_core_module_count(world->core); i++)
        if (res_core_module(world->core, i)->path)
            g_hash_table_foreach_remove(files->used, is_same_file,
                                        (gpointer)res_core_module(world->core, i)->path);
    notes->files = sorted_names(files->used, world->inputs);
    notes->missing = sorted_names(
        !notes->failure || g_hash_table_size(files->wanted) ? files->wanted : files->absent,
        world->inputs);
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
    int64_t now = g_get_monotonic_time();
    double microseconds = MIN(options->seconds, G_MAXINT) * G_USEC_PER_SEC;
    ResTrial trial = {.options = options,
                      .deadline = now + (int64_t)(microseconds * RUNS_SHARE),
                      .polishing_deadline = now + (int64_t)(microseconds * RUNS_SHARE / 2)};
    res_world_init(&trial.world, res_suffix_code(backward), inputs, options->sysroot);
    res_trial_search(&trial);
    trial.deadline = now + (int64_t)(microseconds * CONTRAST_SHARE);
    ResSuffix *suffix = NULL;
    if (res_trial_matches(&trial))
        suffix = make_suffix(&trial, backward, &notes->failure);
    else
        notes->failure = describe_miss(&trial.best);
    notes->differing_bytes = trial.best.guest->trouble ? 0 : trial.best.difference.bytes;
    note_files(notes, &trial.best.guest->files);
    res_trial_deinit(&trial);
    return suffix;
}
