/* Sets up the process as the kernel did: its program, its loader and its first stack. */
#include "corefile/symbols.h"
#include "forward/guest.h"

#include <elf.h>
#include <sys/mman.h>

enum { STACK_LIMIT = 8 << 20, WORD = 8, MAX_STACK_TOP = 4 << 20, MAX_KERNEL_PAGES = 8 };

static uint64_t protection_of(const Elf64_Phdr *segment) {
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0);
}

static ResRange map_segment(ResGuest *guest, const ResFile *file, uint64_t bias,
                            const Elf64_Phdr *segment) {
    uint64_t start = bias + segment->p_vaddr, end = start + segment->p_filesz;
    ResRange whole = res_pages_around(start, segment->p_memsz);
    res_guest_map_file(guest, res_pages_around(start, segment->p_filesz), protection_of(segment),
                       file, segment->p_offset - start % RES_GUEST_PAGE);
    if (segment->p_memsz > segment->p_filesz)
        res_guest_map_zeros(guest, (ResRange){end, whole.end}, protection_of(segment));
    return whole;
}

/* Returns its entry, and sets @end to that of its last segment. */
static uint64_t load(ResGuest *guest, const ResModule *module, uint64_t *end) {
    ResFile *file = module->path ? res_files_open_host(&guest->files, module->path) : NULL;
    Elf64_Ehdr header;
    if (!file || !res_file_copy(file, 0, &header, sizeof header)) {
        res_guest_give_up(guest, "the file of the program or its loader is missing");
        return 0;
    }
    Elf64_Phdr segment;
    for (uint64_t i = 0;
         i < header.e_phnum &&
         res_file_copy(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment);
         i++)
        if (segment.p_type == PT_LOAD)
            *end = map_segment(guest, file, module->bias, &segment).end;
    return module->bias + header.e_entry;
}

/* The top of the first stack: from the words that the kernel laid out, to the end of its strings.
 */
typedef struct {
    ResRange range;
    uint8_t *bytes;
    uint64_t auxv, strings, program_name;
} Top;

static uint64_t *word_at(const Top *top, uint64_t address) {
    return (uint64_t *)(top->bytes + (address - top->range.start));
}

static char *text_at(const Top *top, uint64_t address) {
    return (char *)top->bytes + (address - top->range.start);
}

static bool read_top(const ResCore *core, Top *top) {
    const ResProcess *process = res_core_process(core);
    uint64_t platform = 0;
    res_core_auxv(core, AT_PLATFORM, &platform);
    const ResMapping *stack = res_core_auxv(core, AT_EXECFN, &top->program_name)
                                  ? res_core_mapping_at(core, top->program_name)
                                  : NULL;
    if (!stack)
        return false;
    top->range =
        (ResRange){MAX(stack->range.start, stack->range.end - MIN(stack->range.end, MAX_STACK_TOP)),
                   stack->range.end};
    size_t size = top->range.end - top->range.start;
    top->bytes = g_malloc0(size + WORD);
    if (!res_range_contains(top->range, platform) ||
        !res_range_contains(top->range, top->program_name) ||
        res_core_read(core, top->range.start, size, top->bytes) != size)
        return false;
    for (top->auxv = platform - platform % WORD - MIN(process->auxv_size, platform);
         res_range_contains(top->range, top->auxv) &&
         memcmp(text_at(top, top->auxv), process->auxv, process->auxv_size) != 0;)
        top->auxv -= WORD;
    for (top->strings = platform + strlen(text_at(top, platform));
         top->strings < top->program_name && !*text_at(top, top->strings);)
        top->strings++;
    return res_range_contains(top->range, top->auxv);
}

/* The count of arguments is the first small word below their pointers and the environment's. */
static uint64_t find_count(const Top *top) {
    for (uint64_t at = top->auxv - 2 * (uint64_t)WORD; at >= top->range.start; at -= WORD)
        if (*word_at(top, at) && *word_at(top, at) < (top->auxv - at) / WORD)
            return at;
    return 0;
}

/* Whether the piece of text at @address looks like a variable. */
static bool is_assignment(const Top *top, uint64_t address) {
    const char *text = text_at(top, address);
    size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    return length && text[length] == '=';
}

/* Where the @wanted strings begin.  A program may have cut them into more pieces than that, and
 * then those count that it still points to, and the latest others that look like variables. */
static GArray *find_strings(const Top *top, uint64_t sp, uint64_t wanted) {
    GArray *starts = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t at = top->strings; at < top->program_name; at += strlen(text_at(top, at)) + 1)
        g_array_append_val(starts, at);
    if (starts->len <= wanted)
        return starts;
    g_autoptr(GHashTable) pointers = g_hash_table_new(NULL, NULL);
    for (uint64_t at = sp + WORD; at < top->auxv; at += WORD)
        g_hash_table_add(pointers, GSIZE_TO_POINTER(*word_at(top, at)));
    for (unsigned spares_variables = 2; spares_variables-- > 0;) {
        guint kept = 1, surplus = starts->len - (guint)wanted;
        for (guint i = 1; i < starts->len; i++) {
            uint64_t start = g_array_index(starts, uint64_t, i);
            if (surplus && !g_hash_table_contains(pointers, GSIZE_TO_POINTER(start)) &&
                !(spares_variables && is_assignment(top, start)))
                surplus--;
            else
                g_array_index(starts, uint64_t, kept++) = start;
        }
        g_array_set_size(starts, kept);
    }
    return starts;
}

/* Programs permute and overwrite the pointers, but the strings stay in order. */
static void restore_pointers(const Top *top, uint64_t sp) {
    uint64_t count = *word_at(top, sp), slots = (top->auxv - sp) / WORD - 1;
    g_autoptr(GArray) starts = find_strings(top, sp, slots - 2);
    for (uint64_t slot = 0, next = 0; starts->len + 2 == slots && slot < slots; slot++)
        *word_at(top, sp + WORD * (slot + 1)) =
            slot == count || slot + 1 == slots ? 0 : g_array_index(starts, uint64_t, next++);
}

static void note_strings(ResGuest *guest, const Top *top, uint64_t sp) {
    for (uint64_t slot = 0; sp + WORD * (slot + 1) < top->auxv; slot++) {
        uint64_t address = *word_at(top, sp + WORD * (slot + 1));
        const char *text = res_range_contains(top->range, address) ? text_at(top, address) : "";
        if (slot > 0 && slot < *word_at(top, sp))
            g_hash_table_add(guest->files.arguments, g_strdup(text));
        else if (g_str_has_prefix(text, "PWD=/"))
            res_world_suggest_folder(guest->world, text + strlen("PWD="));
    }
}

static uint64_t set_up_stack(ResGuest *guest) {
    Top top = {0};
    uint64_t sp = read_top(guest->world->core, &top) ? find_count(&top) : 0;
    if (sp) {
        /* The limit is the usual one, unless the stack has grown beyond that. */
        guest->stack = (ResRange){MIN(top.range.end - MIN(top.range.end, STACK_LIMIT),
                                      res_core_mapping_at(guest->world->core, sp)->range.start),
                                  top.range.end};
        restore_pointers(&top, sp);
        note_strings(guest, &top, sp);
        res_guest_map_zeros(guest, guest->stack, PROT_READ | PROT_WRITE);
        res_guest_write(guest, sp, text_at(&top, sp), top.range.end - sp);
    } else {
        res_guest_give_up(guest, "its first stack has been overwritten, or is not in the core");
    }
    g_free(top.bytes);
    return sp;
}

/* The kernel's own pages lie next to the vDSO, and are in the way of later mappings. */
static void map_vdso(ResGuest *guest) {
    const ResCore *core = guest->world->core;
    const ResMapping *mapping = res_core_vdso(core);
    if (!mapping)
        return;
    guest->vdso = mapping->range;
    res_memory_restore(guest->memory, mapping->range);
    res_tape_range(&guest->tape, RES_FACT_CORE_MEMORY, mapping->range);
    res_guest_protect(guest, mapping->range, PROT_READ);
    uint64_t address = mapping->range.start, below = address;
    while ((mapping = res_core_mapping_at(core, below - 1)) && !mapping->writable && !mapping->file)
        below = mapping->range.start;
    /* gdb leaves them out of its cores. */
    for (uint64_t page = 1; below == address && page <= MAX_KERNEL_PAGES; page++)
        if (res_core_mapping_at(core, address - page * RES_GUEST_PAGE - 1))
            below = address - page * RES_GUEST_PAGE;
    res_guest_protect(guest, (ResRange){below, address}, PROT_NONE);
}

/* The heap is the first mapping after the program's, if it has begun to grow. */
static uint64_t find_heap(const ResCore *core, uint64_t program_end) {
    enum { MAX_GAP = 1 << 30 };
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (size_t i = 0; i < count; i++)
        if (mappings[i].range.end > program_end && !mappings[i].file &&
            mappings[i].range.start < program_end + MAX_GAP)
            return MAX(mappings[i].range.start, program_end);
    return 0;
}

void res_guest_exec(ResGuest *guest) {
    const ResCore *core = guest->world->core;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        res_guest_set_register(
            guest, slot, res_bits_exact(slot == RES_FLOAT_CONTROL ? RES_DEFAULT_FLOAT_CONTROL : 0));
    res_guest_set_register(guest, RES_RSP, res_bits_exact(set_up_stack(guest)));
    uint64_t program_end = 0, loader = 0;
    guest->registers->pc = load(guest, res_core_module(core, 0), &program_end);
    guest->brk = guest->brk_start = find_heap(core, program_end);
    map_vdso(guest);
    guest->mmap_top = guest->vdso.end;
    if (!res_core_auxv(core, AT_BASE, &loader) || !loader)
        return;
    const ResModule *module = res_core_module_at(core, loader);
    guest->registers->pc = load(guest, module ? module : &(ResModule){0}, &guest->mmap_top);
}
