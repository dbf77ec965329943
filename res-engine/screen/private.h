/* The checks that make up a screening. */
#pragma once

#include "screen/screen.h"
#include "search/budget.h"
#include "trail/failure.h"

/* A difference of more bits than this looks more like a write than like a glitch. */
enum { RES_FEW_BITS = 3 };

/* An overflow into a word spoils its lowest bits first, and flags are kept there. */
enum { RES_OVERFLOW_BITS = 16 };
/* Below this, a bit by itself is often a flag, a size, or the carry of a 32-bit number. */
enum { RES_FIRST_RARE_BIT = 33 };

typedef struct {
    ResCore *core;
    ResCode *code;
    ResCast *cast;
    ResFailure failure;
    ResRange stack;        /* of the failure */
    ResRange signal_stack; /* empty unless a crash handler runs on one of its own */
    ResBudget budget;
    uint64_t fitting_steps; /* of the longest path that was seen to fit the core */
    bool is_patched;        /* software has changed code or read-only data */
    bool is_suspect;        /* some sign of hardware was seen, short of proof */
    ResScreening result;
} ResScreener;

static inline double res_screen_seconds_left(const ResScreener *screener) {
    return (double)(screener->budget.deadline - g_get_monotonic_time()) / G_USEC_PER_SEC;
}

static inline unsigned res_count_bits(uint64_t value) {
    return (unsigned)__builtin_popcountll(value);
}

static inline bool res_screen_is_readable(const ResCore *core, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(core, address);
    return mapping && mapping->readable;
}

/* Whether the address that @failed would be readable if a pointer or an index had been less by
 * @mask. */
static inline bool res_screen_is_excess(const ResCore *core, uint64_t failed, uint64_t mask) {
    enum { LARGEST_SHIFT = 6 };
    for (unsigned shift = 0; shift <= LARGEST_SHIFT && failed >> RES_OVERFLOW_BITS; shift++)
        if (res_screen_is_readable(core, failed - (mask << shift)))
            return !res_screen_is_readable(core, failed);
    return false;
}

static inline bool res_screen_is_heap_abort(const ResFailure *failure) {
    return failure->kind == RES_FAILURE_ABORT &&
           (failure->abort == RES_ABORT_HEAP || failure->abort == RES_ABORT_INVALID_FREE);
}

/* Adds @finding to the evidence, with these words. */
void res_screen_note(ResScreener *screener, ResFinding finding, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Notes why hardware can be neither blamed nor cleared. */
#define res_screen_doubt(screener, ...)                                                            \
    res_screen_note(screener, (ResFinding){.kind = RES_FINDING_DOUBT}, __VA_ARGS__)
/* Forgets why earlier checks could not decide. */
void res_screen_drop_doubts(ResScreener *screener);
/* Sets the verdict. */
void res_screen_blame(ResScreener *screener, ResGrade grade);

/* Each check adds what it finds, and may blame the hardware. */
void res_screen_check_signal(ResScreener *screener);
void res_screen_check_files(ResScreener *screener);
void res_screen_check_paths(ResScreener *screener);
void res_screen_check_value(ResScreener *screener);

/* Whether memory holds the frame of a signal handler that has returned; if so, notes the doubt. */
bool res_screen_doubts_handlers(ResScreener *screener);

/* The alternate stack that a live handler runs on; may be empty. */
ResRange res_screen_signal_stack(ResCore *core);

/* Whether that frame may be gone, after steps that wrote @stack_depth bytes down the stack. */
bool res_screen_may_hide_handler(ResCore *core, uint64_t stack_depth);
/* How software may have changed read-only memory, or NULL. */
const char *res_screen_find_patcher(ResCore *core);
/* Who besides its threads may have written to the process's private memory, or NULL. */
const char *res_screen_find_sharer(ResCore *core);
/* Where the kernel keeps the number of the CPU that @thread is on; may be empty. */
ResRange res_screen_rseq_area(ResCore *core, const ResThread *thread);

typedef enum {
    RES_SCAN_WRITABLE,
    RES_SCAN_RELOCATED, /* also what the loader wrote and then made read-only */
} ResScanScope;

/* Calls @visit with each aligned word in @scope, until it returns false. */
typedef bool ResWordVisitor(void *context, uint64_t address, uint64_t word);
void res_screen_scan(const ResCore *core, ResScanScope scope, ResWordVisitor *visit, void *context);
