#include "analysis/report.h"
#include "cli/cli.h"
#include "suffix/file.h"
#include "x86/x86.h"

CliStatus cli_trace(char **argv) {
    g_autofree char *last = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"last", 0, 0, G_OPTION_ARG_STRING, &last, "Only the N steps nearest the core", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "One JSON object a line, with registers", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "FILE", 1, "Lists the steps of a suffix from `res synth -o` or res-save, newest first.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    ResWindow window = {.newest = 1, .rows = UINT64_MAX};
    if (!operands || !cli_parse_count("trace", "--last", last, &window.rows))
        return CLI_USAGE;

    g_autoptr(GError) error = NULL;
    g_autoptr(ResCore) core = res_suffix_open_core(operands[0], &error);
    if (!core)
        return cli_fail(error);
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    g_autoptr(ResSuffix) suffix = res_suffix_load(code, operands[0], &error);
    if (!suffix)
        return cli_fail(error);
    res_report_steps(&(ResReport){.out = stdout, .json = json}, suffix, window, RES_NEWEST_FIRST);
    return CLI_DONE;
}
