#include "analysis/positions.h"
#include "cli/cli.h"

CliStatus cli_suffix(char **argv) {
    g_autofree char *from = NULL;
    g_autofree char *count = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"from", 0, 0, G_OPTION_ARG_STRING, &from, "List back from POSITION", "POSITION"},
        {"count", 0, 0, G_OPTION_ARG_STRING, &count, "List N rows, not 20", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "One JSON object for each row", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {"FILE", 1, "Shows a saved suffix as a call tree, oldest first.",
                              options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    ResTreeWindow window = {
        .rows = RES_SCREENFUL, .values = RES_LIKELY, .is_of_one_thread = from, .way = "--from"};
    if (!operands || !cli_parse_count("suffix", "--count", count, &window.rows) ||
        !cli_parse_position("suffix", "--from", from))
        return CLI_USAGE;

    g_auto(CliHistory) history;
    if (!cli_history_init(&history, operands[0]))
        return CLI_FAILED;
    g_autoptr(GError) error = NULL;
    if (from && !res_position_find(history.suffix, from, &window.focus, &error))
        return cli_fail(error);
    window.marked = window.focus;
    const ResReport report = cli_report(json);
    res_report_tree(&report, history.suffix, window);
    return CLI_DONE;
}
