/* The failure itself.  Its sentence carries no grade where it is shown, so it keeps to what the
 * core and the proven layer show. */

#include "analysis/place.h"
#include "analysis/why/explanation.h"
#include "corefile/text.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* An address this close to 0 is a field of a NULL pointer, or the struct around one. */
enum { NULL_PAGE = 4096 };

/* The variable or field that the failing value was taken from in the same function, or NULL. */
static char *name_subject(Explanation *why, const Site *site) {
    const ResSubject *subject = &why->subject;
    if (subject->kind == RES_SUBJECT_NONE || subject->is_inferred || site->is_call)
        return NULL;
    return why_name_datum(&why->trail, res_trail_step_grade(&why->trail, subject->position),
                          subject->datum, NULL);
}

static bool is_near_null(uint64_t address) {
    return address < NULL_PAGE || -address <= NULL_PAGE;
}

static void append_pointer(GString *text, Explanation *why, const char *name, uint64_t pointer) {
    ResDatum datum = {.size = sizeof pointer, .bits = res_bits_exact(pointer)};
    g_autofree char *value = why_number_text(&why->trail, &datum, RES_ROLE_ADDRESS);
    why->kind = is_near_null(pointer) ? KIND_NULL_POINTER : KIND_WILD_POINTER;
    g_string_append_printf(text, "through a %s pointer",
                           !pointer                ? "NULL"
                           : is_near_null(pointer) ? "near-NULL"
                                                   : "wild");
    if (name)
        g_string_append_printf(text, ", %s", name);
    if (pointer)
        g_string_append_printf(text, "%s%s", name ? " = " : ", ", value);
}

static void describe_access(GString *text, Explanation *why, const Site *site) {
    const ResFailure *failure = &why->failure;
    const ResMapping *mapping = res_core_mapping_at(why->trail.core, failure->address);
    const ResOpValues *values = &failure->values;
    g_string_append(text, failure->writes ? "wrote " : "read ");
    if (failure->alignment) {
        why->kind = KIND_MISALIGNED;
        g_string_append_printf(text, "a vector at 0x%" PRIx64 ", which is not aligned to %u bytes",
                               failure->address, failure->alignment);
    } else if (mapping && mapping->file && failure->signal == SIGBUS) {
        g_autofree char *file = res_escape(mapping->file);
        why->kind = KIND_SHRUNKEN_FILE;
        g_string_append_printf(text, "byte %" PRIu64 " of the mapped file %s",
                               mapping->file_offset + failure->address - mapping->range.start,
                               file);
    } else if (mapping && mapping->readable && failure->writes) {
        why->kind = KIND_READ_ONLY;
        g_string_append_printf(text, "to read-only memory at 0x%" PRIx64, failure->address);
    } else {
        /* A large displacement is itself the pointer, and the register an index. */
        bool has_base = values->op->code <= RES_IR_STORE && values->op->args[0] != RES_SLOT_NONE &&
                        !res_trail_is_mapped(&why->trail, values->args[0].value) &&
                        !res_trail_is_mapped(&why->trail, values->op->immediate);
        g_autofree char *name = has_base ? name_subject(why, site) : NULL;
        append_pointer(text, why, name, has_base ? values->args[0].value : failure->address);
    }
}

/* A call or a tail call leaves a return address at the stack pointer; a return leaves its target
 * just below. */
static bool seems_returned(Explanation *why) {
    ResTrail *trail = &why->trail;
    uint64_t sp = why->failure.registers.slots[RES_RSP].value, word;
    const ResInstruction *refused = res_code_at(trail->code, why->failure.registers.pc);
    if (why->failure.address != why->failure.registers.pc)
        return refused && refused->control == RES_CONTROL_RETURN;
    return res_core_read_word(trail->core, sp, &word) && !res_flow_call_before(trail->flow, word) &&
           res_core_read_word(trail->core, sp - sizeof word, &word) && word == why->failure.address;
}

static void describe_jump(GString *text, Explanation *why, const Site *site) {
    const ResSubject *subject = &why->subject;
    const ResInstruction *transfer =
        subject->in_history && res_trail_step_grade(&why->trail, subject->position) != RES_GUESSED
            ? res_trail_instruction(&why->trail, subject->position)
            : NULL;
    if (transfer ? transfer->control == RES_CONTROL_RETURN : seems_returned(why)) {
        ResDatum datum = {.size = sizeof(uint64_t), .bits = res_bits_exact(why->failure.address)};
        g_autofree char *value = why_number_text(&why->trail, &datum, RES_ROLE_ADDRESS);
        why->kind = KIND_SMASHED_RETURN;
        g_string_append_printf(text, "returned through a smashed return address, %s", value);
        return;
    }
    g_string_append(text,
                    transfer && transfer->control == RES_CONTROL_CALL ? "called " : "jumped ");
    g_autofree char *name = transfer ? name_subject(why, site) : NULL;
    append_pointer(text, why, name, why->failure.address);
}

static void describe_division(GString *text, Explanation *why, const Site *site) {
    ResSource failed = {.values = why->failure.values};
    ResDatum dividend = res_source_operand(&failed, 1), divisor = res_source_operand(&failed, 2);
    g_autofree char *name = divisor.bits.value ? NULL : name_subject(why, site);
    why->kind = KIND_DIVISION;
    g_string_append_printf(text, "divided %" PRId64 " by %" PRId64, res_datum_signed(&dividend),
                           res_datum_signed(&divisor));
    if (divisor.bits.value)
        g_string_append(text, ", which overflows");
    else if (name)
        g_string_append_printf(text, ", the value of %s", name);
}

static void describe_assertion(GString *text, Explanation *why, const char *message) {
    const char *start = strstr(message, "Assertion `") + strlen("Assertion `");
    const char *end = g_strrstr(start, "' failed");
    g_string_append_printf(text, "failed the assertion `%.*s`",
                           (int)(end ? (size_t)(end - start) : strlen(start)), start);
    why->kind = KIND_ASSERTION;
}

static bool is_throwing(const Site *site) {
    return !site->callee || !g_str_equal(site->callee, "abort");
}

static void describe_abort(GString *text, Explanation *why, const Site *site) {
    static const Kind kinds[] = {[RES_ABORT_SILENT] = KIND_ABORT,
                                 [RES_ABORT_CANARY] = KIND_SMASHED_CANARY,
                                 [RES_ABORT_FORTIFY] = KIND_CHECKED_OVERFLOW,
                                 [RES_ABORT_DOUBLE_FREE] = KIND_DOUBLE_FREE,
                                 [RES_ABORT_INVALID_FREE] = KIND_INVALID_FREE,
                                 [RES_ABORT_HEAP] = KIND_HEAP_CORRUPTION,
                                 [RES_ABORT_OTHER] = KIND_ABORT};
    const ResFailure *failure = &why->failure;
    g_autofree char *message = res_escape(failure->message);
    g_autofree char *callee = site->callee ? res_abbreviate(res_symbol_text(site->callee)) : NULL;
    g_autofree char *exception = failure->abort == RES_ABORT_SILENT && is_throwing(site)
                                     ? why_exception_text(why->trail.core, &failure->registers)
                                     : NULL;
    const ResInstruction *assertion = why_silent_assertion(why);
    why->kind = exception ? KIND_EXCEPTION : kinds[failure->abort];
    if (exception) {
        bool is_throw = !callee || strstr(callee, "throw");
        g_string_append_printf(text,
                               is_throw ? "threw %s, which nothing caught"
                                        : "was stopped by the uncaught exception %s",
                               exception);
    } else if (failure->abort == RES_ABORT_ASSERTION) {
        describe_assertion(text, why, message);
    } else if (assertion) {
        g_autofree char *failed = why_assertion_text(&why->trail, assertion);
        why->kind = KIND_ASSERTION;
        g_string_append(text, failed);
    } else if (failure->abort == RES_ABORT_CANARY) {
        g_string_append(text, "found its stack canary smashed");
    } else {
        g_autofree char *way = why_callee_text(site);
        if (callee && !g_str_equal(callee, "abort"))
            g_string_append_printf(text, "called %s, which ", way);
        g_string_append_printf(text, *message ? "aborted: %s" : "aborted", message);
    }
}

static void describe_signal(GString *text, Explanation *why, const Site *site) {
    const ResProcess *process = res_core_process(why->trail.core);
    g_autofree char *activity =
        why_activity_text(&why->trail, res_core_thread(why->trail.core, 0), site);
    g_string_append(text, activity);
    why->kind = process->signal ? KIND_SENT_SIGNAL : KIND_NONE;
    bool has_sender = process->has_siginfo &&
                      (process->signal_code == SI_USER || process->signal_code == SI_TKILL ||
                       process->signal_code == SI_QUEUE);
    if (!process->signal)
        g_string_append(text, " when the core was dumped");
    else if (has_sender && process->sender_pid)
        g_string_append_printf(text, " when process %d sent the signal", process->sender_pid);
    else
        g_string_append(text, " when the signal came from outside");
}

static void describe_trap(GString *text, Explanation *why) {
    size_t available;
    if (res_core_bytes(why->trail.core, why->failure.registers.pc, &available)) {
        why->kind = KIND_TRAP;
        g_string_append(text, "ran an instruction that the CPU refused");
        return;
    }
    const ResProcess *process = res_core_process(why->trail.core);
    why->kind = KIND_MISSING_CODE;
    g_string_append(text, "faulted");
    if (process->has_siginfo && process->signal_code > 0 && process->signal_code != SI_KERNEL &&
        (process->signal == SIGSEGV || process->signal == SIGBUS))
        g_string_append_printf(text, " on the address 0x%" PRIx64, process->fault_address);
    g_string_append(text, ", in code that is missing");
}

static void describe(GString *text, Explanation *why, const Site *site) {
    ResFailureKind kind = why->failure.kind;
    g_autofree char *callee = why_callee_text(site);
    if (callee && kind >= RES_FAILURE_ACCESS && kind != RES_FAILURE_ABORT)
        g_string_append_printf(text, "called %s, which ", callee);
    switch (kind) {
    case RES_FAILURE_ACCESS: describe_access(text, why, site); break;
    case RES_FAILURE_JUMP: describe_jump(text, why, site); break;
    case RES_FAILURE_DIVISION: describe_division(text, why, site); break;
    case RES_FAILURE_ABORT: describe_abort(text, why, site); break;
    case RES_FAILURE_STACK:
        why->kind = KIND_OUT_OF_STACK;
        g_string_append(text, "ran out of stack");
        break;
    case RES_FAILURE_TRAP: describe_trap(text, why); break;
    case RES_FAILURE_RAISED:
        why->kind = KIND_RAISED_SIGNAL;
        g_string_append(text, "raised the signal itself");
        break;
    default: describe_signal(text, why, site);
    }
}

void why_add_failure(Explanation *why) {
    ResTrail *trail = &why->trail;
    const ResSubject *subject = &why->subject;
    Site site = why_site_of_state(
        trail, &(ResState){.core = trail->core, .registers = &why->failure.registers});
    /* In a stripped static program, nothing else tells the user's code from the library's. */
    const ResInstruction *assertion = site.is_call ? NULL : why_silent_assertion(why);
    if (assertion)
        why_site_of_code(trail, assertion->address, &site);
    ResGrade grade = RES_PROVEN;
    if (subject->in_history && why->failure.kind == RES_FAILURE_JUMP &&
        res_trail_step_grade(trail, subject->position) != RES_GUESSED) {
        site = why_site_of_step(trail, subject->position);
        grade = res_trail_step_grade(trail, subject->position);
    } else if (why->failure.kind == RES_FAILURE_JUMP &&
               why->failure.address == why->failure.registers.pc) {
        grade = RES_LIKELY;
    }
    site.has_position = subject->in_history;
    site.position = subject->position;
    GString *text = g_string_new(NULL);
    describe(text, why, &site);
    if (why->failure.handled)
        g_string_append(text, "; a signal handler then ended the process");
    why_add_link(why, site, grade, g_string_free(text, FALSE));
}
