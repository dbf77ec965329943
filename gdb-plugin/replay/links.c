#include "links.h"

#include "corefile/unwind.h"
#include "x86/abi.h"

/* Frames whose links may come from the guessed layer.  Outer ones are older than most guesses. */
enum { LINKED_FRAMES = 64 };

static Link link_at(ResCursor *guessed, uint64_t slot, ResBits otherwise) {
    ResBits word = res_cursor_load(guessed, slot, RES_ABI_WORD);
    return (Link){slot, res_bits_is_exact(word) ? word : otherwise};
}

void links_find(GArray *links, ResCore *core, ResCursor *guessed, const Entries *entries) {
    const ResRegisters *registers = res_cursor_registers(guessed);
    ResBits sp = registers->slots[RES_RSP];
    uint64_t pc = registers->pc;
    /* A saved rbp is a link only if some caller turns out to use it as its frame pointer. */
    Link bp = {0, registers->slots[RES_RBP]};
    g_array_set_size(links, 0);

    ResRegister base;
    int64_t offset;
    for (int i = 0; i < LINKED_FRAMES && res_core_cfa_rule(core, pc, &base, &offset); i++) {
        ResBits from = base == RES_RSP ? sp : base == RES_RBP ? bp.word : RES_BITS_UNKNOWN;
        uint64_t cfa = from.value + (uint64_t)offset;
        if (!res_bits_is_exact(from) || cfa <= sp.value)
            return;
        if (base == RES_RBP && bp.slot)
            g_array_append_val(links, bp);

        const Caller caller =
            entries_caller(entries, res_cursor_position(guessed), pc, cfa - RES_ABI_WORD);
        const Link back = link_at(guessed, cfa - RES_ABI_WORD, caller.return_address);
        if (!res_bits_is_exact(back.word))
            return;
        g_array_append_val(links, back);
        if (res_core_save_rule(core, pc, RES_RBP, &offset))
            bp = link_at(guessed, cfa + (uint64_t)offset, caller.bp);
        if (base == RES_RBP)
            g_array_append_val(links, bp);
        sp = res_bits_exact(cfa);
        pc = back.word.value - 1;
    }
}

const Link *links_at(const GArray *links, uint64_t address) {
    for (unsigned i = 0; i < links->len; i++)
        if (address - g_array_index(links, Link, i).slot < RES_ABI_WORD)
            return &g_array_index(links, Link, i);
    return NULL;
}
