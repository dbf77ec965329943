#include "corefile/reader.h"

#include <dwarf.h>
#include <string.h>

ResReader res_reader(const void *bytes, size_t size, uint64_t address) {
    return (ResReader){bytes, bytes ? size : 0, address, !bytes};
}

ResReader res_reader_at(const ResCore *core, uint64_t address) {
    size_t available = 0;
    const uint8_t *bytes = res_core_bytes(core, address, &available);
    return res_reader(bytes, available, address);
}

static uint64_t fail(ResReader *reader) {
    reader->failed = true;
    reader->left = 0;
    return 0;
}

const uint8_t *res_read_bytes(ResReader *reader, uint64_t size) {
    if (reader->failed || size > reader->left) {
        fail(reader);
        return NULL;
    }
    const uint8_t *bytes = reader->at;
    reader->at += size;
    reader->left -= size;
    reader->address += size;
    return bytes;
}

ResReader res_read_part(ResReader *reader, uint64_t size) {
    uint64_t address = reader->address;
    return res_reader(res_read_bytes(reader, size), size, address);
}

ResReader res_reader_slice(ResReader reader, uint64_t offset, uint64_t size) {
    res_read_bytes(&reader, offset);
    return res_read_part(&reader, size);
}

bool res_reader_starts_with(ResReader reader, const char *prefix) {
    const uint8_t *bytes = res_read_bytes(&reader, strlen(prefix));
    return bytes && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

bool res_read_record(ResReader *reader, void *record, size_t size) {
    const uint8_t *bytes = res_read_bytes(reader, size);
    if (bytes)
        memcpy(record, bytes, size);
    else
        memset(record, 0, size);
    return bytes != NULL;
}

uint64_t res_read_unsigned(ResReader *reader, unsigned size) {
    uint64_t value = 0;
    res_read_record(reader, &value, MIN(size, sizeof value));
    return GUINT64_FROM_LE(value);
}

static int64_t extend_sign(uint64_t value, unsigned width) {
    uint64_t sign = UINT64_C(1) << (CLAMP(width, 1, 64) - 1);
    return (int64_t)((value ^ sign) - sign);
}

int64_t res_read_signed(ResReader *reader, unsigned size) {
    return extend_sign(res_read_unsigned(reader, size), 8 * size);
}

static uint64_t read_leb128(ResReader *reader, unsigned *width) {
    uint64_t value = 0, byte;
    *width = 0;
    do {
        byte = res_read_unsigned(reader, 1);
        if (*width < 64) {
            value |= (byte & 0x7f) << *width;
            *width += 7;
        }
    } while (byte & 0x80);
    return reader->failed ? 0 : value;
}

uint64_t res_read_uleb128(ResReader *reader) {
    unsigned width;
    return read_leb128(reader, &width);
}

int64_t res_read_sleb128(ResReader *reader) {
    unsigned width;
    uint64_t value = read_leb128(reader, &width);
    return extend_sign(value, width);
}

const char *res_read_string(ResReader *reader) {
    size_t length = reader->left ? strnlen((const char *)reader->at, reader->left) : 0;
    const uint8_t *text = res_read_bytes(reader, length + 1);
    return text ? (const char *)text : "";
}

static uint64_t read_format(ResReader *reader, unsigned format) {
    switch (format) {
    case DW_EH_PE_uleb128: return res_read_uleb128(reader);
    case DW_EH_PE_udata2: return res_read_unsigned(reader, 2);
    case DW_EH_PE_udata4: return res_read_unsigned(reader, 4);
    case DW_EH_PE_sleb128: return res_read_sleb128(reader);
    case DW_EH_PE_sdata2: return res_read_signed(reader, 2);
    case DW_EH_PE_sdata4: return res_read_signed(reader, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return res_read_unsigned(reader, 8);
    default: return fail(reader);
    }
}

uint64_t res_read_encoded(ResReader *reader, uint8_t encoding) {
    if (encoding == DW_EH_PE_omit)
        return 0;
    uint64_t place = reader->address, value = read_format(reader, encoding & 0x0f);
    switch (encoding & 0x70) {
    case DW_EH_PE_absptr: return value;
    case DW_EH_PE_pcrel: return value ? place + value : 0;
    default: return fail(reader);
    }
}

bool res_read_note(ResReader *reader, ResNote *note) {
    if (!reader->left)
        return false;
    uint64_t owner_size = res_read_unsigned(reader, 4), size = res_read_unsigned(reader, 4);
    note->type = (uint32_t)res_read_unsigned(reader, 4);
    ResReader owner = res_read_part(reader, owner_size + (-owner_size & 3));
    note->owner = res_read_string(&owner);
    note->content = res_read_part(reader, size);
    res_read_bytes(reader, MIN(-size & 3, reader->left));
    return !reader->failed;
}
