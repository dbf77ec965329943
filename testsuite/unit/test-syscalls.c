/* Holds the system call table against the running kernel. */
#include "models/syscalls.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/futex.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

enum { BUFFER_COUNT = 3, BUFFER_SIZE = 1024 };
static _Alignas(16) uint8_t buffers[BUFFER_COUNT][BUFFER_SIZE];

#define OUT(index) ((uintptr_t)buffers[index])
#define CHECK(call, ...) check(SYS_##call, #call, (uint64_t[6]){__VA_ARGS__})

static const ResSyscall *model_of(long number, const uint64_t arguments[6]) {
    ResBits bits[6];
    for (int i = 0; i < 6; i++)
        bits[i] = res_bits_exact(arguments[i]);
    return res_syscall_model(number, bits);
}

static bool may_write(const ResSyscall *model, const uint64_t arguments[6], long result,
                      uintptr_t address) {
    for (unsigned i = 0; i < model->write_count; i++) {
        const ResSyscallWrite *write = &model->writes[i];
        uint64_t count = 1;
        if (write->extent != RES_EXTENT_FIXED)
            count = write->extent == RES_EXTENT_RESULT ? (uint64_t)result
                                                       : arguments[write->count_argument];
        if (address - arguments[write->address_argument] < count * write->size)
            return true;
    }
    return false;
}

/* Makes a call that must succeed and write something, all of it within the model. */
static void check(long number, const char *name, const uint64_t arguments[6]) {
    const ResSyscall *model = model_of(number, arguments);
    assert_string_equal(model->name, name);
    assert_false(model->writes_anywhere);
    uint8_t before[BUFFER_COUNT][BUFFER_SIZE];
    memcpy(before, buffers, sizeof buffers);
    long result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                          arguments[4], arguments[5]);
    if (result < 0 || (model->returns_zero && result) ||
        (model->result_bound >= 0 && (uint64_t)result > arguments[model->result_bound]))
        fail_msg("%s returned %ld", name, result);
    assert_memory_not_equal(before, buffers, sizeof buffers);
    for (int i = 0; i < BUFFER_COUNT; i++)
        for (int at = 0; at < BUFFER_SIZE; at++)
            if (buffers[i][at] != before[i][at] &&
                !may_write(model, arguments, result, OUT(i) + at))
                fail_msg("%s wrote byte %d of buffer %d", name, at, i);
    memset(buffers, 0xa5, sizeof buffers);
}

static int fill_with_guard(G_GNUC_UNUSED void **state) {
    memset(buffers, 0xa5, sizeof buffers);
    return 0;
}

static void test_files(G_GNUC_UNUSED void **state) {
    int root = open("/", O_RDONLY | O_DIRECTORY);
    CHECK(fstat, root, OUT(0));
    CHECK(newfstatat, root, (uintptr_t) ".", OUT(0));
    CHECK(statx, root, (uintptr_t) ".", 0, 0xfff, OUT(0));
    CHECK(fstatfs, root, OUT(0));
    CHECK(getdents64, root, OUT(0), 512);
    CHECK(getcwd, OUT(0), BUFFER_SIZE);
    CHECK(readlink, (uintptr_t) "/proc/self/exe", OUT(0), 5);
    CHECK(getrandom, OUT(0), 33);
    memcpy(buffers[0], &(struct flock){.l_type = F_RDLCK}, sizeof(struct flock));
    CHECK(fcntl, root, F_GETLK, OUT(0));
    close(root);
}

static void test_sockets(G_GNUC_UNUSED void **state) {
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(write(pair[1], "twelve bytes", 12), 12);
    CHECK(ioctl, pair[0], FIONREAD, OUT(0));
    memcpy(buffers[0], &(struct pollfd){pair[0], POLLIN, 0}, sizeof(struct pollfd));
    CHECK(poll, OUT(0), 1);
    memset(buffers[0], 0, sizeof(fd_set));
    FD_SET(pair[0], (fd_set *)buffers[0]);
    FD_SET(pair[1], (fd_set *)buffers[0]);
    CHECK(select, pair[1] + 1, OUT(0));
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){.events = EPOLLIN});
    CHECK(epoll_wait, epoll, OUT(0), 4);
    memcpy(buffers[1], &(socklen_t){BUFFER_SIZE}, sizeof(socklen_t));
    CHECK(getsockname, pair[0], OUT(0), OUT(1));
    CHECK(recvfrom, pair[0], OUT(0), 5);
    CHECK(read, pair[0], OUT(0), 100);
    close(epoll);
    close(pair[0]);
    close(pair[1]);
}

static void test_terminal(G_GNUC_UNUSED void **state) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (terminal < 0)
        skip();
    CHECK(ioctl, terminal, TCGETS, OUT(0));
    CHECK(ioctl, terminal, TIOCGWINSZ, OUT(0));
    CHECK(ioctl, terminal, TIOCGPTN, OUT(0));
    close(terminal);
}

static void test_process(G_GNUC_UNUSED void **state) {
    CHECK(rt_sigaction, SIGUSR1, 0, OUT(0), 8);
    CHECK(rt_sigprocmask, SIG_BLOCK, 0, OUT(0), 8);
    CHECK(rt_sigpending, OUT(0), 8);
    CHECK(sigaltstack, 0, OUT(0));
    CHECK(uname, OUT(0));
    CHECK(sysinfo, OUT(0));
    CHECK(getrusage, RUSAGE_SELF, OUT(0));
    CHECK(prlimit64, 0, RLIMIT_STACK, 0, OUT(0));
    CHECK(getresuid, OUT(0), OUT(1), OUT(2));
    CHECK(sched_getaffinity, 0, BUFFER_SIZE, OUT(0));
    CHECK(prctl, PR_GET_NAME, OUT(0));
    CHECK(gettimeofday, OUT(0), OUT(1));
    CHECK(clock_gettime, CLOCK_MONOTONIC, OUT(0));
    CHECK(getitimer, 0, OUT(0));
    CHECK(times, OUT(0));
    CHECK(futex, OUT(0), FUTEX_WAKE_OP_PRIVATE, 1, 1, OUT(1), FUTEX_OP(FUTEX_OP_SET, 1, 0, 0));
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    CHECK(wait4, child, OUT(0), 0, OUT(1));
}

static void test_unknown_arguments_get_the_widest_row(G_GNUC_UNUSED void **state) {
    ResBits arguments[6] = {0};
    assert_true(res_syscall_model(SYS_ioctl, arguments)->writes_anywhere);
    assert_true(res_syscall_model(SYS_select, arguments)->writes_anywhere);
    assert_int_equal(res_syscall_model(SYS_futex, arguments)->write_count, 2);
    arguments[1] = (ResBits){FUTEX_WAIT_PRIVATE, UINT32_MAX};
    assert_int_equal(res_syscall_model(SYS_futex, arguments)->write_count, 0);
    assert_null(res_syscall_model(SYS_ptrace, arguments));
    assert_null(res_syscall_model(UINT64_MAX, arguments));
}

static void test_dropped_pages_are_writes(G_GNUC_UNUSED void **state) {
    const uint64_t arguments[6] = {0x10000, 0x2000, MADV_DONTNEED};
    const long calls[] = {SYS_munmap, SYS_madvise, SYS_mremap, SYS_brk};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        const ResSyscall *model = model_of(calls[i], arguments);
        assert_true(model->remaps);
        assert_true(may_write(model, arguments, 0, 0x11fff));
        assert_false(may_write(model, arguments, 0, 0xffff));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files),
        cmocka_unit_test(test_sockets),
        cmocka_unit_test(test_terminal),
        cmocka_unit_test(test_process),
        cmocka_unit_test(test_unknown_arguments_get_the_widest_row),
        cmocka_unit_test(test_dropped_pages_are_writes),
    };
    return cmocka_run_group_tests(tests, fill_with_guard, NULL);
}
