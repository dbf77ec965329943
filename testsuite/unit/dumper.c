/* Maps each kind of memory, faults deep in a recursion, and dies in the handler.  With an argument,
 * it first runs a thread to its end. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

enum { DEPTH = 100000, SIZE = 1 << 16 };

void *shared, *generated, *own_file, *memfd;
volatile int sink;

static void on_fault(int number) {
    sink = number;
    __builtin_trap();
}

__attribute__((noinline)) static void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        __asm__ volatile("movq %0, %%xmm7; movq $0, 0" : : "a"(0x1234L) : "xmm7");
    sink = depth;
}

static void *idle(void *argument) {
    return argument;
}

int main(int count, char **arguments) {
    pthread_t thread;
    if (count > 1 && (pthread_create(&thread, NULL, idle, NULL) || pthread_join(thread, NULL)))
        return 1;
    /* In a dynamic program, this makes a copy relocation. */
    sink = __libc_single_threaded != 0;

    shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    generated = mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own_file = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, open(arguments[0], O_RDONLY), 0);
    memfd = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, memfd_create("memory", 0), 0);

    /* This lies above the faulting frame, so unwinding goes down across the signal. */
    char handler_stack[SIZE];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = SIZE}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    descend(DEPTH);
    return 1;
}
