/* Asks clang which commands it would run, and runs them, with each compilation cut in two.  So
 * every option keeps the meaning that clang gives it. */
#include "breadcrumbs/cc.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The commands of one call of the compiler, each a GPtrArray of words ended by NULL. */
typedef struct {
    GPtrArray *jobs;
    GString *header, *warnings;
    bool failed;
} Listing;

static void listing_deinit(Listing *listing) {
    g_ptr_array_unref(listing->jobs);
    g_string_free(listing->header, TRUE);
    g_string_free(listing->warnings, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_deinit)

static GPtrArray *words_new(void) {
    return g_ptr_array_new_null_terminated(0, g_free, TRUE);
}

static void add(GPtrArray *words, const char *const *more) {
    for (; *more; more++)
        g_ptr_array_add(words, g_strdup(*more));
}
#define ADD(words, ...) add(words, (const char *const[]){__VA_ARGS__, NULL})

static char **words_of(const GPtrArray *job) {
    return (char **)job->pdata;
}

static bool has(const GPtrArray *job, const char *word) {
    return g_strv_contains((const char *const *)job->pdata, word);
}

/* The first word that begins with @prefix, as an index; or 0. */
static guint find(const GPtrArray *job, const char *prefix) {
    for (guint i = 1; i < job->len; i++)
        if (g_str_has_prefix(job->pdata[i], prefix))
            return i;
    return 0;
}

/* Each word is in double quotes, and may hold a line break. */
static const char *read_job(const char *at, GPtrArray *job) {
    while (g_str_has_prefix(at, " \"")) {
        GString *word = g_string_new(NULL);
        for (at += 2; *at && *at != '"'; at++)
            g_string_append_c(word, *at == '\\' && at[1] ? *++at : *at);
        at += *at == '"';
        g_ptr_array_add(job, g_string_free(word, FALSE));
    }
    return at;
}

static void list_jobs(Listing *listing, const GPtrArray *command, const char *folder) {
    *listing = (Listing){g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                         g_string_new(NULL), g_string_new(NULL), true};
    g_autoptr(GPtrArray) question = words_new();
    ADD(question, command->pdata[0], "-###");
    add(question, (const char *const *)command->pdata + 1);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", folder, TRUE);
    g_autofree char *said = NULL;
    int status;
    if (!g_spawn_sync(NULL, words_of(question), environment,
                      G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL,
                      &said, &status, NULL))
        return;
    listing->failed = status != 0;
    for (const char *at = said; *at; at += *at == '\n') {
        if (g_str_has_prefix(at, " \"")) {
            GPtrArray *job = words_new();
            at = read_job(at, job);
            g_ptr_array_add(listing->jobs, job);
            continue;
        }
        g_autofree char *line = g_strndup(at, strcspn(at, "\n"));
        at += strlen(line);
        listing->failed |= strstr(line, "error: ") != NULL;
        g_string_append_printf(strstr(line, "warning: ") ? listing->warnings : listing->header,
                               "%s\n", line);
    }
}

static bool generates_code(const GPtrArray *job) {
    return has(job, "-cc1") && (has(job, "-emit-obj") || has(job, "-S")) &&
           !has(job, "-emit-llvm") &&
           g_str_has_prefix(job->pdata[find(job, "-triple") + 1], "x86_64");
}

static bool defers_code(const GPtrArray *job) {
    return find(job, "-flto") || find(job, "-plugin-opt=");
}

static bool links(const GPtrArray *job) {
    return has(job, "elf_x86_64") && !has(job, "-r");
}

static const GPtrArray *find_job(const Listing *listing, bool (*test)(const GPtrArray *)) {
    for (guint i = 0; i < listing->jobs->len; i++)
        if (test(listing->jobs->pdata[i]))
            return listing->jobs->pdata[i];
    return NULL;
}

static int run(const GPtrArray *job) {
    g_autoptr(GError) error = NULL;
    int status;
    if (!g_spawn_sync(NULL, words_of(job), NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN |
                          G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                      NULL, NULL, NULL, NULL, &status, &error)) {
        cc_warn("%s", error->message);
        return 1;
    }
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    cc_warn("%s was ended by a signal: %s", words_of(job)[0], g_strsignal(WTERMSIG(status)));
    return 1;
}

static GPtrArray *front_half(const Recipe *recipe, const GPtrArray *job, const char *bitcode) {
    GPtrArray *front = words_new();
    for (char **word = words_of(job); *word; word++) {
        if (g_str_equal(*word, "-emit-obj") || g_str_equal(*word, "-S"))
            ADD(front, "-emit-llvm-bc");
        else if (g_str_equal(*word, "-o") && *++word)
            ADD(front, "-o", bitcode);
        else
            ADD(front, *word);
    }
    /* Plans and profiles name branches by their lines. */
    if ((recipe->plan || recipe->profile || recipe->trains) && !find(job, "-debug-info-kind="))
        ADD(front, "-debug-info-kind=line-tables-only");
    return front;
}

/* A compilation's last three words are -x, the language and the input. */
static GPtrArray *back_half(const Recipe *recipe, const GPtrArray *job, const char *bitcode) {
    GPtrArray *back = words_new();
    for (guint i = 0; i + 3 < job->len; i++)
        if (!g_str_equal(job->pdata[i], "-v"))
            ADD(back, job->pdata[i]);
    ADD(back, "-disable-llvm-passes");
    /* Otherwise a call that does not return seems to lead into whatever code comes next. */
    if (recipe->branches != BRANCHES_NONE || recipe->plan)
        ADD(back, "-mllvm", "-trap-unreachable");
    /* A branch that the code generator makes of a conditional move, or around a call of sqrt,
     * would go unrecorded. */
    if (recipe->branches == BRANCHES_ALL)
        ADD(back, "-mllvm", "-x86-cmov-converter=false", "-mllvm", "-disable-cgp-select2branch",
            "-mllvm", "-disable-partial-libcall-inlining");
    ADD(back, "-x", "ir", bitcode);
    return back;
}

static int compile(const Recipe *recipe, const GPtrArray *job, const char *folder) {
    g_autofree char *bitcode = g_build_filename(folder, "module.bc", NULL);
    g_autoptr(GPtrArray) front = front_half(recipe, job, bitcode);
    g_autoptr(GPtrArray) back = back_half(recipe, job, bitcode);
    g_autoptr(GError) error = NULL;
    int status = run(front);
    if (status)
        return status;
    if (cc_instrument(recipe, bitcode, has(job, "-pic-level") && !has(job, "-pic-is-pie"), &error))
        return run(back);
    cc_warn("%s: %s", words_of(job)[job->len - 1], error->message);
    return 1;
}

static char *find_runtime(const char *name) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    return g_build_filename(folder, name, NULL);
}

/* Objects do not say whether they were compiled from C++, so its library is always on offer. */
static void add_cxx_library(const GPtrArray *plain, GPtrArray *command) {
    if (has(command, "-nostdlib++"))
        return;
    ADD(command, "-Wl,--push-state,--as-needed");
    if (has(plain, "-static-libstdc++"))
        ADD(command, "-Wl,-Bstatic");
    ADD(command, has(command, "-stdlib=libc++") ? "-lc++" : "-lstdc++", "-Wl,--pop-state");
    ADD(command, "-Wl,--push-state,--as-needed", "-lm", "-Wl,--pop-state");
}

/* A process has one ring for each thread: the program's if it has one, else the shared runtime's.
 */
static void add_runtime(const Recipe *recipe, const GPtrArray *link, GPtrArray *command) {
    bool shared = has(link, "-shared");
    const char *name = recipe->trains ? "libres-train" : "libres-ring";
    g_autofree char *file = g_strconcat(name, shared ? ".so" : ".a", NULL);
    g_autofree char *runtime = find_runtime(file);
    g_autofree char *folder = g_path_get_dirname(runtime);
    /* A library that is opened later finds no room for a ring of its own. */
    if (!shared && !recipe->trains && has(link, "-lc"))
        ADD(command, "-Wl,--undefined=res_ring");
    ADD(command, "-Xlinker", runtime);
    if (shared)
        ADD(command, "-Xlinker", "-rpath", "-Xlinker", folder);
    else if (has(link, "-dynamic-linker"))
        ADD(command, recipe->trains ? "-Wl,--export-dynamic-symbol=res_train_*"
                                    : "-Wl,--export-dynamic-symbol=res_ring");
    /* History cannot be proven across a call that may have been bound on the way. */
    if (!has(link, "lazy") && !has(link, "-zlazy"))
        ADD(command, "-Wl,-z,now");
}

static int run_jobs(const Recipe *recipe, const Listing *listing, bool verbose,
                    const char *folder) {
    fprintf(stderr, "%s%s", verbose ? listing->header->str : "", listing->warnings->str);
    int status = 0;
    for (guint i = 0; i < listing->jobs->len && !status; i++) {
        const GPtrArray *job = listing->jobs->pdata[i];
        /* CMake and libtool learn the system's libraries from these lines. */
        if (verbose) {
            g_autofree char *line = g_strjoinv(" ", words_of(job) + 1);
            fprintf(stderr, " \"%s\" %s\n", words_of(job)[0], line);
        }
        status = generates_code(job) ? compile(recipe, job, folder) : run(job);
    }
    return status;
}

/* Without a "--", so that options can follow; and without what only clang++ would use. */
static void add_arguments(GPtrArray *command, const GPtrArray *plain) {
    bool are_files = false;
    for (char **word = words_of(plain); *word; word++) {
        if (!are_files && g_str_equal(*word, "--"))
            are_files = true;
        else if (!g_str_equal(*word, "-static-libstdc++"))
            g_ptr_array_add(
                command,
                g_strconcat(are_files && **word == '-' && (*word)[1] ? "./" : "", *word, NULL));
    }
}

static int drive(const Recipe *recipe, char **arguments, const char *folder) {
    g_autoptr(GPtrArray) plain = words_new(), command = words_new();
    ADD(plain, RES_CLANG);
    add(plain, (const char *const *)arguments);
    add_arguments(command, plain);
    g_auto(Listing) listing;
    list_jobs(&listing, command, folder);
    /* Code that is optimised again at link time would be generated out of reach. */
    if (find_job(&listing, defers_code)) {
        ADD(command, "-fno-lto");
        listing_deinit(&listing);
        list_jobs(&listing, command, folder);
    }
    const GPtrArray *link = find_job(&listing, links);
    if (listing.failed || has(plain, "-###") || !(link || find_job(&listing, generates_code)))
        return run(plain);
    if (link) {
        add_runtime(recipe, link, command);
        if (has(link, "-lc"))
            add_cxx_library(plain, command);
        listing_deinit(&listing);
        list_jobs(&listing, command, folder);
    }
    return listing.failed
               ? run(command)
               : run_jobs(recipe, &listing, has(plain, "-v") || has(plain, "--verbose"), folder);
}

static void remove_folder(const char *folder) {
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
}

int cc_drive(const Recipe *recipe, char **arguments) {
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("res-cc-XXXXXX", &error);
    if (!folder) {
        cc_warn("%s", error->message);
        return 1;
    }
    int status = drive(recipe, arguments, folder);
    remove_folder(folder);
    return status;
}
