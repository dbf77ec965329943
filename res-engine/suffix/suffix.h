/* The result of synthesis: a path that ends in the core, and the facts needed to replay it.
 *
 * Position 0 is the core; position n is the state just before the step n steps back, and that step
 * is "step n".  Steps are grouped in segments.
 *
 * Values come in three layers, one for each grade, and each is replayed by itself.  A layer starts
 * with all registers and all but constant memory unknown.  At each position it takes its facts in
 * order; then it runs the step, if that is an instruction of the layer's grade or better, and
 * otherwise only moves the pc.  Nothing is forgotten unless an instruction or a fact says so: a
 * store to an unknown address changes nothing.  A value's grade is the best layer that knows it,
 * and never better than its step's.
 *
 * Segments of several threads may take turns.  Each thread has its own registers, and those at a
 * position are of the thread that takes the step there; at the core, of the one that was signalled.
 */
#pragma once

#include "ir/code.h"
#include "ir/memory.h"

typedef enum { RES_PROVEN, RES_LIKELY, RES_GUESSED, RES_GRADE_COUNT } ResGrade;
const char *res_grade_name(ResGrade grade);

typedef uint64_t ResPosition;

/* What a summary step stands for. */
typedef enum {
    RES_SUMMARY_NONE,     /* the segment is instructions */
    RES_SUMMARY_CALL,     /* a call, from the instruction to its return */
    RES_SUMMARY_UNWIND,   /* a call, up to a landing pad or a second return of setjmp */
    RES_SUMMARY_DEATH,    /* a call, up to the signal that it raised: abort, a failed assertion */
    RES_SUMMARY_BINDING,  /* a PLT jump, and lazy binding if there was any, up to the function */
    RES_SUMMARY_STRETCH,  /* part of one frame's run, with the calls that it made */
    RES_SUMMARY_SIGNAL,   /* one instruction, which layers do run, and then a signal's handling */
    RES_SUMMARY_FUNCTION, /* a function, from its entry to its return */
    RES_SUMMARY_COUNT,
} ResSummaryKind;
const char *res_summary_name(ResSummaryKind kind);

/* The entry of a function that a summary is known to pass through. */
typedef struct {
    uint64_t pc, sp, return_address;
} ResHiddenEntry;

typedef struct {
    int lwp;
    ResGrade grade;
    ResSummaryKind summary;
    ResPosition position;          /* of its oldest step */
    uint64_t steps;                /* 1 for a summary */
    uint64_t pc;                   /* of its oldest step */
    bool spliced;                  /* found by running forward */
    const ResHiddenEntry *entries; /* oldest first */
    size_t entry_count;
    /* In a whole life: the frames that its newest step enters, or if negative leaves, other than by
     * a call or a return.  A signal enters one, and a longjmp leaves any number. */
    int32_t frames;
    /* The suffix fills these in. */
    uint32_t thread;  /* counts the suffix's threads, from the one with the newest step */
    uint64_t next_pc; /* where its thread is after its newest step */
} ResSegment;

typedef enum {
    RES_FACT_REGISTER,         /* register @where has @bits, besides what is known of it */
    RES_FACT_SET_REGISTER,     /* register @where has @bits, in place of what was known */
    RES_FACT_MEMORY,           /* the @size bytes (1 to 8) at @where have @bits, besides */
    RES_FACT_SET_MEMORY,       /* the same, in place of what was known */
    RES_FACT_FORGET_REGISTERS, /* the @size registers from @where up are unknown */
    RES_FACT_FORGET_MEMORY,    /* the @size bytes at @where are unknown */
    RES_FACT_CORE_MEMORY,      /* they are as in the core, in place of what was known */
    /* Where threads take turns, the facts before this one are about the registers of the thread
     * that has just run, and those after it about the one that runs next. */
    RES_FACT_SWITCH,
    RES_FACT_ZERO_MEMORY, /* the @size bytes at @where are 0 */
    RES_FACT_DATA,        /* they are those of the suffix's data, from offset @bits.value on */
} ResFactKind;

typedef struct {
    ResPosition position;
    ResFactKind kind;
    uint64_t where, size;
    ResBits bits;
} ResFact;

/* Another path that fits the core, in place of steps @newest to @oldest. */
typedef struct {
    ResPosition newest, oldest;
    uint64_t pc;    /* what it has as step @newest */
    uint64_t steps; /* how many it has in their place; 0 if it was not seen to rejoin */
    double margin;  /* by how many bits the evidence favours the suffix's own path */
} ResAlternative;

/* Why the history begins where it does. */
typedef enum {
    RES_STOP_TIMEOUT,
    RES_STOP_STEPS,
    RES_STOP_MEMORY,
    RES_STOP_INTERRUPT,
    RES_STOP_CAUSE,     /* no limit was given, and the failing value's origin is inside */
    RES_STOP_OUTERMOST, /* main, or a thread's function, begins here */
    RES_STOP_UNKNOWN_CALLER,
    RES_STOP_MISSING_CODE,
    RES_STOP_CONTRADICTION, /* nothing that could come before fits the core */
    RES_STOP_START, /* the process began here.  Outside the proven layer, no memory is constant */
    RES_STOP_COUNT,
} ResStop;
/* The word for JSON, and a sentence for people. */
const char *res_stop_name(ResStop stop);
const char *res_stop_explanation(ResStop stop);

/* The outcomes of a run's branches, returns and indirect transfers, oldest first. */
typedef struct ResPath ResPath;
ResPath *res_path_new(void);
void res_path_free(ResPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResPath, res_path_free)
/* Notes that @to ran after @from.  Costs nothing where @from could go nowhere else. */
void res_path_add(ResPath *path, const ResInstruction *from, uint64_t to);
ResPath *res_path_copy(const ResPath *path);

/* With only @path set, it is at the oldest outcome. */
typedef struct {
    const ResPath *path;
    uint64_t branch, target_offset;
} ResPathReader;
/* Gives what ran after @from, which must be the run's next instruction.  False if the path ends. */
bool res_path_next(ResPathReader *reader, const ResInstruction *from, uint64_t *to);

/* How the emulation from the process's start went.  It is for the first report, and is not saved.
 */
typedef struct {
    GStrv files;   /* of this machine, that it read; NULL if nothing was run */
    GStrv missing; /* inputs that it took from the core's buffers; after a failure, all that it
                      missed */
    uint64_t differing_bytes;
    char *failure; /* NULL if it ended in the core, or was not tried */
} ResLifeNotes;

void res_life_notes_clear(ResLifeNotes *notes);

typedef struct ResSuffix ResSuffix;

/* Building.  @code must outlive the suffix, which copies everything else that it is given. */
ResSuffix *res_suffix_new(ResCode *code);
void res_suffix_free(ResSuffix *suffix);
/* Each reference is freed by itself. */
ResSuffix *res_suffix_ref(ResSuffix *suffix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResSuffix, res_suffix_free)

/* Segments are added newest first, and their position is filled in.  @path covers every step but
 * the segment's newest, which goes to its thread's next pc; it is NULL for a summary. */
void res_suffix_prepend(ResSuffix *suffix, const ResSegment *segment, const ResPath *path);
/* The same for the steps of @source after @from, up to @to; with @grade, unless that is
 * RES_GRADE_COUNT. */
void res_suffix_prepend_part(ResSuffix *suffix, const ResSuffix *source, ResPosition from,
                             ResPosition to, ResGrade grade);
/* For a whole life with the steps and the likely facts of @source, which has been checked: spares
 * the next check from replaying them again. */
void res_suffix_borrow_replay(ResSuffix *suffix, const ResSuffix *source);
/* What facts of the kind RES_FACT_DATA refer to. */
void res_suffix_set_data(ResSuffix *suffix, GBytes *data);
/* In any order of position; those of one position keep their order. */
void res_suffix_add_fact(ResSuffix *suffix, ResGrade layer, const ResFact *fact);
void res_suffix_add_alternative(ResSuffix *suffix, const ResAlternative *alternative);
/* Memory that others may write at any time.  It reads as unknown except at position 0. */
void res_suffix_set_shared(ResSuffix *suffix, const ResRanges *shared);
/* Afterwards, narrows that for all but the proven layer. */
void res_suffix_set_volatile(ResSuffix *suffix, const ResRanges *shared);
void res_suffix_set_stop(ResSuffix *suffix, ResStop stop);
/* Makes it a run that did not happen.  Its guessed layer starts with a copy of @memory, and it ends
 * at position @end; the steps after that only take each thread to the core.  No file holds one. */
void res_suffix_set_imagined(ResSuffix *suffix, ResMemory *memory, ResPosition end);

typedef struct {
    ResGrade layer;
    ResPosition position;
    bool in_memory;
    uint64_t where; /* an address, or a ResSlot: RES_SLOT_CONDITION or _TARGET for the path */
} ResConflict;

/* Ends building: replays every layer and drops the facts that add nothing, except those that
 * forget, since an older history may give them something to forget.  False, with the first
 * @conflict and no fact dropped, if a known bit contradicts the path, a fact or the core.  It may
 * be called again after more is added, but not while the suffix has a cursor. */
bool res_suffix_check(ResSuffix *suffix, ResConflict *conflict);

/* Makes unknown what stood in the way of the @conflict that the check has just found. */
void res_suffix_excuse(ResSuffix *suffix, const ResConflict *conflict);

/* The caller may fill them in, and the suffix frees them. */
ResLifeNotes *res_suffix_life_notes(ResSuffix *suffix);

/* Reading */
ResCode *res_suffix_code(const ResSuffix *suffix);
uint64_t res_suffix_steps(const ResSuffix *suffix);
bool res_suffix_replayed(const ResSuffix *suffix);
ResStop res_suffix_stop(const ResSuffix *suffix);
bool res_suffix_is_imagined(const ResSuffix *suffix);
/* The newest position that may be shown: 0, unless it is imagined. */
ResPosition res_suffix_end(const ResSuffix *suffix);
/* Newest first. */
size_t res_suffix_segment_count(const ResSuffix *suffix);
const ResSegment *res_suffix_segment(const ResSuffix *suffix, size_t index);
/* The one that holds step @position; NULL for position 0. */
const ResSegment *res_suffix_segment_at(const ResSuffix *suffix, ResPosition position);
const ResAlternative *res_suffix_alternatives(const ResSuffix *suffix, size_t *count);
/* Never NULL; empty for a summary. */
const ResPath *res_suffix_segment_path(const ResSuffix *suffix, size_t index);
/* Oldest first, once res_suffix_check has been called. */
const ResFact *res_suffix_facts(const ResSuffix *suffix, ResGrade layer, size_t *count);
const ResRanges *res_suffix_shared(const ResSuffix *suffix);
const ResRanges *res_suffix_volatile(const ResSuffix *suffix);

/* The threads that have steps. */
size_t res_suffix_thread_count(const ResSuffix *suffix);
int res_suffix_thread_lwp(const ResSuffix *suffix, size_t thread);
/* The newest step of thread @lwp that is older than @position; 0 if there is none. */
ResPosition res_suffix_step_before(const ResSuffix *suffix, int lwp, ResPosition position);
/* Its oldest step that is not older than @position; 0 if there is none.  Its registers at
 * @position are those just before that step, or else the core's. */
ResPosition res_suffix_step_from(const ResSuffix *suffix, int lwp, ResPosition position);
/* How many of its steps are not older than @position. */
uint64_t res_suffix_own_steps(const ResSuffix *suffix, int lwp, ResPosition position);
/* The position of its @count-th newest step, or else of its oldest. */
ResPosition res_suffix_own_step(const ResSuffix *suffix, int lwp, uint64_t count);
