/* Keeps a signal handler's entries apart from those of the code that it interrupts.  `res cc` sends
 * the program's calls of signal and sigaction here, and the handler is installed behind a wrapper.
 *
 * Each wrapper stands for one handler for good.  So other code may save one, put it back or call
 * it, and nothing needs a lock. */
#include "crumbs/format.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

extern _Thread_local volatile ResRingImage res_ring __attribute__((tls_model("initial-exec")));

typedef void (*Handler)(int, siginfo_t *, void *);

static volatile uint32_t *word_at(uint16_t head, int words) {
    return &res_ring.words[(uint16_t)(head + words * sizeof(uint32_t)) / sizeof(uint32_t)];
}

static void set_head(uint16_t head) {
    res_ring.head = (res_ring.head & ~UINT64_C(0xffff)) | head;
}

static void run_handler(Handler handler, int number, siginfo_t *info, ucontext_t *context) {
    uint64_t pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    uint64_t count = res_ring.interruption_count;
    uint16_t head = (uint16_t)res_ring.head;
    *word_at(head, RES_HANDLER_WORDS - 1) = RES_HANDLER_MARK;
    set_head(head + RES_HANDLER_WORDS * sizeof(uint32_t));
    handler(number, info, context);

    uint16_t end = (uint16_t)res_ring.head;
    bool went_round = *word_at(head, RES_HANDLER_WORDS - 1) != RES_HANDLER_MARK ||
                      (uint16_t)(end - head) < RES_HANDLER_WORDS * sizeof(uint32_t);
    *word_at(end, 0) = RES_END_MARK;
    for (int i = -1; went_round && i < RES_HANDLER_WORDS; i++)
        *word_at(head, i) = RES_END_MARK;
    /* No path leads to where a handler has sent the thread. */
    if (pc != (uint64_t)context->uc_mcontext.gregs[REG_RIP])
        *word_at(head, -1) = RES_END_MARK;
    set_head(head);
    res_ring.interruption_count = count + 1;
    res_ring.interruptions[count % RES_INTERRUPTIONS] = (ResInterruptionImage){pc, head};
}

/* The kernel passes every handler its context, which lies just above the return address. */
static void enter(Handler handler, int number, siginfo_t *info, void *context, const void *frame) {
    if (context == frame)
        run_handler(handler, number, info, context);
    else
        handler(number, info, context);
}

#define EIGHT(each, n)                                                                             \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 01) EIGHT(each, 02) EIGHT(each, 03)
enum { WRAPPERS = 32 };

static _Atomic Handler handlers[WRAPPERS];

#define DEFINE(i)                                                                                  \
    static void res_handle_##i(int number, siginfo_t *info, void *context) {                       \
        enter(handlers[i], number, info, context, __builtin_dwarf_cfa());                          \
    }
ALL(DEFINE)

#define LIST(i) res_handle_##i,
static const Handler wrappers[WRAPPERS] = {ALL(LIST)};

/* As in struct sigaction. */
typedef union {
    sighandler_t plain;
    Handler full;
} Action;

static sighandler_t wrap(sighandler_t plain) {
    if (plain == SIG_DFL || plain == SIG_IGN || plain == SIG_HOLD || plain == SIG_ERR)
        return plain;
    Handler handler = (Action){plain}.full;
    for (size_t i = 0; i < WRAPPERS; i++) {
        Handler taken = NULL;
        if (atomic_compare_exchange_strong(&handlers[i], &taken, handler) || taken == handler)
            return (Action){.full = wrappers[i]}.plain;
    }
    return plain;
}

static sighandler_t unwrap(sighandler_t plain) {
    for (size_t i = 0; i < WRAPPERS; i++)
        if ((Action){plain}.full == wrappers[i])
            return (Action){.full = handlers[i]}.plain;
    return plain;
}

int res_ring_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = wrap(action->sa_handler);
    }
    int result = sigaction(number, action ? &wrapped : NULL, old);
    if (!result && old)
        old->sa_handler = unwrap(old->sa_handler);
    return result;
}

sighandler_t res_ring_signal(int number, sighandler_t handler) {
    return unwrap(signal(number, wrap(handler)));
}

/* What signal means in strict ISO C. */
sighandler_t res_ring_sysv_signal(int number, sighandler_t handler) {
    return unwrap(sysv_signal(number, wrap(handler)));
}
