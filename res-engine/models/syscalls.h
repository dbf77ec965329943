/* What each Linux x86-64 system call may write in its caller's memory, and what it can return.
 *
 * A write is an upper bound: the kernel may leave any of its bytes alone, and writes nothing
 * through a null address.  Pages that a call drops count as written; in a call that remaps, the end
 * of each write, and of the new pages, rounds up to a whole page. */
#pragma once

#include "corefile/bits.h"

typedef enum { RES_EXTENT_FIXED, RES_EXTENT_ARGUMENT, RES_EXTENT_RESULT } ResExtentKind;

typedef struct {
    uint8_t address_argument;
    uint8_t extent; /* ResExtentKind */
    uint8_t count_argument;
    /* Bytes if the extent is fixed.  Else bytes per element, times the count argument or the
     * non-negative result, which is itself at most the count argument. */
    uint32_t size;
} ResSyscallWrite;

typedef struct {
    const char *name;
    uint8_t write_count;
    ResSyscallWrite writes[4];
    bool writes_anywhere; /* through pointers that are not among its arguments */
    bool remaps;          /* may change which pages exist, or their protection */
    bool maps_result;     /* the pages from its result on, argument 1 bytes long, are new */
    bool is_input;        /* what it writes comes from outside the process */
    bool leaves;          /* may not go on at the next instruction with the same registers */
    int8_t result_bound;  /* the argument that a non-negative result cannot exceed, or -1 */
    bool returns_zero;    /* 0 or an error */
} ResSyscall;

/* NULL if @number is unknown.  Known @arguments narrow the answer for calls that do many jobs, such
 * as ioctl, fcntl, futex and prctl. */
const ResSyscall *res_syscall_model(uint64_t number, const ResBits arguments[6]);
