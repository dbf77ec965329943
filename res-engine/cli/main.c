#include "config.h"

#include "cli/cli.h"
#include "suffix/file.h"
#include "x86/x86.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

static const struct {
    const char *name;
    CliStatus (*run)(char **argv);
    const char *operands, *summary; /* NULL for one that only RES itself runs */
} commands[] = {
    {"gdb", cli_gdb, "[GDB-ARGUMENTS]", "Run gdb with res-synth and the other res-* commands"},
    {"synth", cli_synth, "[PROGRAM] CORE", "Work out the steps that led to a core"},
    {"screen", cli_screen, "[PROGRAM] CORE", "Say whether a core is the hardware's fault"},
    {"repro", cli_repro, "[PROGRAM] CORE", "Find inputs and a schedule that crash it again"},
    {"suffix", cli_suffix, "FILE", "Show a saved suffix as a call tree"},
    {"rwset", cli_rwset, "FILE", "List what a saved suffix read and wrote"},
    {"schedule", cli_schedule, "FILE", "Show how threads took turns, and the race or deadlock"},
    {"trace", cli_trace, "FILE", "List the steps of a saved suffix, newest first"},
    {"unpack", cli_unpack, "CORE", "Write out a packed core as a plain one"},
    {"why", cli_why, "FILE", "Explain the failure that a saved suffix ends in"},
    {"triage", cli_triage, "FOLDER...", "Sort many cores into buckets by cause"},
    {"triage-core", cli_triage_core, NULL, NULL},
    {"triage-programs", cli_triage_programs, NULL, NULL},
    {"cc", cli_cc, "ARGUMENTS", "Compile C or C++ with breadcrumbs"},
    {"doctor", cli_doctor, "", "Check gdb, and say where this machine's cores go"},
};

CliStatus cli_fail(const GError *error) {
    cli_warn("%s", error->message);
    return CLI_FAILED;
}

CliStatus cli_usage(const char *command, const char *problem) {
    cli_warn("%s; see res %s --help", problem, command);
    return CLI_USAGE;
}

GStrv cli_parse(char **argv, const CliSyntax *syntax) {
    g_autofree char *name = g_strconcat("res ", argv[0], NULL);
    g_set_prgname(name);

    g_auto(GStrv) operands = NULL;
    const GOptionEntry remaining[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, syntax->operands},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, syntax->summary);
    g_option_context_add_main_entries(context, syntax->options, NULL);
    g_option_context_add_main_entries(context, remaining, NULL);

    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        cli_usage(argv[0], error->message);
        return NULL;
    }
    unsigned count = operands ? g_strv_length(operands) : 0;
    bool first_is_optional = syntax->operands[0] == '[';
    if (syntax->operand_count == CLI_ONE_OR_MORE
            ? !count
            : count > syntax->operand_count || count + first_is_optional < syntax->operand_count) {
        g_autofree char *problem = g_strconcat("expected ", syntax->operands, NULL);
        cli_usage(argv[0], problem);
        return NULL;
    }
    return g_steal_pointer(&operands);
}

bool cli_parse_count(const char *command, const char *option, const char *text, uint64_t *count) {
    if (!text || g_ascii_string_to_unsigned(text, 10, 1, INT64_MAX, count, NULL))
        return true;
    g_autofree char *problem = g_strconcat(option, " needs a whole number above 0", NULL);
    cli_usage(command, problem);
    return false;
}

bool cli_parse_seconds(const char *command, const char *text, double *seconds) {
    if (!text)
        return true;
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    if (!*end && isfinite(*seconds) && *seconds > 0)
        return true;
    cli_usage(command, "--timeout needs a number of seconds above 0");
    return false;
}

ResCore *cli_open_core(char *const *operands, const char *sysroot) {
    const char *program = operands[1] ? operands[0] : NULL, *name = operands[program ? 1 : 0];
    g_autoptr(GError) error = NULL;
    ResCore *core = res_core_open(program, name, &(ResCoreOptions){.sysroot = sysroot}, &error);
    if (!core) {
        cli_fail(error);
        return NULL;
    }
    for (const char *const *warning = res_core_warnings(core); *warning; warning++)
        cli_warn("warning: %s", *warning);
    return core;
}

bool cli_history_init(CliHistory *history, const char *path) {
    g_autoptr(GError) error = NULL;
    *history = (CliHistory){.core = res_suffix_open_core(path, &error)};
    if (history->core) {
        history->code = res_code_new(history->core, res_x86_lift);
        history->suffix = res_suffix_load(history->code, path, &error);
    }
    if (!history->suffix)
        cli_fail(error);
    return history->suffix;
}

void cli_history_deinit(CliHistory *history) {
    g_clear_pointer(&history->suffix, res_suffix_free);
    g_clear_pointer(&history->code, res_code_free);
    g_clear_pointer(&history->core, res_core_free);
}

static void print_help(FILE *out) {
    fputs("Usage: res COMMAND [ARGUMENTS]\n"
          "Reverse debugging from a core dump alone.\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].summary)
            fprintf(out, "  res %-8s %-16s %s\n", commands[i].name, commands[i].operands,
                    commands[i].summary);
    fputs("  res --version\n\n"
          "Start with `res gdb PROGRAM CORE`, then type res-synth and reverse-step.\n"
          "`res COMMAND --help` lists a command's options.\n",
          out);
}

static CliStatus dispatch(char **argv) {
    if (!argv[0]) {
        print_help(stderr);
        return CLI_USAGE;
    }
    if (g_str_equal(argv[0], "--help") || g_str_equal(argv[0], "-h")) {
        print_help(stdout);
        return CLI_DONE;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts("res " PACKAGE_VERSION);
        return CLI_DONE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run(argv);
    cli_warn("%s is not a command; see res --help", argv[0]);
    return CLI_USAGE;
}

static void do_nothing(int signal G_GNUC_UNUSED) {}

int main(int argc G_GNUC_UNUSED, char **argv) {
    /* GLib's help follows the terminal's character set; numbers and messages follow no locale. */
    setlocale(LC_CTYPE, "");
    /* Past ulimit -f a write then fails, and is cleaned up.  gdb would inherit SIG_IGN. */
    signal(SIGXFSZ, do_nothing);
    CliStatus status = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_warn("cannot write to standard output: %s", g_strerror(errno));
        return CLI_FAILED;
    }
    return (int)status;
}
