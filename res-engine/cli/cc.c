#include "cli/cli.h"

#include <errno.h>
#include <unistd.h>

CliStatus cli_cc(char **argv) {
    g_autofree char *compiler = cli_find_part("breadcrumbs", "res-cc");
    execv(compiler, argv);
    if (errno == ENOENT && argv[1] && g_str_equal(argv[1], "--help")) {
        puts("Usage:\n  res cc COMPILER-ARGUMENTS\n\nCompiles with breadcrumbs, where RES has been "
             "built with LLVM. This one was not.");
        return CLI_DONE;
    }
    if (errno == ENOENT)
        cli_warn(
            "this RES was built without LLVM, which res cc needs; on Debian, install clang and "
            "llvm-dev, and configure again");
    else
        cli_warn("cannot run %s: %s", compiler, g_strerror(errno));
    return CLI_FAILED;
}
