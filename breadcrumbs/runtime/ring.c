/* A ring for each thread, and a note of where it lies.  The code that writes to it is in the
 * program. */
#include "crumbs/format.h"

_Thread_local ResRingImage res_ring
    __attribute__((tls_model("initial-exec"))) = {.guard = RES_RING_GUARD,
                                                  .head = RES_RING_GUARD & ~UINT64_C(0xffff),
                                                  .end_guard = RES_RING_GUARD};

static volatile ResImageLocator locator
    __attribute__((section(RES_RING_SECTION))) = {.version = RES_RING_VERSION};

/* Before the program's own constructors, which may crash. */
__attribute__((constructor(101))) static void locate_ring(void) {
    locator.offset = (char *)&res_ring - (char *)__builtin_thread_pointer();
}
