/* Finding the files of a module on this machine, and refusing those of another build. */
#include "corefile/private.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#define DELETED_MARK " (deleted)"
#define DEBUG_ROOT "/usr/lib/debug"

static bool same_segments(const ResElfHeaders *a, const ResElfHeaders *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const Elf64_Phdr *left = &a->segments[i], *right = &b->segments[i];
        if (left->p_type == PT_LOAD &&
            (left->p_vaddr != right->p_vaddr || left->p_offset != right->p_offset ||
             left->p_filesz != right->p_filesz))
            return false;
    }
    return true;
}

static bool holds_its_segments(const ResImage *image) {
    for (size_t i = 0; i < image->headers.count; i++) {
        const Elf64_Phdr *segment = &image->headers.segments[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz &&
            res_reader_slice(image->bytes, segment->p_offset, segment->p_filesz).failed)
            return false;
    }
    return true;
}

/* Compares the first page, past the ELF header, which stripping changes. */
static bool same_first_page(const ResCore *core, const ResLoadedModule *module,
                            const ResImage *image) {
    const Elf64_Phdr *segment = res_elf_segment(&module->headers, PT_LOAD);
    ResReader dumped = res_core_dumped(core, res_core_mapping_at(core, module->public.range.start));
    size_t size = MIN(MIN(dumped.left, image->bytes.left), MIN(segment->p_filesz, RES_PAGE_SIZE));
    size_t skipped = sizeof(Elf64_Ehdr);
    return size <= skipped || segment->p_flags & PF_W ||
           memcmp(dumped.at + skipped, image->bytes.at + skipped, size - skipped) == 0;
}

static bool same_entry(const ResCore *core, const ResLoadedModule *module, const ResImage *image) {
    uint64_t entry;
    return !res_core_auxv(core, AT_ENTRY, &entry) ||
           !res_range_contains(module->public.range, entry) ||
           entry == module->public.bias + image->headers.file.e_entry;
}

char *res_module_mismatch(const ResCore *core, const ResLoadedModule *module,
                          const ResImage *image) {
    const char *expected = module->public.build_id;
    if (image->verdict != RES_ELF_GOOD)
        return g_strdup_printf("%s is not an x86-64 ELF file", image->path);
    if (expected && !image->build_id)
        return g_strdup_printf("%s has no build ID, the core expects %s", image->path, expected);
    if (expected && !g_str_equal(expected, image->build_id))
        return g_strdup_printf("%s has build ID %s, the core expects %s", image->path,
                               image->build_id, expected);
    if (!holds_its_segments(image))
        return g_strdup_printf("%s is truncated", image->path);
    bool same_layout = same_segments(&module->headers, &image->headers);
    if (expected && !same_layout)
        return g_strdup_printf("%s has the right build ID but is a debug file, or was edited",
                               image->path);
    if (!expected &&
        !(same_layout && same_first_page(core, module, image) && same_entry(core, module, image)))
        return g_strdup_printf("%s has other headers than the core shows", image->path);
    return NULL;
}

static char *in_sysroot(const ResCore *core, const char *path) {
    return g_build_filename(core->sysroot ? core->sysroot : "", path, NULL);
}

static char *without_deleted_mark(const char *name) {
    size_t mark = g_str_has_suffix(name, DELETED_MARK) ? strlen(DELETED_MARK) : 0;
    return g_strndup(name, strlen(name) - mark);
}

/* Opens @path if it fits @module.  Otherwise keeps the first reason why a file did not. */
static ResImage *try_file(const ResCore *core, const ResLoadedModule *module, const char *path,
                          char **problem) {
    g_autoptr(ResImage) image = res_image_open(path, NULL);
    if (!image)
        return NULL;
    g_autofree char *mismatch = res_module_mismatch(core, module, image);
    if (!mismatch)
        return g_steal_pointer(&image);
    if (problem && !*problem)
        *problem = g_steal_pointer(&mismatch);
    return NULL;
}

ResImage *res_module_find_file(const ResCore *core, const ResLoadedModule *module,
                               const char *const *libraries, char **problem) {
    g_autofree char *name = without_deleted_mark(module->public.name);
    g_autofree char *base = g_path_get_basename(name);
    ResImage *image = NULL;
    for (; libraries && *libraries && !image; libraries++) {
        g_autofree char *offered = g_path_get_basename(*libraries);
        if (module->public.build_id || g_str_equal(offered, base))
            image = try_file(core, module, *libraries, NULL);
    }
    g_autofree char *rooted = in_sysroot(core, name);
    if (!image)
        image = try_file(core, module, rooted, problem);
    if (!image && core->sysroot) {
        g_autofree char *flat = in_sysroot(core, base);
        image = try_file(core, module, flat, problem);
    }
    /* Only a build ID can show that this machine's own copy is the same. */
    if (!image && core->sysroot && module->public.build_id)
        image = try_file(core, module, name, problem);
    if (!image && !*problem)
        *problem = g_strdup_printf("%s is missing", rooted);
    return image;
}

static ResImage *find_debug_image(const ResCore *core, ResImage *image) {
    const char *id = image->build_id;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *by_id = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    if (core->sysroot)
        g_ptr_array_add(paths, in_sysroot(core, by_id));
    g_ptr_array_add(paths, g_strdup(by_id));
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(res_image_elf(image), &checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(image->path);
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, link, NULL));
    }
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(ResImage) found = res_image_open(paths->pdata[i], NULL);
        if (found && g_strcmp0(found->build_id, id) == 0 && !g_str_equal(found->path, image->path))
            return g_steal_pointer(&found);
    }
    return NULL;
}

ResImage *res_module_debug_image(const ResCore *core, ResLoadedModule *module) {
    ResImage *image = module->image;
    /* The runtime's debug files are left alone, so that a history is the same without them. */
    if (!module->sought_debug_image && image && image->build_id && !module->public.is_runtime &&
        !res_image_section(image, ".debug_info"))
        module->debug_image = find_debug_image(core, image);
    module->sought_debug_image = true;
    return module->debug_image;
}

Dwarf *res_module_dwarf(const ResCore *core, ResLoadedModule *module) {
    if (!module->sought_dwarf && module->image) {
        ResImage *separate = res_module_debug_image(core, module);
        Elf *elf = res_image_elf(separate ? separate : module->image);
        module->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    }
    module->sought_dwarf = true;
    return module->dwarf;
}
