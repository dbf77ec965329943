/* One run of a scenario: an emulated process with threads, whose inputs can be followed.
 *
 * Threads take turns, called stints.  One that would sleep stops just before its system call, and
 * makes the call once it would not.  So the kernel's queues never hold a thread, and the playback
 * can do exactly the same. */
#pragma once

#include "forward/guest.h"
#include "repro/repro.h"
#include "repro/shadow.h"
#include "x86/abi.h"

enum { RES_MOST_ACTORS = 64, RES_MOST_CHANCES = 1 << 15 };

typedef struct {
    uint64_t sp, return_address;
} ResActorCall;

typedef enum { RES_ACTOR_READY, RES_ACTOR_WAITS, RES_ACTOR_GONE } ResActorState;

#define RES_NEVER UINT64_MAX

/* A thread.  While it runs, its registers and signal state are the guest's. */
typedef struct {
    ResActorState state;
    uint64_t futex, deadline; /* what ends its wait: a change of that word, or the time */
    uint32_t futex_value;
    bool awaits_descriptor; /* or that its system call would no longer block */
    uint64_t call, arguments[RES_ABI_ARGUMENT_COUNT];
    uint64_t tid_address;
    unsigned cuts; /* times that it lost its turn for going on too long */
    bool is_parked;
    bool is_exiting; /* it has once put off the end of the process */
    RES_VECTOR(ResActorCall) calls;
    ResRegisters registers;
    ResNodeId slots[RES_REGISTER_COUNT];
    ResX87 x87;
    ResSignalStack signal_stack;
    uint64_t blocked;
    uint64_t pending;  /* the signals that were sent to it alone */
    uint64_t awaited;  /* those that would end its sigwait */
    bool is_suspended; /* in sigsuspend */
    uint64_t blocked_before;
} ResActor;

/* Whether it waits for a futex, and that has changed. */
static inline bool res_actor_is_woken(const ResActor *actor, ResMemory *memory) {
    return actor->futex &&
           res_memory_load(memory, actor->futex, sizeof(uint32_t)).value != actor->futex_value;
}

typedef enum {
    RES_UNTIL_FAILURE,
    RES_UNTIL_ARRIVAL,
    RES_UNTIL_WAIT,
    RES_UNTIL_SPAWN,
    RES_UNTIL_EXIT
} ResStintEnd;

typedef struct {
    unsigned thread;
    ResStintEnd end;
    uint64_t pc;       /* where it ended */
    uint64_t arrivals; /* there, if the run was a rehearsal */
} ResStint;

/* A moment at which other threads could have run. */
typedef struct {
    uint64_t site;
    uint64_t others; /* a bit for each */
    bool preempts;
    bool is_near; /* to one of the core's stacks */
} ResChance;

typedef struct {
    uint32_t input;
    ResFile *file;   /* NULL if it does not exist */
    ResRange buffer; /* of the first read */
    bool wants_more; /* the program came to its end, or asked for its size */
} ResInputUse;

typedef enum {
    RES_ENDING_NONE,
    RES_ENDING_PAUSE,
    RES_ENDING_SIGNAL,
    RES_ENDING_HANG,
    RES_ENDING_EXIT,
    RES_ENDING_TROUBLE, /* the guest says which */
    RES_ENDING_LIMIT,
} ResEnding;

/* In nanoseconds.  Both are 0 unless it is set. */
typedef struct {
    uint64_t due, interval;
} ResAlarm;

typedef enum { RES_PAUSE_NEVER, RES_PAUSE_AT_ENTRY, RES_PAUSE_AT_CHOICE } ResPause;

struct ResReplica {
    ResStage *stage;
    ResGuest *guest;
    ResScenario *scenario;
    ResPause pause; /* a choice is the first use of an input, or the first new thread */
    ResEnding ending;
    const ResInstruction *last_transfer;
    int exit_status;
    uint64_t steps, first_step; /* the latter is where the scenario took over */
    uint64_t slept;             /* in nanoseconds */
    uint8_t noise;              /* which changes every random byte */
    ResAlarm alarm;
    bool read_clock, ignores_time;

    RES_VECTOR(ResActor) actors;
    unsigned current, cuts;
    RES_VECTOR(ResStint) stints; /* the last is still going */
    uint64_t stint_start;
    RES_VECTOR(ResChance) chances;
    uint32_t next_detour;
    uint64_t thread_start;       /* the first function that a new thread calls */
    const ResReplica *rehearsed; /* or NULL: a run of the same scenario, whose arrivals it counts */
    uint64_t arrivals, most_arrivals; /* in all its stints */
    GHashTable *accesses;             /* if it looks for races: by word, who touched it */
    uint32_t watched;                 /* accesses so far */
    GHashTable *racing;               /* the instructions that race */

    RES_VECTOR(ResInputUse) uses;
    GPtrArray *outputs; /* the files that it made, changed or removed; a folder ends in a slash */
    char *missed;       /* the latest absolute name that its own code failed to open; or NULL */

    ResShadow *shadow; /* or NULL */
    /* Unless NULL, called before a branch that has just become the shadow's latest decision. */
    void (*steer)(void *helm, ResReplica *replica, const ResInstruction *branch);
    void *helm;
    GHashTable *branch_counts; /* by pc, if it is steered */
    ResPermissions untainted;  /* under which the machine halts before it touches an input */
    uint64_t tainted_registers;
    uint32_t shadow_steps;
    unsigned careful_steps; /* to take one at a time */
    GHashTable *distances;  /* by site and way */

    uint32_t nearness[RES_MOST_GOALS]; /* the least that it reached */
    uint64_t nearest;                  /* the pc at which it did so for the first goal */
    uint32_t number, new_legs, new_own_legs, suffix_legs;
    uint64_t footprint; /* equal for runs that pass the same legs of the program's own */
};

/* At the process's first instruction.  It tells a new @stage of stdin and the strings. */
ResReplica *res_replica_new(ResStage *stage);
/* Goes on with @scenario from @base, which has paused. */
ResReplica *res_replica_fork(ResReplica *base, ResScenario *scenario, bool follows_inputs);
void res_replica_free(ResReplica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResReplica, res_replica_free)

/* Until it has an ending. */
void res_replica_run(ResReplica *replica);

/* verdict.c */
/* Whether it ended in the stage's crash.  For a hang, @signalled is set to the thread that stands
 * for the crash's first; it may be NULL. */
bool res_replica_fails_alike(ResReplica *replica, unsigned *signalled);
/* "it exited with status 0".  The caller frees it. */
char *res_replica_describe_ending(ResReplica *replica);

/* likeness.c */
enum { RES_COMPARED_WORDS = 1 << 16 };

typedef struct {
    uint32_t differing; /* words */
    uint64_t print;     /* which stands for the set of those */
    bool is_new;        /* a word agrees for the first time */
} ResLikeness;

/* Holds the program's globals against the core's.  @has_agreed has RES_COMPARED_WORDS flags, which
 * last from run to run. */
ResLikeness res_replica_compare_globals(ResReplica *replica, bool *has_agreed);
/* About how many words of its heap and its strings differ from the core's. */
uint64_t res_replica_difference(ResReplica *replica);

/* The rest is for its parts. */

enum { RES_MOST_SHADOW_STEPS = 1 << 19 };

/* Whether inputs that it reads now are followed. */
static inline bool res_replica_follows(const ResReplica *replica) {
    return replica->shadow && replica->shadow_steps < RES_MOST_SHADOW_STEPS;
}

static inline ResActor *res_replica_actor(const ResReplica *replica) {
    return &replica->actors.items[replica->current];
}

/* Stands for @pc and the running thread's innermost calls. */
uint64_t res_replica_site(const ResReplica *replica, uint64_t pc);
/* To the crash from @pc, with the running thread's calls. */
uint32_t res_replica_distance(ResReplica *replica, uint64_t site, uint64_t pc);
/* Steps over the system call at the pc, which gives @result. */
void res_replica_return(ResReplica *replica, int64_t result);

/* strings.c */
void res_replica_add_strings(ResReplica *replica);
void res_replica_write_strings(ResReplica *replica);

/* taint.c */
/* @range has the bytes of @input from @offset on. */
void res_replica_taint(ResReplica *replica, uint32_t input, uint64_t offset, ResRange range);
/* After a system call on an input that exists, which gave @result. */
void res_replica_follow_call(ResReplica *replica, ResInputUse *use, uint64_t number,
                             const uint64_t *arguments, uint64_t result);

/* feed.c */
void res_replica_find_inputs(ResReplica *replica);
/* Makes any system call that the guest knows, with the scenario's inputs. */
void res_replica_feed(ResReplica *replica, uint64_t number, const uint64_t *arguments);

/* outside.c */
/* The run has asked for @name, which lies outside its folder. */
void res_replica_use_outside(ResReplica *replica, const char *name, int flags, bool opens);
/* The same for one inside. */
void res_stage_note_name(ResStage *stage, const char *name);
/* Makes the strings that lead to files outside name ones inside.  False if there are none. */
bool res_stage_bring_inside(ResStage *stage);

/* self.c.  False unless @name is a file of /proc that it makes up. */
bool res_replica_describe_itself(ResReplica *replica, const char *name);

/* clock.c */
/* Nanoseconds since the start. */
static inline uint64_t res_replica_now(const ResReplica *replica) {
    return replica->steps + replica->slept;
}
/* When the timespec at @address runs out: on @clock, or from now if that is negative. */
uint64_t res_replica_deadline(ResReplica *replica, uint64_t address, int clock);
/* False unless it is one that reads a clock. */
bool res_replica_read_clock(ResReplica *replica, uint64_t number, const uint64_t *arguments,
                            int64_t *result);
void res_replica_call_vdso(ResReplica *replica);

/* actors.c.  False unless it is about threads or waiting. */
bool res_replica_thread_call(ResReplica *replica, uint64_t number, const uint64_t *arguments);

/* interruptions.c */
/* False unless the system call is about signals, and is now made. */
bool res_replica_signal_call(ResReplica *replica, uint64_t number, const uint64_t *arguments);
/* Whether a signal would end the wait of a @thread. */
bool res_replica_is_signalled(const ResReplica *replica, unsigned thread);
/* Sends SIGALRM if it is due before any of the threads that are @timed would wake. */
bool res_replica_ring_alarm(ResReplica *replica, uint64_t timed);
/* The running thread has just got its turn, and handles what was sent to it meanwhile. */
void res_replica_take_signals(ResReplica *replica);

/* stints.c */
/* The first time ends the stint.  When the thread runs again, its system call gives @result. */
void res_replica_wait_until(ResReplica *replica, uint64_t deadline, int64_t result);
/* The running thread cannot go on, or has just made another. */
void res_replica_end_stint(ResReplica *replica, ResStintEnd end);
/* The others get one more turn before the process ends.  Returns whether one runs now. */
bool res_replica_put_off_exit(ResReplica *replica);
/* Called before each instruction that may be a point.  Returns whether another thread runs now. */
bool res_replica_pass_point(ResReplica *replica);
/* The steps that the running thread has left; if none, another runs now. */
uint64_t res_replica_allowance(ResReplica *replica);

/* races.c */
void res_replica_seek_races(ResReplica *replica);
bool res_replica_note_access(void *context, const ResInstruction *by, ResRange range, bool writes);
