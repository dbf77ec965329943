/* The only files that a target can reach.  The linker sends res_image_open here. */
#include "fuzz.h"

#include "corefile/image.h"

#include <stdlib.h>

ResImage *open_real(const char *path, GError **error) __asm__("__real_res_image_open");
ResImage *open_offered(const char *path, GError **error) __asm__("__wrap_res_image_open");

static GHashTable *offered;
static bool is_preparing;

ResImage *open_offered(const char *path, GError **error) {
    GBytes *bytes = g_hash_table_lookup(offered, path);
    if (!bytes && is_preparing)
        return open_real(path, error);
    if (!bytes) {
        res_fail(error, RES_ERROR_FILE, "%s is not offered", path);
        return NULL;
    }
    ResImage *image =
        res_image_copy(res_reader(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0));
    image->path = g_strdup(path);
    return image;
}

GPtrArray *fuzz_prepare(const FuzzTarget *target) {
    /* Nor may a build ID from an input reach a server. */
    unsetenv("DEBUGINFOD_URLS");
    if (!offered)
        offered =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    is_preparing = true;
    target->prepare(seeds);
    is_preparing = false;
    return seeds;
}

void fuzz_offer(const char *path, const void *bytes, size_t size) {
    g_hash_table_insert(offered, g_strdup(path), g_bytes_new(bytes, size));
}

GBytes *fuzz_offered(const char *path) {
    return g_bytes_ref(g_hash_table_lookup(offered, path));
}

static void offer_from(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    g_assert_nonnull(file);
    fuzz_offer(name, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}

void fuzz_offer_fake(FakeCore fake) {
    fake.program_name = FUZZ_PROGRAM;
    const char *folder = fake_core_write(&fake);
    offer_from(folder, FUZZ_PROGRAM);
    offer_from(folder, FUZZ_CORE);
}
