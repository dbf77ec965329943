#include "testsuite/unit/real_core.h"

#include "testsuite/unit/fake_core.h"

bool real_core_run(const char *folder, const char *script) {
    const char *command[] = {"/bin/sh", "-c", script, NULL};
    int status;
    return g_spawn_sync(folder, (char **)command, NULL,
                        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL,
                        NULL, &status, NULL) &&
           status == 0;
}

const char *real_core_dump(const char *source, const char *flags, const char *command) {
    const char *folder = fake_folder();
    g_autofree char *script = g_strdup_printf(
        "cc -D_GNU_SOURCE -g -O1 -pthread -Wl,--build-id '%s' %s -o program && (%s); test -s core",
        source, flags, command);
    if (!real_core_run(folder, script))
        g_error("no core from: %s", script);
    return folder;
}

ResCore *real_core_open(const char *folder, const ResCoreOptions *options) {
    g_autofree char *program = g_build_filename(folder, "program", NULL);
    g_autofree char *path = g_build_filename(folder, "core", NULL);
    g_autoptr(GError) error = NULL;
    ResCore *core = res_core_open(program, path, options, &error);
    if (error)
        g_error("%s", error->message);
    return core;
}
