#include "cli/destination.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define NONE RLIM_INFINITY
#define SYSTEMD "|/usr/lib/systemd/systemd-coredump %P %u %g %s %t "

static const struct {
    CliCoreSettings settings;
    const char *destination, *obstacle;
} machines[] = {
    {{"core", false, {NONE, NONE}}, "the file core, in the working folder", NULL},
    {{"core", true, {0, NONE}}, "the file core.PID,", "allows no core; run ulimit -c unlimited"},
    {{"core.%p", true, {0, 0}}, "the file core.%p,", "hard limit"},
    {{"/core.%%p", true, {1 << 20, NONE}}, "the file /core.%%p.PID", "off at 1.0"},
    {{"/dev/null/cores/%e", false, {NONE, NONE}},
     "the file /dev",
     "/dev/null/cores does not exist"},
    {{"/dev/null/%u/core", false, {NONE, NONE}}, "the file /dev", NULL},
    {{"", false, {NONE, NONE}}, "no file", "core_pattern is empty"},
    {{"", true, {NONE, NONE}}, "the file .PID", NULL},
    {{SYSTEMD "%c %h", false, {0, NONE}}, "coredumpctl", "allows no core"},
    {{SYSTEMD "9223372036854775808 %h", false, {0, NONE}}, "coredumpctl", NULL},
    {{"|/usr/share/apport/apport -p%p -c%c", false, {NONE, NONE}}, "/var/crash", NULL},
    {{"| /bin/keep %e", true, {0, 0}}, "the program /bin/keep;", NULL},
    {{"@@/run/cores", true, {0, 0}}, "the socket /run/cores", NULL},
};

static void check_mentions(const char *text, const char *part) {
    if (part ? !text || !strstr(text, part) : text != NULL)
        fail_msg("got \"%s\", expected \"%s\"", text ? text : "", part ? part : "");
}

static void says_where_cores_go(void **state G_GNUC_UNUSED) {
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        g_autofree char *destination = cli_core_destination(&machines[i].settings);
        g_autofree char *obstacle = cli_core_obstacle(&machines[i].settings);
        check_mentions(destination, machines[i].destination);
        check_mentions(obstacle, machines[i].obstacle);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(says_where_cores_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
