#include "trail/source.h"

#include "models/syscalls.h"
#include "suffix/schedule.h"
#include "suffix/suffix_private.h"
#include "x86/abi.h"

/* Replay is about this many times faster than a walk back over the path. */
enum { REPLAY_SPEEDUP = 2 };

static ResBits bytes_of(ResBits bits, uint64_t offset, uint64_t size) {
    if (offset >= sizeof bits.value)
        return res_bits_truncate(RES_BITS_UNKNOWN, 8 * MIN(size, sizeof bits.value));
    ResBits moved = {bits.value >> 8 * offset, bits.known >> 8 * offset};
    return res_bits_truncate(moved, 8 * MIN(size, sizeof bits.value));
}

/* Keeps the part of @datum that lies in @range, which must overlap it. */
static void cut(ResDatum *datum, ResRange range) {
    uint64_t start = MAX(range.start, datum->where);
    uint64_t end = MIN(range.end, res_range(datum->where, datum->size).end);
    datum->size = MIN(end - start, sizeof(uint64_t));
    datum->bits = bytes_of(datum->bits, start - datum->where, datum->size);
    datum->where = start;
}

static void learn(ResDatum *datum, ResBits bits) {
    if (!res_bits_conflict(datum->bits, bits))
        datum->bits = res_bits_merge(datum->bits, bits);
}

ResBits res_trail_bits(ResTrail *trail, ResGrade layer, const ResDatum *datum) {
    if (res_datum_is_memory(datum))
        return res_cursor_load(res_trail_cursor(trail, layer, datum->position), datum->where,
                               res_datum_width(datum) / 8);
    if (datum->slot == RES_SLOT_IMMEDIATE)
        return datum->bits;
    const ResInstruction *instruction = res_trail_instruction(trail, datum->position);
    for (unsigned op = datum->op; op-- > 0;)
        if (instruction->ops[op].out == datum->slot)
            return bytes_of(res_trail_operation(trail, layer, datum->position, op).result,
                            datum->where, datum->size);
    return bytes_of(res_trail_register(trail, layer, datum->position, datum->slot), datum->where,
                    datum->size);
}

static ResBits bits_at(ResTrail *trail, ResDatum datum, ResPosition position) {
    datum.position = position;
    datum.op = 0;
    return res_trail_bits(trail, RES_GUESSED, &datum);
}

/* Slots */

static bool find_operation(ResTrail *trail, ResSource *source, const ResInstruction *instruction,
                           ResPosition position, unsigned before) {
    for (unsigned op = before; op-- > 0;) {
        if (instruction->ops[op].out != source->datum.slot)
            continue;
        source->kind =
            instruction->control == RES_CONTROL_SYSCALL ? RES_SOURCE_SYSCALL : RES_SOURCE_OPERATION;
        source->position = position;
        source->op = op;
        source->values = res_trail_operation(trail, RES_GUESSED, position, op);
        learn(&source->datum,
              bytes_of(source->values.result, source->datum.where, source->datum.size));
        return true;
    }
    return false;
}

static bool holds_results(ResSlot slot) {
    return slot == RES_RAX || slot == RES_RDX ||
           (slot >= RES_VECTOR0 && slot < res_vector_lane(2, 0));
}

static bool holds_arguments(ResSlot slot) {
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        if (slot == res_abi_argument(i))
            return true;
    return slot >= RES_VECTOR0;
}

static bool is_forgotten(ResTrail *trail, ResSlot slot, ResPosition position) {
    size_t count, low = 0;
    const ResFact *facts = res_suffix_facts(trail->suffix, RES_GUESSED, &count);
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (facts[middle].position > position)
            low = middle + 1;
        else
            high = middle;
    }
    for (const ResFact *fact = facts + low;
         low < count && fact->position == position && fact->kind != RES_FACT_SWITCH; fact++, low++)
        if ((fact->kind == RES_FACT_SET_REGISTER && fact->where == slot) ||
            (fact->kind == RES_FACT_FORGET_REGISTERS &&
             res_range_contains(res_range(fact->where, fact->size), slot)))
            return true;
    return false;
}

static bool summary_writes(ResTrail *trail, const ResDatum *datum, ResPosition position) {
    ResSummaryKind kind = res_trail_summary(trail, position);
    /* Code reads no other register after a call unless it knows that the callee spares it. */
    if (kind == RES_SUMMARY_BINDING || (kind != RES_SUMMARY_STRETCH && !holds_results(datum->slot)))
        return false;
    if (kind != RES_SUMMARY_STRETCH && datum->slot == RES_RAX)
        return true;
    if (!is_forgotten(trail, datum->slot, position - 1))
        return false;
    /* A scratch register often comes back to a value by chance, above all to 0. */
    if (kind == RES_SUMMARY_STRETCH && !res_abi_is_preserved(datum->slot))
        return true;
    ResBits before = bits_at(trail, *datum, position);
    return !res_bits_is_exact(before) || !res_bits_is_exact(datum->bits) ||
           before.value != datum->bits.value;
}

/* How a library turns text into a number says less than which text it was.  How malloc came by an
 * address says nothing, and in a whole life would lead to the sizes of all earlier blocks. */
static bool returns_from_model(ResTrail *trail, ResPosition position, ResCall *call) {
    ResPosition before = res_trail_after(trail, position);
    return res_trail_lwp(trail, before) == res_trail_lwp(trail, position) &&
           res_trail_is_library(trail, res_trail_pc(trail, position)) &&
           !res_trail_is_library(trail, res_trail_pc(trail, before)) &&
           res_trail_step_over(trail, &before) && res_trail_call_at(trail, before, call) &&
           (call->model->role == RES_CALL_PARSES ||
            (res_trail_is_whole(trail) && res_call_allocates(call->model)));
}

static void find_slot_writer(ResTrail *trail, ResSource *source) {
    const ResDatum *datum = &source->datum;
    if (find_operation(trail, source, res_trail_instruction(trail, datum->position),
                       datum->position, datum->op))
        return;
    int64_t depth = 0;
    source->position = MAX(
        datum->position,
        res_suffix_step_from(trail->suffix, res_trail_lwp(trail, datum->position), trail->steps));
    for (ResPosition at = res_trail_before(trail, datum->position); at <= trail->steps;
         at = res_trail_before(trail, at)) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (res_trail_summary(trail, at)) {
            if (!summary_writes(trail, datum, at))
                continue;
            source->kind = RES_SOURCE_SUMMARY;
            source->position = at;
            return;
        }
        if (!instruction)
            continue;
        if (find_operation(trail, source, instruction, at, instruction->op_count))
            return;
        if (instruction->control == RES_CONTROL_RETURN) {
            /* A callee that saves and restores the register adds nothing to its story. */
            ResPosition call = res_trail_after(trail, at);
            if (res_abi_is_preserved(datum->slot) &&
                res_trail_lwp(trail, call) == res_trail_lwp(trail, at) &&
                res_trail_step_over(trail, &call)) {
                ResBits before = bits_at(trail, *datum, call);
                if (!res_bits_conflict(before, datum->bits)) {
                    at = call;
                    continue;
                }
            }
            if (depth++ == 0 && holds_results(datum->slot))
                source->returned_at = at;
            ResCall modelled;
            if (datum->slot == RES_RAX && returns_from_model(trail, at, &modelled)) {
                source->kind = RES_SOURCE_SUMMARY;
                source->position = modelled.position;
                source->returned_at = at;
                return;
            }
        } else if (instruction->control == RES_CONTROL_CALL) {
            if (--depth == 0)
                source->returned_at = 0;
            else if (depth < 0 && holds_arguments(datum->slot))
                source->passed_at = at;
        }
    }
}

/* Memory */

static bool written_range(const ResOpValues *values, ResRange *range) {
    const ResIrOp *op = values->op;
    uint64_t start = values->address.value, size = op->width / 8;
    if (op->code == RES_IR_MOVE || op->code == RES_IR_FILL) {
        int64_t count = (int64_t)values->args[2].value;
        if (!res_bits_is_exact(values->args[2]))
            return false;
        if (count < 0)
            start += (uint64_t)(count + 1) * size;
        size *= count < 0 ? -(uint64_t)count : (uint64_t)count;
    } else if (op->code == RES_IR_CLOBBER) {
        size = values->args[1].value;
    } else if (op->code != RES_IR_STORE) {
        return false;
    } else if (op->args[2] != RES_SLOT_NONE) {
        uint64_t mask = values->args[2].value & res_width_mask((unsigned)size);
        if (!mask)
            return false;
        start += (unsigned)__builtin_ctzll(mask);
        size = (unsigned)__builtin_popcountll(mask);
    }
    *range = res_range(start, size);
    return res_bits_is_exact(values->address);
}

static bool find_store(ResTrail *trail, ResSource *source, ResPosition position) {
    size_t count;
    const ResOpValues *values =
        res_cursor_inspect(res_trail_cursor(trail, RES_GUESSED, position), &count);
    ResDatum *datum = &source->datum;
    for (unsigned op = 0; op < count; op++) {
        ResRange range;
        if (!written_range(&values[op], &range) ||
            !res_range_overlaps(range, res_range(datum->where, datum->size)))
            continue;
        source->kind = RES_SOURCE_OPERATION;
        source->position = position;
        source->op = op;
        source->values = values[op];
        cut(datum, range);
        if (values[op].op->code != RES_IR_STORE)
            return true;
        ResBits stored =
            bytes_of(values[op].result, datum->where - values[op].address.value, datum->size);
        if (res_bits_conflict(stored, datum->bits))
            source->kind = RES_SOURCE_UNSEEN;
        learn(datum, stored);
        return true;
    }
    return false;
}

static bool syscall_writes(ResTrail *trail, ResPosition position, ResRange range) {
    ResBits arguments[RES_ABI_ARGUMENT_COUNT];
    const ResSyscall *model = res_trail_syscall(trail, position, arguments);
    ResBits result = res_trail_register_after(trail, RES_GUESSED, position, RES_RAX);
    for (unsigned i = 0; model && i < model->write_count && !model->remaps; i++) {
        const ResSyscallWrite *write = &model->writes[i];
        ResBits start = arguments[write->address_argument], count = res_bits_exact(1);
        if (write->extent == RES_EXTENT_RESULT && res_bits_is_exact(result))
            count = res_bits_exact((uint64_t)MAX((int64_t)result.value, 0));
        else if (write->extent != RES_EXTENT_FIXED)
            count = arguments[write->count_argument];
        if (res_bits_is_exact(start) && res_bits_is_exact(count) && start.value &&
            res_range_overlaps(range, res_range(start.value, count.value * write->size)))
            return true;
    }
    return false;
}

/* A call that the history enters may lose its addresses on the way. */
static bool is_blind_call(ResTrail *trail, const ResCall *call, const ResSource *scanned) {
    return scanned->kind != RES_SOURCE_OPERATION && scanned->kind != RES_SOURCE_SYSCALL &&
           call->model->destination != RES_NO_ARGUMENT &&
           call->model->role != RES_CALL_READS_INPUT &&
           !res_trail_is_library(trail, res_trail_pc(trail, call->position));
}

/* The newest step since @scanned that writes the datum by its model, though no instruction does. */
static bool find_modelled_write(ResTrail *trail, ResSource *source, const ResSource *scanned) {
    ResPosition bound = scanned->position + (scanned->kind == RES_SOURCE_EARLIER);
    ResCall call;
    if (scanned->kind == RES_SOURCE_UNSEEN && res_trail_call_around(trail, bound, &call))
        bound = call.position + 1;
    ResRange range = res_range(source->datum.where, source->datum.size);
    for (ResPosition at = source->datum.position + 1; at < bound; at++) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (!instruction || instruction->control == RES_CONTROL_NEXT)
            continue;
        if (res_trail_call_at(trail, at, &call) &&
            (res_trail_summary(trail, at) == RES_SUMMARY_CALL ||
             is_blind_call(trail, &call, scanned)) &&
            res_range_overlaps(range, res_call_written(trail, &call)))
            source->kind = RES_SOURCE_SUMMARY;
        else if (instruction->control == RES_CONTROL_SYSCALL && syscall_writes(trail, at, range))
            source->kind = RES_SOURCE_SYSCALL;
        else
            continue;
        source->position = at;
        return true;
    }
    return false;
}

/* A step at which facts change the bytes.  They may have been written there, or only be unknown
 * before it. */
static void blame_step(ResTrail *trail, ResSource *source, ResPosition position) {
    const ResInstruction *instruction = res_trail_instruction(trail, position);
    source->position = position;
    source->kind = res_trail_summary(trail, position)                           ? RES_SOURCE_SUMMARY
                   : instruction && instruction->control == RES_CONTROL_SYSCALL ? RES_SOURCE_SYSCALL
                                                                                : RES_SOURCE_UNSEEN;
}

/* An instruction such as xsave may write less than its model says, which a whole life shows. */
static bool is_spared(ResTrail *trail, const ResSource *stored) {
    if (!res_trail_is_whole(trail) || !res_source_is(stored, RES_IR_CLOBBER))
        return false;
    ResBits before = bits_at(trail, stored->datum, stored->position),
            after = bits_at(trail, stored->datum, stored->position - 1);
    return after.known & res_width_mask(res_datum_width(&stored->datum)) &&
           !res_bits_conflict(before, after);
}

/* Memory that has only been mapped, as zeros or from a module, has not been written. */
static void excuse_mapping(ResTrail *trail, ResSource *source) {
    ResBits arguments[RES_ABI_ARGUMENT_COUNT];
    const ResSyscall *model = source->kind == RES_SOURCE_SYSCALL && res_trail_is_whole(trail)
                                  ? res_trail_syscall(trail, source->position, arguments)
                                  : NULL;
    const ResMapping *mapping = res_core_mapping_at(trail->core, source->datum.where);
    if (model && (g_str_equal(model->name, "mmap") || g_str_equal(model->name, "brk")) && mapping &&
        (mapping->module || !mapping->file))
        source->kind = RES_SOURCE_EARLIER;
}

static void scan_for_writer(ResTrail *trail, ResSource *source) {
    const ResWatch watch = {res_range(source->datum.where, source->datum.size), RES_WATCH_WRITE};
    const ResScan scan = {.watches = &watch, .watch_count = 1, .bound = trail->steps};
    ResPosition at = source->datum.position, doubted = 0;
    size_t index;
    while (res_cursor_scan(res_trail_cursor(trail, RES_GUESSED, at), &scan, &index) ==
           RES_SCAN_WATCH) {
        at = res_cursor_position(trail->cursors[RES_GUESSED]);
        ResSource stored = *source;
        bool is_store = find_store(trail, &stored, at);
        if (is_store && is_spared(trail, &stored))
            continue;
        if (is_store && (stored.kind == RES_SOURCE_OPERATION || !doubted)) {
            *source = stored;
            return;
        }
        if (is_store || res_trail_is_whole(trail) ||
            res_bits_conflict(bits_at(trail, source->datum, at), source->datum.bits)) {
            blame_step(trail, source, doubted ? doubted : at);
            return;
        }
        if (!doubted)
            doubted = at;
    }
}

static void note_unseen_writer(ResTrail *trail, ResSource *source) {
    const ResSchedule *schedule = res_suffix_schedule(trail->suffix);
    const ResDatum *datum = &source->datum;
    for (unsigned i = 0; schedule && i < schedule->unseen->len; i++) {
        const ResUnseenWrite *write = &g_array_index(schedule->unseen, ResUnseenWrite, i);
        if (write->position >= datum->position && write->position < source->position &&
            res_range_overlaps(write->range, res_range(datum->where, datum->size))) {
            *source = (ResSource){.kind = RES_SOURCE_UNSEEN,
                                  .datum = *datum,
                                  .position = write->position,
                                  .needs_writer = true};
            return;
        }
    }
}

static void find_memory_writer(ResTrail *trail, ResSource *source) {
    const ResMapping *mapping = res_core_mapping_at(trail->core, source->datum.where);
    if (mapping && mapping->kind == RES_MEMORY_CONSTANT) {
        source->kind = RES_SOURCE_CONSTANT;
        source->position = source->datum.position;
        return;
    }
    ResSource scanned = *source;
    scan_for_writer(trail, &scanned);
    excuse_mapping(trail, &scanned);
    trail->work += (scanned.position - source->datum.position) / REPLAY_SPEEDUP;
    if (res_trail_is_whole(trail) || !find_modelled_write(trail, source, &scanned))
        *source = scanned;
    note_unseen_writer(trail, source);
}

ResSource res_trail_source(ResTrail *trail, ResDatum datum) {
    if (datum.slot == RES_SLOT_IMMEDIATE)
        return (ResSource){.kind = RES_SOURCE_CONSTANT, .datum = datum, .position = datum.position};
    ResSource source = {.kind = RES_SOURCE_EARLIER, .datum = datum, .position = trail->steps};
    learn(&source.datum, res_trail_bits(trail, RES_GUESSED, &datum));
    if (res_datum_is_memory(&datum))
        find_memory_writer(trail, &source);
    else
        find_slot_writer(trail, &source);
    return source;
}

/* Operations */

static ResDatum argument(const ResSource *source, unsigned index, uint64_t offset, uint64_t size) {
    return (ResDatum){
        source->position, source->op, source->values.op->args[index],
        offset,           size,       bytes_of(source->values.args[index], offset, size)};
}

ResDatum res_source_operand(const ResSource *source, unsigned index) {
    const ResIrOp *op = source->values.op;
    bool is_whole =
        op->code >= RES_OP_PACKED_EQUAL || op->code == RES_OP_EXTRACT || op->code == RES_OP_INSERT;
    bool is_float = op->code >= RES_OP_FLOAT_ADD && op->code < RES_OP_FLOAT_FROM_INTEGER;
    return argument(source, index, 0,
                    is_whole && !is_float ? sizeof(uint64_t) : (op->width + 7U) / 8);
}

static ResDatum memory_before(const ResSource *source, uint64_t address, uint64_t size) {
    return (ResDatum){source->position, source->op, RES_SLOT_NONE, address, size, {0}};
}

static bool find_copied(const ResSource *source, ResDatum *from) {
    const ResOpValues *values = &source->values;
    uint64_t at = source->datum.where, size = source->datum.size,
             width = (values->op->width + 7) / 8;
    if (res_datum_is_memory(&source->datum))
        at -= values->address.value;
    uint64_t kept = at < width ? MIN(size, width - at) : 0;
    switch (values->op->code) {
    case RES_OP_COPY:
    case RES_OP_SIGN_EXTEND: *from = argument(source, 0, at, kept); return kept > 0;
    case RES_OP_SELECT:
        *from = argument(source, values->args[0].value & 1 ? 1 : 2, at, kept);
        return kept > 0 && values->args[0].known & 1;
    case RES_OP_EXTRACT:
        *from = argument(source, 0, at + values->args[1].value / 8, kept);
        return kept > 0 && (values->args[1].value | values->op->width) % 8 == 0;
    case RES_OP_INSERT: {
        ResRange inserted = res_range(values->args[2].value / 8, width);
        if (res_range_contains(inserted, at))
            *from = argument(source, 1, at - inserted.start, MIN(size, inserted.end - at));
        else
            *from = argument(source, 0, at,
                             at < inserted.start ? MIN(size, inserted.start - at) : size);
        return true;
    }
    case RES_IR_LOAD:
        *from = memory_before(source, values->address.value + at, kept);
        return kept > 0 && res_bits_is_exact(values->address);
    case RES_IR_STORE: *from = argument(source, 1, at, kept); return true;
    case RES_IR_FILL:
        *from = argument(source, 1, at % width, MIN(size, width - at % width));
        return true;
    case RES_IR_MOVE:
        *from = memory_before(source, values->args[1].value + at, size);
        return res_bits_is_exact(values->args[1]);
    default: return false;
    }
}

bool res_source_copies(const ResSource *source, ResDatum *from) {
    if (source->kind != RES_SOURCE_OPERATION || !find_copied(source, from))
        return false;
    learn(from, bytes_of(source->datum.bits, 0, from->size));
    return true;
}

ResSource res_trail_maker(ResTrail *trail, ResDatum datum, unsigned most_copies) {
    ResSource source = res_trail_source(trail, datum);
    for (unsigned copies = 0; copies < most_copies && res_source_copies(&source, &datum); copies++)
        source = res_trail_source(trail, datum);
    return source;
}

bool res_source_call(ResTrail *trail, const ResSource *source, ResCall *call) {
    return res_trail_call_around(trail, source->position, call) ||
           (source->kind == RES_SOURCE_SUMMARY && res_trail_call_at(trail, source->position, call));
}

bool res_source_is_allocators(ResTrail *trail, const ResSource *source) {
    ResCall call;
    return res_trail_call_around(trail, source->position, &call) &&
           (res_call_allocates(call.model) || res_call_frees(call.model));
}

ResDatum res_datum_of_argument(const ResCall *call, int index) {
    return res_datum_in_register(call->position, res_abi_argument((unsigned)index), RES_ABI_WORD);
}

bool res_source_uses_frame(ResTrail *trail, const ResSource *source) {
    return (res_source_is(source, RES_IR_LOAD) || res_source_is(source, RES_IR_STORE)) &&
           res_trail_is_frame_base(trail, res_trail_pc(trail, source->position),
                                   source->values.op->args[0]);
}
