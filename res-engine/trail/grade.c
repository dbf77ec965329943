/* How far the better layers bear out a hop that was found in the guessed one. */
#include "suffix/schedule.h"
#include "suffix/suffix_private.h"
#include "trail/source.h"

#include <elf.h>

/* A proof for memory looks at each step that it crosses; longer stretches are left `likely`. */
enum { LONGEST_PROOF = 100000 };

static ResGrade grade_of_address(ResTrail *trail, ResPosition position, unsigned op) {
    ResGrade layer = RES_PROVEN;
    while (layer < RES_GUESSED &&
           !res_bits_is_exact(res_trail_operation(trail, layer, position, op).address))
        layer++;
    return layer;
}

/* A write that no step accounts for is put down to some summary.  But getc and its like write only
 * the library's own memory and the heap, and never a variable of the program. */
static bool is_scapegoat(ResTrail *trail, const ResSource *source, const ResCall *call) {
    const ResModule *module = res_core_module_at(trail->core, source->datum.where);
    return call->model->role == RES_CALL_READS_INPUT &&
           call->model->destination == RES_NO_ARGUMENT && module && !module->is_runtime;
}

/* Of whatever decided which bytes an operation took, or wrote. */
static ResGrade grade_of_choice(ResTrail *trail, const ResSource *source) {
    ResCall call;
    if (source->kind == RES_SOURCE_SUMMARY && res_datum_is_memory(&source->datum) &&
        res_trail_call_at(trail, source->position, &call))
        return is_scapegoat(trail, source, &call)
                   ? RES_GUESSED
                   : res_call_argument_grade(trail, &call, call.model->destination);
    if (source->kind != RES_SOURCE_OPERATION)
        return RES_PROVEN;
    const ResIrOp *op = source->values.op;
    if (op->code == RES_IR_LOAD || op->code == RES_IR_STORE) {
        bool masked = op->args[op->code == RES_IR_LOAD ? 1 : 2] != RES_SLOT_NONE;
        return MAX(grade_of_address(trail, source->position, source->op),
                   masked ? RES_LIKELY : RES_PROVEN);
    }
    if (op->code > RES_IR_STORE)
        return MAX(grade_of_address(trail, source->position, source->op), RES_LIKELY);
    ResGrade layer = RES_PROVEN;
    while (op->code == RES_OP_SELECT && layer < RES_GUESSED &&
           !(res_trail_operation(trail, layer, source->position, source->op).args[0].known & 1))
        layer++;
    return layer;
}

/* The worst that the steps of thread @lwp from @newest to @oldest could hide. */
static ResGrade grade_of_path(ResTrail *trail, int lwp, ResPosition newest, ResPosition oldest) {
    ResGrade worst = RES_PROVEN;
    for (ResPosition at = newest; at <= oldest;) {
        const ResSegment *segment = res_suffix_segment_at(trail->suffix, at);
        ResGrade hidden = segment->summary == RES_SUMMARY_STRETCH ? RES_GUESSED
                          : segment->summary == RES_SUMMARY_NONE  ? RES_PROVEN
                                                                  : RES_LIKELY;
        /* The failure's own handler ran after the failure. */
        if (segment->summary == RES_SUMMARY_SIGNAL &&
            at == res_trail_before(trail, trail->interrupted ? trail->interrupted_at : 0))
            hidden = RES_PROVEN;
        if (segment->lwp == lwp)
            worst = MAX(worst, MAX(segment->grade, hidden));
        at = segment->position + 1;
    }
    return worst;
}

/* Whether each of these steps is proven to write only where the guessed layer has it write. */
static bool stores_are_proven(ResTrail *trail, int lwp, ResPosition newest, ResPosition oldest) {
    if (oldest >= newest + LONGEST_PROOF)
        return false;
    for (ResPosition at = oldest; at >= newest; at--) {
        if (res_trail_lwp(trail, at) != lwp)
            continue;
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (!instruction || instruction->control == RES_CONTROL_SYSCALL)
            return false;
        for (unsigned op = 0; op < instruction->op_count; op++) {
            if (instruction->ops[op].code < RES_IR_STORE)
                continue;
            ResOpValues values = res_trail_operation(trail, RES_PROVEN, at, op);
            bool has_extent = values.op->args[2] != RES_SLOT_NONE;
            if (!res_bits_is_exact(values.address) || values.op->code == RES_IR_CLOBBER ||
                (has_extent && !res_bits_is_exact(values.args[2])))
                return false;
        }
    }
    return true;
}

/* Whether the likely layer has the same value just after the source as where it was read. */
static bool likely_unchanged(ResTrail *trail, const ResSource *source) {
    ResBits written;
    if (source->kind == RES_SOURCE_OPERATION && source->values.op->code == RES_IR_STORE) {
        written = res_trail_operation(trail, RES_LIKELY, source->position, source->op).result;
        unsigned shift = 8 * (unsigned)(source->datum.where - source->values.address.value);
        written = res_bits_truncate((ResBits){written.value >> shift, written.known >> shift},
                                    res_datum_width(&source->datum));
    } else if (!res_datum_is_memory(&source->datum)) {
        ResDatum after = source->datum;
        after.position = res_trail_after(trail, source->position);
        after.op = 0;
        written = res_trail_lwp(trail, after.position) == res_trail_lwp(trail, source->position)
                      ? res_trail_bits(trail, RES_LIKELY, &after)
                      : RES_BITS_UNKNOWN;
    } else {
        ResDatum after = source->datum;
        after.position = source->position - 1;
        after.op = 0;
        written = res_trail_bits(trail, RES_LIKELY, &after);
    }
    return res_bits_is_exact(written) && res_bits_is_exact(source->datum.bits) &&
           written.value == source->datum.bits.value;
}

static bool is_forced(const ResSchedule *schedule, ResPosition write, ResPosition read) {
    for (unsigned i = 0; i < schedule->orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
        if (ordering->forced &&
            res_schedule_event(schedule, ordering->earlier)->position == write &&
            res_schedule_event(schedule, ordering->later)->position == read)
            return true;
    }
    return false;
}

/* For memory that other threads can reach.  @path is the grade of the reader's own steps. */
static ResGrade grade_of_sharing(ResTrail *trail, const ResSource *source, ResGrade path) {
    const ResSchedule *schedule = res_suffix_schedule(trail->suffix);
    ResRange range = res_range(source->datum.where, source->datum.size);
    if (source->needs_writer)
        return RES_LIKELY;
    bool crosses =
        source->kind != RES_SOURCE_EARLIER &&
        res_trail_lwp(trail, source->position) != res_trail_lwp(trail, source->datum.position);
    bool is_contested = schedule && res_ranges_overlap(&schedule->contested, range);
    if ((crosses || is_contested) && (!schedule || source->position > schedule->horizon))
        return RES_GUESSED;
    if (crosses && is_contested)
        return is_forced(schedule, source->position, source->datum.position) ? RES_LIKELY
                                                                             : RES_GUESSED;
    bool is_quiet = !is_contested && path != RES_GUESSED &&
                    !res_ranges_overlap(res_suffix_volatile(trail->suffix), range);
    return is_quiet || likely_unchanged(trail, source) ? RES_LIKELY : RES_GUESSED;
}

static ResGrade grade_of_interval(ResTrail *trail, const ResSource *source) {
    const ResDatum *datum = &source->datum;
    ResPosition newest = datum->position + 1;
    if (source->position < newest)
        return RES_PROVEN;
    ResPosition oldest = source->position - (source->kind != RES_SOURCE_EARLIER);
    /* The result of a call is its result, whichever way the call went. */
    if (source->kind == RES_SOURCE_SUMMARY && !res_trail_summary(trail, source->position) &&
        source->returned_at)
        oldest = source->returned_at - 1;
    int lwp = res_trail_lwp(trail, datum->position);
    ResGrade grade = grade_of_path(trail, lwp, newest, oldest);
    if (res_datum_is_memory(datum)) {
        if (res_ranges_overlap(res_suffix_shared(trail->suffix),
                               res_range(datum->where, datum->size)) ||
            (source->kind != RES_SOURCE_EARLIER && res_trail_lwp(trail, source->position) != lwp))
            return grade_of_sharing(trail, source, grade);
        if (grade == RES_PROVEN && !stores_are_proven(trail, lwp, newest, oldest))
            grade = RES_LIKELY;
    }
    return grade == RES_GUESSED && likely_unchanged(trail, source) ? RES_LIKELY : grade;
}

/* The strings of argv and the environment lie between these two. */
static bool is_startup_text(const ResCore *core, uint64_t address) {
    uint64_t random, program;
    return res_core_auxv(core, AT_RANDOM, &random) && res_core_auxv(core, AT_EXECFN, &program) &&
           address > random && address < program;
}

ResGrade res_trail_grade_of_input(ResTrail *trail, const ResSource *source) {
    ResCall call;
    return source->kind == RES_SOURCE_SUMMARY && res_trail_call_at(trail, source->position, &call)
               ? res_call_argument_grade(trail, &call, call.model->source)
               : RES_PROVEN;
}

ResGrade res_trail_grade(ResTrail *trail, const ResSource *source) {
    if (source->kind == RES_SOURCE_CONSTANT)
        return RES_PROVEN;
    /* The kernel put the arguments there, and programs seldom change them. */
    if (source->kind == RES_SOURCE_EARLIER && res_datum_is_memory(&source->datum) &&
        is_startup_text(trail->core, source->datum.where))
        return RES_LIKELY;
    ResGrade grade = MAX(grade_of_interval(trail, source), grade_of_choice(trail, source));
    /* Models say what a call may write, not what it did. */
    bool is_inferred = source->kind == RES_SOURCE_UNSEEN || source->kind == RES_SOURCE_SUMMARY ||
                       (source->kind == RES_SOURCE_SYSCALL && res_datum_is_memory(&source->datum));
    if (is_inferred)
        grade = MAX(grade, RES_LIKELY);
    return MAX(grade, res_trail_step_grade(trail, source->position));
}
