#include "testsuite/calibration/dump.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, MAX_REGISTER_SET = 1 << 16 };

typedef struct {
    GArray *segments; /* of Elf64_Phdr */
    GArray *files;    /* NT_FILE's start, end and page of each mapped file */
    GString *names;   /* and its names */
} Layout;

static bool starts_as_elf(int memory, uint64_t address) {
    char magic[SELFMAG];
    return pread(memory, magic, SELFMAG, (off_t)address) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* @entry is one mapping's part of smaps.  What is dumped follows the default coredump_filter. */
static void add_mapping(Layout *layout, int memory, const GMatchInfo *entry) {
    g_auto(GStrv) fields = g_match_info_fetch_all(entry);
    uint64_t start = g_ascii_strtoull(fields[1], NULL, 16);
    uint64_t end = g_ascii_strtoull(fields[2], NULL, 16);
    uint64_t offset = g_ascii_strtoull(fields[4], NULL, 16);
    const char *rights = fields[3], *name = fields[5];
    bool is_file = name[0] == '/', is_code = rights[2] == 'x';
    /* Code has been written to only by the recorder's breakpoint. */
    bool written = !g_str_equal(fields[6], "0") && !(is_file && is_code);
    bool shared_anonymous = rights[3] == 's' && g_str_has_suffix(name, "(deleted)");

    Elf64_Phdr segment = {.p_type = PT_LOAD,
                          .p_flags = (rights[0] == 'r' ? PF_R : 0) | (rights[1] == 'w' ? PF_W : 0) |
                                     (is_code ? PF_X : 0),
                          .p_vaddr = start,
                          .p_memsz = end - start,
                          .p_align = PAGE};
    if (written || shared_anonymous || g_str_equal(name, "[vdso]"))
        segment.p_filesz = segment.p_memsz;
    else if (is_file && !offset && starts_as_elf(memory, start))
        segment.p_filesz = PAGE;
    g_array_append_val(layout->segments, segment);
    if (is_file) {
        g_array_append_vals(layout->files, ((uint64_t[]){start, end, offset / PAGE}), 3);
        g_string_append_len(layout->names, name, (gssize)strlen(name) + 1);
    }
}

static void list_mappings(Layout *layout, const Tracee *tracee, int memory) {
    g_autofree char *smaps = tracee_read_proc(tracee, "smaps", NULL);
    g_autoptr(GRegex) pattern =
        g_regex_new("^(\\w+)-(\\w+) (\\S{4}) (\\w+) \\S+ \\d+ *(.*)\n(?s:.*?)^Anonymous: *(\\d+)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) entry = NULL;
    for (g_regex_match(pattern, smaps, 0, &entry); g_match_info_matches(entry);
         g_match_info_next(entry, NULL))
        add_mapping(layout, memory, entry);
}

static void append_padded(GString *notes, const void *bytes, size_t size) {
    g_string_append_len(notes, bytes, (gssize)size);
    while (notes->len % 4)
        g_string_append_c(notes, 0);
}

static void add_note(GString *notes, uint32_t type, const void *content, size_t size) {
    const char *owner = type == NT_X86_XSTATE ? "LINUX" : "CORE";
    append_padded(notes, &(Elf64_Nhdr){strlen(owner) + 1, size, type}, sizeof(Elf64_Nhdr));
    append_padded(notes, owner, strlen(owner) + 1);
    append_padded(notes, content, size);
}

static void add_register_note(GString *notes, pid_t pid, uint32_t type) {
    g_autofree char *bytes = g_malloc(MAX_REGISTER_SET);
    struct iovec set = {bytes, MAX_REGISTER_SET};
    if (ptrace(PTRACE_GETREGSET, pid, (long)type, &set))
        err(1, "cannot read register set %#x", type);
    add_note(notes, type, bytes, set.iov_len);
}

static void add_file_note(GString *notes, const Layout *layout) {
    g_autoptr(GString) content = g_string_new(NULL);
    const uint64_t header[] = {layout->files->len / 3, PAGE};
    append_padded(content, header, sizeof header);
    append_padded(content, layout->files->data, layout->files->len * sizeof(uint64_t));
    g_string_append_len(content, layout->names->str, (gssize)layout->names->len);
    add_note(notes, NT_FILE, content->str, content->len);
}

static GString *make_notes(const Tracee *tracee, const siginfo_t *signal, const Layout *layout) {
    struct elf_prstatus status = {.pr_info.si_signo = signal->si_signo,
                                  .pr_cursig = (short)signal->si_signo,
                                  .pr_pid = tracee->pid,
                                  .pr_fpvalid = 1};
    memcpy(status.pr_reg, &tracee->regs, sizeof status.pr_reg);
    struct elf_prpsinfo process = {.pr_pid = tracee->pid};
    g_autofree char *name = g_strchomp(tracee_read_proc(tracee, "comm", NULL));
    g_strlcpy(process.pr_fname, name, sizeof process.pr_fname);
    size_t auxv_size;
    g_autofree char *auxv = tracee_read_proc(tracee, "auxv", &auxv_size);

    GString *notes = g_string_new(NULL);
    add_note(notes, NT_PRSTATUS, &status, sizeof status);
    add_note(notes, NT_PRPSINFO, &process, sizeof process);
    add_note(notes, NT_SIGINFO, signal, sizeof *signal);
    add_note(notes, NT_AUXV, auxv, auxv_size);
    add_file_note(notes, layout);
    add_register_note(notes, tracee->pid, NT_FPREGSET);
    add_register_note(notes, tracee->pid, NT_X86_XSTATE);
    return notes;
}

static void put(int core, const void *bytes, size_t size, uint64_t offset) {
    if (pwrite(core, bytes, size, (off_t)offset) != (ssize_t)size)
        err(1, "cannot write the core");
}

/* As in the kernel's core, a page that cannot be read is all zeros. */
static void copy_segment(int core, int memory, const Elf64_Phdr *segment) {
    for (uint64_t at = 0; at < segment->p_filesz; at += PAGE) {
        char page[PAGE];
        if (pread(memory, page, PAGE, (off_t)(segment->p_vaddr + at)) != PAGE)
            memset(page, 0, PAGE);
        put(core, page, PAGE, segment->p_offset + at);
    }
}

static void write_core(int core, int memory, GArray *segments, const GString *notes) {
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = segments->len + 1};
    const Elf64_Phdr note = {.p_type = PT_NOTE,
                             .p_offset = sizeof header + header.e_phnum * sizeof note,
                             .p_filesz = notes->len,
                             .p_align = 4};
    uint64_t offset = (note.p_offset + note.p_filesz + PAGE - 1) / PAGE * PAGE;
    for (unsigned i = 0; i < segments->len; i++) {
        Elf64_Phdr *segment = &g_array_index(segments, Elf64_Phdr, i);
        segment->p_offset = offset;
        offset += segment->p_filesz;
        copy_segment(core, memory, segment);
    }
    put(core, &header, sizeof header, 0);
    put(core, &note, sizeof note, sizeof header);
    put(core, segments->data, segments->len * sizeof note, sizeof header + sizeof note);
    put(core, notes->str, notes->len, note.p_offset);
}

void dump_core(const Tracee *tracee, const siginfo_t *signal, const char *path) {
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", tracee->pid);
    int memory = open(memory_path, O_RDONLY);
    if (memory < 0)
        err(1, "%s", memory_path);
    int core = creat(path, 0600);
    if (core < 0)
        err(1, "%s", path);

    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GString) names = g_string_new(NULL);
    Layout layout = {segments, files, names};
    list_mappings(&layout, tracee, memory);
    g_autoptr(GString) notes = make_notes(tracee, signal, &layout);
    write_core(core, memory, segments, notes);
    close(memory);
    if (close(core))
        err(1, "%s", path);
}
