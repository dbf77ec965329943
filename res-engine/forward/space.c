/* The address space, and the system calls that change it. */
#include "corefile/image.h"
#include "forward/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Of a file whose contents are not in the core, the most that a suffix takes along. */
enum { LARGEST_COPY = 64 << 20 };

ResRange res_pages_around(uint64_t start, uint64_t size) {
    return (ResRange){start - start % RES_GUEST_PAGE,
                      (start + size + RES_GUEST_PAGE - 1) / RES_GUEST_PAGE * RES_GUEST_PAGE};
}

static void permit(ResGuest *guest, ResRange range, uint64_t protection) {
    (protection ? res_ranges_add : res_ranges_remove)(&guest->permissions.readable, range);
    (protection & PROT_WRITE ? res_ranges_add : res_ranges_remove)(&guest->permissions.writable,
                                                                   range);
    res_memory_set_permissions(guest->memory, &guest->permissions);
}

void res_guest_protect(ResGuest *guest, ResRange range, uint64_t protection) {
    res_ranges_add(&guest->mapped, range);
    permit(guest, range, protection);
}

void res_guest_map_zeros(ResGuest *guest, ResRange range, uint64_t protection) {
    res_memory_zero(guest->memory, range);
    res_tape_range(&guest->tape, RES_FACT_ZERO_MEMORY, range);
    res_guest_protect(guest, range, protection);
}

static void unmap(ResGuest *guest, ResRange range) {
    res_ranges_remove(&guest->mapped, range);
    permit(guest, range, PROT_NONE);
    res_guest_forget(guest, range);
}

static const ResModule *module_of(const ResGuest *guest, const ResFile *file) {
    for (size_t i = 0; i < res_core_module_count(guest->world->core); i++)
        if (res_is_same_file(file->host, res_core_module(guest->world->core, i)->path))
            return res_core_module(guest->world->core, i);
    return NULL;
}

void res_guest_map_file(ResGuest *guest, ResRange range, uint64_t protection, const ResFile *file,
                        uint64_t offset) {
    const ResModule *module = module_of(guest, file);
    if (!(protection & PROT_WRITE) && module && res_range_contains(module->range, range.start)) {
        res_memory_restore(guest->memory, range);
        res_tape_range(&guest->tape, RES_FACT_CORE_MEMORY, range);
        res_guest_protect(guest, range, protection);
        return;
    }
    res_files_note_read(&guest->files, file);
    size_t size;
    const uint8_t *bytes = res_file_bytes(file, offset, &size);
    size = MIN(size, range.end - range.start);
    if (size > LARGEST_COPY) {
        res_guest_give_up(guest, "it mapped a file of over %d MiB", LARGEST_COPY >> 20);
        return;
    }
    res_guest_map_zeros(guest, range, protection);
    if (res_file_is_loader_cache(file))
        res_memory_write(guest->memory, range.start, size, bytes, NULL);
    else
        res_guest_write(guest, range.start, bytes, size);
}

void res_guest_note_truncation(ResGuest *guest, const ResFile *file) {
    for (uint32_t i = 0; i < guest->shared_mappings.count; i++) {
        ResFileMapping mapping = guest->shared_mappings.items[i];
        size_t size;
        res_file_bytes(file, mapping.offset, &size);
        if (mapping.file != file || size >= mapping.range.end - mapping.range.start)
            continue;
        permit(guest,
               (ResRange){res_pages_around(mapping.range.start, size).end, mapping.range.end},
               PROT_NONE);
        res_guest_forget(guest, (ResRange){mapping.range.start + size, mapping.range.end});
    }
}

/* The highest gap that is large enough, as the kernel chooses; or 0. */
static uint64_t find_room(const ResGuest *guest, uint64_t size, bool aligns) {
    uint64_t end = guest->mmap_top, wanted = size + (aligns ? RES_HUGE_PAGE : 0);
    for (size_t i = guest->mapped.count; i-- > 0;) {
        ResRange taken = guest->mapped.items[i];
        if (taken.start >= end)
            continue;
        if (taken.end <= end && end - taken.end >= wanted)
            break;
        end = taken.start;
    }
    return end < wanted ? 0 : aligns ? (end - size) / RES_HUGE_PAGE * RES_HUGE_PAGE : end - size;
}

/* Whether the kernel would align it depends on its version and the file system, so the core decides
 * where it can: a library lies where it is in the core, and the next mapping is most likely right
 * below what is there. */
static uint64_t place(ResGuest *guest, uint64_t size, const ResFile *file) {
    if (file && res_file_is_loader_cache(file)) {
        uint64_t span = guest->world->cache_span ? guest->world->cache_span : size;
        return res_guest_place_cache(guest, res_range(find_room(guest, span, false), span),
                                     (uint64_t)file->status.st_size);
    }
    const ResModule *module = file ? module_of(guest, file) : NULL;
    if (module)
        res_guest_note_library(guest, module);
    if (module && module->range.end - module->range.start <= size + RES_GUEST_PAGE &&
        !res_ranges_overlap(&guest->mapped, res_range(module->range.start, size)))
        return module->range.start;
    uint64_t plain = find_room(guest, size, false), aligned = find_room(guest, size, true);
    if (!file)
        res_guest_note_allocation(guest, res_range(plain, size));
    if (size < RES_HUGE_PAGE || (!file && size % RES_HUGE_PAGE))
        return plain;
    const ResMapping *there = res_core_mapping_at(guest->world->core, plain);
    return there && there->range.start == plain ? plain : aligned;
}

static int64_t call_mmap(ResGuest *guest, const uint64_t *arguments) {
    uint64_t size = res_pages_around(0, arguments[1]).end, protection = arguments[2],
             flags = arguments[3];
    ResOpenFile *open = flags & MAP_ANONYMOUS ? NULL : res_files_at(&guest->files, arguments[4]);
    if (!open && !(flags & MAP_ANONYMOUS))
        return -EBADF;
    if (!size)
        return -EINVAL;
    uint64_t address = arguments[0];
    if (!(flags & MAP_FIXED) &&
        (!address || res_ranges_overlap(&guest->mapped, res_range(address, size))))
        address = place(guest, size, open ? open->file : NULL);
    if (!address)
        return -ENOMEM;
    ResRange range = res_range(address, size);
    if (open)
        res_guest_map_file(guest, range, protection, open->file, arguments[5]);
    else
        res_guest_map_zeros(guest, range, protection);
    if (open && flags & MAP_SHARED)
        RES_PUSH(guest->shared_mappings) =
            (ResFileMapping){range, open->file, arguments[5], open->flags & O_ACCMODE};
    return (int64_t)address;
}

static int64_t call_munmap(ResGuest *guest, const uint64_t *arguments) {
    unmap(guest, res_pages_around(arguments[0], arguments[1]));
    if (arguments[0] == guest->cache.contents.start) {
        unmap(guest, guest->cache.place);
        guest->cache = (ResLoaderCache){.has_neighbour = true};
    }
    return 0;
}

static int64_t call_mprotect(ResGuest *guest, const uint64_t *arguments) {
    permit(guest, res_pages_around(arguments[0], arguments[1]), arguments[2]);
    return 0;
}

static int64_t call_madvise(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[2] == MADV_DONTNEED)
        res_guest_map_zeros(guest, res_pages_around(arguments[0], arguments[1]),
                            PROT_READ | PROT_WRITE);
    return 0;
}

static int64_t call_mremap(ResGuest *guest, const uint64_t *arguments) {
    ResRange old = res_pages_around(arguments[0], arguments[1]),
             new = res_pages_around(arguments[0], arguments[2]);
    if (new.end <= old.end) {
        unmap(guest, (ResRange){new.end, old.end});
    } else if (!res_ranges_overlap(&guest->mapped, (ResRange){old.end, new.end}) &&
               new.end <= guest->mmap_top) {
        res_guest_map_zeros(guest, (ResRange){old.end, new.end}, PROT_READ | PROT_WRITE);
    } else {
        new = res_range(place(guest, new.end - new.start, NULL), new.end - new.start);
        size_t size = old.end - old.start;
        if (size > LARGEST_COPY)
            res_guest_give_up(guest, "it moved a mapping of over %d MiB", LARGEST_COPY >> 20);
        if (!new.start || guest->over)
            return -ENOMEM;
        g_autofree uint8_t *bytes = g_malloc(size);
        res_guest_read(guest, old.start, bytes, size);
        res_guest_map_zeros(guest, new, PROT_READ | PROT_WRITE);
        res_guest_write(guest, new.start, bytes, size);
        unmap(guest, old);
    }
    return (int64_t) new.start;
}

/* Without a heap in the core, where it would have begun is a secret. */
static int64_t call_brk(ResGuest *guest, const uint64_t *arguments) {
    if (!guest->brk_start) {
        guest->secret_result =
            res_world_secret(guest->world, 'b', sizeof(uint64_t), res_world_marker('b') >> 18);
        return (int64_t)guest->secret_result->value;
    }
    if (arguments[0] < guest->brk_start)
        return (int64_t)guest->brk;
    uint64_t old = res_pages_around(0, guest->brk).end, new = res_pages_around(0, arguments[0]).end;
    if (new > old && res_ranges_overlap(&guest->mapped, (ResRange){old, new}))
        return (int64_t)guest->brk;
    if (new > old)
        res_guest_map_zeros(guest, (ResRange){old, new}, PROT_READ | PROT_WRITE);
    else
        unmap(guest, (ResRange){new, old});
    return (int64_t)(guest->brk = arguments[0]);
}

const ResSystemCallRow res_memory_calls[] = {
    {SYS_mmap, call_mmap},
    {SYS_munmap, call_munmap},
    {SYS_mprotect, call_mprotect},
    {SYS_madvise, call_madvise},
    {SYS_mremap, call_mremap},
    {SYS_brk, call_brk},
    {0, NULL},
};
