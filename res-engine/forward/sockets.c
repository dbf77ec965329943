/* The only sockets that carry anything are the pairs that the process makes for itself. */
#include "forward/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int64_t call_socket(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    ResFile *file = res_files_add(&guest->files, RES_FILE_NULL, "socket");
    return res_files_install(&guest->files, res_files_open(&guest->files, file, O_RDWR), 0,
                             FD_CLOEXEC);
}

/* glibc tries a local socket for nscd, which is seldom there. */
static int64_t call_connect(ResGuest *guest, const uint64_t *arguments) {
    if (res_memory_load(guest->memory, arguments[1], 2).value != AF_UNIX)
        res_guest_give_up(guest, "it used the network");
    return -ENOENT;
}

/* No stream is taken to be a socket. */
static int64_t ask_socket(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (open && open->peer)
        res_guest_give_up(guest, "it asked for a socket's name, which RES cannot emulate");
    return open ? -ENOTSOCK : -EBADF;
}

static int64_t call_socketpair(ResGuest *guest, const uint64_t *arguments) {
    int type = (int)arguments[1], ends[2];
    if ((int)arguments[0] != AF_UNIX || (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM)
        res_guest_give_up(guest,
                          "it made sockets other than local streams, which RES cannot emulate");
    ResFile *files[2];
    for (int end = 0; end < 2; end++) {
        files[end] = res_files_add(&guest->files, RES_FILE_PIPE, end ? "socket 1" : "socket 0");
        files[end]->is_own_pipe = true;
        files[end]->status.st_mode = S_IFSOCK | ACCESSPERMS;
    }
    for (int end = 0; end < 2; end++) {
        ResOpenFile *open = res_files_open(&guest->files, files[end],
                                           O_RDWR | (type & SOCK_NONBLOCK ? O_NONBLOCK : 0));
        open->peer = files[!end];
        ends[end] =
            (int)res_files_install(&guest->files, open, 0, type & SOCK_CLOEXEC ? FD_CLOEXEC : 0);
    }
    res_guest_write(guest, arguments[3], ends, sizeof ends);
    return 0;
}

static int64_t pass_message(ResGuest *guest, const uint64_t *arguments, ResSystemCall *transfer) {
    ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open)
        return -EBADF;
    if (!open->peer)
        res_guest_give_up(guest, "it used the network");
    else if ((int)arguments[3] & ~(MSG_DONTWAIT | MSG_NOSIGNAL) || arguments[4])
        res_guest_give_up(guest,
                          "it used a socket with flags or an address, which RES cannot emulate");
    int flags = open->flags;
    open->flags |= arguments[3] & MSG_DONTWAIT ? O_NONBLOCK : 0;
    int64_t result = transfer(guest, arguments);
    open->flags = flags;
    return result;
}

static int64_t call_sendto(ResGuest *guest, const uint64_t *arguments) {
    uint64_t pending = guest->pending;
    int64_t result = pass_message(guest, arguments, res_call_write);
    if (arguments[3] & MSG_NOSIGNAL)
        guest->pending = pending;
    return result;
}

static int64_t call_recvfrom(ResGuest *guest, const uint64_t *arguments) {
    return pass_message(guest, arguments, res_call_read);
}

const ResSystemCallRow res_socket_calls[] = {
    {SYS_socket, call_socket},         {SYS_connect, call_connect},
    {SYS_getpeername, ask_socket},     {SYS_getsockname, ask_socket},
    {SYS_socketpair, call_socketpair}, {SYS_sendto, call_sendto},
    {SYS_recvfrom, call_recvfrom},     {0, NULL},
};
