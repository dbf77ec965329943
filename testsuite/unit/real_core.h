/* Compiles a program, and has it dump a core.  It is part of $(unit_ldadd). */
#pragma once

#include "corefile/core.h"

#define BY_GDB                                                                                     \
    "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'handle SIGSEGV nostop' -ex run -ex "    \
    "'gcore core' --args "

/* Whether the shell's @script succeeds in @folder. */
bool real_core_run(const char *folder, const char *script);
/* Builds "program" in a new folder, where @command must leave "core".  Returns the folder. */
const char *real_core_dump(const char *source, const char *flags, const char *command);
ResCore *real_core_open(const char *folder, const ResCoreOptions *options);
