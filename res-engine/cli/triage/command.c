/* Checks the arguments of `res triage`, and hands them to Python as words of the form NAME=VALUE.
 */
#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The package takes the place of the current folder, which may hold anyone's files. */
static const char START[] = "import sys; sys.path[0] = sys.argv[1]; "
                            "from res.triage.main import main; sys.exit(main(sys.argv[2:]))";

enum { DEFAULT_SECONDS = 15, DEFAULT_MEBIBYTES = 4096 };

typedef struct {
    GStrv cores, binaries, rules;
    char *sysroot, *sarif, *html, *scheduler, *cache;
    char *timeout_text, *memory_text, *jobs_text;
    gboolean json, no_cache;
    double seconds;
    uint64_t mebibytes, jobs;
} Arguments;

static void arguments_deinit(Arguments *given) {
    g_strfreev(given->cores);
    g_strfreev(given->binaries);
    g_strfreev(given->rules);
    char *texts[] = {given->sysroot, given->sarif,        given->html,        given->scheduler,
                     given->cache,   given->timeout_text, given->memory_text, given->jobs_text};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_deinit)

/* GLib takes -j 4, but not -j4, which make has taught everyone. */
static GStrv spell_out_jobs(char **argv) {
    GStrv words = g_strdupv(argv);
    for (size_t i = 0; argv[i] && !g_str_equal(argv[i], "--"); i++) {
        if (g_str_has_prefix(argv[i], "-j") && g_ascii_isdigit(argv[i][2])) {
            g_free(words[i]);
            words[i] = g_strconcat("--jobs=", argv[i] + 2, NULL);
        }
    }
    return words;
}

static bool parse(char **argv, Arguments *given) {
    const GOptionEntry options[] = {
        {"binaries", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given->binaries,
         "Find programs and libraries in DIR, by build ID", "DIR"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &given->sysroot, "Find them under DIR, by path",
         "DIR"},
        {"rules", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given->rules,
         "Let the rules in FILE claim cores", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &given->json, "Report as JSON", NULL},
        {"sarif", 0, 0, G_OPTION_ARG_FILENAME, &given->sarif, "Also write the report as SARIF",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &given->html, "Also write the report as a page",
         "FILE"},
        {"timeout", 0, 0, G_OPTION_ARG_STRING, &given->timeout_text,
         "Give each core S seconds, not 15", "S"},
        {"memory", 0, 0, G_OPTION_ARG_STRING, &given->memory_text,
         "Give each core MIB mebibytes, not 4096", "MIB"},
        {"jobs", 'j', 0, G_OPTION_ARG_STRING, &given->jobs_text,
         "Work on N cores at once, not one for each processor", "N"},
        {"scheduler", 0, 0, G_OPTION_ARG_FILENAME, &given->scheduler,
         "Work on a Dask cluster that shares this storage", "ADDRESS"},
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &given->cache,
         "Keep results in DIR, not in ~/.cache/res/triage", "DIR"},
        {"no-cache", 0, 0, G_OPTION_ARG_NONE, &given->no_cache, "Neither use nor keep results",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    const CliSyntax syntax = {
        "CORE-OR-FOLDER...", CLI_ONE_OR_MORE,
        "Sorts cores into buckets by the cause of their failure, and sets apart those that the\n"
        "hardware may have caused. Folders are searched to any depth.",
        options};
    g_auto(GStrv) words = spell_out_jobs(argv);
    given->cores = cli_parse(words, &syntax);
    if (!given->cores || !cli_parse_seconds("triage", given->timeout_text, &given->seconds) ||
        !cli_parse_count("triage", "--memory", given->memory_text, &given->mebibytes) ||
        !cli_parse_count("triage", "--jobs", given->jobs_text, &given->jobs))
        return false;
    const char *clash = given->jobs && given->scheduler
                            ? "--jobs does not go with --scheduler, whose workers set their own"
                        : given->cache && given->no_cache ? "--cache does not go with --no-cache"
                                                          : NULL;
    if (clash)
        cli_usage("triage", clash);
    return !clash;
}

static void add(GStrvBuilder *words, const char *name, const char *value) {
    g_autofree char *word = g_strconcat(name, "=", value, NULL);
    if (value)
        g_strv_builder_add(words, word);
}

static void add_each(GStrvBuilder *words, const char *name, GStrv values) {
    for (; values && *values; values++)
        add(words, name, *values);
}

static void add_arguments(GStrvBuilder *words, const Arguments *given) {
    g_autofree char *seconds = g_strdup_printf("%g", given->seconds);
    g_autofree char *mebibytes = g_strdup_printf("%" PRIu64, given->mebibytes);
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "res", "triage", NULL);
    add(words, "seconds", seconds);
    add(words, "mebibytes", mebibytes);
    add(words, "jobs", given->jobs_text);
    add(words, "scheduler", given->scheduler);
    add(words, "cache", given->no_cache ? NULL : given->cache ? given->cache : cache);
    add(words, "sysroot", given->sysroot);
    add(words, "json", given->json ? "yes" : NULL);
    add(words, "sarif", given->sarif);
    add(words, "html", given->html);
    add_each(words, "binaries", given->binaries);
    add_each(words, "rules", given->rules);
    add_each(words, "cores", given->cores);
}

/* The folder of the Python package.  A build tree has a link to the plugin among the sources. */
static char *find_package(const char *self) {
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *link = g_build_filename(folder, "gdb-plugin", "res-gdb.py", NULL);
    g_autofree char *loader = realpath(link, NULL);
    return loader ? g_canonicalize_filename("../../python", loader) : g_strdup(RES_PYTHON_DIR);
}

CliStatus cli_triage(char **argv) {
    g_auto(Arguments) given = {.seconds = DEFAULT_SECONDS, .mebibytes = DEFAULT_MEBIBYTES};
    if (!parse(argv, &given))
        return CLI_USAGE;
    g_autoptr(GError) error = NULL;
    g_autofree char *self = g_file_read_link("/proc/self/exe", &error);
    if (!self)
        return cli_fail(error);
    g_autofree char *package = find_package(self);
    const char *chosen = g_getenv("RES_PYTHON"), *python = chosen && *chosen ? chosen : RES_PYTHON;

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, python, "-c", START, package, NULL);
    add(builder, "command", self);
    add_arguments(builder, &given);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    execvp(words[0], words);
    cli_warn("cannot run %s: %s; name Python 3.10 or later in $RES_PYTHON", python,
             g_strerror(errno));
    return CLI_FAILED;
}
