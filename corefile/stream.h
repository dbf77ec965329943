/* The content of a compressed file or of an apport report, read from start to end. */
#pragma once

#include "corefile/reader.h"

typedef struct ResStream ResStream;

/* Whether @file begins as one of those. */
bool res_stream_is_packed(ResReader file);
/* Borrows @file and @name, which is for errors.  Any other file is its own content. */
ResStream *res_stream_open(ResReader file, const char *name, GError **error);
void res_stream_free(ResStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResStream, res_stream_free)

/* Sets @bytes to the next @size, or to fewer at the end.  A file that is cut short merely ends,
 * since what came before is sound; any other fault casts doubt on that too, and is an error. */
bool res_stream_read(ResStream *stream, unsigned size, GByteArray *bytes, GError **error);
/* For a stream that has been read to its end, and should have given @size bytes. */
bool res_stream_check_end(const ResStream *stream, uint64_t size, GError **error);
