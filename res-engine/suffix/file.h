/* A suffix on disk.  The file names its core and modules, and checks them when it is opened. */
#pragma once

#include "suffix/suffix.h"

/* Writes the whole file or nothing.  Refuses to replace the core, a module or a special file. */
bool res_suffix_save(const ResSuffix *suffix, const char *path, GError **error);
/* Fails if saving would, for what is at @path. */
bool res_suffix_check_destination(const ResCore *core, const char *path, GError **error);
/* Opens the core that the file names, with the modules that it names. */
ResCore *res_suffix_open_core(const char *path, GError **error);
/* Fails unless the file belongs to the core of @code and passes res_suffix_check. */
ResSuffix *res_suffix_load(ResCode *code, const char *path, GError **error);
/* The files of the libraries that the suffix at @path was made with, or NULL. */
GStrv res_suffix_libraries(const char *path, GError **error);
