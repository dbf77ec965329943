/* The system calls on open files. */

#include "forward/guest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* The kernel sets this in every open file, where the C library defines it as 0. */
enum { KERNEL_LARGEFILE = 0100000, KERNEL_TERMIOS_SIZE = 36 };

enum { LARGEST_TRANSFER = 64 << 20, LARGEST_RANDOM = 4096 };

/* False where RES would do less than the kernel. */
static bool can_transfer(ResGuest *guest, const ResFile *file, uint64_t size) {
    for (uint32_t i = 0; i < guest->shared_mappings.count; i++)
        if (guest->shared_mappings.items[i].file == file &&
            guest->shared_mappings.items[i].is_writable)
            res_guest_give_up(guest,
                              "it used a file both through a shared mapping and by system calls");
    if (size > LARGEST_TRANSFER)
        res_guest_give_up(guest, "it moved over %d MiB in one system call", LARGEST_TRANSFER >> 20);
    return !guest->over;
}

/* A transfer stops at the first page that would fault, and fails if it has moved nothing by then.
 */
static int64_t count_movable(const ResGuest *guest, ResRange range, bool writes) {
    uint64_t end = res_guest_permits(guest, range, writes) ? range.end : range.start;
    while (end < range.end && res_guest_permits(guest, res_range(end, 1), writes))
        end = res_pages_around(end, 1).end;
    return end == range.start && end < range.end ? -EFAULT
                                                 : (int64_t)(MIN(end, range.end) - range.start);
}

static int64_t read_at(ResGuest *guest, const ResOpenFile *open, uint64_t offset, uint64_t address,
                       uint64_t count) {
    if (!open || (open->flags & O_ACCMODE) == O_WRONLY)
        return -EBADF;
    size_t size;
    res_file_bytes(open->file, offset, &size);
    if (!can_transfer(guest, open->file, MIN(size, count)))
        return 0;
    if (open->file->kind == RES_FILE_COUNTER)
        return res_guest_use_counter(guest, open, res_range(address, count), false);
    if (open->file->is_own_pipe && count && !size)
        return res_guest_read_nothing(guest, open);
    guest->waits += open->file->kind == RES_FILE_PIPE || open->file->kind == RES_FILE_TERMINAL;
    if (open->file->kind == RES_FILE_ZERO && can_transfer(guest, open->file, count)) {
        g_autofree uint8_t *zeros = g_malloc0(count);
        res_guest_write(guest, address, zeros, count);
        return (int64_t)count;
    }
    if (open->file->is_incomplete)
        res_guest_give_up(guest, "it read back a large file that it had written");
    if (open->file->kind == RES_FILE_FOLDER)
        return -EISDIR;
    if (open->file->kind == RES_FILE_RANDOM) {
        res_guest_write_random(guest, res_range(address, MIN(count, LARGEST_RANDOM)));
        return (int64_t)MIN(count, LARGEST_RANDOM);
    }
    res_files_note_read(&guest->files, open->file);
    if (open->file->is_missing && count)
        res_files_take_from_core(&guest->files, open->file,
                                 res_range(address, MIN(count, LARGEST_TRANSFER)));
    const uint8_t *bytes = res_file_bytes(open->file, offset, &size);
    int64_t moved = count_movable(guest, res_range(address, MIN(size, count)), true);
    if (moved > 0)
        res_guest_write(guest, address, bytes, (size_t)moved);
    return moved;
}

int64_t res_call_read(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    int64_t count = read_at(guest, open, open ? open->offset : 0, arguments[1], arguments[2]);
    if (count > 0)
        open->offset += (uint64_t)count;
    return count;
}

static int64_t call_pread(ResGuest *guest, const uint64_t *arguments) {
    return read_at(guest, res_files_at(&guest->files, arguments[0]), arguments[3], arguments[1],
                   arguments[2]);
}

int64_t res_call_write(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open || (open->flags & O_ACCMODE) == O_RDONLY)
        return -EBADF;
    size_t size = arguments[2];
    if (!can_transfer(guest, open->file, size))
        return 0;
    if (open->file->kind == RES_FILE_COUNTER)
        return res_guest_use_counter(guest, open, res_range(arguments[1], size), true);
    if (open->file->kind != RES_FILE_REGULAR && open->file->kind != RES_FILE_PIPE)
        return (int64_t)size;
    if ((size || open->peer) && res_files_is_broken(&guest->files, open)) {
        guest->pending |= res_signal_bit(SIGPIPE);
        return -EPIPE;
    }
    int64_t movable = count_movable(guest, res_range(arguments[1], size), false);
    if (movable < 0)
        return movable;
    size = (size_t)movable;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    res_guest_read(guest, arguments[1], bytes, size);
    ResFile *file = open->peer ? open->peer : open->file;
    uint64_t offset =
        open->peer || open->flags & O_APPEND ? g_bytes_get_size(file->content) : open->offset;
    file->is_incomplete |= !res_file_write(file, offset, bytes, size);
    if (!open->peer)
        open->offset = offset + size;
    return (int64_t)size;
}

static int64_t call_pwrite(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open)
        return -EBADF;
    uint64_t offset = open->offset;
    open->offset = arguments[3];
    int64_t count = res_call_write(guest, arguments);
    open->offset = offset;
    return count;
}

static int64_t transfer_pieces(ResGuest *guest, const uint64_t *arguments,
                               ResSystemCall *transfer) {
    int64_t total = 0;
    for (uint64_t i = 0; i < MIN(arguments[2], UIO_MAXIOV); i++) {
        uint64_t piece[3] = {arguments[0]};
        res_guest_read(guest, arguments[1] + i * sizeof(struct iovec), piece + 1,
                       sizeof(struct iovec));
        int64_t count = transfer(guest, piece);
        if (count < 0)
            return count;
        total += count;
    }
    return total;
}

static int64_t call_readv(ResGuest *guest, const uint64_t *arguments) {
    return transfer_pieces(guest, arguments, res_call_read);
}

static int64_t call_writev(ResGuest *guest, const uint64_t *arguments) {
    return transfer_pieces(guest, arguments, res_call_write);
}

static int64_t call_lseek(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open || open->file->kind == RES_FILE_PIPE || open->file->kind == RES_FILE_TERMINAL)
        return open ? -ESPIPE : -EBADF;
    int64_t offset =
        (int64_t)(arguments[1] + (arguments[2] == SEEK_CUR   ? open->offset
                                  : arguments[2] == SEEK_END ? g_bytes_get_size(open->file->content)
                                                             : 0));
    if (offset < 0)
        return -EINVAL;
    open->offset = open->file->kind == RES_FILE_NULL ? 0 : (uint64_t)offset;
    return (int64_t)open->offset;
}

static int64_t call_close(ResGuest *guest, const uint64_t *arguments) {
    if (!res_files_at(&guest->files, arguments[0]))
        return -EBADF;
    guest->files.descriptors[(uint32_t)arguments[0]].open = NULL;
    return 0;
}

static int64_t call_dup(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    return open ? res_files_install(&guest->files, open, 0, 0) : -EBADF;
}

static int64_t call_dup3(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open || (uint32_t)arguments[1] >= RES_DESCRIPTOR_COUNT)
        return -EBADF;
    guest->files.descriptors[(uint32_t)arguments[1]] =
        (ResDescriptor){open, arguments[2] & O_CLOEXEC ? FD_CLOEXEC : 0};
    return (uint32_t)arguments[1];
}

static int64_t call_dup2(ResGuest *guest, const uint64_t *arguments) {
    return call_dup3(guest, (uint64_t[]){arguments[0], arguments[1], 0});
}

static int64_t call_fcntl(ResGuest *guest, const uint64_t *arguments) {
    enum { CHANGEABLE = O_APPEND | O_NONBLOCK };
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open)
        return -EBADF;
    ResDescriptor *descriptor = &guest->files.descriptors[(uint32_t)arguments[0]];
    switch ((int)arguments[1]) {
    case F_DUPFD: return res_files_install(&guest->files, open, (uint32_t)arguments[2], 0);
    case F_DUPFD_CLOEXEC:
        return res_files_install(&guest->files, open, (uint32_t)arguments[2], FD_CLOEXEC);
    case F_GETFD: return descriptor->flags;
    case F_SETFD: descriptor->flags = (int)(arguments[2] & FD_CLOEXEC); return 0;
    case F_GETFL: return open->flags | (open->file->kind == RES_FILE_PIPE ? 0 : KERNEL_LARGEFILE);
    case F_SETFL:
        open->flags = (open->flags & ~CHANGEABLE) | (int)(arguments[2] & CHANGEABLE);
        return 0;
    default: return res_guest_suppose(guest, 0);
    }
}

static int64_t call_ioctl(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    uint32_t request = (uint32_t)arguments[1];
    if (!open)
        return -EBADF;
    if (request == FIOCLEX || request == FIONCLEX)
        return call_fcntl(guest, (uint64_t[]){arguments[0], F_SETFD, request == FIOCLEX});
    if (open->file->kind != RES_FILE_TERMINAL)
        return -ENOTTY;
    if (request == TCGETS || request == TIOCGWINSZ)
        res_guest_write_random(guest,
                               res_range(arguments[2], request == TCGETS ? KERNEL_TERMIOS_SIZE
                                                                         : sizeof(struct winsize)));
    return 0;
}

static int64_t call_getdents(ResGuest *guest, const uint64_t *arguments) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open || open->file->kind != RES_FILE_FOLDER)
        return open ? -ENOTDIR : -EBADF;
    uint64_t done = 0;
    for (size_t left;;) {
        const struct dirent64 *entry =
            (const void *)res_file_bytes(open->file, open->offset, &left);
        if (left < offsetof(struct dirent64, d_name) ||
            entry->d_reclen > MIN(left, (uint32_t)arguments[2] - done) || !entry->d_reclen)
            return (int64_t)done;
        /* The kernel does not touch the padding after a name. */
        res_guest_write(guest, arguments[1] + done, entry,
                        offsetof(struct dirent64, d_name) + strlen(entry->d_name) + 1);
        done += entry->d_reclen;
        open->offset += entry->d_reclen;
    }
}

static int64_t call_ftruncate(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open || !res_file_write(open->file, arguments[1], NULL, 0))
        return open ? -EFBIG : -EBADF;
    res_guest_note_truncation(guest, open->file);
    return 0;
}

static int64_t call_fallocate(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    uint64_t end = arguments[2] + arguments[3];
    if (!open)
        return -EBADF;
    if ((int)arguments[1])
        res_guest_give_up(guest, "it called fallocate with flags, which RES cannot emulate");
    return end > g_bytes_get_size(open->file->content)
               ? call_ftruncate(guest, (uint64_t[]){arguments[0], end})
               : 0;
}

static int64_t call_memfd_create(ResGuest *guest, const uint64_t *arguments) {
    ResFile *file = res_files_add(&guest->files, RES_FILE_REGULAR, "memfd");
    return res_files_install(&guest->files, res_files_open(&guest->files, file, O_RDWR), 0,
                             arguments[1] & MFD_CLOEXEC ? FD_CLOEXEC : 0);
}

static int64_t call_pipe2(ResGuest *guest, const uint64_t *arguments) {
    ResFile *file = res_files_add(&guest->files, RES_FILE_PIPE, "pipe");
    file->is_own_pipe = true;
    int ends[2];
    for (int end = 0; end < 2; end++)
        ends[end] = (int)res_files_install(
            &guest->files,
            res_files_open(&guest->files, file,
                           (end ? O_WRONLY : O_RDONLY) | (int)(arguments[1] & O_NONBLOCK)),
            0, arguments[1] & O_CLOEXEC ? FD_CLOEXEC : 0);
    res_guest_write(guest, arguments[0], ends, sizeof ends);
    return 0;
}

static int64_t call_pipe(ResGuest *guest, const uint64_t *arguments) {
    return call_pipe2(guest, (uint64_t[]){arguments[0], 0});
}

const ResSystemCallRow res_file_calls[] = {
    {SYS_read, res_call_read},       {SYS_pread64, call_pread},
    {SYS_readv, call_readv},         {SYS_write, res_call_write},
    {SYS_writev, call_writev},       {SYS_lseek, call_lseek},
    {SYS_close, call_close},         {SYS_dup, call_dup},
    {SYS_dup2, call_dup2},           {SYS_dup3, call_dup3},
    {SYS_fcntl, call_fcntl},         {SYS_ioctl, call_ioctl},
    {SYS_getdents64, call_getdents}, {SYS_ftruncate, call_ftruncate},
    {SYS_fallocate, call_fallocate}, {SYS_memfd_create, call_memfd_create},
    {SYS_pipe, call_pipe},           {SYS_pipe2, call_pipe2},
    {SYS_pwrite64, call_pwrite},     {0, NULL},
};
