#include "screen/screen.h"
#include "cli/cli.h"
#include "schedule/synthesis.h"
#include "x86/x86.h"

CliStatus cli_screen(char **argv) {
    g_autofree char *timeout = NULL;
    g_autofree char *sysroot = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout, "Give up after S seconds, not 10", "S"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Find libraries under DIR", "DIR"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Report as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {"[PROGRAM] CORE", 2,
                              "Says whether CORE is the hardware's fault: hardware, consistent or "
                              "inconclusive. The exit\n"
                              "status is 3 for hardware.",
                              options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    ResSearchLimits limits = {0};
    if (!operands || !cli_parse_seconds("screen", timeout, &limits.seconds))
        return CLI_USAGE;

    res_synthesis_choose_start(&limits, NULL, NULL, NULL);
    g_autoptr(ResCore) core = cli_open_core(operands, sysroot);
    if (!core)
        return CLI_FAILED;

    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    g_auto(ResScreening) screening = res_screen(code, &limits);
    ResReport report = cli_report(json);
    res_report_screening(&report, core, &screening);
    return screening.verdict == RES_VERDICT_HARDWARE ? CLI_HARDWARE : CLI_DONE;
}
