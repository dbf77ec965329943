/* The notes of a core: its threads, signal and mapped files. */
#include "corefile/private.h"

#include <signal.h>
#include <string.h>
#include <sys/procfs.h>

enum { NOTE_XSAVE_LAYOUT = 0x205 };

G_STATIC_ASSERT(sizeof(siginfo_t) == RES_SIGINFO_SIZE);

static bool read_thread(ResCore *core, ResReader note) {
    struct elf_prstatus status;
    if (!res_read_record(&note, &status, sizeof status))
        return false;
    struct user_regs_struct saved;
    memcpy(&saved, status.pr_reg, sizeof saved);
    ResThread thread = {
        .lwp = status.pr_pid,
        .registers.pc = saved.rip,
        .syscall = MAX((int64_t)saved.orig_rax, -1),
        .rflags = saved.eflags,
        .cs = saved.cs,
        .ss = saved.ss,
        .ds = saved.ds,
        .es = saved.es,
        .fs = saved.fs,
        .gs = saved.gs,
    };
    const uint64_t values[] = {saved.rax, saved.rbx,     saved.rcx,    saved.rdx, saved.rsi,
                               saved.rdi, saved.rbp,     saved.rsp,    saved.r8,  saved.r9,
                               saved.r10, saved.r11,     saved.r12,    saved.r13, saved.r14,
                               saved.r15, saved.fs_base, saved.gs_base};
    for (size_t slot = 0; slot < G_N_ELEMENTS(values); slot++)
        thread.registers.slots[slot] = res_bits_exact(values[slot]);
    res_registers_set_rflags(&thread.registers, saved.eflags);
    if (!core->threads->len) {
        core->process.signal = status.pr_cursig;
        core->process.user_seconds =
            (double)status.pr_utime.tv_sec + (double)status.pr_utime.tv_usec / G_USEC_PER_SEC;
    }
    g_array_append_val(core->threads, thread);
    return true;
}

static void read_siginfo(ResProcess *process, ResReader note) {
    siginfo_t info;
    /* gcore saves whatever ptrace last saw, which may be the stop that attaching caused. */
    if (!res_read_record(&note, &info, sizeof info) || !process->signal ||
        info.si_signo != process->signal)
        return;
    process->has_siginfo = true;
    process->signal_code = info.si_code;
    process->sender_pid = info.si_pid;
    process->fault_address = (uintptr_t)info.si_addr;
    memcpy(process->siginfo, &info, sizeof info);
}

static bool read_files(ResCore *core, ResReader note) {
    uint64_t count = res_read_unsigned(&note, 8), unit = res_read_unsigned(&note, 8);
    if (count > note.left)
        return false;
    ResReader table = res_read_part(&note, count * 3 * 8);
    while (table.left && !note.failed && core->files->len <= RES_MAX_MAPPINGS) {
        ResMappedFile file;
        file.range.start = res_read_unsigned(&table, 8);
        file.range.end = res_read_unsigned(&table, 8);
        file.offset = res_read_unsigned(&table, 8) * unit;
        file.name = res_read_string(&note);
        g_array_append_val(core->files, file);
    }
    return !note.failed;
}

static void read_xsave(ResCore *core, ResThread *thread, ResReader note) {
    ResReader software = res_reader_slice(note, RES_XSAVE_SOFTWARE_OFFSET, 8);
    core->process.xcr0 = res_read_unsigned(&software, 8);
    core->process.xsave_size = core->written_by_gdb ? 0 : note.left;
    ResXsaveLayout layout = core->has_xsave_layout
                                ? core->xsave_layout
                                : res_xsave_sized_layout(note.left, core->written_by_gdb);
    res_xsave_read(note, core->process.xcr0, &layout, &thread->registers);
}

/* A note that belongs to the thread before it. */
static void read_thread_note(ResCore *core, const ResNote *note) {
    ResThread *thread = &g_array_index(core->threads, ResThread, core->threads->len - 1);
    if (note->type == NT_SIGINFO && core->threads->len == 1)
        read_siginfo(&core->process, note->content);
    if ((note->type == NT_FPREGSET || note->type == NT_X86_XSTATE) && !thread->fxsave &&
        note->content.left >= RES_FXSAVE_SIZE) {
        thread->fxsave = note->content.at;
        res_fxsave_read(note->content, &thread->registers);
    }
    if (note->type == NT_X86_XSTATE)
        read_xsave(core, thread, note->content);
}

static bool is_kernel_note(const ResNote *note) {
    return g_str_equal(note->owner, "CORE") || g_str_equal(note->owner, "LINUX");
}

static bool read_note(ResCore *core, const ResNote *note) {
    if (!is_kernel_note(note))
        return true;
    ResReader content = note->content;
    struct elf_prpsinfo info;
    switch (note->type) {
    case NT_PRSTATUS: return read_thread(core, content);
    case NT_FILE: return read_files(core, content);
    case NT_PRPSINFO:
        res_read_record(&content, &info, sizeof info);
        core->process.pid = info.pr_pid;
        core->process.parent_pid = info.pr_ppid;
        core->process.group = info.pr_pgrp;
        return !content.failed;
    case NT_AUXV:
        core->process.auxv = content.at;
        core->process.auxv_size = content.left;
        return true;
    default:
        if (core->threads->len)
            read_thread_note(core, note);
        return true;
    }
}

/* These come last, but say how to read the others. */
static bool read_format_note(ResCore *core, const ResNote *note) {
    if (g_str_equal(note->owner, "GDB"))
        core->written_by_gdb = true;
    if (g_str_equal(note->owner, "LINUX") && note->type == NOTE_XSAVE_LAYOUT) {
        core->xsave_layout = res_xsave_stated_layout(note->content);
        core->has_xsave_layout = true;
    }
    return true;
}

static bool count_thread(ResCore *core, const ResNote *note) {
    core->stated_threads += note->type == NT_PRSTATUS && is_kernel_note(note);
    return core->stated_threads <= RES_MAX_THREADS;
}

static bool visit_notes(ResCore *core, bool (*visit)(ResCore *, const ResNote *)) {
    const ResElfHeaders *headers = &core->image->headers;
    for (size_t i = 0; i < headers->count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_NOTE)
            continue;
        ResReader notes =
            res_reader_slice(core->image->bytes, segment->p_offset, segment->p_filesz);
        for (ResNote note; res_read_note(&notes, &note);)
            if (!visit(core, &note))
                return false;
        if (notes.failed)
            return false;
    }
    return true;
}

bool res_core_read_notes(ResCore *core, GError **error) {
    /* Older gdbs leave no note of their own, but unlike the kernel they write section names. */
    core->written_by_gdb = core->image->headers.file.e_shstrndx != SHN_UNDEF;
    if (!visit_notes(core, count_thread) && core->stated_threads > RES_MAX_THREADS)
        return res_core_exceeds(core, RES_MAX_THREADS, "threads", error);
    if (!visit_notes(core, read_format_note) || !visit_notes(core, read_note) ||
        !core->threads->len)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is truncated or damaged, and its registers are lost; "
                        "copy it again, or dump it after ulimit -c unlimited",
                        core->image->path);
    if (core->files->len > RES_MAX_MAPPINGS)
        return res_core_exceeds(core, RES_MAX_MAPPINGS, "mappings", error);
    if (!core->files->len)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s does not list its mapped files; "
                        "give a core from the Linux kernel or gcore",
                        core->image->path);
    g_array_sort(core->files, res_compare_starts);
    return true;
}
