/* The address space: which mappings there were, who could change each, and where its bytes are. */
#include "corefile/private.h"

#include <inttypes.h>
#include <string.h>

/* The kernel's data lies just below the vDSO.  Its size varies; this covers known kernels. */
enum { VVAR_MAX_SIZE = 8 * RES_PAGE_SIZE };
/* More than processes map, and little enough that a stray number seldom points there. */
#define MMAP_AREA_SIZE (UINT64_C(1) << 40)
#define VSYSCALL_PAGE UINT64_C(0xffffffffff600000)

typedef struct {
    ResMapping mapping;
    ResBacking backing;
} Area;

static Area segment_area(const ResCore *core, const Elf64_Phdr *segment) {
    Area area = {
        .mapping = {.range = res_range(segment->p_vaddr, segment->p_memsz),
                    .kind = RES_MEMORY_PRIVATE,
                    .readable = segment->p_flags & PF_R,
                    .writable = segment->p_flags & PF_W,
                    .executable = segment->p_flags & PF_X},
        .backing.has_segment = true,
    };
    ResRange range = area.mapping.range;
    ResReader file = core->image->bytes;
    area.backing.dumped = MIN(segment->p_filesz, range.end - range.start);
    area.backing.bytes = res_read_bytes(&file, segment->p_offset) ? file.at : NULL;
    area.backing.size = MIN(area.backing.dumped, file.left);

    const ResMappedFile *mapped =
        res_record_at(core->files->data, core->files->len, sizeof *mapped, range.start);
    if (mapped) {
        area.mapping.file = mapped->name;
        area.mapping.file_offset = mapped->offset + (range.start - mapped->range.start);
    }
    return area;
}

/* Whether @range overlaps one of the first @count of @areas, which are sorted and disjoint. */
static bool is_taken(const GArray *areas, size_t count, ResRange range) {
    size_t started = res_count_started(areas->data, count, sizeof(Area), range.end - 1);
    return started && g_array_index(areas, Area, started - 1).mapping.range.end > range.start;
}

/* Sorts @areas, and drops each that is empty or overlaps a lower one. */
static void make_disjoint(GArray *areas) {
    g_array_sort(areas, res_compare_starts);
    unsigned kept = 0;
    uint64_t end = 0;
    for (unsigned i = 0; i < areas->len; i++) {
        Area area = g_array_index(areas, Area, i);
        if (area.mapping.range.start >= end && area.mapping.range.start < area.mapping.range.end) {
            g_array_index(areas, Area, kept++) = area;
            end = area.mapping.range.end;
        }
    }
    g_array_set_size(areas, kept);
}

/* gcore writes no segment at all for a mapping that it does not dump. */
static void add_omitted_files(const ResCore *core, GArray *areas) {
    size_t segments = areas->len;
    for (size_t i = 0; i < core->files->len; i++) {
        const ResMappedFile *file = &g_array_index(core->files, ResMappedFile, i);
        Area area = {
            .mapping = {.range = file->range, .file = file->name, .file_offset = file->offset}};
        if (!is_taken(areas, segments, file->range))
            g_array_append_val(areas, area);
    }
    make_disjoint(areas);
}

/* gcore leaves vvar out, but the vDSO read it, so it must not look unmapped. */
static void add_omitted_vvar(const ResCore *core, GArray *areas) {
    uint64_t vdso;
    if (!core->written_by_gdb || !res_core_auxv(core, AT_SYSINFO_EHDR, &vdso))
        return;
    ResRange range = {vdso, vdso};
    while (range.start >= RES_PAGE_SIZE && vdso - range.start < VVAR_MAX_SIZE &&
           !is_taken(areas, areas->len, res_range(range.start - RES_PAGE_SIZE, RES_PAGE_SIZE)))
        range.start -= RES_PAGE_SIZE;
    Area area = {.mapping = {.range = range, .readable = true}};
    g_array_append_val(areas, area);
    make_disjoint(areas);
}

/* The kernel also leaves out memory that was never touched, so only a missing stack shows that a
 * filter was at work.  AT_RANDOM points into the first thread's. */
static void warn_if_thinned(ResCore *core) {
    uint64_t on_stack, omitted = 0;
    if (!res_core_auxv(core, AT_RANDOM, &on_stack))
        return;
    const ResMapping *stack = res_core_mapping_at(core, on_stack);
    if (stack && core->backings[stack - core->mappings].dumped)
        return;
    for (size_t i = 0; i < core->mapping_count; i++) {
        ResRange range = core->mappings[i].range;
        if (core->mappings[i].writable)
            omitted += range.end - range.start - core->backings[i].dumped;
    }
    g_autofree char *amount =
        omitted ? g_strdup_printf(", %" PRIu64 " bytes", omitted) : g_strdup("");
    res_core_warn(core,
                  "%s was dumped without its stacks and heap%s; "
                  "dump it again with 0x33 in /proc/PID/coredump_filter",
                  core->image->path, amount);
}

/* The kernel dumps shared anonymous memory unless it is told not to, and names it as it does a
 * deleted file. */
static void warn_if_unshared(ResCore *core) {
    uint64_t omitted = 0;
    for (size_t i = 0; i < core->mapping_count; i++) {
        const ResMapping *mapping = &core->mappings[i];
        if (mapping->file && !core->backings[i].dumped &&
            (g_str_equal(mapping->file, "/dev/zero (deleted)") ||
             g_str_has_prefix(mapping->file, "/SYSV") ||
             g_str_has_prefix(mapping->file, "/memfd:")) &&
            (mapping->writable || !core->backings[i].has_segment))
            omitted += mapping->range.end - mapping->range.start;
    }
    if (omitted)
        res_core_warn(core,
                      "%s was dumped without %" PRIu64
                      " bytes of shared memory; unless the program "
                      "keeps that out, dump it again with 0x33 in /proc/PID/coredump_filter",
                      core->image->path, omitted);
}

void res_core_list_mappings(ResCore *core) {
    g_autoptr(GArray) areas = g_array_new(FALSE, FALSE, sizeof(Area));
    const ResElfHeaders *headers = &core->image->headers;
    for (size_t i = 0; i < headers->count; i++) {
        if (headers->segments[i].p_type == PT_LOAD) {
            Area area = segment_area(core, &headers->segments[i]);
            g_array_append_val(areas, area);
        }
    }
    make_disjoint(areas);
    add_omitted_files(core, areas);
    add_omitted_vvar(core, areas);

    core->mapping_count = areas->len;
    core->mappings = g_new(ResMapping, areas->len);
    core->backings = g_new(ResBacking, areas->len);
    uint64_t lost = 0;
    for (size_t i = 0; i < areas->len; i++) {
        core->mappings[i] = g_array_index(areas, Area, i).mapping;
        core->backings[i] = g_array_index(areas, Area, i).backing;
        lost += core->backings[i].dumped - core->backings[i].size;
    }
    if (lost)
        res_core_warn(core,
                      "%s is truncated, and %" PRIu64 " bytes of memory are missing; "
                      "copy it again, or dump it after ulimit -c unlimited",
                      core->image->path, lost);
    warn_if_thinned(core);
    warn_if_unshared(core);
}

ResReader res_core_dumped(const ResCore *core, const ResMapping *mapping) {
    const ResBacking *backing = &core->backings[mapping - core->mappings];
    return res_reader(backing->bytes, MIN(backing->size, backing->dumped), mapping->range.start);
}

bool res_core_lists_all_mappings(const ResCore *core) {
    return !core->written_by_gdb;
}

bool res_core_may_hide(const ResCore *core, uint64_t address) {
    return res_range_contains(core->hiding_place, address);
}

ResFileCopy res_core_file_copy(const ResCore *core, const ResMapping *mapping) {
    const ResLoadedModule *module = res_loaded_module(mapping->module);
    if (!module || !module->image || !mapping->file)
        return (ResFileCopy){0};
    const Elf64_Phdr *segment =
        res_module_segment(module, mapping->range.start, mapping->file_offset);
    if (!segment || segment->p_flags & PF_W)
        return (ResFileCopy){0};
    const ResElfHeaders *headers = &module->image->headers;
    ResReader dumped = res_core_dumped(core, mapping), file = module->image->bytes;
    uint64_t start = MAX(MAX(mapping->file_offset, segment->p_offset),
                         headers->file.e_phoff + headers->count * sizeof *segment);
    uint64_t skipped = start - mapping->file_offset;
    uint64_t end = res_range(segment->p_offset, segment->p_filesz).end;
    if (start >= end || !res_read_bytes(&file, start) || !res_read_bytes(&dumped, skipped))
        return (ResFileCopy){0};
    return (ResFileCopy){mapping->range.start + skipped,
                         MIN(end - start, MIN(file.left, dumped.left)), dumped.at, file.at};
}

/* Takes the bytes that the core left out from the module's file. */
static void back_with_file(const ResMapping *mapping, ResBacking *backing, ResReader file) {
    if (!res_read_bytes(&file, mapping->file_offset))
        return;
    size_t size = MIN(file.left, mapping->range.end - mapping->range.start);
    if (size <= backing->dumped ||
        (backing->size && memcmp(backing->bytes, file.at, backing->size) != 0))
        return;
    backing->bytes = file.at;
    backing->size = size;
}

/* Whether the loader is what made @range of a writable segment read-only.  Otherwise the program
 * did, at any time, and may have written there just before. */
static bool is_relro(const ResLoadedModule *module, ResRange range) {
    const Elf64_Phdr *segment = res_elf_segment(&module->headers, PT_GNU_RELRO);
    if (!segment)
        return false;
    ResRange relro = res_range(module->public.bias + segment->p_vaddr, segment->p_memsz);
    return relro.start < range.start + RES_PAGE_SIZE && range.end <= relro.end;
}

static bool is_patched(const ResCore *core, const ResMapping *mapping) {
    ResFileCopy copy = res_core_file_copy(core, mapping);
    return copy.size && memcmp(copy.dumped, copy.original, copy.size) != 0;
}

static bool is_constant(const ResCore *core, const ResMapping *mapping, const Elf64_Phdr *segment) {
    if (mapping->writable)
        return false;
    if (segment && segment->p_flags & PF_W)
        return is_relro(res_loaded_module(mapping->module), mapping->range);
    return mapping->executable || !is_patched(core, mapping);
}

static void classify_module_mapping(const ResCore *core, ResMapping *mapping, ResBacking *backing) {
    const ResLoadedModule *module = res_loaded_module(mapping->module);
    const Elf64_Phdr *segment =
        res_module_segment(module, mapping->range.start, mapping->file_offset);
    if (segment && !backing->has_segment) {
        mapping->readable = segment->p_flags & PF_R;
        mapping->writable = segment->p_flags & PF_W;
        mapping->executable = segment->p_flags & PF_X;
    }
    mapping->kind = is_constant(core, mapping, segment) ? RES_MEMORY_CONSTANT : RES_MEMORY_PRIVATE;
    /* What was ever writable, RELRO included, may differ from the file. */
    if (segment && module->image && !mapping->writable && !(segment->p_flags & PF_W))
        back_with_file(mapping, backing, module->image->bytes);
}

/* The kernel dumps zeros in place of pages that it cannot read, such as these. */
static void mark_kernel_data(ResCore *core, size_t index) {
    core->mappings[index].kind = RES_MEMORY_EXTERNAL;
    core->backings[index].size = 0;
}

static void classify_vdso(ResCore *core, size_t index) {
    ResMapping *mappings = core->mappings;
    uint64_t vdso = mappings[index].range.start;
    if (!mappings[index].writable)
        mappings[index].kind = RES_MEMORY_CONSTANT;
    for (; index > 0; index--) {
        const ResMapping *below = &mappings[index - 1];
        if (below->range.end != mappings[index].range.start || below->file || !below->readable ||
            below->writable || below->executable || vdso - below->range.end >= VVAR_MAX_SIZE)
            break;
        mark_kernel_data(core, index - 1);
    }
}

static bool imports_madvise(ResLoadedModule *module) {
    static const char name[] = "madvise";
    if (!module->image || module->public.is_runtime)
        return false;
    ResReader names = res_image_section_bytes(module->image, ".dynstr");
    return names.left && memmem(names.at, names.left, name, sizeof name);
}

/* gcore leaves no trace of memory under MADV_DONTDUMP.  The kernel hands memory out downwards from
 * the loader. */
static void find_hiding_place(ResCore *core) {
    uint64_t loader;
    if (!core->written_by_gdb || !res_core_auxv(core, AT_BASE, &loader) || loader < MMAP_AREA_SIZE)
        return;
    for (size_t i = 0; i < core->modules->len; i++)
        if (imports_madvise(core->modules->pdata[i]))
            core->hiding_place = (ResRange){loader - MMAP_AREA_SIZE, loader};
}

void res_core_classify_mappings(ResCore *core) {
    find_hiding_place(core);
    uint64_t vdso = 0;
    res_core_auxv(core, AT_SYSINFO_EHDR, &vdso);
    for (size_t i = 0; i < core->mapping_count; i++) {
        ResMapping *mapping = &core->mappings[i];
        if (mapping->file && mapping->module) {
            classify_module_mapping(core, mapping, &core->backings[i]);
        } else if (mapping->file) {
            /* A core does not say which mappings are shared.  Shared anonymous, System V and memfd
             * memory all have a file name. */
            mapping->kind = RES_MEMORY_EXTERNAL;
            if (!core->backings[i].has_segment)
                mapping->readable = mapping->writable = true;
        } else if (vdso && mapping->range.start == vdso) {
            classify_vdso(core, i);
        } else if (mapping->range.start == VSYSCALL_PAGE) {
            mark_kernel_data(core, i);
        }
    }
}
