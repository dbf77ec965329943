/* Blames the hardware where the failing value is one bit from a value that the core vouches for,
 * and neither its history nor the program shows how software could have made it. */
#include "analysis/place.h"
#include "schedule/synthesis.h"
#include "screen/flip.h"
#include "trail/heap.h"
#include "trail/subject.h"
#include "x86/abi.h"

#include <inttypes.h>

/* How much history is searched for the value's maker.  Only suspect cores pay for it. */
enum { HISTORY_STEPS = 1000 };

/* How long before a pointer's load its test for NULL may come. */
enum { TEST_STEPS = 16 };

/* A field lies at most this far from the start of its object. */
enum { LARGEST_OFFSET = 1 << RES_OVERFLOW_BITS };

/* Whether one bit, or its weight, is all that keeps @address from a mapping or from NULL. */
static bool is_near_miss(const ResCore *core, uint64_t address) {
    if (address < LARGEST_OFFSET || res_screen_is_readable(core, address))
        return false;
    for (uint64_t mask = LARGEST_OFFSET; mask; mask <<= 1)
        if (address - mask < LARGEST_OFFSET || res_screen_is_readable(core, address - mask) ||
            res_screen_is_readable(core, address + mask))
            return true;
    return false;
}

/* The cheap test that spares an ordinary crash the search for its history. */
static bool is_worth_a_history(const ResScreener *screener) {
    const ResFailure *failure = &screener->failure;
    ResHeapDamage damage;
    if (failure->kind == RES_FAILURE_ACCESS || failure->kind == RES_FAILURE_JUMP)
        return is_near_miss(screener->core, failure->address);
    return res_screen_is_heap_abort(failure) && res_heap_find_damage(screener->core, &damage) &&
           !damage.is_link;
}

/* Whether @hop is software at work, and not just handing a wrong value on. */
static bool makes_value(ResTrail *trail, const ResHop *hop) {
    const ResSource *source = &hop->source;
    ResCall call;
    if (source->datum.size < RES_ABI_WORD)
        return true;
    /* A sum of unknowns shows no more than the end of the history does. */
    if (hop->kind == RES_HOP_COMPUTE && res_source_is(source, RES_OP_ADD) &&
        !res_bits_is_exact(source->values.args[0]) && !res_bits_is_exact(source->values.args[1]))
        return false;
    if (hop->kind == RES_HOP_COMPUTE && res_source_is(source, RES_OP_ADD))
        return source->values.op->args[1] != RES_SLOT_IMMEDIATE ||
               source->values.op->immediate >= LARGEST_OFFSET;
    if (hop->kind == RES_HOP_COMPUTE)
        return !res_source_is(source, RES_OP_AND) ||
               source->values.op->args[1] != RES_SLOT_IMMEDIATE;
    if (hop->kind != RES_HOP_END)
        return hop->kind != RES_HOP_COPY && hop->kind != RES_HOP_ALIAS &&
               hop->kind != RES_HOP_ADJUST;
    /* A search goes around a step that does not fit the core, so a summary shows nothing. */
    return source->kind == RES_SOURCE_SYSCALL ||
           (source->kind == RES_SOURCE_SUMMARY && res_trail_call_at(trail, hop->position, &call) &&
            call.model->destination != RES_NO_ARGUMENT);
}

static bool is_tested(ResTrail *trail, uint64_t value, ResPosition newest, ResPosition oldest) {
    for (ResPosition at = newest + 1; at <= MIN(oldest + TEST_STEPS, trail->steps); at++) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        for (unsigned op = 0; instruction && op < instruction->op_count; op++) {
            if (instruction->ops[op].code != RES_OP_EQUAL || instruction->ops[op].width != 64)
                continue;
            ResOpValues values = res_trail_operation(trail, RES_GUESSED, at, op);
            if (values.args[0].value == value && res_bits_is_exact(values.args[1]) &&
                !values.args[1].value)
                return true;
        }
    }
    return false;
}

static bool is_written_since(ResTrail *trail, uint64_t address, ResPosition position) {
    ResSource source =
        res_trail_source(trail, res_datum_in_memory(0, res_range(address, RES_ABI_WORD)));
    return source.position < position && source.kind == RES_SOURCE_OPERATION;
}

/* Whether the core holds the word that @flip was read from, but for one bit that no variable is
 * likely to have lost or gained since; if so, sets that bit. */
static bool is_misread(const ResScreener *screener, ResFlip *flip) {
    uint64_t word;
    if (screener->cast->threaded || !res_core_read_word(screener->core, flip->address, &word) ||
        res_core_mapping_at(screener->core, flip->address)->kind == RES_MEMORY_EXTERNAL || !word ||
        res_count_bits(word ^ flip->found) != 1)
        return false;
    flip->bit = (unsigned)__builtin_ctzll(word ^ flip->found);
    return flip->kind == RES_FLIP_NUMBER
               ? flip->bit >= RES_FIRST_RARE_BIT
               : flip->bit >= RES_OVERFLOW_BITS && res_screen_is_readable(screener->core, word);
}

/* Follows the failing value to its oldest known form.  False if software made it. */
static bool trace_back(const ResScreener *screener, ResTrail *trail, const ResSubject *subject,
                       ResFlip *flip) {
    const ResLineage *lineage = &subject->lineage;
    bool is_number = subject->kind == RES_SUBJECT_HEAP;
    ResPosition read_at = 0;
    for (unsigned i = 0; i < lineage->hops->len && !flip->is_misread; i++) {
        const ResHop *hop = res_lineage_hop(lineage, i);
        const ResDatum *datum = &hop->source.datum;
        is_number |= hop->role == RES_ROLE_INDEX || hop->role == RES_ROLE_VALUE;
        uint64_t value = datum->bits.value, address = res_datum_is_memory(datum) ? datum->where : 0;
        /* Further back, a history may have been bent to fit the glitch. */
        bool is_known_copy = flip->address && value == flip->found;
        if (res_bits_is_exact(datum->bits) && datum->size == RES_ABI_WORD && !is_known_copy) {
            read_at = datum->position;
            *flip = (ResFlip){.kind = is_number                    ? RES_FLIP_NUMBER
                                      : res_count_bits(value) == 1 ? RES_FLIP_NULL
                                                                   : RES_FLIP_POINTER,
                              .found = value,
                              .address = address,
                              .pc = res_trail_pc(trail, read_at)};
            flip->is_misread =
                is_misread(screener, flip) && !is_written_since(trail, address, read_at);
        }
        if (address && value == flip->found && !flip->is_misread) {
            flip->origin = address;
            read_at = datum->position;
        }
        if (!flip->is_misread && makes_value(trail, hop))
            return false;
        if (hop->kind == RES_HOP_COMPUTE && res_source_is(&hop->source, RES_OP_ADD))
            break;
    }
    /* Where several jumps fit, the history cannot tell which of them held the target. */
    if (!flip->found && screener->failure.kind == RES_FAILURE_JUMP && subject->in_history)
        *flip = (ResFlip){.kind = RES_FLIP_POINTER,
                          .found = screener->failure.address,
                          .pc = res_trail_pc(trail, subject->position)};
    flip->is_tested =
        flip->kind == RES_FLIP_NULL && is_tested(trail, flip->found, subject->position, read_at);
    return flip->found && !lineage->is_stale;
}

/* Sets the bit of @flip to the highest whose repair has a witness, and returns that. */
static char *find_repair(ResScreener *screener, ResFlip *flip) {
    if (flip->is_misread)
        return res_flip_find_witness(screener, flip);
    for (flip->bit = 64; flip->bit-- > RES_OVERFLOW_BITS;) {
        char *witness = res_flip_find_witness(screener, flip);
        if (witness)
            return witness;
    }
    return NULL;
}

static void judge(ResScreener *screener, ResFlip *flip) {
    g_autofree char *witness = find_repair(screener, flip);
    if (!witness)
        return;
    screener->is_suspect = true;
    g_autofree char *excuse = res_flip_find_precedent(screener, flip);
    if (!excuse)
        excuse = res_flip_find_maker(screener, flip);
    if (excuse) {
        res_screen_doubt(screener,
                         "The failing value 0x%" PRIx64 " is one bit from 0x%" PRIx64 ", but %s",
                         flip->found, res_flip_expected(flip), excuse);
        return;
    }
    if (!res_budget_remains(&screener->budget))
        return;
    g_autofree char *place = res_place_text(screener->core, flip->pc);
    g_autofree char *source =
        flip->address ? g_strdup_printf(" from 0x%" PRIx64, flip->address) : g_strdup("");
    res_screen_drop_doubts(screener);
    res_screen_note(screener,
                    (ResFinding){.kind = RES_FINDING_VALUE,
                                 .pc = flip->pc,
                                 .address = flip->address,
                                 .expected = res_flip_expected(flip),
                                 .found = flip->found},
                    "The failing value was one bit off when %s read it%s, and no software is seen "
                    "to have made it",
                    place, source);
    res_screen_note(screener, (ResFinding){.kind = RES_FINDING_WITNESS},
                    "With that bit put right, %s", witness);
    res_screen_blame(screener, RES_LIKELY);
}

void res_screen_check_value(ResScreener *screener) {
    if (screener->is_patched || !is_worth_a_history(screener) ||
        !res_budget_remains(&screener->budget))
        return;
    ResSearchLimits limits = *screener->budget.limits;
    limits.steps = HISTORY_STEPS;
    limits.from_start = false;
    limits.seconds = res_screen_seconds_left(screener);
    g_autoptr(ResSynthesis) synthesis = res_synthesis_new(screener->code);
    g_autoptr(ResSuffix) suffix = res_synthesis_extend(synthesis, &limits);
    /* A history that was cut short may lack the maker. */
    ResStop stop = res_suffix_stop(suffix);
    if (stop == RES_STOP_TIMEOUT || stop == RES_STOP_INTERRUPT) {
        screener->budget.spent = true;
        screener->budget.stop = stop;
        return;
    }
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &screener->failure);
    ResFlip flip = {0};
    if (trace_back(screener, &trail, &subject, &flip))
        judge(screener, &flip);
}
