/* Bytes pass through up to three stages: apport's base64, zlib, and libarchive.  libarchive reads
 * gzip too, but ignores its checksum, and a flipped bit would become a value in a history. */
#include "corefile/stream.h"

#include "corefile/apport.h"
#include "corefile/error.h"

#include <archive.h>
#include <errno.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b"
enum { BLOCK_SIZE = 1 << 16, WITH_GZIP_HEADER = 16 };

struct ResStream {
    const char *name;
    ResReader file;
    bool is_report, is_gzip, is_used_up;
    ResApport apport;
    z_stream gzip;
    uint32_t last_word; /* of gzip's input, where a whole file has its unpacked size */
    struct archive *archive;
    uint8_t decoded[BLOCK_SIZE], inflated[BLOCK_SIZE];
};

bool res_stream_is_packed(ResReader file) {
    static const char *const magics[] = {
        GZIP_MAGIC,
        "\x28\xb5\x2f\xfd", /* zstd */
        "\x50\x2a\x4d\x18", /* the frame that pzstd puts first */
        "\x04\x22\x4d\x18", /* lz4 */
        "\x02\x21\x4c\x18", /* its legacy format */
        "\xfd\x37\x7a\x58", /* xz */
        "BZh",              /* bzip2 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
        if (res_reader_starts_with(file, magics[i]))
            return true;
    return res_apport_is_report(file);
}

static ResReader next_block(ResStream *stream) {
    if (!stream->is_report)
        return res_read_part(&stream->file, MIN(stream->file.left, BLOCK_SIZE));
    return res_reader(stream->decoded,
                      res_apport_read(&stream->apport, stream->decoded, BLOCK_SIZE), 0);
}

static bool begins_as_gzip(ResStream *stream) {
    ResApport apport = stream->apport;
    ResReader file = stream->file;
    bool is_gzip = res_reader_starts_with(next_block(stream), GZIP_MAGIC);
    stream->apport = apport;
    stream->file = file;
    return is_gzip;
}

static la_ssize_t inflate_block(ResStream *stream) {
    z_stream *gzip = &stream->gzip;
    gzip->next_out = stream->inflated;
    gzip->avail_out = BLOCK_SIZE;
    while (gzip->avail_out) {
        /* As gzip does, pass over the zeros with which a file was padded to a block. */
        for (; !gzip->total_in && gzip->avail_in && !*gzip->next_in; gzip->avail_in--)
            gzip->next_in++;
        int status = inflate(gzip, Z_NO_FLUSH);
        if (status == Z_STREAM_END) {
            /* Another member may follow. */
            inflateReset(gzip);
        } else if (status == Z_BUF_ERROR) {
            ResReader block = next_block(stream);
            if (!block.left)
                break;
            for (size_t i = block.left - MIN(block.left, sizeof stream->last_word); i < block.left;
                 i++)
                stream->last_word = stream->last_word >> 8 | (uint32_t)block.at[i] << 24;
            gzip->next_in = block.at;
            gzip->avail_in = (unsigned)block.left;
        } else if (status != Z_OK) {
            archive_set_error(stream->archive, EILSEQ, "gzip: %s",
                              gzip->msg ? gzip->msg : zError(status));
            return ARCHIVE_FATAL;
        }
    }
    return BLOCK_SIZE - gzip->avail_out;
}

static la_ssize_t supply(struct archive *archive G_GNUC_UNUSED, void *context, const void **bytes) {
    ResStream *stream = context;
    la_ssize_t size;
    if (stream->is_gzip) {
        *bytes = stream->inflated;
        size = inflate_block(stream);
    } else {
        ResReader block = next_block(stream);
        *bytes = block.at;
        size = (la_ssize_t)block.left;
    }
    stream->is_used_up = size == 0;
    return size;
}

static bool fail(const ResStream *stream, GError **error) {
    const char *reason = archive_error_string(stream->archive);
    /* libarchive has no code for this, and no option to allow it. */
    if (reason && strstr(reason, "requires too much memory"))
        return res_fail(
            error, RES_ERROR_FORMAT,
            "%s was packed with a window above 128 MiB; unpack it with zstd -d --long=31",
            stream->name);
    return res_fail(error, RES_ERROR_FORMAT, "%s is truncated or damaged (%s); copy it again",
                    stream->name, reason ? reason : "it does not unpack");
}

ResStream *res_stream_open(ResReader file, const char *name, GError **error) {
    g_autoptr(ResStream) stream = g_new0(ResStream, 1);
    stream->name = name;
    stream->file = file;
    stream->is_report = res_apport_is_report(file);
    if (stream->is_report && !res_apport_init(&stream->apport, file)) {
        res_fail(error, RES_ERROR_FORMAT,
                 "%s is a crash report without a core; give one that has a CoreDump field", name);
        return NULL;
    }
    stream->is_gzip = begins_as_gzip(stream);
    inflateInit2(&stream->gzip, MAX_WBITS + WITH_GZIP_HEADER);
    struct archive *archive = stream->archive = archive_read_new();
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    struct archive_entry *entry;
    if (archive_read_open(archive, stream, NULL, supply, NULL) != ARCHIVE_OK ||
        archive_read_next_header(archive, &entry) != ARCHIVE_OK) {
        fail(stream, error);
        return NULL;
    }
    return g_steal_pointer(&stream);
}

void res_stream_free(ResStream *stream) {
    archive_read_free(stream->archive);
    inflateEnd(&stream->gzip);
    g_free(stream);
}

bool res_stream_read(ResStream *stream, unsigned size, GByteArray *bytes, GError **error) {
    g_byte_array_set_size(bytes, 0);
    la_ssize_t count = 1;
    /* In blocks, since a read that fails gives up all that it had. */
    while (bytes->len < size && count > 0) {
        unsigned filled = bytes->len;
        g_byte_array_set_size(bytes, MIN(size, filled + BLOCK_SIZE));
        count = archive_read_data(stream->archive, bytes->data + filled, bytes->len - filled);
        g_byte_array_set_size(bytes, filled + (unsigned)MAX(count, 0));
    }
    return count >= 0 || stream->is_used_up || fail(stream, error);
}

bool res_stream_check_end(const ResStream *stream, uint64_t size, GError **error) {
    /* Damage can make zlib take the checksum for data, which looks like a file cut short. */
    bool is_unfinished = stream->is_gzip && stream->gzip.total_in;
    bool is_whole = stream->apport.is_whole || stream->last_word == (uint32_t)size;
    return !is_unfinished || !is_whole ||
           res_fail(error, RES_ERROR_FORMAT,
                    "%s is damaged (gzip: the data runs into its checksum); copy it again",
                    stream->name);
}
