#include "models/syscalls.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Sizes of the kernel's structures, some of which are smaller than glibc's of the same name. */
enum {
    INT = 4,
    LONG = 8,
    EPOLL_EVENT = 12,
    FD_BITS = 128,
    FLOCK = 32,
    MMSGHDR = 64,
    POLLFD = 8,
    RUSAGE = 144,
    SIGACTION = 32,
    SIGINFO = 128,
    SIGNAL_STACK = 24,
    SIGSET = 8,
    SOCKADDR = 128,
    STAT = 144,
    STATFS = 120,
    STATX = 256,
    SYSINFO = 112,
    TASK_NAME = 16,
    TERMIOS = 36,
    TIME = 16,
    UTSNAME = 390,
    WINSIZE = 8,
};

/* brk drops the pages up to the old break, which is no argument: take as many as a row can say. */
#define ABOVE_BREAK UINT32_MAX

#define FIXED(address, size)                                                                       \
    { address, RES_EXTENT_FIXED, 0, size }
#define COUNTED(address, count, size)                                                              \
    { address, RES_EXTENT_ARGUMENT, count, size }
#define RETURNED(address, count, size)                                                             \
    { address, RES_EXTENT_RESULT, count, size }
#define WRITES(...)                                                                                \
    .write_count = sizeof((ResSyscallWrite[]){__VA_ARGS__}) / sizeof(ResSyscallWrite),             \
    .writes = {__VA_ARGS__}
#define INPUT(...) WRITES(__VA_ARGS__), .is_input = true
#define ANYWHERE .writes_anywhere = true
#define INPUT_ANYWHERE ANYWHERE, .is_input = true
#define REMAPS .remaps = true
#define MAPS_RESULT .maps_result = true
#define LEAVES .leaves = true

/* Each row starts with what the call returns. */
#define AT_MOST(argument) .result_bound = (argument)
#define NUMBER AT_MOST(-1)
#define ZERO NUMBER, .returns_zero = true

#define CALL(call, ...) [SYS_##call] = {.name = #call, __VA_ARGS__}

static const ResSyscall calls[] = {
    /* Reading and writing */
    CALL(read, AT_MOST(2), INPUT(RETURNED(1, 2, 1))),
    CALL(pread64, AT_MOST(2), INPUT(RETURNED(1, 2, 1))),
    CALL(getdents, AT_MOST(2), INPUT(RETURNED(1, 2, 1))),
    CALL(getdents64, AT_MOST(2), INPUT(RETURNED(1, 2, 1))),
    CALL(write, AT_MOST(2)),
    CALL(pwrite64, AT_MOST(2)),
    CALL(sendto, AT_MOST(2)),
    CALL(readv, NUMBER, INPUT_ANYWHERE),
    CALL(preadv, NUMBER, INPUT_ANYWHERE),
    CALL(preadv2, NUMBER, INPUT_ANYWHERE),
    CALL(recvmsg, NUMBER, INPUT_ANYWHERE),
    CALL(recvmmsg, NUMBER, INPUT_ANYWHERE),
    CALL(process_vm_readv, NUMBER, INPUT_ANYWHERE),
    CALL(vmsplice, NUMBER, INPUT_ANYWHERE),
    CALL(writev, NUMBER),
    CALL(pwritev, NUMBER),
    CALL(pwritev2, NUMBER),
    CALL(sendmsg, NUMBER),
    CALL(lseek, NUMBER),
    CALL(tee, NUMBER),
    CALL(sendmmsg, AT_MOST(2), WRITES(COUNTED(1, 2, MMSGHDR))),
    CALL(recvfrom, NUMBER, INPUT(COUNTED(1, 2, 1), FIXED(4, SOCKADDR), FIXED(5, INT))),
    CALL(sendfile, AT_MOST(3), WRITES(FIXED(2, LONG))),
    CALL(splice, AT_MOST(4), WRITES(FIXED(1, LONG), FIXED(3, LONG))),
    CALL(copy_file_range, AT_MOST(4), WRITES(FIXED(1, LONG), FIXED(3, LONG))),
    CALL(getrandom, AT_MOST(1), INPUT(RETURNED(0, 1, 1))),
    CALL(ioctl, NUMBER, INPUT_ANYWHERE),
    CALL(fcntl, NUMBER, INPUT_ANYWHERE),

    /* Files */
    CALL(open, NUMBER),
    CALL(openat, NUMBER),
    CALL(openat2, NUMBER),
    CALL(creat, NUMBER),
    CALL(dup, NUMBER),
    CALL(dup2, NUMBER),
    CALL(dup3, NUMBER),
    CALL(umask, NUMBER),
    CALL(memfd_create, NUMBER),
    CALL(eventfd, NUMBER),
    CALL(eventfd2, NUMBER),
    CALL(signalfd, NUMBER),
    CALL(signalfd4, NUMBER),
    CALL(timerfd_create, NUMBER),
    CALL(inotify_init, NUMBER),
    CALL(inotify_init1, NUMBER),
    CALL(inotify_add_watch, NUMBER),
    CALL(pidfd_open, NUMBER),
    CALL(close, ZERO),
    CALL(close_range, ZERO),
    CALL(access, ZERO),
    CALL(faccessat, ZERO),
    CALL(faccessat2, ZERO),
    CALL(flock, ZERO),
    CALL(fsync, ZERO),
    CALL(fdatasync, ZERO),
    CALL(sync, ZERO),
    CALL(syncfs, ZERO),
    CALL(truncate, ZERO),
    CALL(ftruncate, ZERO),
    CALL(fallocate, ZERO),
    CALL(fadvise64, ZERO),
    CALL(chdir, ZERO),
    CALL(fchdir, ZERO),
    CALL(chroot, ZERO),
    CALL(rename, ZERO),
    CALL(renameat, ZERO),
    CALL(renameat2, ZERO),
    CALL(mkdir, ZERO),
    CALL(mkdirat, ZERO),
    CALL(rmdir, ZERO),
    CALL(link, ZERO),
    CALL(linkat, ZERO),
    CALL(unlink, ZERO),
    CALL(unlinkat, ZERO),
    CALL(symlink, ZERO),
    CALL(symlinkat, ZERO),
    CALL(mknod, ZERO),
    CALL(mknodat, ZERO),
    CALL(chmod, ZERO),
    CALL(fchmod, ZERO),
    CALL(fchmodat, ZERO),
    CALL(chown, ZERO),
    CALL(fchown, ZERO),
    CALL(lchown, ZERO),
    CALL(fchownat, ZERO),
    CALL(utime, ZERO),
    CALL(utimes, ZERO),
    CALL(utimensat, ZERO),
    CALL(setxattr, ZERO),
    CALL(lsetxattr, ZERO),
    CALL(fsetxattr, ZERO),
    CALL(removexattr, ZERO),
    CALL(lremovexattr, ZERO),
    CALL(fremovexattr, ZERO),
    CALL(inotify_rm_watch, ZERO),
    CALL(stat, ZERO, INPUT(FIXED(1, STAT))),
    CALL(fstat, ZERO, INPUT(FIXED(1, STAT))),
    CALL(lstat, ZERO, INPUT(FIXED(1, STAT))),
    CALL(newfstatat, ZERO, INPUT(FIXED(2, STAT))),
    CALL(statx, ZERO, INPUT(FIXED(4, STATX))),
    CALL(statfs, ZERO, INPUT(FIXED(1, STATFS))),
    CALL(fstatfs, ZERO, INPUT(FIXED(1, STATFS))),
    CALL(getcwd, AT_MOST(1), INPUT(RETURNED(0, 1, 1))),
    CALL(readlink, AT_MOST(2), INPUT(RETURNED(1, 2, 1))),
    CALL(readlinkat, AT_MOST(3), INPUT(RETURNED(2, 3, 1))),
    CALL(getxattr, NUMBER, INPUT(COUNTED(2, 3, 1))),
    CALL(lgetxattr, NUMBER, INPUT(COUNTED(2, 3, 1))),
    CALL(fgetxattr, NUMBER, INPUT(COUNTED(2, 3, 1))),
    CALL(listxattr, NUMBER, INPUT(COUNTED(1, 2, 1))),
    CALL(llistxattr, NUMBER, INPUT(COUNTED(1, 2, 1))),
    CALL(flistxattr, NUMBER, INPUT(COUNTED(1, 2, 1))),
    CALL(pipe, ZERO, INPUT(FIXED(0, 2 * INT))),
    CALL(pipe2, ZERO, INPUT(FIXED(0, 2 * INT))),

    /* Sockets */
    CALL(socket, NUMBER),
    CALL(connect, ZERO),
    CALL(bind, ZERO),
    CALL(listen, ZERO),
    CALL(shutdown, ZERO),
    CALL(setsockopt, NUMBER),
    CALL(accept, NUMBER, INPUT(FIXED(1, SOCKADDR), FIXED(2, INT))),
    CALL(accept4, NUMBER, INPUT(FIXED(1, SOCKADDR), FIXED(2, INT))),
    CALL(getsockname, ZERO, INPUT(FIXED(1, SOCKADDR), FIXED(2, INT))),
    CALL(getpeername, ZERO, INPUT(FIXED(1, SOCKADDR), FIXED(2, INT))),
    CALL(socketpair, ZERO, INPUT(FIXED(3, 2 * INT))),
    CALL(getsockopt, NUMBER, INPUT_ANYWHERE),

    /* Waiting */
    CALL(poll, AT_MOST(1), INPUT(COUNTED(0, 1, POLLFD))),
    CALL(ppoll, AT_MOST(1), INPUT(COUNTED(0, 1, POLLFD), FIXED(2, TIME))),
    CALL(select, NUMBER, INPUT_ANYWHERE),
    CALL(pselect6, NUMBER, INPUT_ANYWHERE),
    CALL(epoll_create, NUMBER),
    CALL(epoll_create1, NUMBER),
    CALL(epoll_ctl, ZERO),
    CALL(pause, ZERO),
    CALL(sched_yield, ZERO),
    CALL(epoll_wait, AT_MOST(2), INPUT(RETURNED(1, 2, EPOLL_EVENT))),
    CALL(epoll_pwait, AT_MOST(2), INPUT(RETURNED(1, 2, EPOLL_EVENT))),
    CALL(epoll_pwait2, AT_MOST(2), INPUT(RETURNED(1, 2, EPOLL_EVENT))),
    CALL(nanosleep, ZERO, INPUT(FIXED(1, TIME))),
    CALL(clock_nanosleep, ZERO, INPUT(FIXED(3, TIME))),
    CALL(futex, NUMBER, WRITES(FIXED(0, INT), FIXED(4, INT))),
    CALL(wait4, NUMBER, INPUT(FIXED(1, INT), FIXED(3, RUSAGE))),
    CALL(waitid, ZERO, INPUT(FIXED(2, SIGINFO), FIXED(4, RUSAGE))),
    CALL(restart_syscall, NUMBER, INPUT_ANYWHERE),

    /* Memory */
    CALL(mmap, NUMBER, REMAPS, MAPS_RESULT),
    CALL(munmap, ZERO, REMAPS, WRITES(COUNTED(0, 1, 1))),
    CALL(madvise, ZERO, REMAPS, WRITES(COUNTED(0, 1, 1))),
    CALL(mremap, NUMBER, REMAPS, MAPS_RESULT, WRITES(COUNTED(0, 1, 1), COUNTED(4, 2, 1))),
    CALL(brk, NUMBER, REMAPS, WRITES(FIXED(0, ABOVE_BREAK))),
    CALL(mprotect, ZERO, REMAPS),
    CALL(pkey_mprotect, ZERO, REMAPS),
    CALL(shmat, NUMBER, REMAPS, ANYWHERE),
    CALL(shmdt, NUMBER, REMAPS, ANYWHERE),
    CALL(msync, ZERO),
    CALL(mlock, ZERO),
    CALL(mlock2, ZERO),
    CALL(munlock, ZERO),
    CALL(mlockall, ZERO),
    CALL(munlockall, ZERO),
    CALL(shmget, NUMBER),
    CALL(membarrier, NUMBER),

    /* Signals */
    CALL(rt_sigaction, ZERO, WRITES(FIXED(2, SIGACTION))),
    CALL(rt_sigprocmask, ZERO, WRITES(FIXED(2, SIGSET))),
    CALL(rt_sigpending, ZERO, INPUT(FIXED(0, SIGSET))),
    CALL(rt_sigtimedwait, NUMBER, INPUT(FIXED(1, SIGINFO))),
    CALL(sigaltstack, ZERO, WRITES(FIXED(1, SIGNAL_STACK))),
    CALL(rt_sigreturn, NUMBER, LEAVES),
    CALL(kill, ZERO),
    CALL(tkill, ZERO),
    CALL(tgkill, ZERO),
    CALL(rt_sigqueueinfo, ZERO),
    CALL(rt_tgsigqueueinfo, ZERO),
    CALL(pidfd_send_signal, ZERO),
    CALL(rt_sigsuspend, ZERO),

    /* Time */
    CALL(time, NUMBER, INPUT(FIXED(0, LONG))),
    CALL(times, NUMBER, INPUT(FIXED(0, 4 * LONG))),
    CALL(gettimeofday, ZERO, INPUT(FIXED(0, TIME), FIXED(1, 2 * INT))),
    CALL(clock_gettime, ZERO, INPUT(FIXED(1, TIME))),
    CALL(clock_getres, ZERO, INPUT(FIXED(1, TIME))),
    CALL(getitimer, ZERO, INPUT(FIXED(1, 2 * TIME))),
    CALL(timer_gettime, ZERO, INPUT(FIXED(1, 2 * TIME))),
    CALL(timerfd_gettime, ZERO, INPUT(FIXED(1, 2 * TIME))),
    CALL(setitimer, ZERO, INPUT(FIXED(2, 2 * TIME))),
    CALL(timer_settime, ZERO, INPUT(FIXED(3, 2 * TIME))),
    CALL(timerfd_settime, ZERO, INPUT(FIXED(3, 2 * TIME))),
    CALL(timer_create, ZERO, INPUT(FIXED(2, INT))),
    CALL(timer_delete, ZERO),
    CALL(alarm, NUMBER),
    CALL(timer_getoverrun, NUMBER),

    /* Processes and threads */
    CALL(clone, NUMBER, ANYWHERE, REMAPS, LEAVES),
    CALL(clone3, NUMBER, ANYWHERE, REMAPS, LEAVES),
    CALL(vfork, NUMBER, ANYWHERE, REMAPS, LEAVES),
    CALL(execve, NUMBER, LEAVES),
    CALL(execveat, NUMBER, LEAVES),
    CALL(exit, NUMBER, LEAVES),
    CALL(exit_group, NUMBER, LEAVES),
    CALL(arch_prctl, NUMBER, LEAVES, WRITES(FIXED(1, LONG))),
    CALL(prctl, NUMBER, INPUT_ANYWHERE),
    CALL(rseq, ZERO, INPUT(COUNTED(0, 1, 1))),
    CALL(fork, NUMBER),
    CALL(getpid, NUMBER),
    CALL(getppid, NUMBER),
    CALL(gettid, NUMBER),
    CALL(getuid, NUMBER),
    CALL(geteuid, NUMBER),
    CALL(getgid, NUMBER),
    CALL(getegid, NUMBER),
    CALL(getpgrp, NUMBER),
    CALL(getpgid, NUMBER),
    CALL(getsid, NUMBER),
    CALL(setsid, NUMBER),
    CALL(setfsuid, NUMBER),
    CALL(setfsgid, NUMBER),
    CALL(getpriority, NUMBER),
    CALL(personality, NUMBER),
    CALL(set_tid_address, NUMBER),
    CALL(sched_getscheduler, NUMBER),
    CALL(sched_get_priority_max, NUMBER),
    CALL(sched_get_priority_min, NUMBER),
    CALL(setuid, ZERO),
    CALL(setgid, ZERO),
    CALL(setreuid, ZERO),
    CALL(setregid, ZERO),
    CALL(setresuid, ZERO),
    CALL(setresgid, ZERO),
    CALL(setgroups, ZERO),
    CALL(setpgid, ZERO),
    CALL(setpriority, ZERO),
    CALL(setrlimit, ZERO),
    CALL(set_robust_list, ZERO),
    CALL(sched_setaffinity, ZERO),
    CALL(sched_setparam, ZERO),
    CALL(sched_setscheduler, ZERO),
    CALL(getresuid, ZERO, INPUT(FIXED(0, INT), FIXED(1, INT), FIXED(2, INT))),
    CALL(getresgid, ZERO, INPUT(FIXED(0, INT), FIXED(1, INT), FIXED(2, INT))),
    CALL(getgroups, NUMBER, INPUT(COUNTED(1, 0, INT))),
    CALL(getrlimit, ZERO, INPUT(FIXED(1, 2 * LONG))),
    CALL(prlimit64, ZERO, INPUT(FIXED(3, 2 * LONG))),
    CALL(getrusage, ZERO, INPUT(FIXED(1, RUSAGE))),
    CALL(getcpu, ZERO, INPUT(FIXED(0, INT), FIXED(1, INT))),
    CALL(sched_getaffinity, AT_MOST(1), INPUT(RETURNED(2, 1, 1))),
    CALL(sched_getparam, ZERO, INPUT(FIXED(1, INT))),
    CALL(uname, ZERO, INPUT(FIXED(0, UTSNAME))),
    CALL(sysinfo, ZERO, INPUT(FIXED(0, SYSINFO))),
};

/* A narrower row, for when the bits of an argument under @mask are known to equal @value. */
typedef struct {
    uint32_t number, argument, mask, value;
    ResSyscall model;
} Variant;

#define VARIANT(call, argument, mask, value, ...)                                                  \
    {                                                                                              \
        SYS_##call, argument, mask, value, {                                                       \
            .name = #call, __VA_ARGS__                                                             \
        }                                                                                          \
    }
#define WHOLE UINT32_MAX
#define FUTEX_COMMAND ((uint32_t)FUTEX_CMD_MASK)
#define BEYOND_FD_SET (~(uint32_t)(8 * FD_BITS - 1))

static const Variant variants[] = {
    VARIANT(ioctl, 1, WHOLE, TCGETS, ZERO, INPUT(FIXED(2, TERMIOS))),
    VARIANT(ioctl, 1, WHOLE, TIOCGWINSZ, ZERO, INPUT(FIXED(2, WINSIZE))),
    VARIANT(ioctl, 1, WHOLE, TIOCGPGRP, ZERO, INPUT(FIXED(2, INT))),
    VARIANT(ioctl, 1, WHOLE, TIOCGSID, ZERO, INPUT(FIXED(2, INT))),
    VARIANT(ioctl, 1, WHOLE, TIOCGPTN, ZERO, INPUT(FIXED(2, INT))),
    VARIANT(ioctl, 1, WHOLE, TIOCOUTQ, ZERO, INPUT(FIXED(2, INT))),
    VARIANT(ioctl, 1, WHOLE, FIONREAD, ZERO, INPUT(FIXED(2, INT))),
    VARIANT(ioctl, 1, WHOLE, TCSETS, ZERO),
    VARIANT(ioctl, 1, WHOLE, TCSETSW, ZERO),
    VARIANT(ioctl, 1, WHOLE, TCSETSF, ZERO),
    VARIANT(ioctl, 1, WHOLE, TCFLSH, ZERO),
    VARIANT(ioctl, 1, WHOLE, TCXONC, ZERO),
    VARIANT(ioctl, 1, WHOLE, TCSBRK, ZERO),
    VARIANT(ioctl, 1, WHOLE, TIOCSWINSZ, ZERO),
    VARIANT(ioctl, 1, WHOLE, TIOCSPGRP, ZERO),
    VARIANT(ioctl, 1, WHOLE, TIOCSCTTY, ZERO),
    VARIANT(ioctl, 1, WHOLE, FIONBIO, ZERO),
    VARIANT(ioctl, 1, WHOLE, FIOCLEX, ZERO),
    VARIANT(ioctl, 1, WHOLE, FIONCLEX, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_DUPFD, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_DUPFD_CLOEXEC, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_GETFD, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_GETFL, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_GETOWN, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_GETPIPE_SZ, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_SETPIPE_SZ, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_GET_SEALS, NUMBER),
    VARIANT(fcntl, 1, WHOLE, F_SETFD, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_SETFL, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_SETOWN, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_SETLK, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_SETLKW, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_OFD_SETLK, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_OFD_SETLKW, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_ADD_SEALS, ZERO),
    VARIANT(fcntl, 1, WHOLE, F_GETLK, ZERO, INPUT(FIXED(2, FLOCK))),
    VARIANT(fcntl, 1, WHOLE, F_OFD_GETLK, ZERO, INPUT(FIXED(2, FLOCK))),
    VARIANT(fcntl, 1, WHOLE, F_GETOWN_EX, ZERO, INPUT(FIXED(2, 2 * INT))),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_WAIT, ZERO),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_WAIT_BITSET, ZERO),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_WAKE, NUMBER),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_WAKE_BITSET, NUMBER),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_REQUEUE, NUMBER),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_CMP_REQUEUE, NUMBER),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_WAKE_OP, NUMBER, WRITES(FIXED(4, INT))),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_LOCK_PI, ZERO, WRITES(FIXED(0, INT))),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_TRYLOCK_PI, ZERO, WRITES(FIXED(0, INT))),
    VARIANT(futex, 1, FUTEX_COMMAND, FUTEX_UNLOCK_PI, ZERO, WRITES(FIXED(0, INT))),
    VARIANT(prctl, 0, WHOLE, PR_SET_NAME, ZERO),
    VARIANT(prctl, 0, WHOLE, PR_SET_PDEATHSIG, ZERO),
    VARIANT(prctl, 0, WHOLE, PR_SET_DUMPABLE, ZERO),
    VARIANT(prctl, 0, WHOLE, PR_SET_NO_NEW_PRIVS, ZERO),
    VARIANT(prctl, 0, WHOLE, PR_SET_PTRACER, ZERO),
    VARIANT(prctl, 0, WHOLE, PR_GET_DUMPABLE, NUMBER),
    VARIANT(prctl, 0, WHOLE, PR_GET_NO_NEW_PRIVS, NUMBER),
    VARIANT(prctl, 0, WHOLE, PR_CAPBSET_READ, NUMBER),
    VARIANT(prctl, 0, WHOLE, PR_GET_NAME, ZERO, INPUT(FIXED(1, TASK_NAME))),
    VARIANT(prctl, 0, WHOLE, PR_GET_PDEATHSIG, ZERO, INPUT(FIXED(1, INT))),
    VARIANT(mremap, 3, MREMAP_FIXED, 0, NUMBER, REMAPS, MAPS_RESULT, WRITES(COUNTED(0, 1, 1))),
    VARIANT(select, 0, BEYOND_FD_SET, 0, NUMBER,
            INPUT(FIXED(1, FD_BITS), FIXED(2, FD_BITS), FIXED(3, FD_BITS), FIXED(4, TIME))),
    VARIANT(pselect6, 0, BEYOND_FD_SET, 0, NUMBER,
            INPUT(FIXED(1, FD_BITS), FIXED(2, FD_BITS), FIXED(3, FD_BITS), FIXED(4, TIME))),
};

const ResSyscall *res_syscall_model(uint64_t number, const ResBits arguments[6]) {
    if (number >= G_N_ELEMENTS(calls) || !calls[number].name)
        return NULL;
    for (const Variant *variant = variants; variant < variants + G_N_ELEMENTS(variants);
         variant++) {
        ResBits selector = arguments[variant->argument];
        if (variant->number == number && (selector.known & variant->mask) == variant->mask &&
            (selector.value & variant->mask) == variant->value)
            return &variant->model;
    }
    return &calls[number];
}
