/* The input is an apport report, or a compressed core. */
#include "fuzz.h"

#include "corefile/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#define PACKED "/packed"
/* The core's headers and notes.  Memory would only dilute the mutations. */
enum { HEAD_SIZE = 0x1000, LINE_SIZE = 100 };

static int sink;

static GBytes *compressed_core(int filter) {
    sink = sink ? sink : open("/dev/null", O_WRONLY | O_CLOEXEC);
    fuzz_offer_fake((FakeCore){.code = "\x90\xc3", .code_size = 2});
    g_autoptr(GBytes) core = fuzz_offered(FUZZ_CORE);
    uint8_t packed[HEAD_SIZE];
    size_t size;
    struct archive *archive = archive_write_new();
    archive_write_add_filter(archive, filter);
    archive_write_set_filter_option(archive, "gzip", "timestamp", NULL);
    archive_write_set_format_raw(archive);
    archive_write_open_memory(archive, packed, sizeof packed, &size);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_header(archive, entry);
    archive_write_data(archive, g_bytes_get_data(core, NULL), HEAD_SIZE);
    archive_entry_free(entry);
    archive_write_free(archive);
    return g_bytes_new(packed, size);
}

static GBytes *report_with(int filter) {
    g_autoptr(GBytes) core = compressed_core(filter);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(core, &size);
    GString *report = g_string_new("ProblemType: Crash\nProcMaps:\n a\n b\nCoreDump: base64\n");
    for (size_t done = 0; done < size; done += LINE_SIZE) {
        g_autofree char *line = g_base64_encode(bytes + done, MIN(size - done, LINE_SIZE));
        g_string_append_printf(report, " %s\n", line);
    }
    return g_string_free_to_bytes(g_string_append(report, "Signal: 11\n"));
}

static void prepare_reports(GPtrArray *seeds) {
    g_ptr_array_add(seeds, report_with(ARCHIVE_FILTER_GZIP));
    g_ptr_array_add(seeds, report_with(ARCHIVE_FILTER_ZSTD));
}

static void prepare_compressed(GPtrArray *seeds) {
    /* Without a filter, mutations reach the headers from which the size is worked out. */
    static const int filters[] = {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD,
                                  ARCHIVE_FILTER_LZ4,  ARCHIVE_FILTER_XZ,   ARCHIVE_FILTER_BZIP2};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        g_ptr_array_add(seeds, compressed_core(filters[i]));
}

static bool run(const uint8_t *bytes, size_t size) {
    fuzz_offer(PACKED, bytes, size);
    g_autoptr(GError) error = NULL;
    bool unpacked = res_unpack(PACKED, sink, &error);
    g_assert_true(unpacked == !error);
    return unpacked;
}

const FuzzTarget fuzz_apport = {"apport", prepare_reports, run};
const FuzzTarget fuzz_compressed = {"compressed", prepare_compressed, run};
