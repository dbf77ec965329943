#include "suffix/waypoints.h"

#include "ir/machine_private.h"
#include "suffix/path.h"
#include "suffix/replay.h"

typedef struct {
    GString *out;
    uint64_t end; /* of the latest run */
} Runs;

static bool is_known(const ResPage *page, size_t word) {
    return res_bits_is_exact(
        res_bits_from_bytes(page->value, page->known + word * RES_PAGE_WORD, RES_PAGE_WORD));
}

static bool put_page(void *context, uint64_t address, const ResPage *page) {
    Runs *runs = context;
    for (size_t first = 0, end; first < RES_PAGE_WORDS; first = end) {
        end = first + 1;
        if (!page->written[first])
            continue;
        bool known = is_known(page, first);
        while (end < RES_PAGE_WORDS && page->written[end] && is_known(page, end) == known)
            end++;
        size_t offset = first * RES_PAGE_WORD, size = (end - first) * RES_PAGE_WORD;
        res_varint_append(runs->out, 2 * (end - first) + !known);
        res_varint_append(runs->out, (address + offset - runs->end) / RES_PAGE_WORD);
        g_string_append_len(runs->out, (const char *)page->value + offset, (gssize)size);
        if (!known)
            g_string_append_len(runs->out, (const char *)page->known + offset, (gssize)size);
        runs->end = address + offset + size;
    }
    return true;
}

void res_waypoints_encode(GString *out, const ResSuffix *suffix) {
    const GPtrArray *checkpoints = suffix->checkpoints[RES_LIKELY];
    const ResPages *earlier = res_pages_new(RES_PAGES_UNKNOWN);
    res_varint_append(out, checkpoints->len);
    for (guint i = 0; i < checkpoints->len; i++) {
        const ResCheckpoint *checkpoint = checkpoints->pdata[i];
        res_varint_append(out, checkpoint->track.position);
        for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
            res_varint_append(out, res_zigzag(checkpoint->registers.slots[slot].value));
            res_varint_append(out, res_zigzag(checkpoint->registers.slots[slot].known));
        }
        res_pages_foreach_changed(checkpoint->pages, earlier, put_page, &(Runs){out, 0});
        res_varint_append(out, 0);
        earlier = checkpoint->pages;
    }
}

static bool get_registers(ResReader *reader, ResBits *slots) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
        slots[slot].value = res_unzigzag(res_read_uleb128(reader));
        slots[slot].known = res_unzigzag(res_read_uleb128(reader));
        if (slots[slot].value & ~slots[slot].known)
            return false;
    }
    return true;
}

static bool get_runs(ResReader *reader, ResMemory *memory) {
    for (uint64_t head, at = 0; (head = res_read_uleb128(reader));) {
        size_t size = MIN(head / 2, RES_PAGE_WORDS + 1) * RES_PAGE_WORD;
        at += res_read_uleb128(reader) * RES_PAGE_WORD;
        const uint8_t *value = res_read_bytes(reader, size),
                      *known = head % 2 ? res_read_bytes(reader, size) : NULL;
        if (reader->failed || !size || at % RES_PAGE_SIZE + size > RES_PAGE_SIZE)
            return false;
        for (size_t i = 0; known && i < size; i++)
            if (value[i] & ~known[i])
                return false;
        res_memory_write(memory, at, size, value, known);
        at += size;
    }
    return !reader->failed;
}

bool res_waypoints_decode(ResReader *reader, ResSuffix *suffix) {
    uint64_t count = res_read_uleb128(reader);
    if (!count)
        return !reader->failed;
    if (res_suffix_thread_count(suffix) != 1)
        return false;
    g_auto(ResReplay) replay;
    res_replay_init(&replay, suffix, RES_LIKELY, NULL);
    for (; count; count--) {
        ResPosition position = res_read_uleb128(reader);
        if (!position || position >= replay.track.position)
            return false;
        /* Facts map and unmap memory, which leaves no page to tell of it. */
        replay.track.position = position;
        res_replay_take_facts(&replay, true);
        if (!get_registers(reader, replay.machine->slots) ||
            !get_runs(reader, replay.machine->memory))
            return false;
        g_ptr_array_add(suffix->waypoints, res_checkpoint_new(&replay));
    }
    return true;
}
