#include "x86/jumps.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum { JUMP_LONG = 0xe9, JUMP_SHORT = 0xeb, ESCAPE = 0x0f };
/* The low four bits of a branch's opcode are its condition. */
enum { BRANCH_SHORT = 0x70, BRANCH_LONG = 0x80, CONDITION_MASK = 0x0f };
enum { LOOP_FIRST = 0xe0, LOOP_LAST = 0xe3 };

static void scan_long(ResReader code, uint8_t first_byte, ResRange wanted, GArray *jumps) {
    size_t length = (first_byte == ESCAPE ? 2 : 1) + sizeof(int32_t);
    if (code.left < length)
        return;
    ResRange inside = res_range(code.address, code.left);
    const uint8_t *end = code.at + code.left - length + 1;
    for (const uint8_t *at = code.at; (at = memchr(at, first_byte, end - at)); at++) {
        if (first_byte == ESCAPE && (at[1] & ~CONDITION_MASK) != BRANCH_LONG)
            continue;
        int32_t distance;
        memcpy(&distance, at + length - sizeof distance, sizeof distance);
        uint64_t source = code.address + (at - code.at);
        ResJump jump = {source, source + length + GINT32_FROM_LE(distance)};
        if (res_range_contains(wanted, jump.target) && !res_range_contains(inside, jump.target))
            g_array_append_val(jumps, jump);
    }
}

void res_x86_scan_long_jumps(ResReader code, ResRange wanted, GArray *jumps) {
    scan_long(code, JUMP_LONG, wanted, jumps);
    scan_long(code, ESCAPE, wanted, jumps);
}

static bool is_short_jump(uint8_t opcode) {
    return opcode == JUMP_SHORT || (opcode & ~CONDITION_MASK) == BRANCH_SHORT ||
           (opcode >= LOOP_FIRST && opcode <= LOOP_LAST);
}

void res_x86_scan_short_jumps(ResReader code, ResRange wanted, GArray *jumps) {
    for (size_t i = 0; i + 1 < code.left; i++) {
        ResJump jump = {code.address + i, code.address + i + 2 + (int8_t)code.at[i + 1]};
        if (is_short_jump(code.at[i]) && res_range_contains(wanted, jump.target))
            g_array_append_val(jumps, jump);
    }
}

bool res_x86_mark_starts(ResReader code, bool *starts) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    bool clean = !code.failed;
    for (size_t i = 0; i < code.left;) {
        ZydisDecodedInstruction instruction;
        starts[i] = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at + i,
                                                               code.left - i, &instruction));
        clean &= starts[i];
        i += starts[i] ? instruction.length : 1;
    }
    return clean;
}

enum { ANY = -1, MAX_PATTERN = 8 };

/* How linkers begin each kind of table. */
static const struct {
    unsigned stub_size, length;
    int16_t bytes[MAX_PATTERN];
} linkage_tables[] = {
    {16, 8, {0xff, 0x35, ANY, ANY, ANY, ANY, 0xff, 0x25}}, /* push slot; jmp *slot */
    {16, 8, {0xff, 0x35, ANY, ANY, ANY, ANY, 0xf2, 0xff}}, /* push slot; bnd jmp *slot */
    {16, 6, {0xf3, 0x0f, 0x1e, 0xfa, 0xff, 0x25}},         /* endbr64; jmp *slot */
    {16, 7, {0xf3, 0x0f, 0x1e, 0xfa, 0xf2, 0xff, 0x25}},   /* endbr64; bnd jmp *slot */
    {8, 8, {0xff, 0x25, ANY, ANY, ANY, ANY, 0x66, 0x90}},  /* jmp *slot; nop */
    {8, 8, {0xf2, 0xff, 0x25, ANY, ANY, ANY, ANY, 0x90}},  /* bnd jmp *slot; nop */
};

static bool matches(const uint8_t *bytes, const int16_t *pattern, unsigned length) {
    for (unsigned i = 0; i < length; i++)
        if (pattern[i] != ANY && pattern[i] != bytes[i])
            return false;
    return true;
}

unsigned res_x86_stub_size(ResReader code) {
    for (size_t i = 0; i < G_N_ELEMENTS(linkage_tables); i++) {
        unsigned size = linkage_tables[i].stub_size;
        if (code.left && code.left % size == 0 &&
            matches(code.at, linkage_tables[i].bytes, linkage_tables[i].length))
            return size;
    }
    return 0;
}
