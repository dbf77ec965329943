/* The /etc/ld.so.cache that a process from elsewhere had.  The one at hand may be another
 * machine's, a sysroot may lack it, and a container may have had none. */
#include "corefile/image.h"
#include "forward/guest.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
enum { X86_64_LIBRARY = 0x303 };
enum { AT_HAND, FROM_CORE, ABSENT };

typedef struct {
    char magic[sizeof CACHE_MAGIC - 1];
    uint32_t count, unused[6];
} Header;

/* The two strings are given as offsets in the file. */
typedef struct {
    uint32_t flags, name, path, unused[3];
} Entry;

static const char *name_in(const char *path) {
    return strrchr(path, '/') + 1;
}

/* Reads a letter, or a whole number, which outranks any letter. */
static uint64_t read_rank(const char **name) {
    if (!g_ascii_isdigit(**name))
        return (unsigned char)*(*name)++;
    return UCHAR_MAX + 1ULL + (uint32_t)g_ascii_strtoull(*name, (char **)name, 10);
}

/* The loader bisects, and expects the highest name first. */
static gint by_loaders_order(gconstpointer a, gconstpointer b) {
    const char *left = name_in(*(char *const *)a), *right = name_in(*(char *const *)b);
    for (;;) {
        uint64_t first = read_rank(&left), second = read_rank(&right);
        if (first != second || !first)
            return (first < second) - (first > second);
    }
}

/* A cache that leads to just the libraries that were loaded. */
static GBytes *cache_from_core(const ResCore *core) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (size_t i = 1; i < res_core_module_count(core); i++) {
        const char *path = res_core_module(core, i)->alias;
        if (path && g_path_is_absolute(path))
            g_ptr_array_add(paths, (gpointer)path);
    }
    g_ptr_array_sort(paths, by_loaders_order);
    Header header = {.count = paths->len};
    memcpy(header.magic, CACHE_MAGIC, sizeof header.magic);
    GByteArray *file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_set_size(file, sizeof header + paths->len * sizeof(Entry));
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const Entry entry = {.flags = X86_64_LIBRARY,
                             .name = file->len + (uint32_t)(name_in(path) - path),
                             .path = file->len};
        memcpy(file->data + sizeof header + i * sizeof entry, &entry, sizeof entry);
        g_byte_array_append(file, (const uint8_t *)path, (unsigned)strlen(path) + 1);
    }
    return g_byte_array_free_to_bytes(file);
}

static bool is_from_elsewhere(const ResWorld *world) {
    for (size_t i = 0; i < res_core_module_count(world->core); i++) {
        const ResModule *module = res_core_module(world->core, i);
        bool has_alias = module->alias && g_path_is_absolute(module->alias);
        if (module->path &&
            !res_is_same_file(module->path, has_alias ? module->alias : module->name))
            return true;
    }
    return world->sysroot;
}

ResFile *res_files_open_loader_cache(ResFiles *files, const char *host) {
    ResWorld *world = files->world;
    unsigned options = !is_from_elsewhere(world)                   ? AT_HAND + 1
                       : g_file_test(host, G_FILE_TEST_IS_REGULAR) ? ABSENT + 1
                                                                   : FROM_CORE + 1;
    unsigned option = res_world_choose(world, RES_CHOICE_LOADER_CACHE, options);
    if (option != FROM_CORE)
        return option == AT_HAND ? res_files_open_host(files, host) : NULL;
    ResFile *file = res_files_add(files, RES_FILE_REGULAR, RES_LOADER_CACHE);
    res_file_set_content(file, cache_from_core(world->core));
    return file;
}
