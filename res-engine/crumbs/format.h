/* What `res cc` and the lock library leave in a binary and in a process.  docs/breadcrumbs.md
 * describes the same for users.  A change to any of it needs a new version. */
#pragma once

#include <stdint.h>

/* Version 2 of the ring added the marks and the interruptions. */
enum { RES_SITES_VERSION = 1, RES_RING_VERSION = 2, RES_LOCKS_VERSION = 1 };

/* A site is a few instructions that append one entry to the thread's ring.  An entry is 32-bit
 * words, the last of which is the site's id.  The kind is the id's top two bits. */
typedef enum {
    RES_SITE_PLANNED, /* no code: the id is that of a plan's entry which the build matched */
    RES_SITE_EDGE,    /* the id alone */
    RES_SITE_CALL,    /* esp, then the id; the call follows */
    RES_SITE_VALUE,   /* r11d, its complement, then the id */
} ResSiteKind;

enum { RES_SITE_KIND_SHIFT = 30 };

/* The section is an array of these.  The assembler writes one for each copy of a site that the
 * optimiser leaves, so that an id stands for one place in the machine code. */
#define RES_SITES_SECTION ".res_sites"
typedef struct {
    uint8_t version;
    uint8_t length;         /* in bytes, from the site's first instruction to its last */
    uint8_t follows_target; /* a call's: the two sites before have the pointer that it calls */
    uint8_t zero;
    int32_t commit; /* from this field to the last instruction, which stores the new head */
    uint32_t id;
} ResSiteRecord;

enum { RES_RING_WORDS = 1 << 14 };
#define RES_RING_SYMBOL "res_ring"
#define RES_RING_GUARD UINT64_C(0x9d3c61e7b52af481)

/* A signal's handler begins past the words that an interrupted site may have written: it adds
 * RES_HANDLER_WORDS, the last of which is RES_HANDLER_MARK.  If it returns, the head is put back,
 * and RES_END_MARK follows the words that it used.  Neither mark is a site's id. */
enum { RES_HANDLER_WORDS = 4, RES_HANDLER_MARK = 0x1d5c0a71, RES_END_MARK = 0x2e94b6c3 };

/* A handler that has returned. */
enum { RES_INTERRUPTIONS = 64 };
typedef struct {
    uint64_t pc;   /* of the instruction that was to run next */
    uint64_t head; /* its lower 16 bits */
} ResInterruptionImage;

/* One for each thread, in static thread-local storage.  The head wraps as 16 bits do. */
typedef struct {
    uint64_t guard;
    uint64_t head; /* the byte offset of the next word, under the guard's upper 48 bits */
    uint32_t words[RES_RING_WORDS];
    uint64_t end_guard;
    uint64_t interruption_count; /* of all that there were; the newest are kept, in a ring */
    ResInterruptionImage interruptions[RES_INTERRUPTIONS];
} ResRingImage;

/* What a thread knew when it took a lock that it still holds. */
enum { RES_HELD_LOCKS = 16, RES_HELD_STACK_BYTES = 448 };
typedef struct {
    uint64_t lock;       /* 0 if the slot is free */
    uint64_t pc, sp, bp; /* as on return from the locking function */
    uint64_t size;       /* of the copy of the stack */
    uint64_t check;
    uint8_t stack[RES_HELD_STACK_BYTES];
} ResHeldImage;

typedef struct {
    uint64_t count; /* of the slots in use, with the free ones among them */
    ResHeldImage held[RES_HELD_LOCKS];
} ResLocksImage;

static inline uint64_t res_held_check(const ResHeldImage *held) {
    return RES_RING_GUARD ^ held->lock ^ (held->pc + held->sp + held->bp + held->size);
}

/* Each runtime has a section that holds one of these, filled in when it is loaded. */
#define RES_RING_SECTION ".res_ring"
#define RES_LOCKS_SECTION ".res_locks"
typedef struct {
    uint64_t version;
    int64_t offset; /* of a thread's image from its thread pointer; 0 until then */
} ResImageLocator;
