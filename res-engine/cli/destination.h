/* Where the kernel puts a core, by the rules of core(5). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>

typedef struct {
    const char *pattern; /* kernel.core_pattern */
    bool uses_pid;       /* kernel.core_uses_pid */
    struct rlimit limit; /* RLIMIT_CORE */
} CliCoreSettings;

/* Where a core goes, and how to get at it.  The caller frees it. */
char *cli_core_destination(const CliCoreSettings *settings);
/* Why a core would be missing or cut short, and the way out; or NULL.  The caller frees it. */
char *cli_core_obstacle(const CliCoreSettings *settings);
