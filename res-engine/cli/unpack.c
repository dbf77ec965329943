#include "corefile/unpack.h"
#include "cli/cli.h"

#include <unistd.h>

CliStatus cli_unpack(char **argv) {
    const GOptionEntry options[] = {G_OPTION_ENTRY_NULL};
    const CliSyntax syntax = {
        "CORE", 1,
        "Writes a plain core to standard output, for other tools. CORE is a compressed core, an\n"
        "apport report, or a PID that coredumpctl knows.",
        options};
    g_auto(GStrv) operands = cli_parse(argv, &syntax);
    if (!operands)
        return CLI_USAGE;
    if (isatty(STDOUT_FILENO))
        return cli_usage("unpack", "standard output is a terminal, so add > FILE");
    g_autoptr(GError) error = NULL;
    return res_unpack(operands[0], STDOUT_FILENO, &error) ? CLI_DONE : cli_fail(error);
}
