#include "testsuite/unit/fake_core.h"

#include <dwarf.h>
#include <elf.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>

/* The program's file is an image of its memory.  Its first area holds headers and tables. */
enum { BASE = FAKE_CODE - FAKE_AREA_SIZE, AREAS = 4, PAGE = 0x1000 };
enum { BUILD_ID_OFFSET = 0x200, EH_FRAME_OFFSET = PAGE };

static const uint32_t area_flags[AREAS] = {PF_R, PF_R | PF_X, PF_R, PF_R | PF_W};

static GSList *folders;

static void remove_folder(void *folder) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
    g_free(folder);
}

static void remove_folders(void) {
    g_slist_free_full(folders, remove_folder);
}

const char *fake_folder(void) {
    if (!folders)
        atexit(remove_folders);
    char *folder = g_dir_make_tmp("res-test-XXXXXX", NULL);
    g_assert_nonnull(folder);
    folders = g_slist_prepend(folders, folder);
    return folder;
}

/* Writes at @offset, growing @file with zeros as needed. */
static void put(GArray *file, size_t offset, const void *bytes, size_t size) {
    g_array_set_size(file, MAX(file->len, offset + size));
    if (size)
        memcpy(file->data + offset, bytes, size);
}

/* Returns where the bytes went. */
static size_t append(GArray *file, const void *bytes, size_t size, size_t alignment) {
    size_t offset = (file->len + alignment - 1) / alignment * alignment;
    put(file, offset, bytes, size);
    return offset;
}

static GArray *bytes_new(void) {
    return g_array_new(FALSE, TRUE, 1);
}

static void append_note(GArray *file, const char *owner, uint32_t type, const void *content,
                        size_t size) {
    append(file, &(Elf64_Nhdr){strlen(owner) + 1, size, type}, sizeof(Elf64_Nhdr), 4);
    append(file, owner, strlen(owner) + 1, 4);
    append(file, content, size, 4);
    append(file, NULL, 0, 4);
}

static Elf64_Ehdr elf_header(uint16_t type, uint16_t segments) {
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = type,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = segments,
        .e_shentsize = sizeof(Elf64_Shdr)};
}

static Elf64_Phdr area_segment(size_t area) {
    size_t offset = area * FAKE_AREA_SIZE;
    return (Elf64_Phdr){PT_LOAD, area_flags[area], offset,         BASE + offset,
                        0,       FAKE_AREA_SIZE,   FAKE_AREA_SIZE, PAGE};
}

/* Returns the size of the section. */
static size_t append_eh_frame(GArray *file, const FakeFunction *functions, size_t count) {
    const uint8_t preamble[] = {1, 'z', 'L', 'R', 0, 1, 0x78, 16};
    const uint8_t augmentation[] = {2, DW_EH_PE_udata4, DW_EH_PE_udata4};
    const uint8_t rules[] = {DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1};
    const uint32_t header[] = {4 + sizeof preamble + sizeof augmentation + sizeof rules, 0};
    put(file, EH_FRAME_OFFSET, header, sizeof header);
    append(file, preamble, sizeof preamble, 1);
    append(file, augmentation, sizeof augmentation, 1);
    append(file, rules, sizeof rules, 1);
    for (const FakeFunction *function = functions; function < functions + count; function++) {
        uint32_t length = (17 + function->cfi_size + 3) & ~3U, lsda = function->lsda;
        uint32_t fields[] = {length, file->len + 4 - EH_FRAME_OFFSET, FAKE_CODE + function->offset,
                             function->size};
        append(file, fields, sizeof fields, 1);
        append(file, &(uint8_t){sizeof lsda}, 1, 1);
        append(file, &lsda, sizeof lsda, 1);
        append(file, function->cfi, function->cfi_size, 1);
        append(file, NULL, 0, 4);
    }
    append(file, &(uint32_t){0}, 4, 4);
    g_assert_cmpuint(file->len, <=, FAKE_AREA_SIZE);
    return file->len - EH_FRAME_OFFSET;
}

static Elf64_Shdr section(GArray *names, const char *name, uint32_t type, size_t offset,
                          size_t size) {
    bool is_loaded = type == SHT_PROGBITS;
    return (Elf64_Shdr){.sh_name = append(names, name, strlen(name) + 1, 1),
                        .sh_type = type,
                        .sh_flags = is_loaded ? SHF_ALLOC : 0,
                        .sh_addr = is_loaded ? BASE + offset : 0,
                        .sh_offset = offset,
                        .sh_size = size,
                        .sh_addralign = 1};
}

static void append_sections(GArray *file, const FakeFunction *functions, size_t count,
                            const FakeSection *more, size_t eh_frame_size, Elf64_Ehdr *header) {
    enum { TEXT = 1, EH_FRAME, SYMBOLS, NAMES, MORE, SECTIONS = MORE + FAKE_SECTIONS };
    g_autoptr(GArray) names = bytes_new();
    append(names, "", 1, 1);
    size_t symbols = append(file, &(Elf64_Sym){0}, sizeof(Elf64_Sym), 8);
    for (const FakeFunction *function = functions; function < functions + count; function++) {
        if (!function->name)
            continue;
        Elf64_Sym symbol = {.st_name = append(names, function->name, strlen(function->name) + 1, 1),
                            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                            .st_shndx = TEXT,
                            .st_value = FAKE_CODE + function->offset,
                            .st_size = function->size};
        append(file, &symbol, sizeof symbol, 8);
    }
    Elf64_Shdr sections[SECTIONS] = {0};
    sections[TEXT] = section(names, ".text", SHT_PROGBITS, FAKE_CODE - BASE, FAKE_AREA_SIZE);
    sections[TEXT].sh_flags |= SHF_EXECINSTR;
    sections[EH_FRAME] = section(names, ".eh_frame", SHT_PROGBITS, EH_FRAME_OFFSET, eh_frame_size);
    sections[SYMBOLS] = section(names, ".symtab", SHT_SYMTAB, symbols, file->len - symbols);
    sections[SYMBOLS].sh_link = NAMES;
    sections[SYMBOLS].sh_info = 1;
    sections[SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
    header->e_shnum = MORE;
    for (; header->e_shnum < SECTIONS && more->name; more++)
        sections[header->e_shnum++] =
            section(names, more->name, SHT_PROGBITS, more->address - BASE, more->size);
    sections[NAMES] = section(names, ".strtab", SHT_STRTAB, file->len, 0);
    sections[NAMES].sh_size = names->len;
    append(file, names->data, names->len, 1);
    header->e_shoff = append(file, sections, header->e_shnum * sizeof *sections, 8);
    header->e_shstrndx = NAMES;
}

static GArray *build_program(const FakeCore *fake) {
    const FakeFunction whole = {.name = "main", .size = fake->code_size};
    const FakeFunction *functions = fake->functions ? fake->functions : &whole;
    size_t count = fake->functions ? fake->function_count : 1;
    g_assert_cmpuint(MAX(fake->code_size, MAX(fake->rodata_size, fake->data_size)), <=,
                     FAKE_AREA_SIZE);

    GArray *file = g_array_set_size(bytes_new(), BUILD_ID_OFFSET);
    const uint8_t build_id[] = {0xfa, 0xce, 0, fake->build};
    append_note(file, "GNU", NT_GNU_BUILD_ID, build_id, sizeof build_id);
    size_t note_size = file->len - BUILD_ID_OFFSET;
    const Elf64_Phdr segments[] = {
        area_segment(0),
        area_segment(1),
        area_segment(2),
        area_segment(3),
        {PT_NOTE, PF_R, BUILD_ID_OFFSET, BASE + BUILD_ID_OFFSET, 0, note_size, note_size, 4}};
    size_t eh_frame_size = append_eh_frame(file, functions, count);
    put(file, FAKE_CODE - BASE, fake->code, fake->code_size);
    put(file, FAKE_RODATA - BASE, fake->rodata, fake->rodata_size);
    g_array_set_size(file, AREAS * FAKE_AREA_SIZE);

    Elf64_Ehdr header = elf_header(ET_EXEC, G_N_ELEMENTS(segments));
    header.e_entry = FAKE_CODE;
    append_sections(file, functions, count, fake->sections, eh_frame_size, &header);
    put(file, 0, &header, sizeof header);
    put(file, sizeof header, segments, sizeof segments);
    return file;
}

static void append_thread(GArray *file, const FakeCore *fake) {
    const uint64_t *general = fake->general;
    const struct user_regs_struct registers = {.rax = general[RES_RAX],
                                               .rbx = general[RES_RBX],
                                               .rcx = general[RES_RCX],
                                               .rdx = general[RES_RDX],
                                               .rsi = general[RES_RSI],
                                               .rdi = general[RES_RDI],
                                               .rbp = general[RES_RBP],
                                               .rsp = general[RES_RSP] ? general[RES_RSP] : FAKE_SP,
                                               .r8 = general[RES_R8],
                                               .r9 = general[RES_R9],
                                               .r10 = general[RES_R10],
                                               .r11 = general[RES_R11],
                                               .r12 = general[RES_R12],
                                               .r13 = general[RES_R13],
                                               .r14 = general[RES_R14],
                                               .r15 = general[RES_R15],
                                               .rip = fake->pc ? fake->pc : FAKE_CODE,
                                               .eflags = fake->rflags,
                                               .orig_rax = UINT64_MAX,
                                               .fs_base = FAKE_FS_BASE};
    struct elf_prstatus status = {.pr_pid = FAKE_PID,
                                  .pr_cursig = (short)(fake->signal ? fake->signal : SIGSEGV)};
    memcpy(status.pr_reg, &registers, sizeof registers);
    append_note(file, "CORE", NT_PRSTATUS, &status, sizeof status);

    siginfo_t info = {.si_signo = status.pr_cursig, .si_code = SEGV_MAPERR};
    info.si_addr = GSIZE_TO_POINTER(fake->fault_address);
    append_note(file, "CORE", NT_SIGINFO, &info, sizeof info);
    const struct user_fpregs_struct initial = {.cwd = 0x37f, .mxcsr = 0x1f80};
    if (fake->xsave)
        append_note(file, "LINUX", NT_X86_XSTATE, fake->xsave, fake->xsave_size);
    else
        append_note(file, "CORE", NT_FPREGSET, &initial, sizeof initial);
}

static void append_process(GArray *file, const char *program) {
    const struct elf_prpsinfo info = {.pr_pid = FAKE_PID};
    append_note(file, "CORE", NT_PRPSINFO, &info, sizeof info);
    const uint64_t auxv[] = {AT_ENTRY, FAKE_CODE, AT_NULL, 0};
    append_note(file, "CORE", NT_AUXV, auxv, sizeof auxv);

    g_autoptr(GArray) files = bytes_new();
    append(files, (uint64_t[]){AREAS, PAGE}, 16, 1);
    for (uint64_t at = 0; at < (uint64_t)AREAS * FAKE_AREA_SIZE; at += FAKE_AREA_SIZE)
        append(files, (uint64_t[]){BASE + at, BASE + at + FAKE_AREA_SIZE, at / PAGE}, 24, 1);
    for (size_t area = 0; area < AREAS; area++)
        append(files, program, strlen(program) + 1, 1);
    append_note(file, "CORE", NT_FILE, files->data, files->len);
}

static GArray *build_core(const FakeCore *fake, const char *path, const GArray *program) {
    enum { HEADERS = 1, CODE, RODATA, DATA, STACK, SEGMENTS };
    Elf64_Ehdr header = elf_header(ET_CORE, SEGMENTS);
    Elf64_Phdr segments[SEGMENTS];
    size_t notes = sizeof header + sizeof segments;
    GArray *file = g_array_set_size(bytes_new(), notes);
    append_thread(file, fake);
    append_process(file, fake->program_name ? fake->program_name : path);
    segments[0] = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = notes, .p_filesz = file->len - notes};

    /* As the kernel does, leave out what the program's file holds, but for its first page. */
    for (size_t i = HEADERS; i < SEGMENTS; i++) {
        segments[i] = area_segment(MIN(i, DATA) - HEADERS);
        segments[i].p_filesz = i == HEADERS ? PAGE : i >= DATA ? FAKE_AREA_SIZE : 0;
        segments[i].p_offset = append(file, NULL, 0, PAGE);
        g_array_set_size(file, file->len + segments[i].p_filesz);
    }
    segments[STACK].p_vaddr = FAKE_STACK;
    size_t stack = segments[STACK].p_offset;
    const uint64_t control_block[] = {FAKE_FS_BASE, 0, FAKE_FS_BASE, fake->had_threads};
    put(file, segments[HEADERS].p_offset, program->data, PAGE);
    put(file, segments[DATA].p_offset, fake->data, fake->data_size);
    put(file, stack + FAKE_SP - FAKE_STACK + 8L * fake->stack_index, fake->stack,
        8 * fake->stack_count);
    put(file, stack + FAKE_FS_BASE - FAKE_STACK, control_block, sizeof control_block);
    put(file, 0, &header, sizeof header);
    put(file, sizeof header, segments, sizeof segments);
    return file;
}

void fake_file_write(const char *path, const void *bytes, size_t size) {
    /* Writing in place, GLib 2.74 would leave the tail of a longer file. */
    g_remove(path);
    gboolean saved =
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_assert_true(saved);
}

const char *fake_core_write(const FakeCore *fake) {
    const char *folder = fake_folder();
    g_autofree char *program_path = g_build_filename(folder, "program", NULL);
    g_autofree char *core_path = g_build_filename(folder, "core", NULL);
    g_autoptr(GArray) program = build_program(fake);
    g_autoptr(GArray) core = build_core(fake, program_path, program);
    fake_file_write(program_path, program->data, program->len);
    fake_file_write(core_path, core->data, core->len);
    return folder;
}

ResCore *fake_core_open(const FakeCore *fake) {
    const char *folder = fake_core_write(fake);
    g_autofree char *program = g_build_filename(folder, "program", NULL);
    g_autofree char *path = g_build_filename(folder, "core", NULL);
    g_autoptr(GError) error = NULL;
    ResCore *core = res_core_open(program, path, NULL, &error);
    g_assert_no_error(error);
    return core;
}
