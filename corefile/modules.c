/* Which programs and libraries were loaded, where, and in what order. */
#include "corefile/private.h"

#include <inttypes.h>
#include <string.h>

#define SYSROOT_ADVICE "pass --sysroot (in gdb, set sysroot)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResLoadedModule, res_module_free)

static uint64_t page_start(uint64_t address) {
    return address & ~(uint64_t)(RES_PAGE_SIZE - 1);
}

void res_module_free(ResLoadedModule *module) {
    g_clear_pointer(&module->fdes, g_array_unref);
    g_clear_pointer(&module->debug_fdes, g_array_unref);
    g_clear_pointer(&module->units, g_array_unref);
    g_clear_pointer(&module->debug_info, res_debug_info_free);
    g_clear_pointer(&module->symbols, res_symbol_table_free);
    g_clear_pointer(&module->dwarf, dwarf_end);
    g_clear_pointer(&module->shared_dwarf, dwarf_end);
    res_image_free(module->shared_debug_image);
    res_image_free(module->debug_image);
    res_image_free(module->image);
    res_elf_headers_deinit(&module->headers);
    g_free(module);
}

const Elf64_Phdr *res_module_segment(const ResLoadedModule *module, uint64_t address,
                                     uint64_t offset) {
    uint64_t linked = address - module->public.bias;
    /* Where two segments share a page, the later one is mapped over the earlier. */
    for (size_t i = module->headers.count; i-- > 0;) {
        const Elf64_Phdr *segment = &module->headers.segments[i];
        if (segment->p_type == PT_LOAD && page_start(segment->p_vaddr) <= linked &&
            linked < segment->p_vaddr + segment->p_filesz &&
            linked - segment->p_vaddr == offset - segment->p_offset)
            return segment;
    }
    return NULL;
}

/* The module that would have the ELF header in @file at the start of @first, or NULL. */
static ResLoadedModule *module_new(ResCore *core, const ResMapping *first, ResReader file) {
    g_autoptr(ResLoadedModule) module = g_new0(ResLoadedModule, 1);
    const ResElfHeaders *headers = &module->headers;
    if (res_elf_headers_init(&module->headers, file) != RES_ELF_GOOD ||
        (headers->file.e_type != ET_EXEC && headers->file.e_type != ET_DYN))
        return NULL;
    const Elf64_Phdr *lowest = res_elf_segment(headers, PT_LOAD);
    if (!lowest)
        return NULL;
    ResModule *facts = &module->public;
    facts->name = first->file ? first->file : "[vdso]";
    facts->bias = first->range.start - page_start(lowest->p_vaddr);
    if (headers->file.e_type == ET_EXEC && facts->bias)
        return NULL;
    facts->range = first->range;
    for (const Elf64_Phdr *at = lowest; at < headers->segments + headers->count; at++) {
        uint64_t end = facts->bias + at->p_vaddr + at->p_memsz;
        if (at->p_type == PT_LOAD)
            facts->range.end = MAX(facts->range.end, page_start(end + RES_PAGE_SIZE - 1));
    }
    g_autofree char *build_id = res_elf_build_id(headers, res_core_dumped(core, first));
    if (build_id)
        facts->build_id = g_string_chunk_insert(core->strings, build_id);
    return g_steal_pointer(&module);
}

/* Tells a loaded module from an ELF file that the process mapped whole, as data. */
static bool is_loaded(const ResCore *core, const ResLoadedModule *module, const ResMapping *first) {
    const ResMapping *end = core->mappings + core->mapping_count;
    for (const ResMapping *at = first; at < end && at->range.start < module->public.range.end; at++)
        if (g_strcmp0(at->file, first->file) == 0 && (at->executable || at != first) &&
            res_module_segment(module, at->range.start, at->file_offset))
            return true;
    return false;
}

static void add_module(ResCore *core, ResLoadedModule *module, ResMapping *first) {
    const ResMapping *end = core->mappings + core->mapping_count;
    for (ResMapping *at = first; at < end && at->range.start < module->public.range.end; at++)
        if (!at->file || g_strcmp0(at->file, first->file) == 0)
            at->module = &module->public;
    g_ptr_array_add(core->modules, module);
}

/* A coredump_filter may leave out even the ELF headers.  Then only a file can say what was at
 * @first, and nothing checks it. */
static ResLoadedModule *module_from_file(ResCore *core, const ResMapping *first,
                                         const ResImage *program) {
    uint64_t entry = 0;
    res_core_auxv(core, AT_ENTRY, &entry);
    const ResMapping *entered = res_core_mapping_at(core, entry);
    if (program && entered && g_strcmp0(entered->file, first->file) == 0)
        return module_new(core, first, program->bytes);
    g_autofree char *name = res_without_deleted_mark(first->file);
    g_autofree char *path = g_build_filename(core->sysroot ? core->sysroot : "", name, NULL);
    g_autoptr(ResImage) image = res_image_open(path, NULL);
    return image ? module_new(core, first, image->bytes) : NULL;
}

static void discover(ResCore *core, const ResImage *program) {
    uint64_t vdso = 0;
    res_core_auxv(core, AT_SYSINFO_EHDR, &vdso);
    for (size_t i = 0; i < core->mapping_count && core->modules->len <= RES_MAX_MODULES; i++) {
        ResMapping *first = &core->mappings[i];
        if (first->module || (first->file ? first->file_offset != 0 : first->range.start != vdso))
            continue;
        ResReader dumped = res_core_dumped(core, first);
        g_autoptr(ResLoadedModule) module = NULL;
        if (dumped.left)
            module = module_new(core, first, dumped);
        else if (first->file)
            module = module_from_file(core, first, program);
        if (!module || !is_loaded(core, module, first))
            continue;
        if (!first->file)
            module->image = res_image_copy(dumped);
        add_module(core, g_steal_pointer(&module), first);
    }
}

static bool is_named(const ResModule *module, const char *const *patterns) {
    g_autofree char *name = g_path_get_basename(module->name);
    for (; *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, name))
            return true;
    return false;
}

static const char *const loader_names[] = {"ld-linux*", "ld-2.*.so*", "ld-musl-*", NULL};
static const char *const runtime_names[] = {"[vdso]",
                                            "libc.so*",
                                            "libc-2.*",
                                            "libm.so*",
                                            "libm-2.*",
                                            "libmvec.so*",
                                            "libpthread.so*",
                                            "libpthread-2.*",
                                            "libdl.so*",
                                            "libdl-2.*",
                                            "librt.so*",
                                            "librt-2.*",
                                            "libgcc_s*",
                                            "libstdc++.so*",
                                            "libc++.so*",
                                            "libc++abi.so*",
                                            "libunwind.so*",
                                            "libatomic.so*",
                                            NULL};

static ResLoadedModule *module_at_auxv(const ResCore *core, uint64_t type) {
    uint64_t address;
    return res_core_auxv(core, type, &address)
               ? res_loaded_module(res_core_module_at(core, address))
               : NULL;
}

static ResLoadedModule *find_program(const ResCore *core, const ResImage *program) {
    ResLoadedModule *entered = module_at_auxv(core, AT_ENTRY);
    if (!entered || !is_named(&entered->public, loader_names))
        return entered;
    /* The program was started as an argument of the loader. */
    for (size_t i = 0; i < core->modules->len; i++) {
        ResLoadedModule *module = core->modules->pdata[i];
        bool could_be_program = res_elf_segment(&module->headers, PT_INTERP) &&
                                !is_named(&module->public, runtime_names);
        if (program && program->build_id
                ? g_strcmp0(module->public.build_id, program->build_id) == 0
                : could_be_program)
            return module;
    }
    return entered;
}

static void move_module(ResCore *core, unsigned from, unsigned to) {
    g_ptr_array_insert(core->modules, (int)to, g_ptr_array_steal_index(core->modules, from));
}

static bool adopt_program(ResCore *core, ResImage *image, GError **error) {
    g_autoptr(ResImage) program = image;
    ResLoadedModule *module = find_program(core, program);
    unsigned index;
    if (!program && !module)
        return res_fail(
            error, RES_ERROR_FILE,
            "%s does not show which program dumped it; give the program before the core",
            core->image->path);
    g_autofree char *problem = NULL;
    if (!program)
        program = res_module_find_file(core, module, &problem);
    if (!program)
        return res_fail(error, RES_ERROR_FILE,
                        "%s; give the program that dumped %s before it, or " SYSROOT_ADVICE,
                        problem, core->image->path);
    if (!module || !g_ptr_array_find(core->modules, module, &index))
        return res_fail(error, RES_ERROR_MISMATCH,
                        "%s shows no program laid out like %s; "
                        "give the executable that dumped the core",
                        core->image->path, program->path);
    g_autofree char *mismatch = res_module_mismatch(core, module, program);
    if (mismatch)
        return res_fail(error, RES_ERROR_MISMATCH, "%s; give the build of %s that dumped the core",
                        mismatch, module->public.name);
    res_image_free(module->image);
    module->image = g_steal_pointer(&program);
    module->public.is_program = true;
    move_module(core, index, 0);
    return true;
}

static uint64_t code_size(const ResLoadedModule *module) {
    uint64_t size = 0;
    for (size_t i = 0; i < module->headers.count; i++) {
        const Elf64_Phdr *segment = &module->headers.segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            size += segment->p_filesz;
    }
    return size;
}

static void attach_file(ResCore *core, ResLoadedModule *module) {
    g_autofree char *problem = NULL;
    if (!module->image)
        module->image = res_module_find_file(core, module, &problem);
    if (!module->image) {
        res_core_warn(core,
                      "%s, so history cannot enter its %" PRIu64 " bytes of code; " SYSROOT_ADVICE,
                      problem, code_size(module));
        return;
    }
    module->public.path = module->image->path;
}

static void warn_if_unchecked(ResCore *core) {
    const char *first = NULL;
    unsigned count = 0;
    for (size_t i = core->modules->len; i-- > 0;) {
        const ResModule *module = res_core_module(core, i);
        if (module->path && !module->build_id) {
            first = module->path;
            count++;
        }
    }
    if (count == 1)
        res_core_warn(core, "the core shows no build ID for %s; be sure that it is the same build",
                      first);
    else if (count)
        res_core_warn(core,
                      "the core shows no build ID for %s and %u more; "
                      "be sure that they are the same builds",
                      first, count - 1);
}

bool res_core_find_modules(ResCore *core, ResImage *program, GError **error) {
    discover(core, program);
    if (core->modules->len > RES_MAX_MODULES) {
        res_image_free(program);
        return res_core_exceeds(core, RES_MAX_MODULES, "libraries", error);
    }
    if (!adopt_program(core, program, error))
        return false;
    const ResLoadedModule *interpreter = module_at_auxv(core, AT_BASE);
    if (interpreter && !core->sysroot)
        core->sysroot = res_core_infer_sysroot(core, interpreter);
    for (size_t i = 0; i < core->modules->len; i++) {
        ResLoadedModule *module = core->modules->pdata[i];
        ResModule *facts = &module->public;
        bool is_interpreter = interpreter && module == interpreter;
        facts->is_loader = i > 0 && (is_interpreter || is_named(facts, loader_names));
        facts->is_runtime = facts->is_loader || (i > 0 && is_named(facts, runtime_names));
        attach_file(core, module);
    }
    warn_if_unchecked(core);
    return true;
}

void res_core_order_modules(ResCore *core) {
    g_autoptr(GArray) links = res_core_links(core, core->modules->pdata[0]);
    unsigned placed = 1, index;
    for (size_t i = 0; i < links->len; i++) {
        const ResLink *link = &g_array_index(links, ResLink, i);
        const ResMapping *mapping = res_core_mapping_at(core, link->dynamic);
        if (mapping && mapping->file && g_ptr_array_find(core->modules, mapping->module, &index) &&
            index >= placed) {
            res_loaded_module(mapping->module)->public.alias = link->name;
            move_module(core, index, placed++);
        }
    }
}

GArray *res_core_links_without_files(ResCore *core) {
    discover(core, NULL);
    const ResLoadedModule *program = find_program(core, NULL);
    return program ? res_core_links(core, program) : g_array_new(FALSE, FALSE, sizeof(ResLink));
}

size_t res_core_module_count(const ResCore *core) {
    return core->modules->len;
}

const ResModule *res_core_module(const ResCore *core, size_t index) {
    return index < core->modules->len ? core->modules->pdata[index] : NULL;
}

const ResModule *res_core_module_at(const ResCore *core, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(core, address);
    const ResModule *module = mapping ? mapping->module : NULL;
    return module && res_range_contains(module->range, address) ? module : NULL;
}

ResRange res_module_section(const ResModule *module, const char *name) {
    ResImage *image = res_loaded_module(module)->image;
    const Elf64_Shdr *section = image ? res_image_section(image, name) : NULL;
    return section && section->sh_flags & SHF_ALLOC
               ? res_range(module->bias + section->sh_addr, section->sh_size)
               : (ResRange){0, 0};
}
