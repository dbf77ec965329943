/* The links where a trail ends: in input, in a summary, or outside the history. */
#include "analysis/place.h"
#include "analysis/why/chain.h"
#include "corefile/image.h"
#include "x86/abi.h"

#include <inttypes.h>

static char *summary_text(Chain *chain, const Handing *handing, const Words *words) {
    ResSummaryKind kind =
        res_trail_summary(chain->trail, why_hop(chain->why, handing->hop)->position);
    if (kind && kind != RES_SUMMARY_CALL && !handing->site.callee)
        return g_strdup_printf("got %s%s%s during %s that is summarised", value_of(words),
                               words->name ? " in " : "", words->name ? words->name : "",
                               kind == RES_SUMMARY_STRETCH ? "a stretch" : res_summary_text(kind));
    g_autofree char *callee = chain_callee_text(chain, handing);
    return words->name ? g_strdup_printf("called %s, which wrote %s to %s", callee, value_of(words),
                                         words->name)
                       : g_strdup_printf("got %s from %s", value_of(words), callee);
}

/* Text is parsed or copied in pieces that mean nothing by themselves. */
static bool is_piece_of_text(const Chain *chain, int index) {
    const Explanation *why = chain->why;
    const ResDatum *piece = &why_hop(why, index)->source.datum;
    if (index > 0 && why_hop(why, index - 1)->kind == RES_HOP_END)
        return true;
    return why->overflow.hop != RES_NO_CAUSE && index > why->overflow.hop && why_is_text(piece) &&
           why_is_text(&why_hop(why, why->overflow.hop)->source.datum);
}

static char *register_text(const char *value, ResSlot slot) {
    enum { XMM_LANES = 2, YMM_LANES = 4 };
    if (slot < RES_VECTOR0)
        return g_strdup_printf("had %s in %s where the history begins", value,
                               res_register_name(slot));
    unsigned number = (slot - RES_VECTOR0) / RES_VECTOR_LANES,
             lane = (slot - RES_VECTOR0) % RES_VECTOR_LANES;
    return g_strdup_printf("had %s in %s%cmm%u where the history begins", value,
                           lane ? "a part of " : "",
                           lane < XMM_LANES   ? 'x'
                           : lane < YMM_LANES ? 'y'
                                              : 'z',
                           number);
}

static char *end_text(Chain *chain, const Handing *handing, const Words *words) {
    const ResSource *source = &why_hop(chain->why, handing->hop)->source;
    const char *value = value_of(words);
    g_auto(Input) input = {0};
    if (why_source_is_input(chain->trail, source, &input))
        return g_strdup_printf("got %s from %s",
                               is_piece_of_text(chain, handing->hop) ? "that text" : value,
                               input.what);
    switch (source->kind) {
    case RES_SOURCE_SUMMARY: return summary_text(chain, handing, words);
    case RES_SOURCE_SYSCALL: {
        g_autofree char *callee = handing->site.callee ? chain_callee_text(chain, handing) : NULL;
        return g_strdup_printf("got %s from %s", value, callee ? callee : "a system call");
    }
    case RES_SOURCE_UNSEEN:
        if (source->needs_writer)
            return g_strdup_printf("found %s in %s, which needs an unseen writer: a thread that "
                                   "has exited, or whose history lacks the write",
                                   value, words->name);
        return g_strdup_printf("found %s in %s, left by a write that the history does not show",
                               value, words->name);
    case RES_SOURCE_EARLIER:
        if (words->name)
            return g_strdup_printf("found %s in %s, to which the history shows no write", value,
                                   words->name);
        return register_text(value, source->datum.slot);
    default:
        return g_strdup_printf(res_source_is(source, RES_IR_LOAD)
                                   ? "read %s from an address that is not known"
                                   : "computed %s from values that are not known",
                               value);
    }
}

/* A library can write to the program's global only if it is given its address. */
static bool may_be_given(ResTrail *trail, ResPosition call, uint64_t address) {
    ResSymbol global;
    if (!res_flow_import_name(trail->flow, res_trail_instruction(trail, call)) ||
        !res_core_symbol_at(trail->core, address, &global))
        return true;
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        if (res_range_contains(
                global.range,
                res_trail_register(trail, RES_GUESSED, call, res_abi_argument(i)).value))
            return true;
    return false;
}

/* Whether some step could have written to @address, for all that the history knows of it. */
static bool may_write_unseen(ResTrail *trail, uint64_t address) {
    enum { MOST_STORES = 100000 };
    unsigned stores = 0;
    for (ResPosition at = trail->steps; at > 0; at--) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (!instruction || res_trail_step_grade(trail, at) == RES_GUESSED)
            return true;
        ResSummaryKind summary = res_trail_summary(trail, at);
        if (summary == RES_SUMMARY_STRETCH || summary == RES_SUMMARY_UNWIND ||
            (summary == RES_SUMMARY_CALL && may_be_given(trail, at, address)))
            return true;
        for (unsigned op = 0; op < instruction->op_count && !summary; op++) {
            const ResIrOp *store = &instruction->ops[op];
            if (store->code < RES_IR_STORE || store->args[0] == RES_SLOT_NONE ||
                res_trail_is_frame_base(trail, instruction->address, store->args[0]))
                continue;
            if (++stores > MOST_STORES ||
                !res_bits_is_exact(res_trail_operation(trail, RES_LIKELY, at, op).address))
                return true;
        }
    }
    return false;
}

/* Whether @datum is as the file of @module sets it. */
static bool has_initial_value(const ResModule *module, const ResDatum *datum) {
    g_autoptr(ResImage) image = module->path ? res_image_open(module->path, NULL) : NULL;
    for (size_t i = 0; image && i < image->headers.count; i++) {
        const Elf64_Phdr *segment = &image->headers.segments[i];
        uint64_t offset = datum->where - module->bias - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_memsz)
            continue;
        unsigned size = res_datum_width(datum) / 8;
        ResReader bytes = res_reader_slice(image->bytes, segment->p_offset + offset, size);
        uint64_t initial = offset < segment->p_filesz ? res_read_unsigned(&bytes, size) : 0;
        return res_bits_is_exact(datum->bits) && datum->bits.value == initial;
    }
    return false;
}

/* Whether the history shows that nothing has written a global since main began. */
static bool was_never_written(Chain *chain, int index) {
    const ResSource *source = &why_hop(chain->why, index)->source;
    ResTrail *trail = chain->trail;
    const ResMapping *mapping = res_core_mapping_at(trail->core, source->datum.where);
    if (res_trail_is_whole(trail))
        return source->kind == RES_SOURCE_EARLIER;
    return source->kind == RES_SOURCE_EARLIER && mapping && mapping->module &&
           has_initial_value(mapping->module, &source->datum) &&
           why_hop_grade(chain->why, index) != RES_GUESSED &&
           res_suffix_stop(trail->suffix) == RES_STOP_OUTERMOST &&
           res_core_always_single_threaded(trail->core) &&
           !may_write_unseen(trail, source->datum.where);
}

/* Memory without a name is known by where the pointer to it came from. */
static void add_pointer(Chain *chain, const ResSource *load, ResGrade grade) {
    enum { MOST_HOPS = 16 };
    ResTrail *trail = chain->trail;
    ResDatum pointer = res_source_operand(load, 0);
    if (pointer.slot == RES_SLOT_NONE || res_source_uses_frame(trail, load))
        return;
    uint64_t offset = load->values.op->immediate, value = pointer.bits.value;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, pointer);
        if ((grade = MAX(grade, res_trail_grade(trail, &source))) == RES_GUESSED)
            return;
        if (source.passed_at) {
            Handing handing = chain_handing_at(chain, BY_CALL, 0, source.passed_at);
            g_autofree char *callee = chain_callee_text(chain, &handing);
            why_add_link(chain->why, handing.site,
                         MAX(grade, res_trail_step_grade(trail, handing.site.position)),
                         g_strdup_printf("passed 0x%" PRIx64
                                         " to %s; the value was read at offset %" PRId64 " from it",
                                         value, callee, (int64_t)offset));
            return;
        }
        if (!res_source_copies(&source, &pointer))
            return;
    }
}

void chain_add_end(Chain *chain, int index) {
    Explanation *why = chain->why;
    const ResSource *source = &why_hop(why, index)->source, *load = chain_load_before(chain, index);
    bool is_unwritten =
        load && (source->kind == RES_SOURCE_EARLIER || source->kind == RES_SOURCE_UNSEEN);
    g_auto(Input) input = {0};
    bool is_input = why_source_is_input(chain->trail, source, &input);
    bool is_initial = is_unwritten && !is_input && chain->cause == RES_NO_CAUSE &&
                      was_never_written(chain, index);
    if (chain->pending.means == BY_RETURN && chain->pending.hop == index)
        chain->pending.means = BY_NOTHING;
    chain_flush(chain);

    /* What was there before the history is told of where it was read. */
    bool is_old = source->kind == RES_SOURCE_EARLIER && res_datum_is_memory(&source->datum);
    ResPosition position = is_unwritten ? load->position
                           : is_old     ? source->datum.position
                                        : source->position;
    Handing handing = chain_handing_at(chain, BY_NOTHING, index, position);
    /* That the history shows no write is true however it went. */
    bool is_only_read = is_unwritten && !is_input && source->kind == RES_SOURCE_EARLIER;
    g_auto(Words) words = chain_find_words(
        chain, &handing, is_initial ? RES_LIKELY : why_hop_grade(why, index - is_only_read));
    char *what = is_initial
                     ? g_strdup_printf("found %s in %s, which nothing has written since %s began",
                                       value_of(&words), words.name,
                                       res_trail_is_whole(chain->trail) ? "the process" : "main")
                     : end_text(chain, &handing, &words);
    if (why->cause != NO_LINK && !is_input) {
        chain_add_link(chain, &handing.site, &words, what, false);
        return;
    }
    if (index == chain->cause || ((is_input || is_initial) && chain->cause == RES_NO_CAUSE))
        why->cause = (int)why->links->len;
    why_add_link(why, handing.site, words.grade, what)->value = g_strdup(words.value);
    if (is_unwritten && !is_input && g_str_has_prefix(words.name, "*0x"))
        add_pointer(chain, load, words.grade);
    if (is_unwritten && !is_input && !is_initial && !why->subject.lineage.is_stale)
        why_suspect_stores(why, load, words.name);
}

/* A store that was found only in a guessed stretch has rivals. */
void chain_add_rivals(Chain *chain) {
    Explanation *why = chain->why;
    for (int i = 1; i <= chain->cause && why_hop_grade(why, i - 1) != RES_GUESSED; i++) {
        const ResSource *load = chain_load_before(chain, i);
        if (!load || why_hop_grade(why, i) != RES_GUESSED)
            continue;
        g_autofree char *name =
            why_name_memory(chain->trail, why_hop_grade(why, i - 1), load->position,
                            &why_hop(why, i)->source.datum, NULL);
        if (name || why_is_frame_smashed(why))
            why_suspect_stores(why, load, name);
    }
}
