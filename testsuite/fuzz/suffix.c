/* The input is a suffix file without its checksum, which anyone can make right. */
#include "fuzz.h"

#include "analysis/report.h"
#include "suffix/file.h"
#include "suffix/format.h"
#include "testsuite/unit/recording.h"

#include <string.h>

#define SUFFIX "/suffix"
enum { ROUNDS = 24 };

static Recording recording;
static FILE *sink;

static void prepare(GPtrArray *seeds) {
    sink = fopen("/dev/null", "we");
    recording = recording_new(ROUNDS);
    res_suffix_add_alternative(recording.suffix, &(ResAlternative){3, 11, FAKE_CODE, 6, 2.5});
    ResConflict conflict;
    g_assert_true(res_suffix_check(recording.suffix, &conflict));
    g_autoptr(GString) file = res_format_encode(recording.suffix);
    g_ptr_array_add(seeds, g_bytes_new(file->str, file->len - RES_FORMAT_CHECKSUM_SIZE));
}

static void report_on(ResSuffix *suffix) {
    const ResReport report = {.out = sink};
    res_report_overview(&report, suffix, 0);
    res_report_steps(&report, suffix, (ResWindow){1, RES_SCREENFUL, 0}, RES_NEWEST_FIRST);
    res_report_alternatives(&report, suffix, (ResWindow){1, RES_SCREENFUL, 0});
    res_report_tree(&report, suffix,
                    (ResTreeWindow){.rows = RES_SCREENFUL, .values = RES_LIKELY, .way = "--from"});
}

static bool run(const uint8_t *bytes, size_t size) {
    g_autofree uint8_t *file = g_malloc(size + RES_FORMAT_CHECKSUM_SIZE);
    if (size)
        memcpy(file, bytes, size);
    res_format_checksum(file, size, file + size);
    fuzz_offer(SUFFIX, file, size + RES_FORMAT_CHECKSUM_SIZE);
    g_autoptr(GError) error = NULL;
    g_autoptr(ResSuffix) suffix = res_suffix_load(recording.code, SUFFIX, &error);
    g_assert_true(!suffix != !error);
    if (suffix)
        report_on(suffix);
    return suffix;
}

const FuzzTarget fuzz_suffix = {"suffix", prepare, run};
