/* What the commands that question a saved suffix have in common. */
#include "analysis/positions.h"
#include "analysis/style.h"
#include "cli/cli.h"

ResReport cli_report(bool json) {
    return (ResReport){.out = stdout, .json = json, .palette = res_palette_for(stdout)};
}

bool cli_parse_position(const char *command, const char *option, const char *text) {
    if (!text || res_position_is_valid(text))
        return true;
    g_autofree char *problem =
        g_strconcat(option, " needs a position: a number, failure or cause", NULL);
    cli_usage(command, problem);
    return false;
}
