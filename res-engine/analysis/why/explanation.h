/* An answer to "why", as the files of this folder build it up.  All text is safe for a terminal. */
#pragma once

#include "analysis/why/why.h"
#include "corefile/variables.h"
#include "trail/subject.h"

typedef enum {
    KIND_VALUE, /* the question was about a value, not the failure */
    KIND_NONE,
    KIND_SENT_SIGNAL,
    KIND_DEADLOCK,
    KIND_RAISED_SIGNAL,
    KIND_NULL_POINTER,
    KIND_WILD_POINTER,
    KIND_TRUNCATED_POINTER,
    KIND_MISALIGNED,
    KIND_UNINITIALISED,
    KIND_READ_ONLY,
    KIND_SHRUNKEN_FILE,
    KIND_USE_AFTER_FREE,
    KIND_USE_AFTER_RETURN,
    KIND_DOUBLE_FREE,
    KIND_INVALID_FREE,
    KIND_HEAP_CORRUPTION,
    KIND_STACK_OVERFLOW, /* of an object on the stack; likewise the next two */
    KIND_HEAP_OVERFLOW,
    KIND_GLOBAL_OVERFLOW,
    KIND_CHECKED_OVERFLOW,
    KIND_SMASHED_RETURN,
    KIND_SMASHED_CANARY,
    KIND_RECURSION,
    KIND_OUT_OF_STACK,
    KIND_DIVISION,
    KIND_TRAP,
    KIND_ASSERTION,
    KIND_EXCEPTION,
    KIND_ABORT,
    KIND_MISSING_CODE,
    KIND_COUNT,
} Kind;

/* A place in the user's own code. */
typedef struct {
    uint64_t pc;
    const ResFunction *function; /* or NULL */
    ResLine line;                /* the file is NULL if there is none */
    bool has_position;
    ResPosition position;
    bool is_call; /* what is told of happened in a library or a system header that it called */
    const char *callee; /* if so, and that is a library, its name; untrusted, or NULL */
    const char *via;    /* the function of the user's that tail-called it; likewise */
} Site;

typedef struct {
    Site site;
    int lwp;
    ResGrade grade;
    char *what;  /* what the site's function did: "returned NULL" */
    char *value; /* or NULL */
} Link;

enum { MOST_LINKS = 10, NO_LINK = -1 };

typedef struct {
    char *source; /* "read", "argv[1]", "$HOME"; NULL if no input was found */
    char *what;
    ResGrade grade;
    bool is_count; /* only the number of arguments, which gives an attacker little */
} Input;

/* An access that ran out of the object that it was meant for. */
typedef struct {
    int hop; /* or RES_NO_CAUSE */
    Kind kind;
    char *object; /* or NULL */
    bool is_read;
} Overflow;

typedef struct {
    ResTrail trail;
    ResFailure failure;
    ResSubject subject;
    GArray *grades;       /* of ResGrade: for each hop, that of the trail up to it */
    ResGrade datum_grade; /* of the way to the subject's datum */
    Overflow overflow;

    Kind kind;
    char *diagnosis; /* what the history adds to the failure: "use after free"; or NULL */
    GArray *links;   /* of Link, newest first; the first is the failure, or the value asked about */
    int cause;       /* an index, or NO_LINK */
    char *lack;      /* why there is no cause, or NULL */
    Input input;
} Explanation;

/* explain.c */
void why_explain_failure(Explanation *why, ResSuffix *suffix);
bool why_explain_value(Explanation *why, ResSuffix *suffix, const ResWhyValue *value,
                       GError **error);
void why_deinit(Explanation *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, why_deinit)
/* Takes over @what.  The result is valid until the next call. */
Link *why_add_link(Explanation *why, Site site, ResGrade grade, char *what);
/* The worst grade of the steps older than @newest, back to @position, in the latter's thread. */
ResGrade why_grade_back_to(ResTrail *trail, ResPosition newest, ResPosition position);

static inline Link *why_link(const Explanation *why, int index) {
    return &g_array_index(why->links, Link, index);
}

static inline const ResHop *why_hop(const Explanation *why, int index) {
    return res_lineage_hop(&why->subject.lineage, (unsigned)index);
}

static inline int why_hop_count(const Explanation *why) {
    return (int)why->subject.lineage.hops->len;
}

static inline ResGrade why_hop_grade(const Explanation *why, int index) {
    return g_array_index(why->grades, ResGrade, index);
}

/* Whether the trail ends in a value that only an unseen thread can have written. */
static inline bool why_needs_writer(const Explanation *why) {
    return why_hop_count(why) && why_hop(why, why_hop_count(why) - 1)->source.needs_writer;
}

static inline bool why_is_frame_smashed(const Explanation *why) {
    return why->kind == KIND_SMASHED_RETURN || why->kind == KIND_SMASHED_CANARY;
}

/* site.c */
/* Valid until that layer is asked about another position. */
ResState why_state(ResTrail *trail, ResGrade layer, ResPosition position);
/* False, though @site is filled in, if @pc is not the user's code. */
bool why_site_of_code(ResTrail *trail, uint64_t pc, Site *site);
Site why_site_of_step(ResTrail *trail, ResPosition position);
/* The innermost frame of @state that is the user's. */
Site why_site_of_state(ResTrail *trail, const ResState *state);
/* What follows "called"; NULL if it called no library.  The caller frees it. */
char *why_callee_text(const Site *site);
bool why_sites_share_line(const Site *a, const Site *b);

/* words.c.  The caller frees each result.  A @grade is raised to that of the values shown. */
char *why_number_text(ResTrail *trail, const ResDatum *datum, ResRole role);
char *why_typed_text(ResTrail *trail, const ResDatum *datum, const ResType *type);
/* @name without the private members of C++'s containers; NULL if it is all a system header's. */
char *why_plain_name(const char *name);
/* The whole variable or pointee that holds @address, or NULL. */
char *why_name_object(ResTrail *trail, ResGrade layer, ResPosition position, uint64_t address);
/* NULL if @layer gives the memory of @datum no name at @position.  @type may be NULL. */
char *why_name_memory(ResTrail *trail, ResGrade layer, ResPosition position, const ResDatum *datum,
                      const ResType **type);
/* The variable or field, in the same function, that @datum is a copy of; or NULL. */
char *why_name_datum(ResTrail *trail, ResGrade layer, ResDatum datum, const ResType **type);
/* The best layer that knows all of @datum, or RES_GRADE_COUNT. */
ResGrade why_value_grade(ResTrail *trail, const ResDatum *datum);
/* "55 - 58", or NULL if it is no plain operation or no operand is known. */
char *why_operation_text(ResTrail *trail, const ResSource *source, ResGrade *grade);
/* "compared -3 with 5", or NULL. */
char *why_comparison_text(ResTrail *trail, const ResSource *comparison, ResGrade *grade);
/* "found the flag 0x200 clear in mode", or NULL if it is no test of one bit. */
char *why_flag_text(ResTrail *trail, const ResSource *comparison, ResGrade *grade);
/* The string at @address in the core, in quotes; NULL if there is none. */
char *why_quote_string(const ResCore *core, uint64_t address);
bool why_is_text(const ResDatum *datum);
bool why_takes_floats(const ResIrOp *op);
char *why_float_text(const ResDatum *datum);

/* question.c */
/* Sets the subject's datum. */
bool why_find_question(Explanation *why, const ResWhyValue *value, GError **error);
/* Adds the first link. */
void why_add_question(Explanation *why, const ResWhyValue *value);
/* Adds the store that set a bit-field, as the cause.  True if the subject's datum is then the value
 * that it stored. */
bool why_add_field(Explanation *why, const ResWhyValue *value);

/* headline.c: adds the first link, and sets the kind as far as the core shows it. */
void why_add_failure(Explanation *why);
/* assertion.c: the call of __assert_fail that ended a process which kept no message, or NULL. */
const ResInstruction *why_silent_assertion(Explanation *why);
char *why_assertion_text(ResTrail *trail, const ResInstruction *call);

/* exception.c: "std::runtime_error (\"no route\")", or NULL if none was being thrown. */
char *why_exception_text(ResCore *core, const ResRegisters *registers);

/* overflow.c */
/* If the value was read from outside an array, makes the lineage follow the index from there. */
void why_follow_stray_read(Explanation *why);
void why_find_overflow(Explanation *why);

/* chain.c: adds a link for each hop that says something, and sets the cause. */
void why_add_chain(Explanation *why);
/* suspects.c: each adds, as guesses, the places that could have done what the history lacks. */
void why_suspect_stores(Explanation *why, const ResSource *load, const char *name);
void why_suspect_frees(Explanation *why);

/* race.c: if another thread's write came at the wrong time, makes that the cause. */
void why_blame_race(Explanation *why);

/* ownership.c: for an invalid free, adds the test of a flag that could have prevented it. */
void why_add_ownership(Explanation *why);

/* texts.c */
/* Adds to @strings those that the registers of @frame lead to.  The core owns them. */
void why_collect_strings(const ResCore *core, const ResFrame *frame, GPtrArray *strings);
/* A few of @strings from index @first on, in quotes.  The caller frees it. */
char *why_strings_text(const GPtrArray *strings, unsigned first);
/* Adds links for the innermost frames without debug information that lead to some. */
void why_add_strings(Explanation *why);

/* halves.c: a valid address whose low half the failing pointer is, unless by chance; else 0. */
uint64_t why_find_whole_pointer(const ResCore *core, uint64_t pointer);

/* blocks.c: what is wrong with the heap, or with the pointer given to free; or NULL. */
char *why_heap_diagnosis(Explanation *why);

/* recursion.c: if the stack is filled by a recursion, adds its cycle. */
bool why_add_recursion(Explanation *why);

/* waits.c */
/* If nothing failed in the process, or a watchdog ended a deadlock, adds what each thread did. */
bool why_add_threads(Explanation *why);
/* For a place without a name, the nearest of its callers that has one; or NULL.  The caller frees
 * it. */
char *why_named_caller(ResTrail *trail, const ResThread *thread, const Site *site);
/* "was waiting in read".  The caller frees it. */
char *why_activity_text(ResTrail *trail, const ResThread *thread, const Site *site);

/* arguments.c: "argv[1]" or "$HOME" if that holds @address, else NULL.  The
 * caller frees it. */
char *why_argument_at(const ResCore *core, uint64_t address);
/* Likewise "argv[1]" if that pointer itself lies there. */
char *why_argument_slot_at(const ResCore *core, uint64_t address);
/* Each gives the address of the first copy, or 0. */
uint64_t why_find_bytes(const ResCore *core, ResRange range, const void *bytes, size_t size);
uint64_t why_find_in_arguments(const ResCore *core, const void *text, size_t size);
bool why_argument_count(const ResCore *core, uint64_t *count);

/* lookups.c: "$HOME" or "argv[1]" if @source is a call that parsed that, else NULL.  The caller
 * frees it. */
char *why_parsed_lookup(ResTrail *trail, const ResSource *source, ResGrade *grade);

/* input.c */
/* Whether @source is outside input; if so, fills @input but for its grade. */
bool why_source_is_input(ResTrail *trail, const ResSource *source, Input *input);
void why_find_input(Explanation *why);
void why_input_deinit(Input *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, why_input_deinit)

/* kinds.c */
const char *why_kind_name(Kind kind);
typedef struct {
    const char *level, *reason;
} Rating;
Rating why_rate(const Explanation *why);
/* "address", "length". */
const char *why_subject_name(ResSubjectKind kind);
