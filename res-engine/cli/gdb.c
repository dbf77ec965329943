#include "cli/cli.h"
#include "corefile/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

char *cli_find_part(const char *folder, const char *name) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *tree = self ? g_path_get_dirname(self) : NULL;
    g_autofree char *built = tree ? g_build_filename(tree, folder, NULL) : NULL;
    bool is_built = built && g_file_test(built, G_FILE_TEST_IS_DIR);
    return g_build_filename(is_built ? built : RES_PLUGIN_DIR, name, NULL);
}

/* What gdb's arguments name.  Each is an index among them, or 0. */
typedef struct {
    int program, core;
    const char *core_name; /* the end of that argument, which may begin with --core= */
    bool is_live, core_is_option;
} Files;

/* Those of gdb's options that take a value, which is then no operand; and --args. */
enum { OTHER = 'o', PROGRAM = 'e', CORE = 'c', LIVE = 'p', OPERAND = 1 };
#define VALUED(name, meaning)                                                                      \
    { name, required_argument, NULL, meaning }
static const struct option gdb_options[] = {
    VALUED("c", CORE),
    VALUED("core", CORE),
    VALUED("e", PROGRAM),
    VALUED("exec", PROGRAM),
    VALUED("se", PROGRAM),
    VALUED("p", LIVE),
    VALUED("pid", LIVE),
    VALUED("annotate", OTHER),
    VALUED("b", OTHER),
    VALUED("baud", OTHER),
    VALUED("cd", OTHER),
    VALUED("command", OTHER),
    VALUED("D", OTHER),
    VALUED("d", OTHER),
    VALUED("data-directory", OTHER),
    VALUED("directory", OTHER),
    VALUED("early-init-command", OTHER),
    VALUED("early-init-eval-command", OTHER),
    VALUED("eiex", OTHER),
    VALUED("eix", OTHER),
    VALUED("eval-command", OTHER),
    VALUED("ex", OTHER),
    VALUED("i", OTHER),
    VALUED("iex", OTHER),
    VALUED("init-command", OTHER),
    VALUED("init-eval-command", OTHER),
    VALUED("interpreter", OTHER),
    VALUED("ix", OTHER),
    VALUED("l", OTHER),
    VALUED("s", OTHER),
    VALUED("symbols", OTHER),
    VALUED("tty", OTHER),
    VALUED("ui", OTHER),
    VALUED("x", OTHER),
    {"args", no_argument, NULL, LIVE},
    {0},
};

static bool is_core(const char *name) {
    g_autoptr(ResImage) image = res_image_open(name, NULL);
    return (image && image->headers.file.e_type == ET_CORE) || res_is_packed(name);
}

static void note_operand(Files *files, char **argv, int index) {
    if (!files->program && !is_core(argv[index])) {
        files->program = index;
    } else if (!files->core) {
        files->core = index;
        files->core_name = argv[index];
    }
}

static Files find_files(char **argv) {
    Files files = {0};
    int count = (int)g_strv_length(argv), option;
    opterr = 0;
    /* With the dash, operands come in their turn, and nothing is reordered. */
    while (!files.is_live &&
           (option = getopt_long_only(count, argv, "-", gdb_options, NULL)) != -1) {
        files.is_live = option == LIVE;
        if (option == OPERAND)
            note_operand(&files, argv, optind - 1);
        if (option == PROGRAM)
            files.program = optind - 1;
        if (option == CORE)
            files = (Files){files.program, optind - 1, optarg, .core_is_option = true};
    }
    while (!files.is_live && optind < count)
        note_operand(&files, argv, optind++);
    return files;
}

/* A file that gdb can read, and that lasts as long as gdb does; or NULL. */
static char *plain_core(const char *name, GError **error) {
    bool is_packed = res_is_packed(name);
    /* gdb 18 takes a backslash in this argument for an escape, and gdb 13 does not. */
    int fd = is_packed            ? res_unpack_to_temporary(name, error)
             : strchr(name, '\\') ? open(name, O_PATH)
                                  : -1;
    if (fd < 0)
        return is_packed ? NULL : g_strdup(name);
    fcntl(fd, F_SETFD, 0);
    char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    g_autofree char *full_name = res_full_core_name(name);
    g_autofree char *both = g_strconcat(path, "=", full_name, NULL);
    g_setenv(RES_UNPACKED_VARIABLE, both, TRUE);
    return path;
}

/* Only gdb's settings say where else to look, and whether to download.  So a program that is not at
 * hand is left for res-synth to find. */
static void add_program_of(const char *path, GStrvBuilder *builder) {
    g_autofree char *servers = g_strdup(g_getenv("DEBUGINFOD_URLS"));
    g_unsetenv("DEBUGINFOD_URLS");
    g_autoptr(ResCore) core = res_core_open(NULL, path, NULL, NULL);
    if (servers)
        g_setenv("DEBUGINFOD_URLS", servers, TRUE);
    if (core)
        g_strv_builder_add_many(builder, "-se", res_core_module(core, 0)->path, NULL);
}

/* Adds gdb's arguments, with a plain core for a packed one, and the program if it was left out. */
static bool add_arguments(char **argv, GStrvBuilder *builder, GError **error) {
    Files files = find_files(argv);
    if (files.is_live || !files.core) {
        g_strv_builder_addv(builder, (const char **)argv + 1);
        return true;
    }
    g_autofree char *path = plain_core(files.core_name, error);
    if (!path || !res_core_check_for_gdb(path, error))
        return false;
    if (!files.program)
        add_program_of(path, builder);
    if (!files.core_is_option)
        g_strv_builder_add_many(builder, "-c", path, NULL);
    for (int i = 1; argv[i]; i++) {
        if (i != files.core) {
            g_strv_builder_add(builder, argv[i]);
        } else if (files.core_is_option) {
            g_autofree char *word =
                g_strdup_printf("%.*s%s", (int)(files.core_name - argv[i]), argv[i], path);
            g_strv_builder_add(builder, word);
        }
    }
    return true;
}

CliStatus cli_gdb(char **argv) {
    g_autofree char *loader = cli_find_part("gdb-plugin", "res-gdb.py");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* -ix takes the path as one argument, and runs before the user's scripts and -ex commands. */
    g_strv_builder_add_many(builder, "gdb", "-ix", loader, NULL);
    g_autoptr(GError) error = NULL;
    if (!add_arguments(argv, builder, &error))
        return cli_fail(error);
    /* The plugin runs `res unpack` for the core of a saved suffix. */
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (self)
        g_setenv("RES_COMMAND", self, TRUE);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    execvp(words[0], words);
    cli_warn("cannot run gdb: %s; install it, or put it on the PATH", g_strerror(errno));
    return CLI_FAILED;
}
