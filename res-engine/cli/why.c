#include "analysis/why/why.h"
#include "analysis/style.h"
#include "cli/cli.h"

CliStatus cli_why(char **argv) {
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Report as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "FILE", 1,
        "Names the failure that a suffix from `res synth -o` or res-save ends in, and follows the\n"
        "failing value back to its cause.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    if (!operands)
        return CLI_USAGE;

    g_auto(CliHistory) history;
    if (!cli_history_init(&history, operands[0]))
        return CLI_FAILED;
    res_report_why(&(ResReport){.out = stdout, .json = json, .palette = res_palette_for(stdout)},
                   history.suffix);
    return CLI_DONE;
}
