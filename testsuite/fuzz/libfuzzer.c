/* Usage: RES_FUZZ=TARGET fuzzer [LIBFUZZER-OPTIONS] FOLDER-OR-FILE
 * A folder is first given the target's seeds. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

int initialize(const int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int run_input(const uint8_t *bytes, size_t size) __asm__("LLVMFuzzerTestOneInput");

static const FuzzTarget *target;

static const FuzzTarget *find_target(const char *name) {
    for (const FuzzTarget *const *at = fuzz_targets; *at; at++)
        if (g_strcmp0((*at)->name, name) == 0)
            return *at;
    fputs("set RES_FUZZ to one of:", stderr);
    for (const FuzzTarget *const *at = fuzz_targets; *at; at++)
        fprintf(stderr, " %s", (*at)->name);
    fputs("\n", stderr);
    exit(2);
}

int initialize(const int *argc, char ***argv) {
    target = find_target(getenv("RES_FUZZ"));
    g_autoptr(GPtrArray) seeds = fuzz_prepare(target);
    const char *folder = (*argv)[*argc - 1];
    for (unsigned i = 0; i < seeds->len && g_file_test(folder, G_FILE_TEST_IS_DIR); i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", folder, i);
        fake_file_write(path, g_bytes_get_data(seeds->pdata[i], NULL),
                        g_bytes_get_size(seeds->pdata[i]));
    }
    return 0;
}

int run_input(const uint8_t *bytes, size_t size) {
    target->run(bytes, size);
    return 0;
}
