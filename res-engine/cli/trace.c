#include "analysis/report.h"
#include "cli/cli.h"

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

    g_auto(CliHistory) history;
    if (!cli_history_init(&history, operands[0]))
        return CLI_FAILED;
    const ResReport report = cli_report(json);
    res_report_steps(&report, history.suffix, window, RES_NEWEST_FIRST);
    return CLI_DONE;
}
