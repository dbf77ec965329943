/* Searches of all the memory that the process has written. */
#include "screen/private.h"
#include "x86/abi.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ucontext.h>

/* In a signal frame, the word that holds cs, gs, fs and ss.  Kernels before 4.6 leave out ss. */
static const uint64_t USER_CS = 0x33, USER_SS = UINT64_C(0x2b) << 48;

enum { MOST_LIVE_FRAMES = 256 };

static bool is_relocated(const ResMapping *mapping) {
    return mapping->module && !mapping->executable &&
           res_range_overlaps(mapping->range, res_module_section(mapping->module, ".dynamic"));
}

void res_screen_scan(const ResCore *core, ResScanScope scope, ResWordVisitor *visit,
                     void *context) {
    size_t count, size;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        const uint8_t *bytes = res_core_bytes(core, mapping->range.start, &size);
        bool is_wanted =
            mapping->writable || (scope == RES_SCAN_RELOCATED && is_relocated(mapping));
        for (size_t at = 0; is_wanted && at + RES_ABI_WORD <= size; at += RES_ABI_WORD) {
            uint64_t word;
            memcpy(&word, bytes + at, sizeof word);
            if (word && !visit(context, mapping->range.start + at, word))
                return;
        }
    }
}

typedef struct {
    ResCore *core;
    const GArray *live; /* of ResFrame */
    uint64_t found;
} FrameSearch;

static bool is_live(const GArray *frames, uint64_t context) {
    for (guint i = 0; i < frames->len; i++)
        if (g_array_index(frames, ResFrame, i).general[RES_RSP].value == context)
            return true;
    return false;
}

static bool lacks_signal_frame(void *data, uint64_t address, uint64_t word) {
    FrameSearch *search = data;
    if ((word & ~USER_SS) != USER_CS)
        return true;
    uint64_t context = address - offsetof(ucontext_t, uc_mcontext.gregs[REG_CSGSFS]), restorer;
    const ResFde *fde = res_core_read_word(search->core, context - RES_ABI_WORD, &restorer)
                            ? res_core_fde_at(search->core, restorer)
                            : NULL;
    /* Later calls overwrite a frame from the top down, so either end of it is enough. */
    if ((word == USER_CS && !(fde && fde->is_signal_return)) || is_live(search->live, context))
        return true;
    search->found = context;
    return false;
}

bool res_screen_doubts_handlers(ResScreener *screener) {
    g_autoptr(GArray) live = res_core_unwind(
        screener->core, &res_core_thread(screener->core, 0)->registers, MOST_LIVE_FRAMES, NULL);
    FrameSearch search = {.core = screener->core, .live = live};
    res_screen_scan(screener->core, RES_SCAN_WRITABLE, lacks_signal_frame, &search);
    if (search.found)
        res_screen_doubt(screener,
                         "A signal handler has run, and may have done that: its frame is at "
                         "0x%" PRIx64,
                         search.found);
    return search.found;
}

ResRange res_screen_signal_stack(ResCore *core) {
    g_autoptr(GArray) live =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, MOST_LIVE_FRAMES, NULL);
    for (guint i = 0; i < live->len; i++) {
        const ResFrame *frame = &g_array_index(live, ResFrame, i);
        uint64_t start, size;
        if (frame->interrupted &&
            res_core_read_word(core, frame->context + offsetof(ucontext_t, uc_stack.ss_sp),
                               &start) &&
            res_core_read_word(core, frame->context + offsetof(ucontext_t, uc_stack.ss_size),
                               &size) &&
            frame->context - start < size)
            return res_range(start, size);
    }
    return (ResRange){0};
}
