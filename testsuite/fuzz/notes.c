/* The input is a core: its headers, its notes, and the modules that its memory shows. */
#include "fuzz.h"

#include "corefile/image.h"

/* The headers, the notes and the program's first page.  Memory would only dilute the mutations. */
enum { HEAD_SIZE = 0x2400 };
/* The XSAVE area with AVX, and where it says which parts exist and which are in use. */
enum { XSAVE_SIZE = 832, XCR0_OFFSET = 464, IN_USE_OFFSET = 512, WITH_AVX = 7 };

static void prepare(GPtrArray *seeds) {
    const uint8_t xsave[XSAVE_SIZE] = {[XCR0_OFFSET] = WITH_AVX, [IN_USE_OFFSET] = WITH_AVX};
    const FakeCore fakes[] = {
        {.code = "\x90\xc3", .code_size = 2},
        {.code = "\x90\xc3", .code_size = 2, .xsave = xsave, .xsave_size = sizeof xsave},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fakes); i++) {
        fuzz_offer_fake(fakes[i]);
        GBytes *whole = fuzz_offered(FUZZ_CORE);
        g_ptr_array_add(seeds, g_bytes_new_from_bytes(whole, 0, HEAD_SIZE));
        g_ptr_array_add(seeds, whole);
    }
}

static bool run(const uint8_t *bytes, size_t size) {
    fuzz_offer(FUZZ_CORE, bytes, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ResCore) core = res_core_open(FUZZ_PROGRAM, FUZZ_CORE, NULL, &error);
    g_assert_true(!core != !error);
    if (core)
        fuzz_explore(core);
    return core;
}

const FuzzTarget fuzz_notes = {"notes", prepare, run};
