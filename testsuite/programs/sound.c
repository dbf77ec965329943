/* A program with no bug, for the tests to flip bits in.  Each label is a place to stop it. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Node {
    struct Node *next;
    long value;
} Node;

Node *volatile head, *volatile tail, *volatile slot, *volatile twin;
const long offsets[] = {8, 8};
volatile long sink;

__attribute__((noipa)) static void compute(Node *node) {
    __asm__ volatile("computes: lea 8(%0), %%rax\n"
                     "computed: mov (%%rax), %%rax" ::"D"(node)
                     : "rax");
}

__attribute__((noipa)) static void store(Node *node) {
    __asm__ volatile("stores: mov %0, slot(%%rip)\n"
                     "stored: mov slot(%%rip), %%rax\n"
                     "        mov (%%rax), %%rax" ::"D"(node)
                     : "rax", "memory");
}

__attribute__((noipa)) static void copy(Node *node) {
    __asm__ volatile("        mov %0, twin(%%rip)\n"
                     "        mov %0, slot(%%rip)\n"
                     "        xor %%edi, %%edi\n"
                     "copied: mov slot(%%rip), %%rdi\n"
                     "        mov (%%rdi), %%rax"
                     : "+D"(node)::"rax", "memory");
}

__attribute__((noipa)) static void fill(char *text) {
    __asm__ volatile("         xor %%ecx, %%ecx\n"
                     "again:   movb $1, (%0,%%rcx)\n"
                     "         add $1, %%rcx\n"
                     "counted: cmp $8, %%rcx\n"
                     "         jne again" ::"D"(text)
                     : "rcx", "memory");
}

__attribute__((noipa)) static void divide(long by) {
    __asm__ volatile("         xor %%edx, %%edx\n"
                     "         mov $100, %%eax\n"
                     "divides: div %0" ::"c"(by)
                     : "rax", "rdx");
}

__attribute__((noipa)) static void wait_a_while(void) {
    for (int i = 0; i < 3000; i++)
        sink += getppid() % 7;
}

__attribute__((noipa)) static long second_value(void) {
    return head->next->value;
}

static void give_up(int signal) {
    abort();
}

static void *idle(void *unused) {
    return pause(), unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (argc > 1 && argv[1][0] == 't')
        pthread_create(&thread, NULL, idle, NULL);
    if (argc > 1 && argv[1][0] == 'h')
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_ONSTACK},
                  NULL);
    if (argc > 2)
        sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
    head = calloc(1, sizeof(Node));
    head->next = tail = calloc(1, sizeof(Node));
    compute(head);
    store(head);
    copy(head);
    fill(malloc(8));
    divide(argc);
    wait_a_while();
    return (int)second_value();
}
