/* Cores that are not plain files: compressed ones, apport's reports, and coredumpctl's.
 *
 * A core's name is its path; or a number that is no file's name, which is a PID for coredumpctl. */
#pragma once

#include "corefile/image.h"

/* How gdb's processes tell that the file which gdb reads stands for a packed core: "COPY=NAME". */
#define RES_UNPACKED_VARIABLE "RES_UNPACKED"

bool res_is_packed(const char *name);
/* Writes the plain core to @fd.  If the packed one is cut short, so is that. */
bool res_unpack(const char *name, int fd, GError **error);
/* The same, into a temporary file that has no name.  Returns its descriptor, or -1. */
int res_unpack_to_temporary(const char *name, GError **error);
/* Opens a core in any form.  The image's path is the core's full name, which is absolute. */
ResImage *res_image_open_core(const char *name, GError **error);
/* That name.  The caller frees it. */
char *res_full_core_name(const char *name);
