/* The system calls that wait for descriptors.  Nothing ever has to wait. */
#include "forward/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

static int64_t call_poll(ResGuest *guest, const uint64_t *arguments) {
    int64_t ready = 0;
    for (uint64_t i = 0; i < MIN(arguments[1], RES_DESCRIPTOR_COUNT); i++) {
        struct pollfd entry;
        res_guest_read(guest, arguments[0] + i * sizeof entry, &entry, sizeof entry);
        entry.revents = (short)(entry.events & (POLLIN | POLLOUT));
        res_guest_write(guest, arguments[0] + i * sizeof entry, &entry, sizeof entry);
        ready += entry.revents != 0;
    }
    return ready;
}

static int64_t call_select(ResGuest *guest, const uint64_t *arguments) {
    int64_t ready = 0;
    for (uint64_t at = 0; at < MIN((uint32_t)arguments[0], RES_DESCRIPTOR_COUNT); at += 64) {
        for (unsigned set = 1; set <= 2; set++)
            ready +=
                arguments[set]
                    ? __builtin_popcountll(
                          res_memory_load(guest->memory, arguments[set] + at / 8, sizeof at).value)
                    : 0;
        if (arguments[3])
            res_guest_write(guest, arguments[3] + at / 8, &(uint64_t){0}, sizeof at);
    }
    return ready;
}

/* The content of an epoll file has one of these for each descriptor, up to the highest so far. */
typedef struct {
    struct epoll_event event;
    bool is_present;
} Interest;

static int64_t call_epoll_create1(ResGuest *guest, const uint64_t *arguments) {
    ResFile *file = res_files_add(&guest->files, RES_FILE_EPOLL, "epoll");
    return res_files_install(&guest->files, res_files_open(&guest->files, file, O_RDWR), 0,
                             arguments[0] & EPOLL_CLOEXEC ? FD_CLOEXEC : 0);
}

static int64_t call_epoll_create(ResGuest *guest, const uint64_t *arguments) {
    return (int)arguments[0] > 0 ? call_epoll_create1(guest, (uint64_t[]){0}) : -EINVAL;
}

static int64_t call_epoll_ctl(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *epoll = res_files_at(&guest->files, arguments[0]),
                      *watched = res_files_at(&guest->files, arguments[2]);
    if (!epoll || !watched)
        return -EBADF;
    if (watched->file->kind != RES_FILE_PIPE && watched->file->kind != RES_FILE_TERMINAL)
        return -EPERM;
    if (epoll->file->kind != RES_FILE_EPOLL)
        return -EINVAL;
    Interest interest = {0};
    uint64_t offset = (uint32_t)arguments[2] * sizeof interest;
    res_file_copy(epoll->file, offset, &interest, sizeof interest);
    if (interest.is_present == ((int)arguments[1] == EPOLL_CTL_ADD))
        return interest.is_present ? -EEXIST : -ENOENT;
    interest.is_present = (int)arguments[1] != EPOLL_CTL_DEL;
    res_guest_read(guest, arguments[3], &interest.event, sizeof interest.event);
    res_file_write(epoll->file, offset, &interest, sizeof interest);
    return 0;
}

static bool has_writer(const ResFiles *files, const ResFile *file) {
    for (size_t i = 0; i < RES_DESCRIPTOR_COUNT; i++) {
        const ResOpenFile *open = files->descriptors[i].open;
        if (open && open->file == file && open->flags & O_ACCMODE)
            return true;
    }
    return false;
}

/* Whoever fills a pipe from outside has already written everything, and gone. */
static uint32_t events_of(const ResFiles *files, const ResOpenFile *open) {
    if (open->file->kind == RES_FILE_TERMINAL)
        return EPOLLIN | EPOLLOUT;
    if (open->flags & O_ACCMODE)
        return EPOLLOUT;
    bool has_bytes = open->file->is_missing || open->offset < g_bytes_get_size(open->file->content);
    return (has_bytes ? EPOLLIN : 0) | (has_writer(files, open->file) ? 0 : EPOLLHUP);
}

static int64_t call_epoll_wait(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *epoll = res_files_at(&guest->files, arguments[0]);
    if (!epoll || epoll->file->kind != RES_FILE_EPOLL || (int)arguments[2] <= 0)
        return epoll ? -EINVAL : -EBADF;
    int64_t ready = 0;
    Interest interest;
    for (uint64_t descriptor = 0;
         ready < (int)arguments[2] &&
         res_file_copy(epoll->file, descriptor * sizeof interest, &interest, sizeof interest);
         descriptor++) {
        const ResOpenFile *open =
            interest.is_present ? res_files_at(&guest->files, descriptor) : NULL;
        if (open && interest.event.events & (EPOLLET | EPOLLONESHOT))
            res_guest_give_up(guest,
                              "it waited with EPOLLET or EPOLLONESHOT, which RES cannot emulate");
        interest.event.events =
            open ? events_of(&guest->files, open) & (interest.event.events | EPOLLHUP) : 0;
        if (interest.event.events)
            res_guest_write(guest, arguments[1] + (uint64_t)ready++ * sizeof interest.event,
                            &interest.event, sizeof interest.event);
    }
    if (!ready && (int)arguments[3] < 0)
        res_guest_give_up(guest, "it waited for an event that RES cannot emulate");
    guest->waits += (int)arguments[3] != 0;
    return ready;
}

const ResSystemCallRow res_event_calls[] = {
    {SYS_poll, call_poll},
    {SYS_ppoll, call_poll},
    {SYS_select, call_select},
    {SYS_pselect6, call_select},
    {SYS_epoll_create, call_epoll_create},
    {SYS_epoll_create1, call_epoll_create1},
    {SYS_epoll_ctl, call_epoll_ctl},
    {SYS_epoll_wait, call_epoll_wait},
    {SYS_epoll_pwait, call_epoll_wait},
    {0, NULL},
};
