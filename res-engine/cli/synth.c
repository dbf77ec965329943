#include "analysis/place.h"
#include "analysis/plan/refine.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "schedule/synthesis.h"
#include "suffix/file.h"
#include "x86/x86.h"

static ResSuffix *search(ResCode *code, ResSearchLimits limits, double *seconds) {
    CliProgress progress = cli_progress_start("steps back", "keeps them");
    limits.progress = cli_progress_show;
    limits.context = &progress;
    g_autoptr(ResSynthesis) synthesis = res_synthesis_new(code);
    ResSuffix *suffix = res_synthesis_extend(synthesis, &limits);
    *seconds = cli_progress_end(&progress);
    return suffix;
}

static bool parse_preemptions(const char *text, unsigned *limit) {
    guint64 bound = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &bound, NULL)) {
        cli_usage("synth", "--preemptions needs a whole number");
        return false;
    }
    *limit = text ? (unsigned)bound + 1 : 0;
    return true;
}

/* With the @outcome of refining a @plan, if that was asked for. */
static void report(const ResReport *to, ResSuffix *suffix, double seconds, json_t *outcome,
                   const char *plan) {
    if (outcome && to->json) {
        json_t *overview = res_overview_json(suffix);
        json_object_set(overview, "plan", outcome);
        res_report_object(to, overview);
        return;
    }
    res_report_overview(to, suffix, seconds);
    if (outcome)
        res_report_plan(to, outcome, plan);
}

CliStatus cli_synth(char **argv) {
    g_autofree char *output = NULL;
    g_autofree char *timeout = NULL;
    g_autofree char *steps = NULL;
    g_autofree char *memory = NULL;
    g_autofree char *preemptions = NULL;
    g_autofree char *sysroot = NULL;
    g_autofree char *inputs = NULL;
    g_autofree char *from_start = NULL;
    g_autofree char *plan = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Save the suffix in FILE", "FILE"},
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout, "Search for up to S seconds", "S"},
        {"steps", 0, 0, G_OPTION_ARG_STRING, &steps, "Go back up to N steps", "N"},
        {"memory", 0, 0, G_OPTION_ARG_STRING, &memory, "Stop at MIB mebibytes of memory", "MIB"},
        {"preemptions", 0, 0, G_OPTION_ARG_STRING, &preemptions,
         "Let threads be preempted up to N times", "N"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Find libraries under DIR", "DIR"},
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME, &inputs,
         "Find the files that the program read in DIR", "DIR"},
        {"from-start", 0, 0, G_OPTION_ARG_STRING, &from_start,
         "Emulate a short run from its start: auto or never", "WHEN"},
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &plan,
         "Add to FILE what res cc should record next time", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Report as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "[PROGRAM] CORE", 2,
        "Works out the steps that led to CORE. Without --timeout or --steps, it stops soon after\n"
        "the origin of the failing value. Ctrl-C keeps what it has.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    ResSearchLimits limits = {0};
    if (!operands || !cli_parse_seconds("synth", timeout, &limits.seconds) ||
        !cli_parse_count("synth", "--steps", steps, &limits.steps) ||
        !cli_parse_count("synth", "--memory", memory, &limits.memory_mib) ||
        !parse_preemptions(preemptions, &limits.preemption_limit))
        return CLI_USAGE;
    g_autoptr(GError) error = NULL;
    if (!res_synthesis_choose_start(&limits, from_start, inputs, &error))
        return error->code == RES_ERROR_FILE ? cli_fail(error) : cli_usage("synth", error->message);

    g_autoptr(ResCore) core = cli_open_core(operands, sysroot);
    if (!core)
        return CLI_FAILED;
    if (output && !res_suffix_check_destination(core, output, &error))
        return cli_fail(error);

    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    double seconds;
    g_autoptr(ResSuffix) suffix = search(code, limits, &seconds);
    if (output && !res_suffix_save(suffix, output, &error))
        return cli_fail(error);
    g_autoptr(json_t) outcome = plan ? res_refine_plan(suffix, plan, &error) : NULL;
    if (plan && !outcome)
        return cli_fail(error);
    report(&(ResReport){.out = stdout, .json = json}, suffix, seconds, outcome, plan);
    return CLI_DONE;
}
