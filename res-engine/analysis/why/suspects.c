/* Where a trail leaves the history: the places in the code that could have done what it lacks.
 *
 * A global is known by its address, and a field by its offset and size.  Neither proves anything.
 */
#include "analysis/source.h"
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/reader.h"
#include "trail/witness.h"

#include <string.h>

/* Lifting takes about a microsecond for each instruction, so only the nearest code is read. */
enum { MOST_CODE_BYTES = 128 << 10, MOST_SUSPECTS = 256, MOST_LISTED = 3 };

/* What speaks for a suspect; a higher bit says more. */
enum {
    PLAUSIBLE = 1,
    STORES_VALUE = 2,
    MENTIONS_NAME = 4,
    RAN = 8,
    RAN_LAST = 16,
    RULED_OUT = -1 /* all bits */
};

typedef struct {
    Site site;
    int evidence;
} Suspect;

typedef struct Search Search;
struct Search {
    Explanation *why;
    int (*judge)(Search *search, const ResInstruction *instruction);
    GArray *suspects;

    const ResSource *load;
    uint64_t field_offset; /* in the named object that the load reads */
    bool enters_callees;
};

/* Static objects are constructed before main, so that is no other thread's doing. */
static bool is_too_early(const Search *search, uint64_t pc) {
    const Explanation *why = search->why;
    ResSymbol symbol;
    return why_needs_writer(why) && res_core_symbol_at(why->trail.core, pc, &symbol) &&
           (g_str_has_prefix(symbol.name, "_GLOBAL__sub_I_") ||
            strstr(symbol.name, "__static_initialization_and_destruction_"));
}

static void search_code(Search *search, ResRange code) {
    ResTrail *trail = &search->why->trail;
    if (is_too_early(search, code.start))
        return;
    const ResInstruction *instruction;
    for (uint64_t pc = code.start; pc < code.end && search->suspects->len < MOST_SUSPECTS &&
                                   (instruction = res_code_at(trail->code, pc));
         pc += instruction->length) {
        Suspect suspect = {.evidence = search->judge(search, instruction)};
        if (suspect.evidence != RULED_OUT && why_site_of_code(trail, pc, &suspect.site))
            g_array_append_val(search->suspects, suspect);
    }
}

/* Whether some four bytes of @code could be @address, or the way to it. */
static bool mentions_address(const ResCore *core, ResRange code, uint64_t address) {
    enum { LONGEST_IMMEDIATE = 4 };
    ResReader reader = res_reader_slice(res_reader_at(core, code.start), 0, code.end - code.start);
    for (size_t i = 0; i + sizeof(int32_t) <= reader.left; i++) {
        int32_t number;
        memcpy(&number, reader.at + i, sizeof number);
        uint64_t relative = code.start + i + sizeof number + (uint64_t)number;
        if (address - relative <= LONGEST_IMMEDIATE || (uint64_t)number == address)
            return true;
    }
    return false;
}

/* Goes outward from the function at @pc, since related code is linked together.  With an @address,
 * reads only the functions that may refer to it. */
static void search_module(Search *search, uint64_t pc, uint64_t address) {
    ResCore *core = search->why->trail.core;
    const ResFde *own = res_core_fde_at(core, pc);
    size_t count = 0;
    const ResFde *fdes = own ? res_core_fdes(core, res_core_module_at(core, pc), &count) : NULL;
    uint64_t bytes = 0;
    for (size_t step = 0; step < 2 * count && bytes < MOST_CODE_BYTES; step++) {
        size_t distance = (step + 1) / 2,
               index = (size_t)(own - fdes) + (step % 2 ? -distance : distance);
        if (index >= count || (address && !mentions_address(core, fdes[index].range, address)))
            continue;
        search_code(search, fdes[index].range);
        bytes += fdes[index].range.end - fdes[index].range.start;
    }
}

static int compare_suspects(const void *a, const void *b) {
    return ((const Suspect *)b)->evidence - ((const Suspect *)a)->evidence;
}

static bool repeats_line(const GArray *suspects, unsigned index) {
    for (unsigned i = 0; i < index; i++)
        if (why_sites_share_line(&g_array_index(suspects, Suspect, i).site,
                                 &g_array_index(suspects, Suspect, index).site))
            return true;
    return false;
}

static bool is_cause(const Explanation *why, const Suspect *suspect) {
    return why->cause != NO_LINK &&
           why_sites_share_line(&suspect->site, &why_link(why, why->cause)->site);
}

/* Whether the instruction of @suspect names the very address that was read. */
static bool is_aimed(const Search *search, const Suspect *suspect) {
    const ResInstruction *instruction = res_code_at(search->why->trail.code, suspect->site.pc);
    for (unsigned i = 0; search->load && i < instruction->op_count; i++)
        if (instruction->ops[i].code == RES_IR_STORE &&
            instruction->ops[i].args[0] == RES_SLOT_NONE)
            return instruction->ops[i].immediate == search->load->values.address.value;
    return false;
}

/* That a store through a pointer ran says little, since most of them do. */
static void hear_breadcrumbs(Search *search) {
    ResTrail *trail = &search->why->trail;
    g_autoptr(ResCrumbs) crumbs = res_crumbs_new(trail->core);
    uint32_t age, least = UINT32_MAX;
    for (unsigned i = search->suspects->len; i-- > 0;)
        if (res_trail_witness(trail, crumbs, g_array_index(search->suspects, Suspect, i).site.pc,
                              &age) == RES_WITNESS_NEVER_RAN)
            g_array_remove_index(search->suspects, i);
    Suspect *all = (Suspect *)search->suspects->data, *last = NULL;
    bool all_heard = res_core_always_single_threaded(trail->core);
    for (Suspect *suspect = all; suspect < all + search->suspects->len; suspect++) {
        if (!is_aimed(search, suspect))
            continue;
        ResWitness witness = res_trail_witness(trail, crumbs, suspect->site.pc, &age);
        all_heard &= witness != RES_WITNESS_SILENT;
        if (witness == RES_WITNESS_RAN && age < least) {
            least = age;
            last = suspect;
        }
    }
    if (last && last->evidence & STORES_VALUE)
        last->evidence |= all_heard ? RAN | RAN_LAST : RAN;
}

/* One that stands out becomes the cause. */
static void list_suspects(Search *search, const char *deed) {
    Explanation *why = search->why;
    GArray *suspects = search->suspects;
    hear_breadcrumbs(search);
    g_array_sort(suspects, compare_suspects);
    for (unsigned i = suspects->len; i-- > 0;)
        if (repeats_line(suspects, i) || is_cause(why, &g_array_index(suspects, Suspect, i)))
            g_array_remove_index(suspects, i);
    const Suspect *all = (const Suspect *)suspects->data;
    if (why->cause == NO_LINK &&
        (suspects->len == 1 || (suspects->len > 1 && all[0].evidence > all[1].evidence)))
        why->cause = (int)why->links->len;
    for (unsigned i = 0; i < MIN(suspects->len, MOST_LISTED); i++) {
        GString *what = g_string_new(deed);
        if (all[i].evidence & STORES_VALUE)
            g_string_append(what, ": it stores that very value");
        if (all[i].evidence & RAN)
            g_string_append(what, ", and breadcrumbs show that it ran");
        if (i == MOST_LISTED - 1 && suspects->len > MOST_LISTED)
            g_string_append_printf(what, " (and so may at least %u more places)",
                                   suspects->len - MOST_LISTED);
        why_add_link(why, all[i].site, all[i].evidence & RAN_LAST ? RES_LIKELY : RES_GUESSED,
                     g_string_free(what, FALSE));
    }
}

/* Stores */

/* Whether @instruction is in the function that read the value.  If that had written it too, the
 * history would more often show it. */
static bool is_in_reader(Search *search, const ResInstruction *instruction) {
    ResTrail *trail = &search->why->trail;
    return res_core_fde_at(trail->core, instruction->address) ==
           res_core_fde_at(trail->core, res_trail_pc(trail, search->load->position));
}

static bool reaches(Search *search, const ResInstruction *instruction, const ResIrOp *store) {
    ResTrail *trail = &search->why->trail;
    const ResOpValues *load = &search->load->values;
    if (store->args[0] == RES_SLOT_NONE)
        return store->immediate == load->address.value;
    if (store->width != load->op->width)
        return false;
    bool is_local = res_source_uses_frame(trail, search->load);
    if (res_trail_is_frame_base(trail, instruction->address, store->args[0]))
        return is_local && store->args[0] == load->op->args[0] &&
               store->immediate == load->op->immediate && is_in_reader(search, instruction);
    return store->immediate == search->field_offset ||
           (!is_local && load->op->args[0] != RES_SLOT_NONE &&
            store->immediate == load->op->immediate);
}

static int judge_value(const ResInstruction *instruction, const ResIrOp *store, ResBits wanted) {
    for (const ResIrOp *op = instruction->ops; op < store; op++) {
        if (op->out != store->args[1] || op->code != RES_OP_COPY ||
            op->args[0] != RES_SLOT_IMMEDIATE)
            continue;
        if (res_bits_conflict(res_bits_truncate(res_bits_exact(op->immediate), store->width),
                              wanted))
            return RULED_OUT;
        return res_bits_is_exact(wanted) ? STORES_VALUE : 0;
    }
    return 0;
}

static int judge_store(Search *search, const ResInstruction *instruction) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->code == RES_IR_STORE && instruction->control == RES_CONTROL_NEXT &&
            reaches(search, instruction, op))
            return judge_value(instruction, op, search->load->datum.bits) |
                   (is_in_reader(search, instruction) ? 0 : PLAUSIBLE);
    return RULED_OUT;
}

/* Whether the library's function @name is normally told the size of its buffer. */
static bool knows_limit(const char *name) {
    return strstr(name, "snprintf") || strstr(name, "fgets") || g_str_has_suffix(name, "_chk");
}

/* Whether some later code of the function jumps back to, or before, @pc. */
static bool is_in_loop(ResTrail *trail, uint64_t pc) {
    const ResFde *fde = res_core_fde_at(trail->core, pc);
    const ResInstruction *next;
    for (uint64_t at = pc; fde && at < fde->range.end && (next = res_code_at(trail->code, at));
         at += next->length)
        if (next->control != RES_CONTROL_CALL && next->target >= fde->range.start &&
            next->target <= pc)
            return true;
    return false;
}

/* A frame is smashed by a library's copy, or by a store through a pointer here or in a callee. */
static int judge_smasher(Search *search, const ResInstruction *instruction) {
    ResTrail *trail = &search->why->trail;
    if (instruction->control == RES_CONTROL_CALL) {
        const ResFde *callee = res_core_fde_at(trail->core, instruction->target);
        const char *name = res_trail_callee_name(trail, instruction);
        if (res_call_model(name)->destination != RES_NO_ARGUMENT)
            return knows_limit(name) ? 0 : PLAUSIBLE;
        if (callee && search->enters_callees && !res_trail_is_library(trail, instruction->target)) {
            search->enters_callees = false;
            search_code(search, callee->range);
            search->enters_callees = true;
        }
    }
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if ((op->code == RES_IR_STORE || op->code == RES_IR_MOVE) && op->args[0] != RES_SLOT_NONE &&
            !res_trail_is_frame_base(trail, instruction->address, op->args[0]))
            return op->code == RES_IR_MOVE || is_in_loop(trail, instruction->address) ? PLAUSIBLE
                                                                                      : 0;
    return RULED_OUT;
}

/* Where source is at hand, a line that does not mention the last word of @name is another field's.
 */
static void match_name(Search *search, const char *name) {
    g_autofree char *bare = g_strdup(name);
    while (g_str_has_suffix(bare, "]") && strrchr(bare, '['))
        *strrchr(bare, '[') = '\0';
    const char *word = bare + strlen(bare);
    while (word > bare && (g_ascii_isalnum(word[-1]) || word[-1] == '_'))
        word--;
    g_autoptr(ResSources) sources = res_sources_new();
    bool is_mentioned = false;
    Suspect *all = (Suspect *)search->suspects->data;
    for (unsigned i = 0; i < search->suspects->len; i++) {
        g_autofree char *text =
            all[i].site.line.file ? res_sources_text(sources, &all[i].site.line) : NULL;
        if (*word && text && strstr(text, word)) {
            all[i].evidence |= MENTIONS_NAME;
            is_mentioned = true;
        }
    }
    for (unsigned i = search->suspects->len; is_mentioned && i-- > 0;)
        if (!(all[i].evidence & MENTIONS_NAME))
            g_array_remove_index(search->suspects, i);
}

static uint64_t find_field_offset(ResTrail *trail, const ResSource *load) {
    ResState state = why_state(trail, RES_GUESSED, load->position);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    uint64_t address = load->values.address.value;
    bool is_field = res_scope_name_variable(scope, res_range(address, 1), &name) &&
                    !g_str_equal(name.text, name.object);
    return is_field ? address - name.extent.start : UINT64_MAX;
}

void why_suspect_stores(Explanation *why, const ResSource *load, const char *name) {
    ResTrail *trail = &why->trail;
    uint64_t pc = res_trail_pc(trail, load->position);
    const ResFde *own = res_core_fde_at(trail->core, pc);
    if (!own || res_trail_is_library(trail, pc))
        return;
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    Search search = {why, judge_store, suspects, load, find_field_offset(trail, load), true};
    if (why_is_frame_smashed(why)) {
        search.judge = judge_smasher;
        search_code(&search, own->range);
        list_suspects(&search, why->kind == KIND_SMASHED_RETURN
                                   ? "may have overwritten the return address"
                                   : "may have overwritten the canary");
        return;
    }
    bool is_field = search.field_offset != UINT64_MAX;
    if (res_source_uses_frame(trail, load) && !is_field)
        search_code(&search, own->range);
    else
        search_module(&search, pc,
                      load->values.op->args[0] == RES_SLOT_NONE && !is_field
                          ? load->values.address.value
                          : 0);
    match_name(&search, name);
    g_autofree char *deed = g_strconcat("may have written ", name, NULL);
    list_suspects(&search, deed);
}

/* Frees */

static int judge_free(Search *search, const ResInstruction *instruction) {
    Explanation *why = search->why;
    bool frees =
        (instruction->control == RES_CONTROL_CALL || instruction->control == RES_CONTROL_JUMP) &&
        res_call_frees(res_call_model(res_trail_callee_name(&why->trail, instruction)));
    return !frees ? RULED_OUT : instruction->address != why_link(why, 0)->site.pc ? PLAUSIBLE : 0;
}

void why_suspect_frees(Explanation *why) {
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    Search search = {.why = why, .judge = judge_free, .suspects = suspects};
    search_module(&search, why_link(why, 0)->site.pc, 0);
    /* Among many, the nearest is no better a guess than any other. */
    if (suspects->len <= 2 * MOST_LISTED)
        list_suspects(&search, "may have freed the block");
}
