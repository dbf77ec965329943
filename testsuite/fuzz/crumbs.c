/* The input is what breadcrumbs leave in a process: a table of sites, a ring and a held lock. */
#include "fuzz.h"

#include "crumbs/decode.h"
#include "crumbs/locks.h"

#include <string.h>

enum { SITES = 3, WORDS = 16, LOCK = 0x1000 };
enum { EDGE = RES_SITE_EDGE << RES_SITE_KIND_SHIFT };
#define CALL ((uint32_t)RES_SITE_CALL << RES_SITE_KIND_SHIFT)
#define VALUE ((uint32_t)RES_SITE_VALUE << RES_SITE_KIND_SHIFT)

/* It lies at FAKE_DATA.  A whole ring would only dilute the mutations, so its words repeat. */
typedef struct {
    uint32_t words[WORDS];
    uint16_t head, filled;
    uint64_t interruption_count;
    ResInterruptionImage interruption;
    ResSiteRecord sites[SITES];
    ResImageLocator ring, locks;
    uint64_t lock_count;
    ResHeldImage held;
} Input;

#define ADDRESS_OF(field) (FAKE_DATA + offsetof(Input, field))
#define SECTION(name, field)                                                                       \
    { name, ADDRESS_OF(field), sizeof((Input *)NULL)->field }

static GByteArray *core_file;
static size_t input_offset;

static void prepare(GPtrArray *seeds) {
    Input seed = {
        .words = {EDGE, FAKE_SP, CALL, 7, ~7U, VALUE, 0, 0, 0, RES_HANDLER_MARK, EDGE, EDGE, EDGE,
                  EDGE, EDGE, EDGE},
        .head = sizeof seed.words,
        .filled = WORDS,
        .interruption_count = 1,
        .interruption = {FAKE_CODE, sizeof *seed.words},
        .ring = {RES_RING_VERSION, FAKE_DATA - FAKE_FS_BASE},
        .locks = {RES_LOCKS_VERSION, (int64_t)ADDRESS_OF(lock_count) - FAKE_FS_BASE},
        .lock_count = 1,
        .held = {.lock = LOCK, .pc = FAKE_CODE + 1, .sp = FAKE_SP, .size = 64},
    };
    const uint32_t ids[SITES] = {EDGE, CALL, VALUE};
    for (size_t i = 0; i < SITES; i++)
        seed.sites[i] = (ResSiteRecord){RES_SITES_VERSION, .id = ids[i],
                                        .commit = (int32_t)(FAKE_CODE - ADDRESS_OF(sites))};
    fuzz_offer_fake(
        (FakeCore){.code = "\x90\xc3",
                   .code_size = 2,
                   .data = &seed,
                   .data_size = sizeof seed,
                   .sections = {SECTION(RES_SITES_SECTION, sites), SECTION(RES_RING_SECTION, ring),
                                SECTION(RES_LOCKS_SECTION, locks)}});
    core_file = g_bytes_unref_to_array(fuzz_offered(FUZZ_CORE));
    input_offset =
        (size_t)((uint8_t *)memmem(core_file->data, core_file->len, &seed, sizeof seed.words) -
                 core_file->data);
    g_ptr_array_add(seeds, g_bytes_new(&seed, sizeof seed));
    seed.filled = RES_RING_WORDS;
    g_ptr_array_add(seeds, g_bytes_new(&seed, sizeof seed));
}

static bool read_ring(const ResCore *core, const Input *input) {
    g_autoptr(ResCrumbs) crumbs = res_crumbs_new(core);
    res_crumbs_warnings(crumbs);
    res_crumbs_site_at(crumbs, FAKE_CODE);
    g_autofree ResRingImage *image = g_new0(ResRingImage, 1);
    image->guard = image->end_guard = RES_RING_GUARD;
    image->head = RES_RING_GUARD >> 16 << 16 | input->head;
    for (size_t i = 0; i < MIN(input->filled, RES_RING_WORDS); i++)
        image->words[i] = input->words[i % WORDS];
    image->interruption_count = input->interruption_count;
    for (size_t i = 0; i < RES_INTERRUPTIONS; i++)
        image->interruptions[i] = input->interruption;
    ResRing ring = res_ring_decode(crumbs, image);
    g_assert_cmpuint(ring.interruption_count, <=, RES_INTERRUPTIONS);
    for (uint32_t i = 0; i < ring.count; i++)
        g_assert_nonnull(res_crumbs_site(crumbs, ring.crumbs[i].id));
    g_free((ResCrumb *)ring.crumbs);
    return ring.state != RES_RING_OVERWRITTEN;
}

static bool read_lock(ResCore *core) {
    ResFingerprint fingerprint;
    if (!res_fingerprint_find(core, res_core_thread(core, 0), LOCK, &fingerprint))
        return false;
    ResState state = res_fingerprint_state(core, &fingerprint);
    for (uint64_t at = 0; at <= RES_HELD_STACK_BYTES; at += sizeof at)
        state.load(state.context, fingerprint.image.sp + at - 1, sizeof at);
    return true;
}

static bool run(const uint8_t *bytes, size_t size) {
    Input input = {0};
    if (size)
        memcpy(&input, bytes, MIN(size, sizeof input));
    /* Anyone can make it right. */
    input.held.check = res_held_check(&input.held);
    memcpy(core_file->data + input_offset, &input, sizeof input);
    fuzz_offer(FUZZ_CORE, core_file->data, core_file->len);
    g_autoptr(ResCore) core = res_core_open(FUZZ_PROGRAM, FUZZ_CORE, NULL, NULL);
    g_assert_nonnull(core);
    bool has_lock = read_lock(core);
    return read_ring(core, &input) && has_lock;
}

const FuzzTarget fuzz_crumbs = {"crumbs", prepare, run};
