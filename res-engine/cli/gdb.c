#include "cli/cli.h"

#include <errno.h>
#include <unistd.h>

/* The script that loads the plugin: that of the build tree if the command runs from one. */
static char *find_loader(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (self) {
        g_autofree char *folder = g_path_get_dirname(self);
        g_autofree char *built = g_build_filename(folder, "gdb-plugin", "res-gdb.py", NULL);
        if (g_file_test(built, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&built);
    }
    return g_strdup(RES_PLUGIN_DIR "/res-gdb.py");
}

CliStatus cli_gdb(char **argv) {
    g_autofree char *loader = find_loader();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* -ix takes the path as one argument, and runs before the user's scripts and -ex commands. */
    g_strv_builder_add_many(builder, "gdb", "-ix", loader, NULL);
    g_strv_builder_addv(builder, (const char **)argv + 1);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    execvp(words[0], words);
    cli_warn("cannot run gdb: %s; install it, or put it on the PATH", g_strerror(errno));
    return CLI_FAILED;
}
