#include "corefile/warn.h"

#include "corefile/text.h"

#include <stdio.h>

void res_warn_as(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = res_escape(message);
    fprintf(stderr, "%s: %s\n", command, safe);
}
