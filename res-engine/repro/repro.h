/* Execution synthesis: searches for the inputs and the schedule that end in a crash.
 *
 * It only emulates.  What the program writes or sends goes nowhere. */
#pragma once

#include "repro/stage.h"

typedef struct ResReplica ResReplica;

typedef struct {
    ResStage *stage;
    ResReplica *found;  /* a rehearsal that fails alike; or NULL */
    unsigned signalled; /* the thread that takes the signal */
    bool is_unchanged;  /* it has the inputs that the search began with */
    uint64_t arrivals;  /* that its playback must count, each at a breakpoint */
    bool needs_luck;    /* with other random bytes it does not fail alike */
    bool was_blocked;   /* a run with those inputs met something that RES cannot emulate */
    char *first_ending; /* of a run with those inputs; NULL if there was none */

    /* Without a run that fails alike: */
    bool is_exhausted; /* nothing was left to try */
    uint64_t nearest;  /* the instruction nearest to the failure that ran; or 0 */
    uint32_t nearness; /* in instructions */
    char *nearest_ending;
    GPtrArray *obstacles; /* sentences */
} ResReproduction;

/* With @earlier, which has found a run of another build, it begins from that one's strings. */
void res_reproduction_init(ResReproduction *reproduction, const ResCrash *crash,
                           const ResReproOptions *options, const ResReproduction *earlier);
void res_reproduction_deinit(ResReproduction *reproduction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResReproduction, res_reproduction_deinit)

/* plan.c */
/* Whether @folder has been written by res_plan_write. */
bool res_plan_exists(const char *folder);
/* Writes the inputs and the playback of a run that was found, into the folder of its options. */
bool res_plan_write(const ResReproduction *reproduction, GError **error);

typedef struct {
    ResInputKind kind;
    const char *name; /* of a file */
    unsigned number;  /* of a string, among those of its kind */
    ResContent content;
} ResPlannedInput;

/* As ResPlannedInput: every string, and whatever else the run that was found used. */
GArray *res_plan_inputs(const ResReproduction *reproduction);
/* How many stints the playback enforces. */
unsigned res_plan_stints(const ResReproduction *reproduction);
/* The files outside its folder that the run read, but for its libraries.  The caller frees them. */
GStrv res_plan_outside_files(const ResReproduction *reproduction);
/* The same for those that it wrote or removed. */
GStrv res_plan_outside_writes(const ResReproduction *reproduction);
bool res_plan_pipes_stdin(const ResReproduction *reproduction);
bool res_plan_reads_clock(const ResReproduction *reproduction);

/* transplant.c.  A core like @core, with the program at @path as it would have been loaded in its
 * place.  It is good for emulating from the start, and for nothing else. */
ResCore *res_core_transplant(ResCore *core, const char *path, GError **error);
