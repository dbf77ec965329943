#include "breadcrumbs/cc.h"
#include "breadcrumbs/profile.h"

#include <locale.h>

enum { FAILED = 1, USAGE = 2 };

static const char *const branch_names[] = {"none", "all", "static", "dynamic", "combined"};

/* Returns what is wrong, or NULL. */
static const char *choose_branches(Recipe *recipe, const char *name, bool planned, bool profiled) {
    if (!name)
        name = profiled ? "combined" : planned ? "none" : "all";
    while (!g_str_equal(name, branch_names[recipe->branches]))
        if (++recipe->branches == G_N_ELEMENTS(branch_names))
            return "--branches needs all, static, dynamic, combined or none";
    if (profiled != (recipe->branches >= BRANCHES_DYNAMIC))
        return "--branches dynamic and combined need --profile, and no others take it";
    return NULL;
}

/* Options of its own come first, so that none of clang's can be taken for one. */
static char **end_of_options(char **argv, const GOptionEntry *options) {
    for (argv++; *argv; argv++) {
        const GOptionEntry *option = options;
        size_t length = strcspn(*argv, "=");
        while (option->long_name &&
               !(g_str_has_prefix(*argv, "--") && length == 2 + strlen(option->long_name) &&
                 g_str_has_prefix(*argv + 2, option->long_name)))
            option++;
        if (!option->long_name && !g_str_equal(*argv, "--help"))
            break;
        argv +=
            option->long_name && option->arg != G_OPTION_ARG_NONE && !(*argv)[length] && argv[1];
    }
    return argv;
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    setlocale(LC_CTYPE, "");
    g_set_prgname("res cc");
    g_autofree char *branches = NULL;
    g_autofree char *plan_path = NULL;
    g_autofree char *profile_path = NULL;
    gboolean system_calls = FALSE, trains = FALSE;
    const GOptionEntry options[] = {
        {"branches", 0, 0, G_OPTION_ARG_STRING, &branches,
         "Record all, static, dynamic, combined or none", "WHICH"},
        {"syscalls", 0, 0, G_OPTION_ARG_NONE, &system_calls, "Record the results of system calls",
         NULL},
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &plan_path, "Record what res synth --plan asked for",
         "FILE"},
        {"train", 0, 0, G_OPTION_ARG_NONE, &trains,
         "Build a program that writes a profile to $RES_PROFILE", NULL},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &profile_path,
         "Choose the branches by a training run", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("COMPILER-ARGUMENTS");
    g_option_context_set_summary(
        context, "Compiles and links C or C++ as clang does, and adds breadcrumbs: a record, kept\n"
                 "in the process's memory, of the way that it went. These options come first.");
    g_option_context_add_main_entries(context, options, NULL);

    char **arguments = end_of_options(argv, options);
    g_auto(GStrv) own = g_new0(char *, arguments - argv + 1);
    for (char **word = argv; word < arguments; word++)
        own[word - argv] = g_strdup(*word);
    g_autoptr(GError) error = NULL;
    Recipe recipe = {0};
    const char *problem = g_option_context_parse_strv(context, &own, &error)
                              ? choose_branches(&recipe, branches, plan_path, profile_path)
                              : error->message;
    if (!problem && trains && (branches || plan_path || profile_path || system_calls))
        problem = "--train takes no other option";
    if (problem) {
        cc_warn("%s; see res cc --help", problem);
        return USAGE;
    }

    g_autoptr(ResPlan) plan = plan_path ? res_plan_load(plan_path, &error) : NULL;
    g_autoptr(GHashTable) profile =
        profile_path && !error ? cc_profile_load(profile_path, &error) : NULL;
    if (error) {
        cc_warn("%s", error->message);
        return FAILED;
    }
    recipe = (Recipe){recipe.branches, system_calls, trains, plan, plan_path, profile};
    return cc_drive(&recipe, arguments);
}
