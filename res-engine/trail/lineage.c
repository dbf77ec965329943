#include "trail/lineage.h"

#include "corefile/functions.h"
#include "trail/alias.h"
#include "trail/branch.h"
#include "trail/dangling.h"
#include "trail/unset.h"
#include "x86/abi.h"

/* Bounds on the time that one lineage takes. */
enum { MOST_HOPS = 4096, MOST_CONTEXT_HOPS = 96, MOST_TESTED_HOPS = 16 };
enum { MOST_POINTER_CHECKS = 8, MOST_BLOCK_CHECKS = 32 };
static const uint64_t CONTEXT_WORK = 4 << 20;
/* An offset or a factor up to this is taken for part of addressing a field or an element. */
enum { LARGEST_OFFSET = 1 << 16, LARGEST_SCALE = 1 << 12 };

typedef struct {
    ResLineage *lineage;
    ResTrail *trail;
    ResRole role;
    GHashTable *computed; /* from each operation passed so far to the number of hops up to it */
    unsigned pointer_checks, block_checks;
    ResPosition used_at;
    bool is_stored;    /* the present hop's value went straight to memory */
    bool is_handed_on; /* between the present hop and that use, by memory or a return */
    /* A function that returned 0 had just found the value of this load to be 0. */
    ResPosition tested_load;
    ResHop test;
} Follower;

void res_lineage_init(ResLineage *lineage) {
    *lineage =
        (ResLineage){.hops = g_array_new(FALSE, FALSE, sizeof(ResHop)), .cause = RES_NO_CAUSE};
}

void res_lineage_deinit(ResLineage *lineage) {
    g_clear_pointer(&lineage->hops, g_array_unref);
}

static void add(Follower *follower, ResHopKind kind, const ResSource *source) {
    ResHop hop = {kind, follower->role, source->position, *source};
    g_array_append_val(follower->lineage->hops, hop);
}

static void blame_last(Follower *follower) {
    if (follower->role != RES_ROLE_CONTEXT)
        follower->lineage->cause = (int)follower->lineage->hops->len - 1;
    follower->role = RES_ROLE_CONTEXT;
}

/* Operands */

static uint64_t magnitude(const ResDatum *datum) {
    int64_t value = res_datum_signed(datum);
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static bool is_variable(const ResDatum *datum) {
    return datum->slot != RES_SLOT_NONE && datum->slot != RES_SLOT_IMMEDIATE &&
           datum->slot != RES_FLOAT_CONTROL && datum->slot != RES_RSP && datum->slot != RES_FS_BASE;
}

static bool is_pointer(const Follower *follower, const ResDatum *datum) {
    return res_bits_is_exact(datum->bits) &&
           res_trail_is_mapped(follower->trail, datum->bits.value) &&
           !res_range_contains(follower->lineage->forbidden, datum->bits.value);
}

static bool is_small(const ResDatum *datum, uint64_t limit) {
    return res_bits_is_exact(datum->bits) && magnitude(datum) <= limit;
}

static bool is_scaled(const Follower *follower, const ResDatum *datum) {
    const ResIrOp *ops = res_trail_instruction(follower->trail, datum->position)->ops;
    for (unsigned op = datum->op; op-- > 0;)
        if (ops[op].out == datum->slot)
            return ops[op].code == RES_OP_SHL;
    return false;
}

static bool is_mask(const ResSource *source, const ResDatum *by) {
    return (res_source_is(source, RES_OP_AND) || res_source_is(source, RES_OP_SHR) ||
            res_source_is(source, RES_OP_SAR) || res_source_is(source, RES_OP_EXTRACT)) &&
           by->slot == RES_SLOT_IMMEDIATE;
}

/* Whether @kept was as wrong an address before @source combined it with @other. */
static bool keeps_address(const Follower *follower, const ResSource *source, const ResDatum *kept,
                          const ResDatum *other) {
    if (is_pointer(follower, kept) || is_pointer(follower, other))
        return false;
    if (res_source_is(source, RES_OP_ADD) || res_source_is(source, RES_OP_SUB)) {
        /* A sum of ints is a number that was later taken for a pointer. */
        if (source->values.op->width < 64 || source->datum.size == sizeof(uint32_t))
            return false;
        /* Within one instruction, the base is meant to be the pointer and the scaled index is not.
         */
        if (is_scaled(follower, kept) != is_scaled(follower, other) && is_variable(other))
            return is_scaled(follower, other);
        bool is_null = res_bits_is_exact(kept->bits) && !kept->bits.value;
        bool other_is_null = res_bits_is_exact(other->bits) && !other->bits.value;
        bool is_larger = magnitude(kept) > LARGEST_OFFSET && magnitude(kept) > magnitude(other);
        return is_null || is_larger || (is_small(other, LARGEST_OFFSET) && !other_is_null) ||
               !is_variable(other);
    }
    /* Alignment, tags, and the mangling of malloc's links. */
    return (res_source_is(source, RES_OP_AND) && other->slot == RES_SLOT_IMMEDIATE) ||
           (res_source_is(source, RES_OP_XOR) && magnitude(kept) > magnitude(other));
}

static bool keeps_index(const ResSource *source, const ResDatum *kept, const ResDatum *other) {
    if (res_bits_is_exact(kept->bits) && magnitude(kept) <= LARGEST_SCALE &&
        res_datum_signed(kept) >= 0)
        return false;
    if (res_source_is(source, RES_OP_SHL))
        return other->slot == RES_SLOT_IMMEDIATE && other->bits.value < 64 &&
               UINT64_C(1) << other->bits.value <= LARGEST_SCALE;
    if (res_source_is(source, RES_OP_MUL))
        return other->slot == RES_SLOT_IMMEDIATE && is_small(other, LARGEST_SCALE);
    /* Compilers multiply by 3, 5 or 9 by adding a number to a multiple of itself. */
    return res_source_is(source, RES_OP_ADD) && magnitude(kept) > LARGEST_SCALE &&
           (is_small(other, LARGEST_SCALE) ||
            (magnitude(other) > 0 && magnitude(kept) % magnitude(other) == 0 &&
             magnitude(kept) / magnitude(other) <= RES_ABI_WORD));
}

/* Compilers test several values at once, for a sign or for zero, by joining them with `or`. */
static bool fails_joint_test(const ResSource *source, const ResDatum *kept, const ResDatum *other) {
    return res_source_is(source, RES_OP_OR) && is_variable(other) &&
           res_bits_is_exact(kept->bits) && res_bits_is_exact(other->bits) &&
           (res_datum_signed(kept) < 0 ? res_datum_signed(other) >= 0
                                       : kept->bits.value && !other->bits.value);
}

/* Finds the operand of @source that was already wrong, if one was. */
static bool find_wrong_operand(Follower *follower, const ResSource *source, ResDatum *wrong) {
    for (unsigned i = 0; i < 2; i++) {
        ResDatum other = res_source_operand(source, 1 - i);
        *wrong = res_source_operand(source, i);
        if ((!is_variable(wrong) && wrong->slot != RES_RSP) || other.slot == RES_SLOT_NONE)
            continue;
        bool is_offset =
            res_source_is(source, RES_OP_ADD) || (res_source_is(source, RES_OP_SUB) && i == 1);
        if (follower->role == RES_ROLE_ADDRESS && is_offset && is_pointer(follower, &other) &&
            !is_pointer(follower, wrong)) {
            follower->role = RES_ROLE_INDEX;
            return true;
        }
        if (follower->role == RES_ROLE_ADDRESS && res_source_is(source, RES_OP_SHL) &&
            keeps_index(source, wrong, &other)) {
            follower->role = RES_ROLE_INDEX;
            return true;
        }
        if (follower->role == RES_ROLE_ADDRESS ? keeps_address(follower, source, wrong, &other)
            : follower->role == RES_ROLE_INDEX
                ? keeps_index(source, wrong, &other)
                : (is_mask(source, &other) || fails_joint_test(source, wrong, &other)) &&
                      !follower->is_stored)
            return true;
    }
    return false;
}

/* The operand that did the most to the result. */
static bool find_main_operand(const ResSource *source, ResDatum *main) {
    bool found = false;
    for (unsigned i = 0; i < G_N_ELEMENTS(source->values.args); i++) {
        ResDatum operand = res_source_operand(source, i);
        if (is_variable(&operand) && (!found || magnitude(&operand) > magnitude(main))) {
            *main = operand;
            found = true;
        }
    }
    return found;
}

/* The line that uses a value is seldom to blame for scaling or shifting it by a constant. */
static bool prepares_use(Follower *follower, const ResSource *source, ResDatum *operand) {
    *operand = res_source_operand(source, 0);
    return follower->role != RES_ROLE_CONTEXT && !follower->is_handed_on && is_variable(operand) &&
           source->values.op->args[1] == RES_SLOT_IMMEDIATE &&
           res_trail_share_line(follower->trail, source->position, follower->used_at);
}

/* Freed blocks and finished frames */

bool res_lineage_blame_free(ResLineage *lineage, ResTrail *trail, ResDatum pointer,
                            uint64_t address) {
    ResFreed freed;
    if (!res_trail_find_free(trail, pointer, address, &freed))
        return false;
    lineage->is_stale = true;
    lineage->freed = freed;
    if (!freed.in_history)
        return false;
    ResHop hop = {.kind = RES_HOP_FREE, .position = freed.call.position};
    lineage->cause = (int)lineage->hops->len;
    g_array_append_val(lineage->hops, hop);
    return true;
}

static bool uses_dead_memory(Follower *follower, const ResSource *source) {
    ResTrail *trail = follower->trail;
    if ((!res_source_is(source, RES_IR_LOAD) && !res_source_is(source, RES_IR_STORE)) ||
        source->values.op->args[0] == RES_SLOT_NONE || follower->role == RES_ROLE_CONTEXT ||
        res_source_uses_frame(trail, source) || follower->pointer_checks++ >= MOST_POINTER_CHECKS)
        return false;
    if (res_source_is_allocators(trail, source))
        return false;
    if (res_source_is(source, RES_IR_LOAD) &&
        res_lineage_blame_escape(follower->lineage, trail, source))
        return true;
    return res_lineage_blame_free(follower->lineage, trail, res_source_operand(source, 0),
                                  source->values.address.value);
}

/* Blames the call of the library in which the hops end, if they came into it by its result. */
static bool blame_library_result(ResLineage *lineage, ResTrail *trail, unsigned first) {
    for (unsigned i = lineage->hops->len; i-- > first;) {
        ResHop *hop = &g_array_index(lineage->hops, ResHop, i);
        if (i + 1 < lineage->hops->len &&
            !res_trail_is_library(trail, res_trail_pc(trail, hop->position)))
            return false;
        if (hop->source.returned_at &&
            res_trail_is_library(trail, res_trail_pc(trail, hop->source.returned_at)) &&
            !res_trail_is_library(trail, res_trail_pc_after(trail, hop->source.returned_at))) {
            hop->kind = RES_HOP_COMPUTE;
            lineage->cause = (int)i;
            return true;
        }
    }
    return false;
}

/* Branches */

static bool find_test(ResTrail *trail, ResPosition branch, ResHop *hop) {
    *hop = (ResHop){.kind = RES_HOP_BRANCH, .role = RES_ROLE_CONTEXT, .position = branch};
    return res_trail_find_comparison(trail, branch, &hop->source);
}

/* Optimised code returns the pointer that ended a search, where the source returns NULL. */
static void note_tested_load(Follower *follower, ResPosition returned_at) {
    ResTrail *trail = follower->trail;
    ResHop test;
    if (!res_trail_find_branch(trail, &returned_at) || !find_test(trail, returned_at, &test) ||
        !res_source_is(&test.source, RES_OP_EQUAL))
        return;
    ResDatum datum = res_source_operand(&test.source, 0);
    for (unsigned hops = 0; hops < MOST_TESTED_HOPS; hops++) {
        ResSource source = res_trail_source(trail, datum);
        if (res_source_is(&source, RES_IR_LOAD) && !res_source_uses_frame(trail, &source)) {
            follower->tested_load = source.position;
            follower->test = test;
            return;
        }
        if (!res_source_copies(&source, &datum))
            return;
    }
}

static bool follow_decision(Follower *follower, ResPosition position, ResDatum *next) {
    ResHop test;
    if (!res_trail_find_decision(follower->trail, &position) ||
        !find_test(follower->trail, position, &test))
        return false;
    g_array_append_val(follower->lineage->hops, test);
    return find_main_operand(&test.source, next);
}

/* One hop.  Each of these returns whether there is a @next datum. */

static bool follow_constant(Follower *follower, const ResSource *source, ResDatum *next) {
    bool is_cause = follower->role != RES_ROLE_CONTEXT;
    add(follower, RES_HOP_CONSTANT, source);
    blame_last(follower);
    return is_cause &&
           !res_trail_is_library(follower->trail,
                                 res_trail_pc(follower->trail, source->position)) &&
           follow_decision(follower, source->position, next);
}

/* A function that returns an int may leave the upper half in the register; the cut is still its. */
static bool returns_half(ResTrail *trail, const ResSource *source) {
    const ResFunction *function =
        source->returned_at
            ? res_core_function_at(trail->core, res_trail_pc(trail, source->returned_at))
            : NULL;
    const ResType *result = function && !function->host ? res_function_result(function) : NULL;
    return result && result->size == sizeof(uint32_t);
}

static bool cuts_pointer(Follower *follower, const ResDatum *from) {
    if (follower->role != RES_ROLE_ADDRESS || from->size != sizeof(uint32_t) ||
        from->slot == RES_SLOT_IMMEDIATE)
        return false;
    ResDatum whole = *from;
    whole.size = sizeof(uint64_t);
    whole.bits = res_trail_bits(follower->trail, RES_GUESSED, &whole);
    if (!is_pointer(follower, &whole) || whole.bits.value <= UINT32_MAX)
        return false;
    /* Half of a slot in memory may be all that was stored there, over an older pointer. */
    ResSource before = res_trail_source(follower->trail, whole);
    if (before.datum.size < whole.size || returns_half(follower->trail, &before))
        return false;
    follower->lineage->whole_pointer = whole.bits.value;
    return true;
}

/* Blames the test if @source is the load that ended a search.  True if the trail ends there. */
static bool ends_search(Follower *follower, const ResSource *source) {
    ResTrail *trail = follower->trail;
    GArray *hops = follower->lineage->hops;
    if (source->position != follower->tested_load || !res_source_is(source, RES_IR_LOAD) ||
        follower->role == RES_ROLE_CONTEXT)
        return false;
    if (res_trail_is_library(trail, res_trail_pc(trail, source->position))) {
        add(follower, RES_HOP_COPY, source);
        if (blame_library_result(follower->lineage, trail, 0))
            return true;
        g_array_set_size(hops, hops->len - 1);
    }
    g_array_append_val(hops, follower->test);
    blame_last(follower);
    return false;
}

static bool follow_copy(Follower *follower, const ResSource *source, ResDatum *next) {
    if (res_source_is(source, RES_IR_STORE) || res_source_is(source, RES_IR_LOAD))
        follower->is_stored = res_source_is(source, RES_IR_STORE);
    bool truncates = cuts_pointer(follower, next);
    add(follower, truncates ? RES_HOP_TRUNCATE : RES_HOP_COPY, source);
    if (truncates) {
        blame_last(follower);
        next->size = sizeof(uint64_t);
        next->bits = res_bits_exact(follower->lineage->whole_pointer);
    }
    return !uses_dead_memory(follower, source);
}

static bool follow_operation(Follower *follower, const ResSource *source, ResDatum *next) {
    GArray *hops = follower->lineage->hops;
    ResSource store;
    if (follower->role != RES_ROLE_CONTEXT &&
        res_trail_find_alias(follower->trail, source, &store)) {
        add(follower, RES_HOP_ALIAS, &store);
        follower->is_handed_on = follower->is_stored = true;
        *next = store.datum;
        return true;
    }
    if (source->values.op->code >= RES_IR_LOAD || res_source_is(source, RES_OP_SELECT)) {
        add(follower, RES_HOP_END, source);
        return false;
    }
    /* Of a loop that changes the value bit by bit, the last round stands for all. */
    unsigned last_round =
        GPOINTER_TO_UINT(g_hash_table_lookup(follower->computed, source->values.op));
    if (last_round && follower->role != RES_ROLE_CONTEXT) {
        g_array_set_size(hops, last_round);
        g_array_index(hops, ResHop, last_round - 1).kind = RES_HOP_COMPUTE;
        blame_last(follower);
    }
    if (last_round)
        return false;
    g_hash_table_insert(follower->computed, (void *)source->values.op,
                        GUINT_TO_POINTER(hops->len + 1));
    ResRole role = follower->role;
    bool adjusts =
        find_wrong_operand(follower, source, next) || prepares_use(follower, source, next);
    ResHop hop = {adjusts ? RES_HOP_ADJUST : RES_HOP_COMPUTE, role, source->position, *source};
    g_array_append_val(hops, hop);
    if (!adjusts)
        blame_last(follower);
    /* The address of a local owes nothing to the frames before. */
    return adjusts || (!res_trail_is_frame_base(follower->trail,
                                                res_trail_pc(follower->trail, source->position),
                                                source->values.op->args[0]) &&
                       find_main_operand(source, next));
}

bool res_trail_call_input(ResTrail *trail, const ResSource *source, ResDatum *from) {
    ResCall call;
    if (source->kind != RES_SOURCE_SUMMARY || !res_trail_call_at(trail, source->position, &call))
        return false;
    ResBits start = res_call_argument(trail, RES_GUESSED, &call, call.model->source);
    ResBits to = res_call_argument(trail, RES_GUESSED, &call, call.model->destination);
    if (!res_bits_is_exact(start))
        return false;
    if (call.model->role == RES_CALL_PARSES) {
        *from = res_datum_in_memory(call.position, res_range(start.value, 1));
        return !res_datum_is_memory(&source->datum);
    }
    *from = source->datum;
    from->position = call.position;
    from->op = 0;
    from->where += start.value - to.value;
    return res_datum_is_memory(from) && res_bits_is_exact(to);
}

static bool follow_end(Follower *follower, const ResSource *source, ResDatum *next) {
    bool goes_on = res_trail_call_input(follower->trail, source, next);
    bool copies = goes_on && res_datum_is_memory(&source->datum);
    add(follower, copies ? RES_HOP_COPY : RES_HOP_END, source);
    /* Only the summary of one call says what made the value. */
    ResSummaryKind summary = res_trail_summary(follower->trail, source->position);
    bool is_call = source->kind == RES_SOURCE_SUMMARY && summary != RES_SUMMARY_STRETCH &&
                   summary != RES_SUMMARY_UNWIND;
    if (!copies && (is_call || source->kind == RES_SOURCE_SYSCALL))
        blame_last(follower);
    return goes_on;
}

/* Blames the last hop's read if it found only what @source had left for an earlier owner. */
static bool reads_leftover(Follower *follower, const ResSource *source) {
    GArray *hops = follower->lineage->hops;
    if (!hops->len || follower->role == RES_ROLE_CONTEXT || !res_datum_is_memory(&source->datum) ||
        (source->kind != RES_SOURCE_OPERATION && source->kind != RES_SOURCE_EARLIER))
        return false;
    const ResSource *load = &res_lineage_hop(follower->lineage, hops->len - 1)->source;
    ResCall call;
    if (res_trail_is_unset_local(follower->trail, load, source)) {
        add(follower, RES_HOP_UNSET, source);
    } else if (follower->block_checks++ < MOST_BLOCK_CHECKS &&
               res_trail_is_unset_block(follower->trail, load, source, &call)) {
        ResHop hop = {RES_HOP_FRESH, follower->role, call.position, *source};
        g_array_append_val(hops, hop);
    } else {
        return false;
    }
    blame_last(follower);
    return true;
}

/* A pointer that was read across two words owes its value to the address of that read. */
static bool reads_across_words(Follower *follower, const ResSource *source, ResDatum *address) {
    const ResLineage *lineage = follower->lineage;
    if (!lineage->hops->len || follower->role != RES_ROLE_ADDRESS ||
        !res_source_is(source, RES_IR_STORE) || source->values.op->width != 64 ||
        source->values.address.value % RES_ABI_WORD)
        return false;
    const ResSource *load = &res_lineage_hop(lineage, lineage->hops->len - 1)->source;
    if (!res_source_is(load, RES_IR_LOAD) || load->values.op->width != 64 ||
        load->values.address.value % RES_ABI_WORD == 0 || load->values.op->args[0] == RES_SLOT_NONE)
        return false;
    *address = res_source_operand(load, 0);
    follower->role = RES_ROLE_VALUE;
    return true;
}

static bool follow_hop(Follower *follower, ResDatum *datum) {
    ResSource source = res_trail_source(follower->trail, *datum);
    if (source.returned_at && res_bits_is_exact(source.datum.bits) && !source.datum.bits.value)
        note_tested_load(follower, source.returned_at);
    follower->is_stored &= !source.returned_at && !source.passed_at;
    follower->is_handed_on |= source.returned_at || res_datum_is_memory(&source.datum);
    if (reads_across_words(follower, &source, datum))
        return true;
    if (reads_leftover(follower, &source) || ends_search(follower, &source))
        return false;
    if (source.kind == RES_SOURCE_CONSTANT)
        return follow_constant(follower, &source, datum);
    if (source.kind != RES_SOURCE_OPERATION)
        return follow_end(follower, &source, datum);
    if (res_source_copies(&source, datum))
        return follow_copy(follower, &source, datum);
    return follow_operation(follower, &source, datum);
}

/* A result that a library took from what the process began with is that call's. */
static void blame_lookup(ResLineage *lineage, ResTrail *trail, unsigned first) {
    if (res_trail_is_whole(trail) && res_lineage_leaves(lineage))
        blame_library_result(lineage, trail, first);
}

void res_lineage_follow(ResLineage *lineage, ResTrail *trail, ResDatum datum, ResRole role) {
    unsigned first = lineage->hops->len;
    g_autoptr(GHashTable) computed = g_hash_table_new(NULL, NULL);
    Follower follower = {
        lineage, trail, role, computed, .used_at = datum.position, .tested_load = UINT64_MAX};
    while (follower.role != RES_ROLE_CONTEXT)
        if (!follow_hop(&follower, &datum) || lineage->hops->len >= MOST_HOPS) {
            blame_lookup(lineage, trail, first);
            return;
        }
    uint64_t enough = trail->work + CONTEXT_WORK;
    for (unsigned hops = 0; hops < MOST_CONTEXT_HOPS && trail->work < enough; hops++)
        if (!follow_hop(&follower, &datum))
            return;
}

bool res_lineage_leaves(const ResLineage *lineage) {
    if (lineage->cause != RES_NO_CAUSE || !lineage->hops->len)
        return false;
    const ResSource *last = &res_lineage_hop(lineage, lineage->hops->len - 1)->source;
    return last->kind == RES_SOURCE_EARLIER || last->needs_writer;
}
