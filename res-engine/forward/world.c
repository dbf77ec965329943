#include "forward/world.h"

#include "forward/cpuid.h"

#include <sys/stat.h>

void res_world_init(ResWorld *world, ResCode *code, const char *inputs, const char *sysroot) {
    *world = (ResWorld){.code = code,
                        .core = res_code_core(code),
                        .inputs = inputs,
                        .sysroot = sysroot,
                        .secrets = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .buffers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                         (GDestroyNotify)g_bytes_unref),
                        .folders = g_ptr_array_new_with_free_func(g_free)};
    world->cpu_features = res_cpu_features_by_name(code);
    struct stat status;
    world->now = stat(res_core_path(world->core), &status) ? 0 : status.st_mtime;
    g_ptr_array_add(world->folders, g_strdup(inputs));
}

void res_world_deinit(ResWorld *world) {
    g_hash_table_destroy(world->secrets);
    g_hash_table_destroy(world->buffers);
    g_ptr_array_unref(world->folders);
}

const ResSecret *res_world_invent(ResWorld *world, uint64_t key, unsigned size, uint64_t marker,
                                  uint64_t other) {
    ResSecret *secret = g_hash_table_lookup(world->secrets, GSIZE_TO_POINTER(key));
    if (!secret)
        g_hash_table_insert(world->secrets, GSIZE_TO_POINTER(key), secret = g_new0(ResSecret, 1));
    if (!secret->found_at || secret->size != size)
        *secret = (ResSecret){.key = key,
                              .value = marker & res_width_mask(8 * size),
                              .other = other & res_width_mask(8 * size),
                              .size = size};
    return secret;
}

const ResSecret *res_world_secret(ResWorld *world, uint64_t key, unsigned size, uint64_t marker) {
    return res_world_invent(world, key, size, marker, marker);
}

void res_world_fix_secret(ResWorld *world, const ResSecret *like, uint64_t value) {
    ResSecret *secret = (ResSecret *)res_world_secret(world, like->key, like->size, value);
    secret->found_at = RES_FOUND_SOMEWHERE;
}

uint64_t res_world_marker(uint64_t key) {
    for (int round = 0; round < 3; round++)
        key = (key ^ key >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return key;
}

unsigned res_world_choose(ResWorld *world, ResChoice choice, unsigned count) {
    world->options[choice] = (uint8_t)MAX(world->options[choice], count);
    return MIN(world->choices[choice], count - 1);
}

const char *res_world_folder(ResWorld *world) {
    return world->folders->pdata[res_world_choose(world, RES_CHOICE_FOLDER, world->folders->len)];
}

void res_world_suggest_folder(ResWorld *world, const char *path) {
    enum { MAX_FOLDERS = 4 };
    if (world->folders->len < MAX_FOLDERS &&
        !g_ptr_array_find_with_equal_func(world->folders, path, g_str_equal, NULL)) {
        g_ptr_array_add(world->folders, g_strdup(path));
        world->options[RES_CHOICE_FOLDER] = (uint8_t)world->folders->len;
    }
}
