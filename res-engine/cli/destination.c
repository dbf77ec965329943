#include "cli/destination.h"

#include <string.h>

/* The kernel writes no file under a limit smaller than this. */
enum { SMALLEST_CORE = 4096 };

static bool is_piped(const char *pattern) {
    return *pattern == '|';
}

/* Since Linux 6.16. */
static bool is_socket(const char *pattern) {
    return *pattern == '@';
}

static bool has_specifier(const char *pattern, char letter) {
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

static char *describe_handler(const char *command) {
    command += strspn(command, " ");
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    if (g_str_has_suffix(program, "/systemd-coredump"))
        return g_strdup("systemd-coredump; list them with coredumpctl");
    if (g_str_has_suffix(program, "/apport"))
        return g_strdup("apport: reports in /var/crash, and plain cores, where ulimit -c allows, "
                        "in /var/lib/apport/coredump");
    return g_strdup_printf("the program %s; in a container, that is the host's", program);
}

char *cli_core_destination(const CliCoreSettings *settings) {
    const char *pattern = settings->pattern;
    if (is_piped(pattern))
        return describe_handler(pattern + 1);
    if (is_socket(pattern))
        return g_strdup_printf("the server on the socket %s", pattern + strspn(pattern, "@"));
    if (!*pattern && !settings->uses_pid)
        return g_strdup("no file");
    return g_strconcat("the file ", pattern,
                       settings->uses_pid && !has_specifier(pattern, 'p') ? ".PID" : "",
                       *pattern == '/' ? "" : ", in the working folder of the program", NULL);
}

static char *limit_obstacle(struct rlimit limit) {
    if (limit.rlim_cur == RLIM_INFINITY)
        return NULL;
    const char *way_out = limit.rlim_max == RLIM_INFINITY
                              ? "run ulimit -c unlimited"
                              : "root must raise the hard limit, or use gcore";
    if (limit.rlim_cur < SMALLEST_CORE)
        return g_strdup_printf("ulimit -c allows no core; %s", way_out);
    g_autofree char *size = g_format_size_full(limit.rlim_cur, G_FORMAT_SIZE_IEC_UNITS);
    return g_strdup_printf("ulimit -c cuts a core off at %s; %s", size, way_out);
}

char *cli_core_obstacle(const CliCoreSettings *settings) {
    const char *pattern = settings->pattern;
    if (is_socket(pattern))
        return NULL;
    /* The kernel leaves the limit to a handler, which learns of it through %c. */
    if (is_piped(pattern))
        return has_specifier(pattern, 'c') ? limit_obstacle(settings->limit) : NULL;
    if (!*pattern && !settings->uses_pid)
        return g_strdup(
            "kernel.core_pattern is empty; as root, run sysctl kernel.core_pattern=core");
    g_autofree char *folder = g_path_get_dirname(pattern);
    if (*folder == '/' && !strchr(folder, '%') && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return g_strdup_printf("%s does not exist, so no core is written; create it", folder);
    return limit_obstacle(settings->limit);
}
