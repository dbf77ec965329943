#include "trail/subject.h"

#include "ir/control.h"
#include "trail/bound.h"
#include "trail/check.h"
#include "trail/heap.h"
#include "x86/abi.h"

#include <signal.h>

enum { LARGEST_PLAIN_FRAME = 1 << 16, LONGEST_INFERENCE = 16 };

static bool find_summary(ResTrail *trail, ResSummaryKind kind, ResPosition *position) {
    for (size_t i = 0; i < res_suffix_segment_count(trail->suffix); i++) {
        const ResSegment *segment = res_suffix_segment(trail->suffix, i);
        if (segment->summary == kind && segment->position > *position &&
            segment->lwp == res_trail_lwp(trail, 0) &&
            (!res_trail_is_whole(trail) || segment->frames > 0)) {
            *position = segment->position;
            return true;
        }
    }
    return false;
}

static bool locate(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    ResPosition position = 0;
    /* A whole life spells out even a handler that has returned. */
    unsigned handlers = MAX(failure->live_handlers, failure->handled && res_trail_is_whole(trail));
    for (unsigned i = 0; i < handlers; i++)
        if (!find_summary(trail, RES_SUMMARY_SIGNAL, &position))
            return false;
    if (handlers) {
        position = res_trail_after(trail, position);
        res_trail_interrupt(trail, position, &failure->registers);
    }
    if (failure->kind == RES_FAILURE_ABORT || failure->kind == RES_FAILURE_RAISED)
        find_summary(trail, RES_SUMMARY_DEATH, &position);
    /* A jump to nowhere has completed. */
    if (failure->kind == RES_FAILURE_JUMP && failure->address == failure->registers.pc &&
        (position = res_trail_before(trail, position)) > trail->steps)
        return false;
    subject->in_call = res_trail_call_around(trail, position, &subject->call);
    subject->position = position;
    return true;
}

void res_subject_follow(ResSubject *subject, ResTrail *trail, ResSubjectKind kind, ResDatum datum,
                        ResRole role) {
    subject->kind = kind;
    subject->datum = datum;
    subject->datum.bits = res_trail_bits(trail, RES_GUESSED, &datum);
    res_lineage_follow(&subject->lineage, trail, datum, role);
}

static ResDatum failed_operand(const ResSubject *subject, const ResFailure *failure,
                               unsigned index) {
    ResSource failed = {
        .position = subject->position, .op = failure->op, .values = failure->values};
    return res_source_operand(&failed, index);
}

static void follow_target(ResSubject *subject, ResTrail *trail) {
    const ResInstruction *transfer = res_trail_instruction(trail, subject->position);
    if (!transfer || !res_instruction_is_computed(transfer) ||
        res_trail_summary(trail, subject->position))
        return;
    ResDatum target = res_datum_in_register(subject->position, RES_SLOT_TARGET, RES_ABI_WORD);
    target.op = transfer->op_count;
    if (subject->position > 0 && !trail->interrupted)
        target.bits = res_bits_exact(res_trail_pc_after(trail, subject->position));
    if (!res_core_mapping_at(trail->core, target.bits.value) &&
        res_lineage_blame_free(&subject->lineage, trail, target, target.bits.value)) {
        subject->kind = RES_SUBJECT_TARGET;
        subject->datum = target;
    } else {
        res_subject_follow(subject, trail, RES_SUBJECT_TARGET, target, RES_ROLE_ADDRESS);
    }
}

/* A copy that began in valid memory and ran out of it was given too large a length. */
static bool ran_too_far(ResTrail *trail, const ResCall *call) {
    const int pointers[] = {call->model->destination, call->model->source};
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++) {
        ResBits start = res_call_argument(trail, RES_GUESSED, call, pointers[i]);
        if (res_bits_is_exact(start) && !res_trail_is_mapped(trail, start.value))
            return false;
    }
    return call->model->size != RES_NO_ARGUMENT && call->model->destination != RES_NO_ARGUMENT;
}

/* A compiler that knows a pointer to be NULL puts the bare offset in the instruction.  It knows
 * that from a store or a branch just before. */
static void follow_known_null(ResSubject *subject, ResTrail *trail) {
    subject->is_inferred = true;
    ResPosition at = res_trail_before(trail, subject->position);
    for (unsigned count = 0; count < LONGEST_INFERENCE && at <= trail->steps;
         count++, at = res_trail_before(trail, at)) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (!instruction || instruction->control == RES_CONTROL_BRANCH)
            break;
        for (unsigned op = 0; op < instruction->op_count; op++) {
            ResOpValues values = res_trail_operation(trail, RES_GUESSED, at, op);
            if (values.op->code == RES_IR_STORE && values.op->width == 64 &&
                res_bits_is_exact(values.address) && res_bits_is_exact(values.result) &&
                !values.result.value && values.op->args[0] != RES_RSP) {
                ResRange pointer = res_range(values.address.value, RES_ABI_WORD);
                res_subject_follow(subject, trail, RES_SUBJECT_ADDRESS,
                                   res_datum_in_memory(subject->position, pointer),
                                   RES_ROLE_ADDRESS);
                return;
            }
        }
    }
    res_subject_follow_check(subject, trail);
}

/* Given a pointer that malloc never returned, free may fault before it notices. */
static bool frees_foreign_pointer(ResTrail *trail, const ResCall *call, const ResFailure *failure) {
    ResBits pointer = res_call_argument(trail, RES_GUESSED, call, 0);
    const ResMapping *mapping = res_core_mapping_at(trail->core, pointer.value);
    ResHeapBlock block;
    if (!res_call_frees(call->model) || !res_bits_is_exact(pointer) || !mapping)
        return false;
    if (res_heap_block_at(trail->core, pointer.value, &block))
        return pointer.value != block.range.start && !block.is_free;
    return mapping->module ||
           res_range_contains(mapping->range, failure->registers.slots[RES_RSP].value);
}

static void follow_access(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    bool is_source = failure->values.op->code == RES_IR_MOVE && !failure->writes;
    ResDatum pointer = failed_operand(subject, failure, is_source);
    bool is_mapped = res_trail_is_mapped(trail, failure->address);
    ResCall truncation;
    if (failure->alignment) {
        if (pointer.slot != RES_SLOT_NONE && pointer.slot != RES_RSP)
            res_subject_follow(subject, trail, RES_SUBJECT_ADDRESS, pointer, RES_ROLE_VALUE);
    } else if (failure->signal == SIGBUS && is_mapped) {
        subject->lies_earlier =
            !res_trail_find_call(trail, subject->position, res_call_truncates, &truncation);
    } else if (pointer.slot == RES_SLOT_NONE) {
        follow_known_null(subject, trail);
    } else if (subject->in_call && frees_foreign_pointer(trail, &subject->call, failure)) {
        res_subject_follow(subject, trail, RES_SUBJECT_BLOCK,
                           res_datum_of_argument(&subject->call, 0), RES_ROLE_VALUE);
    } else if (subject->in_call && ran_too_far(trail, &subject->call) && !is_mapped) {
        res_subject_follow(subject, trail, RES_SUBJECT_LENGTH,
                           res_datum_of_argument(&subject->call, subject->call.model->size),
                           RES_ROLE_INDEX);
    } else if (res_lineage_blame_free(&subject->lineage, trail, pointer, failure->address)) {
        subject->kind = RES_SUBJECT_ADDRESS;
        subject->datum = pointer;
    } else {
        if (is_mapped)
            subject->lineage.forbidden = res_core_mapping_at(trail->core, failure->address)->range;
        res_subject_follow(subject, trail, RES_SUBJECT_ADDRESS, pointer, RES_ROLE_ADDRESS);
        if (!subject->in_call)
            res_lineage_follow_bound(&subject->lineage, trail, subject->position);
    }
}

/* After a tail call, only free's own frames still have the block that it was given. */
static ResBits find_block_in_frames(ResTrail *trail, const ResFailure *failure) {
    enum { MOST_FRAMES = 16, HEADER_SIZE = 16 };
    g_autoptr(GArray) frames = res_core_unwind(trail->core, &failure->registers, MOST_FRAMES, NULL);
    unsigned outermost = 0;
    while (outermost + 1 < frames->len &&
           res_trail_is_library(trail, g_array_index(frames, ResFrame, outermost + 1).pc))
        outermost++;
    ResBits found = RES_BITS_UNKNOWN;
    for (unsigned i = outermost - MIN(outermost, 1); i <= outermost; i++) {
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++) {
            ResBits held = g_array_index(frames, ResFrame, i).general[slot];
            ResHeapBlock block;
            if (!res_bits_is_exact(held) ||
                !res_heap_block_at(trail->core, held.value + HEADER_SIZE, &block) ||
                !block.is_free || block.range.start != held.value + HEADER_SIZE)
                continue;
            if (res_bits_conflict(found, res_bits_exact(block.range.start)))
                return RES_BITS_UNKNOWN;
            found = res_bits_exact(block.range.start);
        }
    }
    return found;
}

static void follow_heap_error(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    bool frees = subject->in_call && res_call_frees(subject->call.model);
    ResDatum block = res_datum_of_argument(&subject->call, 0);
    block.bits = frees ? res_trail_bits(trail, RES_GUESSED, &block) : RES_BITS_UNKNOWN;
    if (!frees && strstr(failure->message, "double free")) {
        block.slot = RES_SLOT_IMMEDIATE;
        block.bits = find_block_in_frames(trail, failure);
    }
    ResHeapDamage damage;
    ResFreed freed;
    if (res_bits_is_exact(block.bits) &&
        res_trail_find_free(trail, block, block.bits.value, &freed) &&
        freed.block.start == block.bits.value &&
        res_lineage_blame_free(&subject->lineage, trail, block, block.bits.value)) {
        subject->kind = RES_SUBJECT_BLOCK;
        subject->datum = block;
    } else if (failure->abort == RES_ABORT_DOUBLE_FREE || subject->lineage.is_stale) {
        subject->kind = RES_SUBJECT_BLOCK;
        subject->datum = block;
        subject->lies_earlier = true;
    } else if (!(frees && block.bits.value % RES_HEAP_ALIGNMENT) &&
               res_heap_find_damage(trail->core, &damage)) {
        ResDatum word =
            res_datum_in_memory(subject->position, res_range(damage.address, RES_ABI_WORD));
        if (res_core_read_word(trail->core, damage.address, &word.bits.value))
            word.bits.known = UINT64_MAX;
        res_subject_follow(subject, trail, RES_SUBJECT_HEAP, word, RES_ROLE_ADDRESS);
    } else if (frees) {
        res_subject_follow(subject, trail, RES_SUBJECT_BLOCK, block, RES_ROLE_VALUE);
    }
}

static void follow_abort(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    const ResCall *call = &subject->call;
    if (failure->abort == RES_ABORT_DOUBLE_FREE || failure->abort == RES_ABORT_INVALID_FREE ||
        failure->abort == RES_ABORT_HEAP) {
        follow_heap_error(subject, trail, failure);
    } else if (failure->abort != RES_ABORT_FORTIFY) {
        res_subject_follow_check(subject, trail);
    } else if (subject->in_call && call->model->size != RES_NO_ARGUMENT) {
        res_subject_follow(subject, trail, RES_SUBJECT_LENGTH,
                           res_datum_of_argument(call, call->model->size), RES_ROLE_VALUE);
    } else if (subject->in_call && call->model->source != RES_NO_ARGUMENT) {
        ResBits text = res_call_argument(trail, RES_GUESSED, call, call->model->source);
        if (res_bits_is_exact(text))
            res_subject_follow(subject, trail, RES_SUBJECT_LENGTH,
                               res_datum_in_memory(call->position, res_range(text.value, 1)),
                               RES_ROLE_VALUE);
    }
}

/* Other instructions that the CPU refuses are not there to stop the program. */
static bool is_deliberate(const ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    const ResInstruction *refused = res_trail_instruction(trail, subject->position);
    return failure->signal == SIGTRAP || (refused && refused->control == RES_CONTROL_TRAP);
}

static void follow_failure(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    switch (failure->kind) {
    case RES_FAILURE_ACCESS: follow_access(subject, trail, failure); break;
    case RES_FAILURE_STACK:
        /* Only a huge frame takes the stack pointer far from the stack. */
        if (!res_trail_is_mapped(trail, failure->address + LARGEST_PLAIN_FRAME))
            res_subject_follow(subject, trail, RES_SUBJECT_ADDRESS,
                               res_datum_in_register(subject->position, RES_RSP, RES_ABI_WORD),
                               RES_ROLE_ADDRESS);
        break;
    case RES_FAILURE_JUMP: follow_target(subject, trail); break;
    case RES_FAILURE_DIVISION: {
        ResDatum divisor = failed_operand(subject, failure, 2);
        res_subject_follow(subject, trail, RES_SUBJECT_OPERAND,
                           divisor.bits.value ? failed_operand(subject, failure, 1) : divisor,
                           RES_ROLE_VALUE);
        break;
    }
    case RES_FAILURE_ABORT: follow_abort(subject, trail, failure); break;
    case RES_FAILURE_TRAP:
        if (is_deliberate(subject, trail, failure))
            res_subject_follow_check(subject, trail);
        break;
    case RES_FAILURE_RAISED: res_subject_follow_check(subject, trail); break;
    default: break;
    }
}

void res_subject_init(ResSubject *subject, ResTrail *trail, const ResFailure *failure) {
    *subject = (ResSubject){0};
    res_lineage_init(&subject->lineage);
    subject->in_history = locate(subject, trail, failure);
    if (subject->in_history)
        follow_failure(subject, trail, failure);
    /* An abort is about the program's own call, which may be older than the history. */
    bool lacks_call = failure->kind == RES_FAILURE_ABORT && !subject->in_call &&
                      res_trail_is_library(trail, res_trail_pc(trail, subject->position));
    subject->lies_earlier |= !subject->in_history || lacks_call ||
                             res_lineage_leaves(&subject->lineage) ||
                             (subject->lineage.is_stale && subject->lineage.cause == RES_NO_CAUSE);
}

void res_subject_deinit(ResSubject *subject) {
    res_lineage_deinit(&subject->lineage);
}
