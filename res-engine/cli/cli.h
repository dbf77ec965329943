/* The `res` command.  Each subcommand gets its own name as argv[0], and returns the exit status. */
#pragma once

#include "analysis/report.h"
#include "corefile/warn.h"

typedef enum {
    CLI_DONE,
    CLI_FAILED,
    CLI_USAGE,
    CLI_HARDWARE,
    CLI_STILL_FAILS = CLI_HARDWARE
} CliStatus;

CliStatus cli_cc(char **argv);
CliStatus cli_doctor(char **argv);
CliStatus cli_gdb(char **argv);
CliStatus cli_repro(char **argv);
CliStatus cli_rwset(char **argv);
CliStatus cli_schedule(char **argv);
CliStatus cli_screen(char **argv);
CliStatus cli_suffix(char **argv);
CliStatus cli_synth(char **argv);
CliStatus cli_trace(char **argv);
CliStatus cli_triage(char **argv);
CliStatus cli_triage_core(char **argv);
CliStatus cli_triage_programs(char **argv);
CliStatus cli_unpack(char **argv);
CliStatus cli_why(char **argv);

/* The path of a file that comes with the command: in that @folder of the build tree if the command
 * runs from one, or else as installed.  The caller frees it. */
char *cli_find_part(const char *folder, const char *name);

#define cli_warn(...) res_warn_as("res", __VA_ARGS__)
CliStatus cli_fail(const GError *error);
/* Says what is wrong with the arguments of @command, and where to find help. */
CliStatus cli_usage(const char *command, const char *problem);

enum { CLI_ONE_OR_MORE = G_MAXINT };

typedef struct {
    const char *operands;   /* as --help shows them; the first may be optional, in brackets */
    unsigned operand_count; /* or CLI_ONE_OR_MORE */
    const char *summary;
    const GOptionEntry *options;
} CliSyntax;

/* Returns the operands, or NULL after saying what is wrong. */
GStrv cli_parse(char **argv, const CliSyntax *syntax);
/* Converts @text, if @option was given, to a whole number above 0; or says what is wrong. */
bool cli_parse_count(const char *command, const char *option, const char *text, uint64_t *count);
/* The same for --timeout, and a number of seconds above 0. */
bool cli_parse_seconds(const char *command, const char *text, double *seconds);
/* Says what is wrong unless @text, if @option was given, could be a position. */
bool cli_parse_position(const char *command, const char *option, const char *text);

/* Opens the operands [PROGRAM] CORE, and prints the warnings; or says what is wrong. */
ResCore *cli_open_core(char *const *operands, const char *sysroot);

/* A saved suffix, with the core that it names. */
typedef struct {
    ResCore *core;
    ResCode *code;
    ResSuffix *suffix;
} CliHistory;

/* Says what is wrong if it fails.  Either way, @history is to be cleared. */
bool cli_history_init(CliHistory *history, const char *path);
void cli_history_deinit(CliHistory *history);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliHistory, cli_history_deinit)

/* To standard output, in colour if that is a terminal. */
ResReport cli_report(bool json);
