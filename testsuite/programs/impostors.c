/* Bugs whose cores look like the work of a flipped bit.  -DBUG=name picks one, and leaves the code
 * of the others out.  With -DOLD, the cause lies further back than a screening looks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

typedef struct Node {
    struct Node *next;
    long value;
} Node;

static Node *volatile head, *volatile tail;
static volatile long sink, input = 1;

__attribute__((noipa)) static void time_passes(void) {
#ifdef OLD
    for (int i = 0; i < 3000; i++)
        sink += getppid() % 7;
#endif
}

__attribute__((noipa)) static long second_value(void) {
    time_passes();
    return head->next ? head->next->value : 0;
}

static inline void make_list(void) {
    head = calloc(1, sizeof(Node));
    head->next = tail = calloc(1, sizeof(Node));
}

static inline void *map(size_t size, int flags) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
}

/* Tags */

static inline long top_flag(void) {
    make_list();
    head->next = (Node *)((uintptr_t)head->next | UINT64_C(1) << 63);
    return second_value();
}

static inline long middle_flag(void) {
    make_list();
    head->next = (Node *)((uintptr_t)head->next ^ UINT64_C(1) << 40);
    return second_value();
}

static inline long low_flag(void) {
    make_list();
    tail->next = head;
    head->next = (Node *)((uintptr_t)head->next | 1);
    time_passes();
    return head->next->next->value;
}

static inline long flagged_null(void) {
    head = calloc(1, sizeof(Node));
    head->next = (Node *)((uintptr_t)head->next | UINT64_C(1) << 52);
    return second_value();
}

static inline long shifted_tag(void) {
    make_list();
    head->next = (Node *)((uintptr_t)head->next | (uintptr_t)(input + 3) << 48);
    return second_value();
}

static inline long mask_from_table(void) {
    static const uintptr_t masks[] = {0, UINT64_C(1) << 57, UINT64_C(1) << 58};
    make_list();
    head->next = (Node *)((uintptr_t)head->next | masks[input]);
    return second_value();
}

static inline long bit_field(void) {
    typedef struct {
        uintptr_t address : 53, is_marked : 1;
    } Packed;
    make_list();
    ((volatile Packed *)head)->is_marked = input;
    return second_value();
}

__attribute__((noipa)) static Node *take_and_untag(void) {
    Node *tagged = head->next;
    head->next = tail;
    return tagged;
}

static inline long untagged_since(void) {
    make_list();
    head->next = (Node *)((uintptr_t)head->next | UINT64_C(1) << 49);
    time_passes();
    return take_and_untag()->value;
}

__attribute__((noipa)) static void set_flags(uintptr_t *word, uintptr_t flags) {
    *word |= flags;
}

static inline long parsed_flag(void) {
    make_list();
    set_flags((uintptr_t *)head, strtoul("0x10000000000000", NULL, 0));
    return second_value();
}

__attribute__((noipa)) static uintptr_t plus(uintptr_t word, uintptr_t offset) {
    return word + offset;
}

static inline long passed_mask(void) {
    make_list();
    head->next = (Node *)plus((uintptr_t)tail, UINT64_C(1) << 50 * input);
    return second_value();
}

/* A tag that is set far from the code that fails: more instructions lie between than count as near.
 */

__attribute__((noipa)) static void much_code(void) {
    __asm__(".fill 2500, 1, 0x90");
}

static inline void tag_by_constant(void) {
    head->next = (Node *)((uintptr_t)head->next | UINT64_C(1) << 54);
}

static inline void tag_by_variable(void) {
    static volatile uintptr_t tag = UINT64_C(1) << 55;
    head->next = (Node *)((uintptr_t)head->next | tag);
}

static inline long tag_from_afar(void (*volatile *hook)(void)) {
    make_list();
    much_code();
    (*hook)();
    return second_value();
}

static inline long far_constant(void) {
    static void (*volatile hook)(void) = tag_by_constant;
    return tag_from_afar(&hook);
}

static inline long far_variable(void) {
    static void (*volatile hook)(void) = tag_by_variable;
    return tag_from_afar(&hook);
}

static volatile struct Job { char name[6], is_done; } *volatile job;

static inline void finish_job(void) {
    job->is_done = 1;
}

static inline long far_stale_flag(void) {
    static void (*volatile hook)(void) = finish_job;
    free((void *)(job = malloc(sizeof(Node))));
    head = malloc(sizeof(Node));
    head->next = tail = calloc(1, sizeof(Node));
    much_code();
    (*hook)();
    return second_value();
}

/* Stray writes */

static inline long bitmap_overrun(void) {
    volatile uint64_t *bitmap = calloc(3, sizeof *bitmap);
    make_list();
    long bit = 4 * 64 + 50 * input;
    bitmap[bit / 64] |= UINT64_C(1) << bit % 64;
    return second_value();
}

static inline long bytes_by_table(void) {
    static const uint8_t masks[] = {1, 2, 4, 8, 16, 32, 64, 128};
    volatile uint8_t *bitmap = calloc(24, 1);
    make_list();
    long bit = 38 * 8 + input;
    bitmap[bit >> 3] |= masks[bit & 7];
    return second_value();
}

static inline long bytes_from_the_top(void) {
    volatile uint8_t *bitmap = calloc(24, 1);
    make_list();
    long bit = 38 * 8 + input;
    bitmap[bit >> 3] |= 0x80 >> (bit & 7);
    return second_value();
}

static inline long histogram_overrun(void) {
    volatile uint16_t *counts = calloc(12, sizeof *counts);
    make_list();
    for (int i = 0; i < 4; i++)
        counts[18 + input]++;
    return second_value();
}

/* No instruction of the program gives this one away. */
static inline long library_write(void) {
    make_list();
    memcpy((char *)head + 6, "\4\4", input);
    return second_value();
}

static inline long byte_overrun(void) {
    volatile char *seen = calloc(24, 1);
    make_list();
    seen[38 * input] = 1;
    return second_value();
}

static inline long stale_flag(void) {
    volatile struct { char name[7], state; } *stale = malloc(sizeof(Node));
    free((void *)stale);
    head = malloc(sizeof(Node));
    head->next = tail = calloc(1, sizeof(Node));
    stale->state |= 4;
    return second_value();
}

static inline long stale_count(void) {
    volatile int *stale = malloc(sizeof(Node));
    free((void *)stale);
    head = malloc(sizeof(Node));
    head->next = tail = calloc(1, sizeof(Node));
    stale[1] += (stale[1] & 1) ? -1 : 1;
    return second_value();
}

static inline long size_overrun(void) {
    volatile char *name = malloc(24);
    make_list();
    name[29 * input] = 1;
    time_passes();
    return !realloc(head, 100);
}

static inline long off_by_one(void) {
    char *name = malloc(24);
    void *volatile block = malloc(0x4f8);
    make_list();
    memset(name, 'a', 24);
    ((volatile char *)name)[24 * input] = 0;
    time_passes();
    free(block);
    return 0;
}

/* The flag lands in the caller's rbx, which this function has saved. */
__attribute__((naked)) static void mark_past_the_end(void) {
    __asm__("push %rbx; .cfi_adjust_cfa_offset 8; orb $4, 6(%rsp);"
            "pop %rbx; .cfi_adjust_cfa_offset -8; ret");
}

static inline long saved_register(void) {
    make_list();
    register Node *node __asm__("rbx") = head;
    __asm__ volatile("" : "+r"(node));
    mark_past_the_end();
    __asm__ volatile("" : "+r"(node));
    return node->value;
}

__attribute__((noipa)) static void leave_pointer(void) {
    __asm__ volatile("mov %0, -16(%%rsp)" ::"r"(tail));
}

__attribute__((noipa)) static void leave_flag(void) {
    __asm__ volatile("movb $1, -10(%rsp)");
}

/* Its local lies where those two had theirs. */
__attribute__((noipa)) static long follow_unset(void) {
    Node *volatile unset;
    time_passes();
    return unset->value + 1;
}

static inline long unset_local(void) {
    make_list();
    leave_pointer();
    leave_flag();
    return follow_unset() + 1;
}

/* Memory that is gone, or never was there */

static inline long use_after_free(void) {
    make_list();
    free(head);
    return second_value();
}

static inline long unmapped_twin(void) {
    size_t size = 1 << 22;
    char *both = (char *)(((uintptr_t)map(4 * size, MAP_PRIVATE) + 2 * size) & -(2 * size));
    make_list();
    tail = (Node *)(both + size / 2 + 64);
    head->next = (Node *)((char *)tail + size);
    munmap(both + size, size);
    return second_value();
}

static inline long guard_page(void) {
    size_t size = 1 << 20;
    char *buffer = (char *)(((uintptr_t)map(4 * size, MAP_PRIVATE) + 2 * size) & -(2 * size));
    mprotect(buffer + size, 4096, PROT_NONE);
    make_list();
    tail = (Node *)buffer;
    head->next = (Node *)(buffer + size * input);
    return second_value();
}

static inline long huge_offset(void) {
    make_list();
    long offset = input << 29;
    while ((uintptr_t)tail & offset)
        offset *= 2;
    head->next = (Node *)((char *)tail + offset);
    return second_value();
}

static inline long number_for_pointer(void) {
    head = calloc(1, sizeof(Node));
    *(volatile double *)head = (double)input + 1;
    return second_value();
}

static inline long stack_overflow(void) {
    volatile long depth[64];
    depth[0] = sink;
    return input ? stack_overflow() + depth[0] : 0;
}

/* Writers that the failing thread does not show */

static inline void toggle_tag(void) {
    __atomic_fetch_xor((uintptr_t *)&head->next, UINT64_C(1) << 60, __ATOMIC_SEQ_CST);
}

static inline long follow_forever(void) {
    for (;;)
        sink = ((volatile Node *)head)->next->value;
}

static inline void *keep_toggling(void *unused) {
    for (;;)
        toggle_tag();
}

static inline long race(void) {
    pthread_t thread;
    make_list();
    pthread_create(&thread, NULL, keep_toggling, NULL);
    return follow_forever();
}

/* Crashes if @word changes between two reads. */
static inline long watch(volatile long *word) {
    for (;;) {
        *word = 0;
        if (*word)
            __builtin_trap();
    }
}

static inline void set_sink(int signal) {
    sink = 1 << 20;
}

static inline long handler(void) {
    signal(SIGALRM, set_sink);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    return watch(&sink);
}

static inline long handler_wiped(void) {
    signal(SIGALRM, set_sink);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    do
        sink = 0;
    while (!sink);
    __asm__ volatile("lea -16384(%%rsp), %%rdi; mov $2000, %%ecx; xor %%eax, %%eax; rep stosq" ::
                         : "rdi", "rcx", "rax");
    __builtin_trap();
}

static inline int keep_setting(void *unused) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;)
        set_sink(0);
}

static inline long shared_address_space(void) {
    static char stack[1 << 16];
    clone(keep_setting, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    return watch(&sink);
}

static inline long shared_pointer(void) {
    int file = memfd_create("list", 0);
    ftruncate(file, 4096);
    head = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    head->next = tail = calloc(1, sizeof(Node));
    pwrite(file, "\4", 1, 6);
    return second_value();
}

static inline long shared_mapping(void) {
    volatile long *shared = map(4096, MAP_SHARED);
    pid_t parent = getpid();
    if (fork())
        return watch(shared);
    while (getppid() == parent)
        *shared = 1 << 20;
    return 0;
}

static inline void note_crash(int number) {
    head->value |= 1 << 20;
    abort();
}

static inline long crash_handler(void) {
    signal(SIGSEGV, note_crash);
    head = calloc(1, sizeof(Node));
    head->value = input;
    return ((volatile Node *)head)->next->value;
}

static inline long breakpoint(void) {
    uintptr_t code = (uintptr_t)second_value;
    mprotect((void *)(code & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    *(volatile uint8_t *)code = 0xcc;
    mprotect((void *)(code & -4096), 4096, PROT_READ | PROT_EXEC);
    return second_value();
}

static inline long patched_by_file(void) {
    pwrite(open("/proc/self/mem", O_RDWR), "\x91", 1, (off_t)much_code);
    __builtin_trap();
}

static inline long written_by_file(void) {
    int file = open("/proc/self/mem", O_RDWR);
    sink = 0;
    long result = SYS_pwrite64;
    register off_t where __asm__("r10") = (off_t)&sink;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(file), "S"("\1"), "d"(1), "r"(where)
                     : "rcx", "r11", "memory");
    if (sink)
        __builtin_trap();
    return result;
}

static inline long unmodelled(void) {
    uintptr_t address;
    make_list();
    __asm__("fildq %1; fistpq %0"
            : "=m"(address)
            : "m"((uintptr_t){(uintptr_t)tail + (input << 50)}));
    head->next = (Node *)address;
    return second_value();
}

int main(void) {
    return (int)BUG();
}
