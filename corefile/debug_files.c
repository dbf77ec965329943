/* Finding the debug information of a module. */
#include "corefile/private.h"
#include "corefile/unwind.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* A history seldom reaches the callers beyond these. */
enum { PREFETCHED_FRAMES = 16 };

/* The sysroot, which a saved suffix does not record, but which shows in where @module's file is. */
static char *root_of(const ResCore *core, const ResLoadedModule *module) {
    g_autofree char *name = res_without_deleted_mark(module->public.name);
    const char *path = module->image->path;
    if (core->sysroot || !g_str_has_suffix(path, name))
        return g_strdup(core->sysroot ? core->sysroot : "");
    return g_strndup(path, strlen(path) - strlen(name));
}

static void add_places_by_id(GPtrArray *paths, const ResCore *core, const char *root,
                             const char *id) {
    for (size_t i = 0; i < core->offers->len; i++) {
        const ResOffer *offer = &g_array_index(core->offers, ResOffer, i);
        if (g_strcmp0(offer->build_id, id) == 0)
            g_ptr_array_add(paths, g_strdup(offer->path));
    }
    g_autofree char *by_id = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    g_ptr_array_add(paths, g_build_filename(root, by_id, NULL));
    g_ptr_array_add(paths, g_steal_pointer(&by_id));
}

static bool has_debug_data(ResImage *image) {
    return res_image_section(image, ".debug_info") || res_image_section(image, ".debug_str");
}

/* The first of @paths with that build ID, or debuginfod's; failing those, one with only symbols. */
static ResImage *find_by_id(ResCore *core, const ResLoadedModule *module, const GPtrArray *paths,
                            const char *id) {
    g_autoptr(ResImage) symbols = NULL;
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(ResImage) found = res_image_open(paths->pdata[i], NULL);
        if (!found || g_strcmp0(found->build_id, id) != 0 ||
            g_str_equal(found->path, module->image->path))
            continue;
        if (has_debug_data(found))
            return g_steal_pointer(&found);
        if (!symbols && res_image_section(found, ".symtab"))
            symbols = g_steal_pointer(&found);
    }
    ResImage *downloaded = res_core_download(core, RES_DOWNLOAD_DEBUG, id, module->public.name);
    return downloaded ? downloaded : g_steal_pointer(&symbols);
}

/* Without a build ID, the link's checksum of the whole file is what tells builds apart. */
static ResImage *find_by_checksum(const GPtrArray *paths, uint32_t checksum) {
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(ResImage) found = res_image_open(paths->pdata[i], NULL);
        if (found && crc32_z(0, found->bytes.at, found->bytes.left) == checksum)
            return g_steal_pointer(&found);
    }
    return NULL;
}

static ResImage *find_debug_image(ResCore *core, const ResLoadedModule *module) {
    ResImage *image = module->image;
    g_autofree char *root = root_of(core, module);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (image->build_id)
        add_places_by_id(paths, core, root, image->build_id);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(res_image_elf(image), &checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(image->path);
        g_autofree char *original = g_path_get_dirname(module->public.name);
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(root, DEBUG_ROOT, original, link, NULL));
    }
    return image->build_id ? find_by_id(core, module, paths, image->build_id)
                           : find_by_checksum(paths, checksum);
}

ResImage *res_module_debug_image(ResCore *core, ResLoadedModule *module) {
    ResImage *image = module->image;
    /* The runtime's debug files are left alone, so that a history is the same without them. */
    if (!module->sought_debug_image && image && image->path && !module->public.is_runtime &&
        !res_image_section(image, ".debug_info"))
        module->debug_image = find_debug_image(core, module);
    module->sought_debug_image = true;
    return module->debug_image;
}

/* libdw looks for dwz's file itself, but knows no sysroot, relative path or server. */
static void attach_shared_file(ResCore *core, ResLoadedModule *module, const ResImage *holder) {
    const char *link;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &link, &bytes);
    if (size <= 0 || !holder->path)
        return;
    g_autofree char *id = res_build_id_text(res_reader(bytes, (size_t)size, 0));
    g_autofree char *root = root_of(core, module);
    g_autofree char *folder = g_path_get_dirname(holder->path);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_places_by_id(paths, core, root, id);
    g_ptr_array_add(paths, g_build_filename(g_path_is_absolute(link) ? root : folder, link, NULL));
    module->shared_debug_image = find_by_id(core, module, paths, id);
    if (module->shared_debug_image)
        module->shared_dwarf =
            dwarf_begin_elf(res_image_elf(module->shared_debug_image), DWARF_C_READ, NULL);
    if (module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
}

Dwarf *res_module_dwarf(ResCore *core, ResLoadedModule *module) {
    if (!module->sought_dwarf && module->image) {
        ResImage *separate = res_module_debug_image(core, module);
        ResImage *holder = separate ? separate : module->image;
        Elf *elf = res_image_elf(holder);
        module->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
        if (module->dwarf)
            attach_shared_file(core, module, holder);
    }
    module->sought_dwarf = true;
    return module->dwarf;
}

void res_core_prefetch_debug_files(ResCore *core) {
    if (!res_core_can_download(core))
        return;
    res_module_dwarf(core, core->modules->pdata[0]);
    g_autoptr(GArray) frames =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, PREFETCHED_FRAMES, NULL);
    for (size_t i = 0; i < frames->len; i++) {
        const ResModule *module = res_core_module_at(core, g_array_index(frames, ResFrame, i).pc);
        if (module)
            res_module_dwarf(core, res_loaded_module(module));
    }
}
