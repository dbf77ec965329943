/* The kinds of failure: their names, and how much use each is to an attacker. */
#include "analysis/why/explanation.h"

typedef enum { NO_FAULT, ONLY_STOPS, WILD, CORRUPTS, UNSEEN } Danger;

static const struct {
    const char *name;
    Danger danger;
    const char *reason;
} kinds[KIND_COUNT] = {
    [KIND_VALUE] = {"value", NO_FAULT, NULL},
    [KIND_NONE] = {"none", NO_FAULT, "nothing failed"},
    [KIND_SENT_SIGNAL] = {"sent-signal", NO_FAULT, "the signal came from outside"},
    [KIND_DEADLOCK] = {"deadlock", ONLY_STOPS, "a deadlock only stops the process"},
    [KIND_RAISED_SIGNAL] = {"raised-signal", ONLY_STOPS, "the program stopped itself"},
    [KIND_NULL_POINTER] = {"null-pointer", ONLY_STOPS, "nothing can be mapped near address 0"},
    [KIND_WILD_POINTER] = {"wild-pointer", WILD, NULL},
    [KIND_TRUNCATED_POINTER] = {"truncated-pointer", WILD, NULL},
    [KIND_MISALIGNED] = {"misaligned-pointer", ONLY_STOPS, "the access only stops the process"},
    [KIND_UNINITIALISED] = {"uninitialised-variable", CORRUPTS,
                            "whatever ran before decides the value"},
    [KIND_READ_ONLY] = {"read-only-memory", WILD, NULL},
    [KIND_SHRUNKEN_FILE] = {"shrunken-file", ONLY_STOPS, "the access only stops the process"},
    [KIND_USE_AFTER_FREE] = {"use-after-free", CORRUPTS,
                             "whoever gets the freed block next decides what is read"},
    [KIND_USE_AFTER_RETURN] = {"use-after-return", CORRUPTS, "later calls decide what is read"},
    [KIND_DOUBLE_FREE] = {"double-free", CORRUPTS,
                          "a double free can make malloc hand out one block twice"},
    [KIND_INVALID_FREE] = {"invalid-free", CORRUPTS, "free can be made to take a forged block"},
    [KIND_HEAP_CORRUPTION] = {"heap-corruption", CORRUPTS, "malloc's own data was overwritten"},
    [KIND_STACK_OVERFLOW] = {"stack-buffer-overflow", WILD, NULL},
    [KIND_HEAP_OVERFLOW] = {"heap-buffer-overflow", WILD, NULL},
    [KIND_GLOBAL_OVERFLOW] = {"global-buffer-overflow", WILD, NULL},
    [KIND_CHECKED_OVERFLOW] = {"checked-buffer-overflow", ONLY_STOPS,
                               "glibc stopped the overflow before it happened"},
    [KIND_SMASHED_RETURN] = {"smashed-return-address", CORRUPTS,
                             "a return address was overwritten"},
    [KIND_SMASHED_CANARY] = {"smashed-canary", CORRUPTS, "a stack frame was overwritten"},
    [KIND_RECURSION] = {"runaway-recursion", ONLY_STOPS,
                        "running out of stack only stops the process"},
    [KIND_OUT_OF_STACK] = {"out-of-stack", WILD, NULL},
    [KIND_DIVISION] = {"division", ONLY_STOPS, "a failed division only stops the process"},
    [KIND_TRAP] = {"trap", ONLY_STOPS, "the instruction only stops the process"},
    [KIND_ASSERTION] = {"assertion", ONLY_STOPS, "the program stopped itself"},
    [KIND_EXCEPTION] = {"uncaught-exception", ONLY_STOPS, "the program stopped itself"},
    [KIND_ABORT] = {"abort", ONLY_STOPS, "the program stopped itself"},
    [KIND_MISSING_CODE] = {"missing-code", UNSEEN, "the instruction that faulted is missing"},
};

const char *why_kind_name(Kind kind) {
    return kinds[kind].name;
}

const char *why_subject_name(ResSubjectKind kind) {
    switch (kind) {
    case RES_SUBJECT_ADDRESS:
    case RES_SUBJECT_BLOCK: return "address";
    case RES_SUBJECT_TARGET: return "jump target";
    case RES_SUBJECT_LENGTH: return "length";
    default: return "value";
    }
}

static Rating rate_wild_access(const Explanation *why, bool is_steered) {
    if (why->failure.kind == RES_FAILURE_JUMP)
        return is_steered ? (Rating){"high", "outside input chooses what code runs"}
                          : (Rating){"medium", "a wrong value chooses what code runs"};
    if (why->overflow.hop != RES_NO_CAUSE)
        return is_steered ? (Rating){"high", "outside input was written past the end of an object"}
                          : (Rating){"medium", "memory past the end of an object was overwritten"};
    if (why->failure.writes)
        return is_steered ? (Rating){"high", "outside input chooses what memory is written"}
                          : (Rating){"medium", "a wrong value chooses what memory is written"};
    return is_steered ? (Rating){"medium", "outside input chooses what memory is read"}
                      : (Rating){"low", "it is a read, and no outside input is seen to steer it"};
}

Rating why_rate(const Explanation *why) {
    const Input *input = &why->input;
    bool is_steered = input->source && !input->is_count && input->grade != RES_GUESSED;
    const char *reason = kinds[why->kind].reason;
    switch (kinds[why->kind].danger) {
    case NO_FAULT: return (Rating){"none", reason};
    case ONLY_STOPS: return (Rating){"low", reason};
    case CORRUPTS: return (Rating){is_steered ? "high" : "medium", reason};
    case UNSEEN: return (Rating){"unknown", reason};
    default: return rate_wild_access(why, is_steered);
    }
}
