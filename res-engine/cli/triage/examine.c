/* `res triage-core`: all that triage asks about one core, with the core opened once.
 *
 * Standard input has the build ID and the path of each file on offer.  Each stage prints a line of
 * JSON as it ends, so a process that is killed at a limit has still told what it knew. */
#include "cli/triage/triage.h"
#include "corefile/symbols.h"
#include "forward/life.h"
#include "schedule/synthesis.h"
#include "screen/screen.h"
#include "trail/failure.h"
#include "x86/x86.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Shares of the time.  The rest is for checking the history, and explaining it. */
static const double SCREEN_SHARE = 0.2, FIRST_SEARCH_SHARE = 0.1, LIFE_SHARE = 0.4,
                    SEARCH_ENDS_AT = 0.7;

typedef struct {
    GTimer *timer;
    double seconds;
    gint64 mebibytes;
    bool from_start;
    double stage_ends; /* on the timer */
} Limits;

static void tell(json_t *object) {
    res_report_object(&(ResReport){.out = stdout, .json = true}, object);
    fflush(stdout);
}

/* JSON cannot hold every path. */
static json_t *path_json(const char *path) {
    g_autofree char *text = path ? g_uri_escape_string(path, "/", FALSE) : NULL;
    return text ? json_string(text) : json_null();
}

static ResCore *open_core(const char *path, const char *sysroot, GError **error) {
    g_auto(GStrv) items = triage_read_items();
    unsigned count = g_strv_length(items) / 2;
    g_autofree const char **build_ids = g_new0(const char *, count + 1);
    g_autofree const char **paths = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        build_ids[i] = *items[2 * i] ? items[2 * i] : NULL;
        paths[i] = items[2 * i + 1];
    }
    const ResCoreOptions options = {.sysroot = sysroot, .libraries = paths, .build_ids = build_ids};
    return res_core_open(NULL, path, &options, error);
}

/* What needs no history. */
static json_t *survey(ResCode *code) {
    ResCore *core = res_code_core(code);
    json_t *modules = json_array(), *warnings = json_array();
    for (size_t i = 0; i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        json_array_append_new(modules,
                              json_pack("{s:o, s:o, s:s?}", "name", path_json(module->name), "path",
                                        path_json(module->path), "build_id", module->build_id));
    }
    for (const char *const *warning = res_core_warnings(core); *warning; warning++)
        json_array_append_new(warnings, json_string(*warning));
    g_autoptr(ResSuffix) empty = res_suffix_new(code);
    g_auto(ResTrail) trail;
    res_trail_init(&trail, empty);
    const char *name = sigabbrev_np(res_failure_read(code).signal);
    return json_pack("{s:o, s:o, s:o?, s:o, s:b}", "modules", modules, "warnings", warnings,
                     "signal", name ? json_sprintf("SIG%s", name) : NULL, "stack",
                     triage_stack(&trail), "has_lines",
                     res_core_has_lines(core, res_core_module(core, 0)));
}

/* Returns whether the digest of the survey differs from @earlier. */
static bool tell_survey(ResCode *code, const char *earlier) {
    json_t *object = survey(code);
    g_autofree char *text = json_dumps(object, 0);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    json_object_set_new(object, "survey", json_string(digest));
    tell(object);
    return g_strcmp0(digest, earlier) != 0;
}

/* Returns how sure it is that the hardware is at fault; RES_GRADE_COUNT if it is not blamed. */
static ResGrade tell_screening(ResCode *code, const Limits *limits) {
    g_auto(ResScreening) screening =
        res_screen(code, &(ResSearchLimits){.seconds = limits->seconds * SCREEN_SHARE});
    if (screening.is_cut_short)
        tell(json_pack("{s:b}", "unscreened", true));
    if (screening.verdict != RES_VERDICT_HARDWARE)
        return RES_GRADE_COUNT;
    json_t *evidence = json_array();
    for (unsigned i = 0; i < screening.evidence->len; i++)
        json_array_append_new(evidence,
                              json_string(g_array_index(screening.evidence, ResFinding, i).what));
    tell(json_pack("{s:{s:s, s:o}}", "hardware", "grade", res_grade_name(screening.grade),
                   "evidence", evidence));
    return screening.grade;
}

static double time_left(const Limits *limits) {
    return limits->stage_ends - g_timer_elapsed(limits->timer, NULL);
}

static bool has_time(void *limits, uint64_t steps G_GNUC_UNUSED) {
    return time_left(limits) > 0;
}

static void begin_stage(Limits *limits, double share) {
    limits->stage_ends = MIN(g_timer_elapsed(limits->timer, NULL) + limits->seconds * share,
                             limits->seconds * SEARCH_ENDS_AT);
}

static uint64_t mebibytes_for_search(const Limits *limits) {
    return (uint64_t)MAX(limits->mebibytes / 2, 1);
}

static ResSuffix *search(ResSynthesis *synthesis, Limits *limits, double share) {
    begin_stage(limits, share);
    /* Given seconds, a search would go on past the cause.  Without, it has a limit of its own. */
    const ResSearchLimits bare = {
        .memory_mib = mebibytes_for_search(limits), .progress = has_time, .context = limits};
    ResSuffix *suffix = res_synthesis_extend(synthesis, &bare);
    for (uint64_t before = 0; res_suffix_stop(suffix) == RES_STOP_TIMEOUT &&
                              time_left(limits) > 0 && res_suffix_steps(suffix) > before;) {
        before = res_suffix_steps(suffix);
        res_suffix_free(suffix);
        suffix = res_synthesis_extend(synthesis, &bare);
    }
    return suffix;
}

static json_t *explain(ResSuffix *suffix) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    json_t *explanation = triage_explanation(&trail);
    ResStop stop = res_suffix_stop(suffix);
    if (stop == RES_STOP_TIMEOUT || stop == RES_STOP_INTERRUPT || stop == RES_STOP_MEMORY)
        json_object_set_new(explanation, "limit",
                            json_string(stop == RES_STOP_MEMORY ? "memory" : "time"));
    return explanation;
}

static bool is_settled(const json_t *explanation) {
    const json_t *grade = json_object_get(json_object_get(explanation, "cause"), "grade");
    return grade && !g_str_equal(json_string_value(grade), res_grade_name(RES_GUESSED));
}

static ResSuffix *find_life(ResSuffix *backward, Limits *limits) {
    begin_stage(limits, LIFE_SHARE);
    const ResLifeOptions options = {.sysroot =
                                        res_core_sysroot(res_code_core(res_suffix_code(backward))),
                                    .seconds = time_left(limits),
                                    .memory_mib = mebibytes_for_search(limits)};
    return res_life_find(backward, &options, res_suffix_life_notes(backward));
}

/* Going back is the cheaper way, so only a core that it leaves open is run from its start.  So is
 * a suspect: a run that ends in the core clears the hardware. */
static json_t *find_explanation(ResCode *code, Limits *limits, bool is_suspect) {
    g_autoptr(ResSynthesis) synthesis = res_synthesis_new(code);
    bool tries_life = limits->from_start && !res_synthesis_passes(synthesis);
    g_autoptr(ResSuffix) first = search(synthesis, limits, tries_life ? FIRST_SEARCH_SHARE : 1);
    json_auto_t *explanation = explain(first);
    bool is_cut_short = res_suffix_stop(first) == RES_STOP_INTERRUPT;
    if (!tries_life || (is_settled(explanation) && !is_cut_short && !is_suspect))
        return json_incref(explanation);
    g_autoptr(ResSuffix) better = find_life(first, limits);
    if (better && is_suspect)
        tell(json_pack("{s:n}", "hardware"));
    if (!better && is_cut_short)
        better = search(synthesis, limits, 1);
    return better ? explain(better) : json_incref(explanation);
}

CliStatus cli_triage_core(char **argv) {
    /* A run that is killed leaves nothing running, and a fault here adds no core to the fleet's. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* Ctrl-C is for the driver.  Not a session: the kernel would schedule it apart, despite nice.
     */
    setpgid(0, 0);

    g_autoptr(GTimer) timer = g_timer_new();
    Limits limits = {
        .timer = timer, .seconds = RES_DEFAULT_SECONDS, .mebibytes = RES_DEFAULT_MEMORY_MIB};
    g_autofree char *sysroot = NULL;
    g_autofree char *earlier = NULL;
    const GOptionEntry options[] = {
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &limits.seconds, "Aim to end within S", "S"},
        {"mebibytes", 0, 0, G_OPTION_ARG_INT64, &limits.mebibytes, "Aim to stay within N", "N"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Find libraries under DIR", "DIR"},
        {"unless", 0, 0, G_OPTION_ARG_STRING, &earlier, "Stop if the survey has DIGEST", "DIGEST"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands =
        cli_parse(argv, &(CliSyntax){"CORE", 1, "For the use of res triage only.", options});
    if (!operands)
        return CLI_USAGE;

    g_autoptr(GError) error = NULL;
    ResSearchLimits chosen = {0};
    if (!res_synthesis_choose_start(&chosen, NULL, NULL, &error))
        return cli_fail(error);
    limits.from_start = chosen.from_start;
    g_autoptr(ResCore) core = open_core(operands[0], sysroot, &error);
    if (!core)
        return cli_fail(error);
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    if (!tell_survey(code, earlier))
        return CLI_DONE;
    ResGrade blame = tell_screening(code, &limits);
    if (blame != RES_PROVEN)
        tell(find_explanation(code, &limits, blame == RES_LIKELY));
    return CLI_DONE;
}
