#include "analysis/positions.h"
#include "cli/cli.h"

CliStatus cli_rwset(char **argv) {
    g_autofree char *from = NULL;
    g_autofree char *to = NULL;
    g_autofree char *call = NULL;
    gboolean all = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"from", 0, 0, G_OPTION_ARG_STRING, &from, "One end of the range", "POSITION"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &to, "Its other end, by default the core", "POSITION"},
        {"call", 0, 0, G_OPTION_ARG_STRING, &call, "Only the call that runs at POSITION",
         "POSITION"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Also temporaries and the C library's own data",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "One JSON object for each row", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {"FILE", 1, "Lists what a saved suffix read and wrote.", options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    if (!operands || !cli_parse_position("rwset", "--from", from) ||
        !cli_parse_position("rwset", "--to", to) || !cli_parse_position("rwset", "--call", call))
        return CLI_USAGE;
    if (call && (from || to))
        return cli_usage("rwset", "give --call or a range, not both");

    g_auto(CliHistory) history;
    if (!cli_history_init(&history, operands[0]))
        return CLI_FAILED;
    ResRwsetQuery query = {.rows = UINT64_MAX, .with_temporaries = all, .values = RES_LIKELY};
    g_autoptr(GError) error = NULL;
    if (!res_stretch_find(history.suffix, from, to, call, &query.stretch, &error))
        return cli_fail(error);
    const ResReport report = cli_report(json);
    res_report_rwset(&report, history.suffix, query);
    return CLI_DONE;
}
