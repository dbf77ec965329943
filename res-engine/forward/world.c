#include "forward/world.h"

#include "corefile/symbols.h"
#include "x86/unit.h"

#include <cpuid.h>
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

/* glibc's loader keeps what it learnt of the CPU, and exports a function that says where. */
static uint64_t find_cpu_features(const ResWorld *world) {
    enum { STEPS = 4 };
    ResSymbol symbol;
    if (!res_core_find_symbol(world->core, "_dl_x86_get_cpu_features", &symbol))
        return 0;
    g_autoptr(ResMachine) machine = res_machine_new(
        world->code, &(ResRegisters){.pc = symbol.range.start}, res_memory_new(world->core, NULL));
    res_machine_run(machine, STEPS, 0, NULL, &(ResRunCounts){0});
    ResBits result = res_machine_registers(machine)->slots[RES_RAX];
    return res_bits_is_exact(result) ? result.value : 0;
}

/* The loader sizes its XSAVE area by this leaf, and this CPU may lack registers that the crashed
 * one had. */
static void describe_xsave(uint64_t xcr0, uint32_t subleaf, uint32_t answer[4]) {
    enum { FIRST_COMPONENT = 2, LAST_COMPONENT = 9 };
    if (!subleaf && (uint32_t)xcr0 & ~answer[0]) {
        answer[0] = (uint32_t)xcr0;
        answer[1] = answer[2] = (uint32_t)res_xsave_size(xcr0, false);
    } else if (subleaf >= FIRST_COMPONENT && subleaf <= LAST_COMPONENT && xcr0 >> subleaf & 1 &&
               !answer[0]) {
        answer[0] = (uint32_t)(res_xsave_size(1U << subleaf, true) - res_xsave_size(0, true));
        answer[1] = (uint32_t)res_xsave_size(1U << subleaf, false) - answer[0];
    }
}

/* What glibc does not keep, such as the sizes of caches, is answered as this machine would. */
void res_world_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t answer[4]) {
    /* The layout of struct cpu_features since glibc 2.33. */
    enum {
        INTEL = 1,
        AMD = 2,
        FIRST_LEAF = 20,
        LEAF_SIZE = 32,
        XSAVE_LEAF = 0xd,
        ANY = UINT32_MAX
    };
    static const uint32_t kept[][2] = {
        {1, ANY},          {7, 0}, {0x80000001, ANY}, {0xd, 1}, {0x80000007, ANY},
        {0x80000008, ANY}, {7, 1}, {0x19, ANY},       {0x14, 0}};
    const ResWorld *world = context;
    __cpuid_count(leaf, subleaf, answer[0], answer[1], answer[2], answer[3]);
    if (leaf == XSAVE_LEAF)
        describe_xsave(res_core_process(world->core)->xcr0, subleaf, answer);
    uint64_t features = find_cpu_features(world);
    uint32_t basic[2], words[4];
    if (!features || res_core_read(world->core, features, sizeof basic, basic) != sizeof basic)
        return;
    if (leaf == 0 && (basic[0] == INTEL || basic[0] == AMD)) {
        answer[0] = basic[1];
        answer[1] = basic[0] == INTEL ? signature_INTEL_ebx : signature_AMD_ebx;
        answer[2] = basic[0] == INTEL ? signature_INTEL_ecx : signature_AMD_ecx;
        answer[3] = basic[0] == INTEL ? signature_INTEL_edx : signature_AMD_edx;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (kept[i][0] == leaf && (kept[i][1] == ANY || kept[i][1] == subleaf) &&
            res_core_read(world->core, features + FIRST_LEAF + LEAF_SIZE * i, sizeof words,
                          words) == sizeof words)
            memcpy(answer, words, sizeof words);
}
