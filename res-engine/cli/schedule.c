#include "analysis/schedule/schedule.h"

#include "analysis/place.h"
#include "cli/cli.h"

CliStatus cli_schedule(char **argv) {
    g_autofree char *count = NULL;
    gboolean json = FALSE, dot = FALSE;
    const GOptionEntry options[] = {
        {"count", 0, 0, G_OPTION_ARG_STRING, &count, "List the newest N events, with repeats", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Report everything as one JSON object", NULL},
        {"dot", 0, 0, G_OPTION_ARG_NONE, &dot, "Draw the events for Graphviz", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "FILE", 1, "Shows how the threads of a saved suffix took turns, and what went wrong.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    uint64_t rows = 0;
    if (!operands || !cli_parse_count("schedule", "--count", count, &rows))
        return CLI_USAGE;
    if (json && dot)
        return cli_usage("schedule", "give --json or --dot, not both");

    g_auto(CliHistory) history;
    if (!cli_history_init(&history, operands[0]))
        return CLI_FAILED;
    const ResReport report = cli_report(json);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) findings = res_schedule_findings(&report, history.suffix, &error);
    if (!findings)
        return cli_fail(error);
    if (dot)
        res_report_schedule_graph(&report, findings);
    else
        res_report_schedule(&report, findings, rows);
    return CLI_DONE;
}
