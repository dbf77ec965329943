#include "suffix/path.h"

enum { VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };

ResPath *res_path_new(void) {
    return g_new0(ResPath, 1);
}

void res_path_free(ResPath *path) {
    if (!path)
        return;
    g_free(path->branches.data);
    g_free(path->targets.data);
    g_free(path);
}

static ResPathBytes copy_bytes(const ResPathBytes *bytes) {
    return (ResPathBytes){g_memdup2(bytes->data, bytes->size), bytes->size, bytes->size};
}

ResPath *res_path_copy(const ResPath *path) {
    ResPath *copy = res_path_new();
    *copy = (ResPath){path->branch_count, copy_bytes(&path->branches), copy_bytes(&path->targets)};
    return copy;
}

static uint8_t *reserve(ResPathBytes *bytes, size_t size) {
    if (bytes->capacity - bytes->size < size) {
        bytes->capacity = 2 * bytes->capacity + size;
        bytes->data = g_realloc(bytes->data, bytes->capacity);
    }
    return bytes->data + bytes->size;
}

static size_t encode_varint(uint64_t value, uint8_t *bytes) {
    size_t size = 0;
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        bytes[size++] = (uint8_t)(value | VARINT_MORE);
    bytes[size++] = (uint8_t)value;
    return size;
}

void res_varint_append(GString *out, uint64_t value) {
    uint8_t bytes[RES_VARINT_MAX_SIZE];
    g_string_append_len(out, (char *)bytes, (gssize)encode_varint(value, bytes));
}

void res_path_add(ResPath *path, const ResInstruction *from, uint64_t to) {
    if (res_instruction_is_computed(from)) {
        uint8_t *end = reserve(&path->targets, RES_VARINT_MAX_SIZE);
        path->targets.size += encode_varint(res_zigzag(to - from->address), end);
    } else if (from->control == RES_CONTROL_BRANCH) {
        if (path->branch_count % 8 == 0) {
            *reserve(&path->branches, 1) = 0;
            path->branches.size++;
        }
        bool taken = to != res_instruction_end(from);
        path->branches.data[path->branch_count / 8] |= taken << path->branch_count % 8;
        path->branch_count++;
    }
}

bool res_path_next_target(ResPathReader *reader, const ResInstruction *from, uint64_t *to) {
    const ResPathBytes *targets = &reader->path->targets;
    uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64 && reader->target_offset < targets->size;
         shift += VARINT_BITS) {
        uint64_t byte = targets->data[reader->target_offset++];
        zigzag |= byte % VARINT_MORE << shift;
        if (byte < VARINT_MORE) {
            *to = from->address + res_unzigzag(zigzag);
            return true;
        }
    }
    return false;
}

bool res_path_next(ResPathReader *reader, const ResInstruction *from, uint64_t *to) {
    return res_path_next_inline(reader, from, to);
}
