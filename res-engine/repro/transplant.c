/* The emulator takes its code and its layout from a core, and a fixed build has none.  So it gets
 * one: the old core's libraries and first stack, with the new program in place of the old. */
#include "corefile/image.h"
#include "repro/repro.h"

#include <elf.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <sys/procfs.h>
#include <unistd.h>

enum { PAGE = 4096, STACK_TOP = 4 << 20, NOTE_ALIGNMENT = 4 };

typedef struct {
    ResCore *core;
    const ResImage *program;
    uint64_t bias, end;
    GArray *segments; /* of Elf64_Phdr, whose offsets count in .data */
    GByteArray *data, *notes;
    GArray *file_ranges; /* three words for each */
    GString *file_names;
    GArray *auxv;
} Transplant;

static void add_segment(Transplant *transplant, ResRange range, uint32_t flags, const void *bytes,
                        size_t size) {
    const Elf64_Phdr segment = {PT_LOAD, flags, transplant->data->len,   range.start,
                                0,       size,  range.end - range.start, PAGE};
    g_array_append_val(transplant->segments, segment);
    g_byte_array_append(transplant->data, bytes, (guint)size);
}

static void add_file(Transplant *transplant, ResRange range, uint64_t offset, const char *name) {
    g_array_append_vals(transplant->file_ranges,
                        (uint64_t[]){range.start, range.end, offset / PAGE}, 3);
    g_string_append_len(transplant->file_names, name, (gssize)strlen(name) + 1);
}

static void add_program(Transplant *transplant) {
    const ResImage *program = transplant->program;
    for (size_t i = 0; i < program->headers.count; i++) {
        const Elf64_Phdr *segment = &program->headers.segments[i];
        uint64_t start = transplant->bias + segment->p_vaddr, slack = start % PAGE;
        if (segment->p_type != PT_LOAD || segment->p_offset < slack)
            continue;
        transplant->end = (start + segment->p_memsz + PAGE - 1) / PAGE * PAGE;
        ResRange range = {start - slack, transplant->end};
        bool has_header = segment->p_offset == slack;
        add_segment(transplant, range, segment->p_flags, program->bytes.at,
                    has_header ? MIN(program->bytes.left, PAGE) : 0);
        add_file(transplant, range, segment->p_offset - slack, program->path);
    }
}

static void change_auxv(Transplant *transplant) {
    const ResProcess *process = res_core_process(transplant->core);
    const ResElfHeaders *headers = &transplant->program->headers;
    const Elf64_Phdr *first = res_elf_segment(headers, PT_LOAD);
    g_array_append_vals(transplant->auxv, process->auxv, process->auxv_size / sizeof(Elf64_auxv_t));
    for (guint i = 0; i < transplant->auxv->len; i++) {
        Elf64_auxv_t *entry = &g_array_index(transplant->auxv, Elf64_auxv_t, i);
        if (entry->a_type == AT_PHDR)
            entry->a_un.a_val =
                transplant->bias + first->p_vaddr - first->p_offset + headers->file.e_phoff;
        else if (entry->a_type == AT_PHNUM)
            entry->a_un.a_val = headers->count;
        else if (entry->a_type == AT_ENTRY)
            entry->a_un.a_val = transplant->bias + headers->file.e_entry;
    }
}

/* Of a library's data only the loader's matters: it tells what the CPU was like. */
static void add_old_mapping(Transplant *transplant, const ResMapping *mapping, uint64_t on_stack) {
    const ResProcess *process = res_core_process(transplant->core);
    ResRange range = mapping->range;
    bool is_stack = res_range_contains(range, on_stack);
    if (is_stack)
        range.start = MAX(range.start, range.end - MIN(range.end, STACK_TOP));
    const ResModule *module = mapping->module;
    size_t size = is_stack || (module && (module->is_loader || !mapping->file))
                      ? range.end - range.start
                  : module && !mapping->file_offset ? PAGE
                                                    : 0;
    size = MIN(size, STACK_TOP);
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    size = res_core_read(transplant->core, range.start, size, bytes);
    uint8_t *auxv = is_stack ? memmem(bytes, size, process->auxv, process->auxv_size) : NULL;
    if (auxv)
        memcpy(auxv, transplant->auxv->data, transplant->auxv->len * sizeof(Elf64_auxv_t));
    add_segment(transplant, range,
                mapping->readable * PF_R | mapping->writable * PF_W | mapping->executable * PF_X,
                bytes, size);
    if (mapping->file)
        add_file(transplant, range, mapping->file_offset, mapping->file);
}

static void add_old_mappings(Transplant *transplant) {
    uint64_t on_stack = 0;
    res_core_auxv(transplant->core, AT_EXECFN, &on_stack);
    ResRange taken = {transplant->bias +
                          res_elf_segment(&transplant->program->headers, PT_LOAD)->p_vaddr,
                      transplant->end};
    size_t count;
    const ResMapping *mappings = res_core_mappings(transplant->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (!(mapping->module && mapping->module->is_program) &&
            !res_range_overlaps(mapping->range, taken))
            add_old_mapping(transplant, mapping, on_stack);
}

static void add_note(Transplant *transplant, const char owner[8], uint32_t type, const void *bytes,
                     size_t size) {
    GByteArray *notes = transplant->notes;
    const Elf64_Nhdr header = {(uint32_t)strlen(owner) + 1, (uint32_t)size, type};
    g_byte_array_append(notes, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(notes, (const uint8_t *)owner, 8);
    g_byte_array_append(notes, bytes, (guint)size);
    g_byte_array_append(notes, (uint8_t[NOTE_ALIGNMENT]){0}, -size % NOTE_ALIGNMENT);
}

static void add_notes(Transplant *transplant) {
    enum { XCR0_OFFSET = 464, SMALLEST_XSAVE = 576, LARGEST_XSAVE = 1 << 16 };
    static const char core[8] = "CORE", kernel[8] = "LINUX";
    const ResProcess *process = res_core_process(transplant->core);
    const struct elf_prstatus status = {.pr_pid = process->pid,
                                        .pr_cursig = (short)process->signal};
    const struct elf_prpsinfo info = {
        .pr_pid = process->pid, .pr_ppid = process->parent_pid, .pr_pgrp = process->group};
    add_note(transplant, core, NT_PRSTATUS, &status, sizeof status);
    add_note(transplant, core, NT_PRPSINFO, &info, sizeof info);
    add_note(transplant, core, NT_SIGINFO, process->siginfo, sizeof process->siginfo);
    add_note(transplant, core, NT_AUXV, transplant->auxv->data,
             transplant->auxv->len * sizeof(Elf64_auxv_t));
    size_t size = CLAMP(process->xsave_size, SMALLEST_XSAVE, LARGEST_XSAVE);
    g_autofree uint8_t *xsave = g_malloc0(size);
    memcpy(xsave + XCR0_OFFSET, &process->xcr0, sizeof process->xcr0);
    add_note(transplant, kernel, NT_X86_XSTATE, xsave, size);
    GArray *ranges = transplant->file_ranges;
    g_array_prepend_vals(ranges, (uint64_t[]){ranges->len / 3, PAGE}, 2);
    g_string_prepend_len(transplant->file_names, ranges->data,
                         (gssize)(ranges->len * sizeof(uint64_t)));
    add_note(transplant, core, NT_FILE, transplant->file_names->str, transplant->file_names->len);
}

static GByteArray *assemble(Transplant *transplant) {
    GArray *segments = transplant->segments;
    const Elf64_Phdr notes = {
        .p_type = PT_NOTE, .p_offset = transplant->data->len, .p_filesz = transplant->notes->len};
    g_array_prepend_val(segments, notes);
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof notes,
        .e_phnum = (uint16_t)segments->len};
    for (guint i = 0; i < segments->len; i++)
        g_array_index(segments, Elf64_Phdr, i).p_offset +=
            sizeof header + segments->len * sizeof notes;
    GByteArray *file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, (const uint8_t *)segments->data, segments->len * sizeof notes);
    g_byte_array_append(file, transplant->data->data, transplant->data->len);
    return g_byte_array_append(file, transplant->notes->data, transplant->notes->len);
}

static ResCore *open_bytes(ResCore *core, const char *program, const GByteArray *bytes,
                           GError **error) {
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("res-fixed-XXXXXX", &path, error);
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    g_autoptr(GPtrArray) libraries = g_ptr_array_new_null_terminated(1, NULL, true);
    for (size_t i = 1; i < res_core_module_count(core); i++)
        if (res_core_module(core, i)->path)
            g_ptr_array_add(libraries, (gpointer)res_core_module(core, i)->path);
    const ResCoreOptions options = {res_core_sysroot(core), (const char *const *)libraries->pdata,
                                    NULL};
    ResCore *result = g_file_set_contents_full(path, (const char *)bytes->data, bytes->len,
                                               G_FILE_SET_CONTENTS_NONE, 0600, error)
                          ? res_core_open(program, path, &options, error)
                          : NULL;
    g_unlink(path);
    return result;
}

ResCore *res_core_transplant(ResCore *core, const char *path, GError **error) {
    g_autoptr(ResImage) program = res_image_open(path, error);
    if (!program)
        return NULL;
    uint64_t loader = 0;
    res_core_auxv(core, AT_BASE, &loader);
    const ResElfHeaders *headers = &program->headers;
    if (program->verdict != RES_ELF_GOOD ||
        (headers->file.e_type != ET_DYN && headers->file.e_type != ET_EXEC) ||
        !res_elf_segment(headers, PT_LOAD) || !res_elf_segment(headers, PT_INTERP) != !loader) {
        res_fail(error, RES_ERROR_MISMATCH,
                 "%s is not a program that is linked like the one that dumped the core", path);
        return NULL;
    }
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(Elf64_Phdr));
    g_autoptr(GByteArray) data = g_byte_array_new();
    g_autoptr(GByteArray) notes = g_byte_array_new();
    g_autoptr(GArray) file_ranges = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GString) file_names = g_string_new(NULL);
    g_autoptr(GArray) auxv = g_array_new(false, false, sizeof(Elf64_auxv_t));
    uint64_t bias = headers->file.e_type == ET_DYN ? res_core_module(core, 0)->range.start : 0;
    Transplant transplant = {core, program, bias,        0,          segments,
                             data, notes,   file_ranges, file_names, auxv};
    change_auxv(&transplant);
    add_program(&transplant);
    add_old_mappings(&transplant);
    add_notes(&transplant);
    g_autoptr(GByteArray) bytes = assemble(&transplant);
    return open_bytes(core, path, bytes, error);
}
