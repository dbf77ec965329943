/* Finding the files of a module on this machine, and refusing those of another build. */
#include "corefile/private.h"

#include <string.h>

#define DELETED_MARK " (deleted)"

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

char *res_without_deleted_mark(const char *name) {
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

static ResImage *try_offers(const ResCore *core, const ResLoadedModule *module, const char *base) {
    const char *build_id = module->public.build_id;
    ResImage *image = NULL;
    for (size_t i = 0; i < core->offers->len && !image; i++) {
        const ResOffer *offer = &g_array_index(core->offers, ResOffer, i);
        const char *slash = strrchr(offer->path, '/');
        if (build_id ? g_strcmp0(offer->build_id, build_id) == 0
                     : g_str_equal(slash ? slash + 1 : offer->path, base))
            image = try_file(core, module, offer->path, NULL);
    }
    return image;
}

/* NULL while its file is still being looked for. */
static const ResLoadedModule *adopted_program(const ResCore *core) {
    const ResLoadedModule *first = core->modules->pdata[0];
    return first->public.is_program ? first : NULL;
}

/* Where the file @name is, if it was moved in one tree with @program; or NULL. */
static char *moved_with(const ResLoadedModule *program, const char *name) {
    g_autofree char *old_path = res_without_deleted_mark(program->public.name);
    g_autofree char *old_folder = g_path_get_dirname(old_path);
    g_autofree char *new_folder = g_path_get_dirname(program->image->path);
    for (char *old_end, *new_end; (old_end = strrchr(old_folder, '/')) &&
                                  (new_end = strrchr(new_folder, '/')) &&
                                  g_str_equal(old_end, new_end);)
        *old_end = *new_end = 0;
    size_t length = strlen(old_folder);
    return g_str_has_prefix(name, old_folder) && name[length] == '/'
               ? g_strconcat(new_folder, name + length, NULL)
               : NULL;
}

static ResImage *try_beside(const ResCore *core, const ResLoadedModule *module,
                            const ResImage *neighbour, const char *base) {
    g_autofree char *folder = g_path_get_dirname(neighbour->path);
    g_autofree char *path = g_build_filename(folder, base, NULL);
    return try_file(core, module, path, NULL);
}

/* Only a build ID can show that a file from any of these places is the same. */
static ResImage *try_elsewhere(ResCore *core, const ResLoadedModule *module, const char *name,
                               const char *base, char **problem) {
    ResImage *image = core->sysroot ? try_file(core, module, name, problem) : NULL;
    const ResLoadedModule *program = adopted_program(core);
    g_autofree char *moved = program ? moved_with(program, name) : NULL;
    if (!image && moved)
        image = try_file(core, module, moved, problem);
    if (!image && program)
        image = try_beside(core, module, program->image, base);
    if (!image)
        image = try_beside(core, module, core->image, base);
    if (image)
        return image;
    g_autoptr(ResImage) downloaded =
        res_core_download(core, RES_DOWNLOAD_MODULE, module->public.build_id, name);
    return downloaded ? try_file(core, module, downloaded->path, problem) : NULL;
}

ResImage *res_module_find_file(ResCore *core, const ResLoadedModule *module, char **problem) {
    g_autofree char *name = res_without_deleted_mark(module->public.name);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *rooted = in_sysroot(core, name);
    ResImage *image = try_offers(core, module, base);
    if (!image)
        image = try_file(core, module, rooted, problem);
    if (!image && core->sysroot) {
        g_autofree char *flat = in_sysroot(core, base);
        image = try_file(core, module, flat, problem);
    }
    if (!image && module->public.build_id)
        image = try_elsewhere(core, module, name, base, problem);
    if (!image && !*problem)
        *problem = g_strdup_printf("%s is missing%s", rooted,
                                   core->servers_failed ? " and debuginfod did not answer" : "");
    return image;
}

char *res_core_infer_sysroot(const ResCore *core, const ResLoadedModule *loader) {
    const ResLoadedModule *program = adopted_program(core);
    g_autofree char *name = res_without_deleted_mark(program->public.name);
    const char *path = program->image->path;
    if (!g_str_has_suffix(path, name) || g_str_equal(path, name))
        return NULL;
    g_autofree char *root = g_strndup(path, strlen(path) - strlen(name));
    g_autofree char *loader_name = res_without_deleted_mark(loader->public.name);
    g_autofree char *loader_path = g_build_filename(root, loader_name, NULL);
    g_autoptr(ResImage) image = try_file(core, loader, loader_path, NULL);
    /* Where /bin and /lib are links into /usr, that looks like a root too. */
    return image && !g_str_equal(root, "/usr") ? g_steal_pointer(&root) : NULL;
}
