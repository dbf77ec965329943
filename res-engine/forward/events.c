/* The system calls that wait for descriptors, and the counters of eventfd. */
#include "forward/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static bool has_writer(const ResFiles *files, const ResFile *file) {
    for (size_t i = 0; i < RES_DESCRIPTOR_COUNT; i++) {
        const ResOpenFile *open = files->descriptors[i].open;
        if (open && (open->peer ? open->peer : open->file) == file && open->flags & O_ACCMODE)
            return true;
    }
    return false;
}

bool res_files_is_broken(const ResFiles *files, const ResOpenFile *writer) {
    const ResFile *file = writer->peer ? writer->peer : writer->file;
    for (size_t i = 0; file->is_own_pipe && i < RES_DESCRIPTOR_COUNT; i++) {
        const ResOpenFile *open = files->descriptors[i].open;
        if (open && open->file == file && (open->flags & O_ACCMODE) != O_WRONLY)
            return false;
    }
    return file->is_own_pipe;
}

static uint64_t count_of(const ResFile *counter) {
    uint64_t count = 0;
    res_file_copy(counter, 0, &count, sizeof count);
    return count;
}

/* Whoever fills a pipe from outside has already written everything, and gone.  The bits are the
 * same for poll and epoll. */
static uint32_t events_of(ResGuest *guest, uint64_t descriptor) {
    const ResOpenFile *open = (uint32_t)descriptor < RES_DESCRIPTOR_COUNT
                                  ? guest->files.descriptors[(uint32_t)descriptor].open
                                  : NULL;
    if (!open)
        return POLLNVAL;
    if (open->file->kind == RES_FILE_COUNTER)
        return (count_of(open->file) ? POLLIN : 0) | POLLOUT;
    if (open->file->kind != RES_FILE_PIPE || open->file->is_missing)
        return POLLIN | POLLOUT;
    if ((open->flags & O_ACCMODE) == O_WRONLY)
        return POLLOUT | (res_files_is_broken(&guest->files, open) ? POLLERR : 0);
    bool has_ended = !has_writer(&guest->files, open->file),
         has_bytes = open->offset < g_bytes_get_size(open->file->content);
    return (has_bytes || (has_ended && open->peer) ? POLLIN : 0) | (has_ended ? POLLHUP : 0) |
           (open->peer ? POLLOUT : 0);
}

/* The content of an epoll file has one of these for each descriptor, up to the highest so far. */
typedef struct {
    struct epoll_event event;
    bool is_present;
} Interest;

/* Each of these three counts what is ready, and with @answers also tells the process. */

static int64_t scan_poll(ResGuest *guest, const uint64_t *arguments, bool answers) {
    int64_t ready = 0;
    for (uint64_t i = 0; i < MIN(arguments[1], RES_DESCRIPTOR_COUNT); i++) {
        struct pollfd entry;
        res_guest_read(guest, arguments[0] + i * sizeof entry, &entry, sizeof entry);
        entry.revents =
            (short)(entry.fd < 0 ? 0
                                 : events_of(guest, (uint64_t)entry.fd) &
                                       (uint32_t)(entry.events | POLLHUP | POLLERR | POLLNVAL));
        if (answers)
            res_guest_write(guest, arguments[0] + i * sizeof entry, &entry, sizeof entry);
        ready += entry.revents != 0;
    }
    return ready;
}

static int64_t scan_select(ResGuest *guest, const uint64_t *arguments, bool answers) {
    static const uint32_t wanted[] = {POLLIN | POLLHUP, POLLOUT, 0};
    uint64_t count = MIN((uint32_t)arguments[0], RES_DESCRIPTOR_COUNT);
    int64_t ready = 0;
    for (unsigned set = 0; set < G_N_ELEMENTS(wanted); set++) {
        for (uint64_t first = 0, word; arguments[set + 1] && first < count; first += 64) {
            res_guest_read(guest, arguments[set + 1] + first / 8, &word, sizeof word);
            for (unsigned bit = 0; bit < 64; bit++)
                if (first + bit >= count || !(events_of(guest, first + bit) & wanted[set]))
                    word &= ~(UINT64_C(1) << bit);
            if (answers)
                res_guest_write(guest, arguments[set + 1] + first / 8, &word, sizeof word);
            ready += __builtin_popcountll(word);
        }
    }
    return ready;
}

static int64_t scan_epoll(ResGuest *guest, const uint64_t *arguments, bool answers) {
    const ResOpenFile *epoll = res_files_at(&guest->files, arguments[0]);
    if (!epoll || epoll->file->kind != RES_FILE_EPOLL || (int)arguments[2] <= 0)
        return epoll ? -EINVAL : -EBADF;
    int64_t ready = 0;
    Interest interest;
    for (uint64_t descriptor = 0;
         ready < (int)arguments[2] &&
         res_file_copy(epoll->file, descriptor * sizeof interest, &interest, sizeof interest);
         descriptor++) {
        interest.event.events =
            events_of(guest, descriptor) & (interest.event.events | EPOLLHUP | EPOLLERR);
        if (!interest.is_present || !interest.event.events)
            continue;
        if (answers)
            res_guest_write(guest, arguments[1] + (uint64_t)ready * sizeof interest.event,
                            &interest.event, sizeof interest.event);
        ready++;
    }
    return ready;
}

bool res_guest_would_block(ResGuest *guest, uint64_t number, const uint64_t *arguments) {
    switch (number) {
    case SYS_recvfrom:
        return !(arguments[3] & MSG_DONTWAIT) && res_guest_would_block(guest, SYS_read, arguments);
    case SYS_read:
        return !(events_of(guest, arguments[0]) & (POLLIN | POLLHUP | POLLNVAL)) &&
               !(res_files_at(&guest->files, arguments[0])->flags & (O_NONBLOCK | O_WRONLY));
    case SYS_poll:
    case SYS_ppoll: return !scan_poll(guest, arguments, false);
    case SYS_pselect6: return !scan_select(guest, arguments, false);
    case SYS_epoll_wait:
    case SYS_epoll_pwait: return !scan_epoll(guest, arguments, false);
    default: return false;
    }
}

static int64_t wait_for_ever(ResGuest *guest) {
    res_guest_give_up(guest, "it waited for a descriptor that nothing would make ready");
    return 0;
}

static int64_t end_wait(ResGuest *guest, int64_t ready, bool has_timeout) {
    guest->waits += !ready;
    return ready || has_timeout ? ready : wait_for_ever(guest);
}

static int64_t call_poll(ResGuest *guest, const uint64_t *arguments) {
    return end_wait(guest, scan_poll(guest, arguments, true), (int)arguments[2] >= 0);
}

static int64_t call_ppoll(ResGuest *guest, const uint64_t *arguments) {
    return end_wait(guest, scan_poll(guest, arguments, true), arguments[2]);
}

static int64_t call_select(ResGuest *guest, const uint64_t *arguments) {
    return end_wait(guest, scan_select(guest, arguments, true), arguments[4]);
}

static int64_t call_epoll_wait(ResGuest *guest, const uint64_t *arguments) {
    return end_wait(guest, scan_epoll(guest, arguments, true), (int)arguments[3] >= 0);
}

int64_t res_guest_read_nothing(ResGuest *guest, const ResOpenFile *open) {
    if (open->file->kind == RES_FILE_PIPE && !has_writer(&guest->files, open->file))
        return 0;
    return open->flags & O_NONBLOCK ? -EAGAIN : wait_for_ever(guest);
}

int64_t res_guest_use_counter(ResGuest *guest, const ResOpenFile *open, ResRange buffer,
                              bool adds) {
    uint64_t count = count_of(open->file), more = 0;
    if (buffer.end - buffer.start < sizeof count)
        return -EINVAL;
    if (!adds && !count)
        return res_guest_read_nothing(guest, open);
    if (adds)
        res_guest_read(guest, buffer.start, &more, sizeof more);
    else
        res_guest_write(guest, buffer.start, &count, sizeof count);
    res_file_write(open->file, 0, &(uint64_t){adds ? count + more : 0}, sizeof count);
    return sizeof count;
}

static int64_t call_eventfd2(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[1] & EFD_SEMAPHORE)
        res_guest_give_up(guest, "it used an eventfd as a semaphore, which RES cannot emulate");
    ResFile *file = res_files_add(&guest->files, RES_FILE_COUNTER, "eventfd");
    res_file_write(file, 0, &(uint64_t){(uint32_t)arguments[0]}, sizeof(uint64_t));
    return res_files_install(
        &guest->files,
        res_files_open(&guest->files, file, O_RDWR | (int)(arguments[1] & EFD_NONBLOCK)), 0,
        arguments[1] & EFD_CLOEXEC ? FD_CLOEXEC : 0);
}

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
    if (watched->file->kind != RES_FILE_PIPE && watched->file->kind != RES_FILE_TERMINAL &&
        watched->file->kind != RES_FILE_COUNTER)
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
    if (interest.is_present && interest.event.events & (EPOLLET | EPOLLONESHOT))
        res_guest_give_up(guest, "it used EPOLLET or EPOLLONESHOT, which RES cannot emulate");
    res_file_write(epoll->file, offset, &interest, sizeof interest);
    return 0;
}

const ResSystemCallRow res_event_calls[] = {
    {SYS_poll, call_poll},
    {SYS_ppoll, call_ppoll},
    {SYS_eventfd2, call_eventfd2},
    {SYS_select, call_select},
    {SYS_pselect6, call_select},
    {SYS_epoll_create, call_epoll_create},
    {SYS_epoll_create1, call_epoll_create1},
    {SYS_epoll_ctl, call_epoll_ctl},
    {SYS_epoll_wait, call_epoll_wait},
    {SYS_epoll_pwait, call_epoll_wait},
    {0, NULL},
};
