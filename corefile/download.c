/* Files from the debuginfod servers that $DEBUGINFOD_URLS names. */
#include "corefile/private.h"
#include "corefile/text.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The library would wait for 90 s, three times over. */
#define DEFAULT_TIMEOUT_SECONDS "30"
/* Often enough to look alive, and a file from the cache shows no progress at all. */
static const double PROGRESS_SECONDS = 0.2;

typedef struct {
    const char *what;
    GTimer *timer;
    double shown_at; /* or 0 */
} Progress;

static int show_progress(debuginfod_client *client, long done, long total) {
    Progress *progress = debuginfod_get_user_data(client);
    double seconds = g_timer_elapsed(progress->timer, NULL);
    if (seconds < progress->shown_at + PROGRESS_SECONDS || !isatty(STDERR_FILENO))
        return 0;
    fprintf(stderr, "\rDownloading %s: ", progress->what);
    if (total > 0)
        fprintf(stderr, "%.0f%% after ", 100.0 * (double)done / (double)total);
    fprintf(stderr, "%.0f s\033[K", seconds);
    progress->shown_at = seconds;
    return 0;
}

static debuginfod_client *begin(void) {
    g_setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, DEFAULT_TIMEOUT_SECONDS, FALSE);
    g_setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", FALSE);
    debuginfod_client *client = debuginfod_begin();
    if (client)
        debuginfod_set_progressfn(client, show_progress);
    return client;
}

bool res_core_can_download(const ResCore *core) {
    const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && *urls && !core->servers_failed;
}

ResImage *res_core_download(ResCore *core, ResDownload kind, const char *build_id,
                            const char *name) {
    debuginfod_client *client = res_core_can_download(core) ? begin() : NULL;
    if (!client)
        return NULL;
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *safe = res_escape(base);
    g_autofree char *what =
        g_strconcat(kind == RES_DOWNLOAD_DEBUG ? "the debug file of " : "", safe, NULL);
    g_autoptr(GTimer) timer = g_timer_new();
    Progress progress = {what, timer, 0};
    debuginfod_set_user_data(client, &progress);
    g_autofree char *path = NULL;
    int fd = (kind == RES_DOWNLOAD_DEBUG ? debuginfod_find_debuginfo : debuginfod_find_executable)(
        client, (const unsigned char *)build_id, 0, &path);
    debuginfod_end(client);
    if (progress.shown_at > 0)
        fputs("\r\033[K", stderr);
    if (fd >= 0) {
        close(fd);
        g_autoptr(ResImage) image = res_image_open(path, NULL);
        return image && g_strcmp0(image->build_id, build_id) == 0 ? g_steal_pointer(&image) : NULL;
    }
    /* One wait is enough: a core can have hundreds of modules. */
    if (fd != -ENOENT) {
        core->servers_failed = true;
        res_core_warn(core,
                      "debuginfod did not deliver %s (%s), and is not asked again; "
                      "check DEBUGINFOD_URLS, or raise DEBUGINFOD_TIMEOUT",
                      what, fd == -ETIME ? "timed out" : g_strerror(-fd));
    }
    return NULL;
}
