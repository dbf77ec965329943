/* The one cursor for parsing untrusted bytes, which are little-endian.
 *
 * A read past the end gives zero and sets @failed, which stays set: read a whole record, then
 * check once. */
#pragma once

#include "corefile/core.h"

typedef struct {
    const uint8_t *at;
    size_t left;
    uint64_t address; /* of @at, in whatever space the caller chose */
    bool failed;
} ResReader;

ResReader res_reader(const void *bytes, size_t size, uint64_t address);
/* The process's memory from @address, for as far as it is in one piece. */
ResReader res_reader_at(const ResCore *core, uint64_t address);

/* Steps over @size bytes and returns them, or NULL. */
const uint8_t *res_read_bytes(ResReader *reader, uint64_t size);
/* Steps over @size bytes and returns a reader of just those. */
ResReader res_read_part(ResReader *reader, uint64_t size);
/* The @size bytes that lie @offset ahead, without moving. */
ResReader res_reader_slice(ResReader reader, uint64_t offset, uint64_t size);
bool res_reader_starts_with(ResReader reader, const char *prefix);
/* Fills @record, with zeros on failure. */
bool res_read_record(ResReader *reader, void *record, size_t size);

/* @size is 1 to 8 bytes. */
uint64_t res_read_unsigned(ResReader *reader, unsigned size);
int64_t res_read_signed(ResReader *reader, unsigned size);
uint64_t res_read_uleb128(ResReader *reader);
int64_t res_read_sleb128(ResReader *reader);
/* "" on failure. */
const char *res_read_string(ResReader *reader);
/* A DW_EH_PE value, absolute or pc-relative; zero stays zero, and DW_EH_PE_omit gives zero.  Other
 * bases fail.  For DW_EH_PE_indirect the result is the address of the pointer. */
uint64_t res_read_encoded(ResReader *reader, uint8_t encoding);

typedef struct {
    const char *owner;
    uint32_t type;
    ResReader content;
} ResNote;

/* The next ELF note.  False at the end, and on failure. */
bool res_read_note(ResReader *reader, ResNote *note);
