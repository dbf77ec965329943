/* Where a trail leaves the history: the stores in the code that could have written the value.
 *
 * A global is known by its address, and a field by its offset and size.  Neither proves anything.
 */
#include "analysis/why/explanation.h"
#include "corefile/reader.h"

#include <string.h>

/* Lifting takes about a microsecond for each instruction, so only the nearest code is read. */
enum { MOST_CODE_BYTES = 256 << 10, MOST_SUSPECTS = 4 };

typedef enum { STORES_VALUE, STORES_VARIABLE, RULED_OUT } Fit;

typedef struct {
    uint64_t pc;
    Fit fit;
} Suspect;

typedef struct {
    ResTrail *trail;
    const ResSource *load;
    uint64_t pc;
    bool is_local;
    GArray *suspects;
} Search;

static bool reaches(const Search *search, const ResIrOp *store) {
    const ResOpValues *load = &search->load->values;
    if (store->args[0] == RES_SLOT_NONE)
        return store->immediate == load->address.value;
    if (load->op->args[0] == RES_SLOT_NONE || store->immediate != load->op->immediate ||
        store->width != load->op->width)
        return false;
    return search->is_local ? store->args[0] == load->op->args[0]
                            : store->args[0] != RES_RSP && (int64_t)store->immediate >= 0;
}

static Fit fit_of(const Search *search, const ResInstruction *instruction, unsigned index) {
    const ResIrOp *store = &instruction->ops[index];
    ResBits wanted = search->load->datum.bits;
    for (const ResIrOp *op = instruction->ops; op < store; op++) {
        if (op->out != store->args[1] || op->code != RES_OP_COPY ||
            op->args[0] != RES_SLOT_IMMEDIATE)
            continue;
        ResBits constant = res_bits_truncate(res_bits_exact(op->immediate), store->width);
        return res_bits_conflict(constant, wanted) ? RULED_OUT
               : res_bits_is_exact(wanted)         ? STORES_VALUE
                                                   : STORES_VARIABLE;
    }
    return STORES_VARIABLE;
}

static void search_code(Search *search, ResRange code) {
    const ResInstruction *instruction;
    for (uint64_t pc = code.start;
         pc < code.end && (instruction = res_code_at(search->trail->code, pc));
         pc += instruction->length) {
        for (unsigned i = 0; i < instruction->op_count; i++) {
            if (instruction->ops[i].code != RES_IR_STORE || !reaches(search, &instruction->ops[i]))
                continue;
            Suspect suspect = {pc, fit_of(search, instruction, i)};
            if (suspect.fit != RULED_OUT)
                g_array_append_val(search->suspects, suspect);
        }
    }
}

/* Whether some four bytes of @code could be the address of the load, or the way to it. */
static bool mentions_address(const Search *search, ResRange code) {
    enum { LONGEST_IMMEDIATE = 4 };
    uint64_t address = search->load->values.address.value;
    ResReader reader =
        res_reader_slice(res_reader_at(search->trail->core, code.start), 0, code.end - code.start);
    for (size_t i = 0; i + sizeof(int32_t) <= reader.left; i++) {
        int32_t number;
        memcpy(&number, reader.at + i, sizeof number);
        uint64_t relative = code.start + i + sizeof number + (uint64_t)number;
        if (address - relative <= LONGEST_IMMEDIATE || (uint64_t)number == address)
            return true;
    }
    return false;
}

/* Goes outward from the load's own function, since related code is linked together. */
static void search_module(Search *search, const ResFde *own) {
    ResCore *core = search->trail->core;
    size_t count;
    const ResFde *fdes = res_core_fdes(core, res_core_module_at(core, search->pc), &count);
    bool by_address = search->load->values.op->args[0] == RES_SLOT_NONE;
    uint64_t bytes = 0;
    for (size_t step = 0; step < 2 * count && bytes < MOST_CODE_BYTES; step++) {
        size_t index = (size_t)(own - fdes) + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (index >= count || (by_address && !mentions_address(search, fdes[index].range)))
            continue;
        search_code(search, fdes[index].range);
        bytes += fdes[index].range.end - fdes[index].range.start;
    }
}

static int compare_fits(const void *a, const void *b) {
    return (int)((const Suspect *)a)->fit - (int)((const Suspect *)b)->fit;
}

void why_add_suspects(Explanation *why, const ResSource *load, const char *name) {
    ResTrail *trail = &why->trail;
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    Search search = {trail, load, res_trail_pc(trail, load->position),
                     res_source_uses_frame(trail, load), suspects};
    const ResFde *own = res_core_fde_at(trail->core, search.pc);
    if (!own || res_trail_is_library(trail, search.pc))
        return;
    if (search.is_local)
        search_code(&search, own->range);
    else
        search_module(&search, own);
    g_array_sort(suspects, compare_fits);

    const Suspect *all = (const Suspect *)suspects->data;
    bool stands_out = suspects->len == 1 || (suspects->len > 1 && all[0].fit < all[1].fit);
    for (unsigned i = 0, added = 0; i < suspects->len && added < MOST_SUSPECTS; i++) {
        Site site;
        if (!why_site_of_code(trail, all[i].pc, &site) ||
            (added && why_sites_share_line(&site, &why_link(why, (int)why->links->len - 1)->site)))
            continue;
        if (i == 0 && stands_out && why->cause == NO_LINK)
            why->cause = (int)why->links->len;
        why_add_link(
            why, site, RES_GUESSED,
            g_strdup_printf("may have written %s%s", name,
                            all[i].fit == STORES_VALUE ? ": it stores that very value" : ""));
        added++;
    }
}
