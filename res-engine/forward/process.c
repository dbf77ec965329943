/* The system calls that tell a process about itself, the machine and the time. */
#include "forward/guest.h"

#include <asm/prctl.h>
#include <elf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, LARGEST_RANDOM = 4096, UPTIME_SECONDS = 1234567 };

/* By how many nanoseconds a clock moves on between two readings. */
enum { TICK = 21001 };

static int64_t succeed(G_GNUC_UNUSED ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return 0;
}

static int64_t call_getpid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return res_core_process(guest->world->core)->pid;
}

static int64_t auxiliary(const ResGuest *guest, uint64_t type) {
    uint64_t value = 0;
    res_core_auxv(guest->world->core, type, &value);
    return (int64_t)value;
}

static int64_t call_getuid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return auxiliary(guest, AT_UID);
}

static int64_t call_geteuid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return auxiliary(guest, AT_EUID);
}

static int64_t call_getgid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return auxiliary(guest, AT_GID);
}

static int64_t call_getegid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return auxiliary(guest, AT_EGID);
}

static int64_t call_getppid(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return res_core_process(guest->world->core)->parent_pid;
}

static int64_t call_getpgrp(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return res_core_process(guest->world->core)->group;
}

static int64_t call_umask(ResGuest *guest, const uint64_t *arguments) {
    uint32_t old = guest->umask;
    guest->umask = arguments[0] & 0777;
    bool is_inherited = !guest->has_set_umask;
    guest->has_set_umask = true;
    return is_inherited ? res_guest_suppose(guest, old) : old;
}

static int64_t call_alarm(ResGuest *guest, const uint64_t *arguments) {
    bool was_set = guest->has_set_alarm;
    guest->has_set_alarm = (uint32_t)arguments[0];
    return was_set ? res_guest_suppose(guest, 1) : 0;
}

static int64_t call_getgroups(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return res_guest_suppose(guest, 0);
}

/* The kernel gives 20 less the niceness. */
static int64_t call_getpriority(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    return res_guest_suppose(guest, PRIO_MAX);
}

static int64_t call_prctl(ResGuest *guest, const uint64_t *arguments) {
    switch ((int)arguments[0]) {
    case PR_SET_NAME:
    case PR_SET_DUMPABLE:
    case PR_SET_PDEATHSIG:
    case PR_SET_NO_NEW_PRIVS: return 0;
    case PR_CAPBSET_READ:
        return res_guest_suppose(guest, arguments[1] <= CAP_LAST_CAP ? 1 : -EINVAL);
    default:
        res_guest_give_up(guest, "it made prctl %d, which RES cannot emulate", (int)arguments[0]);
        return 0;
    }
}

static int64_t call_sleep(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    guest->waits++;
    return 0;
}

static int64_t call_arch_prctl(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[0] != ARCH_SET_FS)
        return -EINVAL;
    res_guest_set_register(guest, RES_FS_BASE, res_bits_exact(arguments[1]));
    return 0;
}

/* The kernel keeps the CPU's number and more in the area, which glibc only compares with -1. */
static int64_t call_rseq(ResGuest *guest, const uint64_t *arguments) {
    enum { NUMBERS = 20, NUMBERS_SIZE = 8 };
    res_guest_forget(guest, res_range(arguments[0] + NUMBERS, NUMBERS_SIZE));
    for (uint64_t at = 0; at < NUMBERS_SIZE; at += sizeof(uint32_t)) {
        uint32_t number = 0;
        res_core_read(guest->world->core, arguments[0] + at, sizeof number, &number);
        res_guest_write_secret(guest, arguments[0] + at, res_guest_next_key(guest, 'c'),
                               sizeof number, number);
    }
    return 0;
}

static int64_t call_getrlimit(ResGuest *guest, const uint64_t *arguments) {
    struct rlimit limit;
    if (getrlimit((int)arguments[0], &limit))
        return -EINVAL;
    if (arguments[0] == RLIMIT_STACK)
        limit.rlim_cur = guest->stack.end - guest->stack.start;
    if (arguments[1])
        res_guest_write_likeness(guest, arguments[1], &limit, sizeof limit,
                                 'l' + (arguments[0] << 8));
    return 0;
}

static int64_t call_prlimit(ResGuest *guest, const uint64_t *arguments) {
    return call_getrlimit(guest, (uint64_t[]){(uint32_t)arguments[1], arguments[3]});
}

static int64_t call_sysinfo(ResGuest *guest, const uint64_t *arguments) {
    struct sysinfo info;
    sysinfo(&info);
    res_guest_write_likeness(guest, arguments[0], &info, sizeof info, 's');
    return 0;
}

static int64_t call_uname(ResGuest *guest, const uint64_t *arguments) {
    struct utsname name;
    uname(&name);
    res_guest_write(guest, arguments[0], &name, sizeof name);
    res_tape_secret(&guest->tape, NULL);
    return 0;
}

static int64_t call_sched_getaffinity(ResGuest *guest, const uint64_t *arguments) {
    res_guest_write_secret(guest, arguments[2], 'a', sizeof(uint64_t),
                           res_width_mask(MIN(g_get_num_processors(), 64)));
    return sizeof(uint64_t);
}

static int64_t call_getrandom(ResGuest *guest, const uint64_t *arguments) {
    res_guest_write_random(guest, res_range(arguments[0], MIN(arguments[1], LARGEST_RANDOM)));
    return (int64_t)MIN(arguments[1], LARGEST_RANDOM);
}

/* From one wait to the next, a clock is taken to stay within one second. */
static const ResSecret *read_seconds(ResGuest *guest, int clock) {
    clock = clock == CLOCK_REALTIME_COARSE ? CLOCK_REALTIME : clock;
    uint64_t marker =
        guest->waits + (clock == CLOCK_REALTIME
                            ? (uint64_t)guest->world->now
                            : UPTIME_SECONDS + (uint32_t)clock * (uint64_t)UPTIME_SECONDS);
    return res_world_invent(guest->world,
                            res_world_marker('t' + ((uint64_t)clock << 8)) + guest->waits,
                            sizeof marker, marker, marker - 1);
}

static void write_seconds(ResGuest *guest, uint64_t address, int clock) {
    const ResSecret *seconds = read_seconds(guest, clock);
    res_guest_write(guest, address, &seconds->value, sizeof seconds->value);
    res_tape_secret(&guest->tape, seconds);
}

static void write_time(ResGuest *guest, uint64_t address, int clock, uint64_t unit) {
    uint64_t marker = NANOSECONDS / 7 + ++guest->ticks * TICK;
    write_seconds(guest, address, clock);
    res_guest_write_invention(guest, address + sizeof marker, res_guest_next_key(guest, 'n'),
                              sizeof marker, marker % NANOSECONDS / unit,
                              (marker + NANOSECONDS / 3) % NANOSECONDS / unit);
}

static int64_t call_clock_gettime(ResGuest *guest, const uint64_t *arguments) {
    write_time(guest, arguments[1], (int)arguments[0], 1);
    return 0;
}

static int64_t call_clock_getres(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[1])
        res_guest_write_likeness(guest, arguments[1], &(struct timespec){0, 1},
                                 sizeof(struct timespec), 'g');
    return 0;
}

static int64_t call_gettimeofday(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[0])
        write_time(guest, arguments[0], CLOCK_REALTIME, NANOSECONDS / G_USEC_PER_SEC);
    return 0;
}

static int64_t call_time(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[0])
        write_seconds(guest, arguments[0], CLOCK_REALTIME);
    guest->secret_result = read_seconds(guest, CLOCK_REALTIME);
    return (int64_t)guest->secret_result->value;
}

static int64_t call_times(ResGuest *guest, const uint64_t *arguments) {
    if (arguments[0])
        res_guest_write_likeness(guest, arguments[0], &(struct tms){0}, sizeof(struct tms), 'u');
    guest->secret_result = res_world_secret(guest->world, res_guest_next_key(guest, 'T'),
                                            sizeof(uint64_t), UPTIME_SECONDS);
    return (int64_t)guest->secret_result->value;
}

static int64_t call_getrusage(ResGuest *guest, const uint64_t *arguments) {
    res_guest_write_likeness(guest, arguments[1], &(struct rusage){0}, sizeof(struct rusage), 'U');
    return 0;
}

static int64_t call_futex(ResGuest *guest, const uint64_t *arguments) {
    uint64_t command = arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        res_guest_give_up(guest, "it waited for another thread");
    return 0;
}

static int64_t call_clone(ResGuest *guest, G_GNUC_UNUSED const uint64_t *arguments) {
    res_guest_give_up(guest, "it started a thread or another process");
    return -ENOSYS;
}

static int64_t call_exit(ResGuest *guest, const uint64_t *arguments) {
    res_guest_give_up(guest, "it exited with status %d", (int)arguments[0]);
    return 0;
}

const ResSystemCallRow res_process_calls[] = {
    {SYS_getpid, call_getpid},
    {SYS_gettid, call_getpid},
    {SYS_set_tid_address, call_getpid},
    {SYS_getuid, call_getuid},
    {SYS_geteuid, call_geteuid},
    {SYS_getgid, call_getgid},
    {SYS_getegid, call_getegid},
    {SYS_getppid, call_getppid},
    {SYS_getpgrp, call_getpgrp},
    {SYS_getpgid, call_getpgrp},
    {SYS_umask, call_umask},
    {SYS_arch_prctl, call_arch_prctl},
    {SYS_rseq, call_rseq},
    {SYS_getrlimit, call_getrlimit},
    {SYS_prlimit64, call_prlimit},
    {SYS_sysinfo, call_sysinfo},
    {SYS_uname, call_uname},
    {SYS_sched_getaffinity, call_sched_getaffinity},
    {SYS_getrandom, call_getrandom},
    {SYS_clock_gettime, call_clock_gettime},
    {SYS_clock_getres, call_clock_getres},
    {SYS_gettimeofday, call_gettimeofday},
    {SYS_time, call_time},
    {SYS_times, call_times},
    {SYS_getrusage, call_getrusage},
    {SYS_futex, call_futex},
    {SYS_clone, call_clone},
    {SYS_clone3, call_clone},
    {SYS_fork, call_clone},
    {SYS_vfork, call_clone},
    {SYS_exit, call_exit},
    {SYS_exit_group, call_exit},
    {SYS_set_robust_list, succeed},
    {SYS_setrlimit, succeed},
    {SYS_prctl, call_prctl},
    {SYS_getpriority, call_getpriority},
    {SYS_getgroups, call_getgroups},
    {SYS_nanosleep, call_sleep},
    {SYS_clock_nanosleep, call_sleep},
    {SYS_sched_yield, succeed},
    {SYS_alarm, call_alarm},
    {SYS_fadvise64, succeed},
    {SYS_fsync, succeed},
    {SYS_fsetxattr, succeed},
    {SYS_flock, succeed},
    {SYS_chmod, succeed},
    {SYS_fchmod, succeed},
    {SYS_fchown, succeed},
    {SYS_utimensat, succeed},
    {SYS_fdatasync, succeed},
    {SYS_setitimer, succeed},
    {SYS_timer_delete, succeed},
    {SYS_mlock, succeed},
    {SYS_munlock, succeed},
    {SYS_mlockall, succeed},
    {SYS_fchmodat, succeed},
    {SYS_fchownat, succeed},
    {SYS_chown, succeed},
    {SYS_sync, succeed},
    {SYS_setpriority, succeed},
    {SYS_sched_setaffinity, succeed},
    {SYS_timer_create, succeed},
    {SYS_timer_settime, succeed},
    {0, NULL},
};
