#include "analysis/reproduction.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "x86/x86.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

static const double DEFAULT_SECONDS = 60;

typedef struct {
    const char *output, *inputs, *sysroot;
    double seconds;
    bool json;
} Request;

/* Returns the seconds that it took. */
static double search(ResReproduction *reproduction, const ResCrash *crash, ResReproOptions options,
                     double seconds, const ResReproduction *earlier) {
    CliProgress progress = cli_progress_start("emulated runs", "says how close they came");
    options.deadline = g_get_monotonic_time() + (int64_t)(MIN(seconds, G_MAXINT) * G_USEC_PER_SEC);
    options.progress = cli_progress_show;
    options.context = &progress;
    res_reproduction_init(reproduction, crash, &options, earlier);
    return cli_progress_end(&progress);
}

/* Before the search, so that its result is not lost. */
static bool check_output(const char *path, GError **error) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (folder ? g_dir_read_name(folder) != NULL : g_file_test(path, G_FILE_TEST_EXISTS))
        return res_fail(error, RES_ERROR_FILE, "%s is in the way; give -o a new or empty folder",
                        path);
    if (!folder && (g_mkdir_with_parents(path, 0777) || g_rmdir(path)))
        return res_fail(error, RES_ERROR_FILE, "cannot make %s: %s", path, g_strerror(errno));
    return !folder || !access(path, W_OK) ||
           res_fail(error, RES_ERROR_FILE, "cannot write to %s: %s", path, g_strerror(errno));
}

static char *name_unused(const char *output) {
    char *path = g_build_filename(output, "fixed", NULL);
    for (unsigned number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
        g_free(path);
        path = g_strdup_printf("%s/fixed-%u", output, number);
    }
    return path;
}

static CliStatus validate(const Request *request, const ResReproAttempt *original, ResCore *fixed) {
    const ResStage *stage = original->reproduction->stage;
    g_autoptr(ResCode) code = res_code_new(fixed, res_x86_lift);
    g_autoptr(ResCrash) crash = res_crash_translate(stage->crash, code);
    g_autofree char *output = name_unused(request->output);
    g_autofree char *folder = g_canonicalize_filename(output, NULL);
    g_autofree char *script = g_build_filename(output, "run", NULL);
    g_auto(ResReproduction) reproduction = {0};
    const ResReproOptions options = {
        .folder = folder, .inputs = stage->options.folder, .sysroot = request->sysroot};
    double seconds =
        search(&reproduction, crash, options, request->seconds, original->reproduction);
    g_autoptr(GError) error = NULL;
    if (reproduction.found && !res_plan_write(&reproduction, &error))
        return cli_fail(error);
    ResReport report = cli_report(request->json);
    res_report_reproduction(
        &report, original,
        &(ResReproAttempt){&reproduction, reproduction.found ? script : NULL, seconds});
    return reproduction.found ? CLI_STILL_FAILS : reproduction.was_blocked ? CLI_FAILED : CLI_DONE;
}

static bool has_only_given_files(const ResReproduction *reproduction) {
    g_autoptr(GArray) inputs = res_plan_inputs(reproduction);
    for (guint i = 0; i < inputs->len; i++) {
        const ResPlannedInput *input = &g_array_index(inputs, ResPlannedInput, i);
        if (input->name && input->content.bytes && input->content.source != RES_FROM_GIVEN)
            return false;
    }
    return true;
}

static CliStatus reproduce(const Request *request, ResCore *core, const char *fixed_path) {
    g_autoptr(GError) error = NULL;
    bool is_written = fixed_path && res_plan_exists(request->output);
    if (!is_written && !check_output(request->output, &error))
        return cli_fail(error);
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    g_autoptr(ResCrash) crash = res_crash_new(code, &error);
    g_autoptr(ResCore) fixed =
        crash && fixed_path ? res_core_transplant(core, fixed_path, &error) : NULL;
    if (error)
        return cli_fail(error);

    g_autofree char *folder = g_canonicalize_filename(request->output, NULL);
    g_autofree char *inputs = g_canonicalize_filename(is_written ? folder : request->inputs, NULL);
    g_autofree char *script = g_build_filename(request->output, "run", NULL);
    g_auto(ResReproduction) reproduction = {0};
    const ResReproOptions options = {
        .folder = folder, .inputs = inputs, .sysroot = request->sysroot};
    double seconds = search(&reproduction, crash, options, request->seconds, NULL);
    if (reproduction.found && !is_written && !res_plan_write(&reproduction, &error))
        return cli_fail(error);
    if (reproduction.found && is_written && !has_only_given_files(&reproduction)) {
        cli_warn("the inputs in %s do not reproduce this core; give -o a new folder",
                 request->output);
        return CLI_FAILED;
    }
    const ResReproAttempt attempt = {&reproduction, reproduction.found ? script : NULL, seconds};
    if (reproduction.found && fixed)
        return validate(request, &attempt, fixed);
    ResReport report = cli_report(request->json);
    res_report_reproduction(&report, &attempt, NULL);
    return reproduction.found ? CLI_DONE : CLI_FAILED;
}

CliStatus cli_repro(char **argv) {
    g_autofree char *output = NULL;
    g_autofree char *timeout = NULL;
    g_autofree char *inputs = NULL;
    g_autofree char *fixed = NULL;
    g_autofree char *sysroot = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the inputs and run into DIR",
         "DIR"},
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout, "Give up after S seconds, not 60", "S"},
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME, &inputs,
         "Start from the files, and the file stdin, in DIR", "DIR"},
        {"fixed", 0, 0, G_OPTION_ARG_FILENAME, &fixed,
         "Then look for the same failure in this build", "PROGRAM"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Find libraries under DIR", "DIR"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Report as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "[PROGRAM] CORE", 2,
        "Finds inputs and a schedule of threads that make the program fail as in CORE, by "
        "emulation\n"
        "alone. DIR/run plays them back on the real program, and DIR/run --gdb does so under gdb.\n"
        "The exit status is 3 if the build given by --fixed still fails.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    Request request = {output, inputs, sysroot, DEFAULT_SECONDS, json};
    if (!operands || !cli_parse_seconds("repro", timeout, &request.seconds))
        return CLI_USAGE;
    if (!output || !*output)
        return cli_usage("repro", "-o DIR is missing");
    if (inputs && !g_file_test(inputs, G_FILE_TEST_IS_DIR)) {
        cli_warn("%s is not a folder; give --inputs the program's working directory", inputs);
        return CLI_FAILED;
    }
    g_autoptr(ResCore) core = cli_open_core(operands, sysroot);
    g_autoptr(GError) error = NULL;
    g_autofree char *empty = core && !inputs ? g_dir_make_tmp("res-repro-XXXXXX", &error) : NULL;
    if (!core || error)
        return error ? cli_fail(error) : CLI_FAILED;
    request.inputs = inputs ? inputs : empty;

    CliStatus status = reproduce(&request, core, fixed);
    if (empty)
        g_rmdir(empty);
    return status;
}
