/* res doctor: whether gdb can run the plugin, and what becomes of this machine's cores. */
#include "cli/cli.h"
#include "cli/destination.h"
#include "corefile/text.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *question; /* a gdb command that prints the version */
    unsigned major, minor;
    const char *way_out;
} Requirement;

static const Requirement requirements[] = {
    {"gdb", "printf \"%d.%d\", $_gdb_major, $_gdb_minor", 13, 0, "install gdb 13 or later"},
    {"Python", "python import sys; print('%d.%d' % sys.version_info[:2])", 3, 10,
     "install a gdb that was built with Python 3.10 or later"},
};

G_GNUC_PRINTF(3, 4)
static void say(const char *verdict, const char *topic, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = res_escape(text);
    printf("%-8s %-7s %s\n", verdict, topic, safe);
}

/* What @argv prints, or NULL after saying why it failed. */
static char *ask(const char *const *argv, const char *topic, const char *way_out) {
    g_autofree char *said = NULL;
    g_autofree char *complaint = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    if (g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &said, &complaint,
                     &status, &error) &&
        g_spawn_check_wait_status(status, &error))
        return g_strstrip(g_steal_pointer(&said));
    const char *reason =
        complaint && *g_strstrip(complaint) ? g_strdelimit(complaint, "\n", ' ') : error->message;
    say("problem", topic, "%s; %s", reason, way_out);
    return NULL;
}

static bool check_requirement(const Requirement *needed) {
    const char *const argv[] = {"gdb", "-nx", "-batch", "-ex", needed->question, NULL};
    g_autofree char *version = ask(argv, needed->name, needed->way_out);
    if (!version)
        return false;
    char *end;
    guint64 major = g_ascii_strtoull(version, &end, 10);
    guint64 minor = *end == '.' ? g_ascii_strtoull(end + 1, NULL, 10) : 0;
    if (major < needed->major || (major == needed->major && minor < needed->minor)) {
        say("problem", needed->name, "%s is too old; %s", version, needed->way_out);
        return false;
    }
    g_autofree char *gdb = g_find_program_in_path("gdb");
    say("ok", needed->name, "%s, in %s", version, gdb);
    return true;
}

static bool check_plugin(void) {
    const char *const argv[] = {"/proc/self/exe", "gdb", "-nx", "-batch", "-ex",
                                "help res-synth", NULL};
    g_autofree char *help = ask(argv, "plugin", "install RES again");
    if (help)
        say("ok", "plugin", "res gdb knows res-synth");
    return help;
}

static char *read_setting(const char *name, GError **error) {
    g_autofree char *path = g_build_filename("/proc/sys/kernel", name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, error) ? g_strchomp(text) : NULL;
}

static void check_cores(void) {
    g_autoptr(GError) error = NULL;
    g_autofree char *pattern = read_setting("core_pattern", &error);
    g_autofree char *uses_pid = pattern ? read_setting("core_uses_pid", &error) : NULL;
    if (!uses_pid) {
        say("warning", "cores", "%s; gcore can still dump one", error->message);
        return;
    }
    CliCoreSettings settings = {.pattern = pattern, .uses_pid = !g_str_equal(uses_pid, "0")};
    getrlimit(RLIMIT_CORE, &settings.limit);
    g_autofree char *destination = cli_core_destination(&settings);
    g_autofree char *obstacle = cli_core_obstacle(&settings);
    say("ok", "cores", "go to %s", destination);
    if (obstacle)
        say("warning", "dumping", "%s", obstacle);
    else
        say("ok", "dumping", "ulimit -c does not limit a core");
}

CliStatus cli_doctor(char **argv) {
    g_set_prgname("res doctor");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context,
        "Checks gdb, its Python and the plugin, and says where this machine's cores go and\n"
        "whether ulimit -c limits them. Fails only if res gdb cannot work.");
    g_auto(GStrv) words = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &words, NULL) || words[1])
        return cli_usage(argv[0], "expected no arguments");

    bool works = true;
    for (size_t i = 0; i < G_N_ELEMENTS(requirements) && works; i++)
        works = check_requirement(&requirements[i]);
    works = works && check_plugin();
    check_cores();
    return works ? CLI_DONE : CLI_FAILED;
}
