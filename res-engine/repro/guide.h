/* How far an instruction is from the failure, in instructions of the program's own code.
 *
 * The goals are the stacks of the crash.  On the way lie intermediate goals: the stores that may
 * give the globals, which the last branches read, the values that the core has. */
#pragma once

#include "repro/crash.h"
#include "suffix/suffix.h"

/* The threads of a hang beyond these guide nothing. */
enum { RES_MOST_GOALS = 4 };

#define RES_UNREACHABLE (UINT32_C(1) << 24)

typedef struct ResGuide ResGuide;

/* @crash must outlive the result. */
ResGuide *res_guide_new(const ResCrash *crash);
void res_guide_free(ResGuide *guide);

/* Takes the steps of @suffix that are not guessed as further intermediate goals. */
void res_guide_add_suffix(ResGuide *guide, ResSuffix *suffix);
bool res_guide_is_in_suffix(const ResGuide *guide, uint64_t pc);

/* Where the branch at @pc went the time numbered @time in the suffix; or 0. */
uint64_t res_guide_outcome(const ResGuide *guide, uint64_t pc, uint32_t time);

/* To one @goal from @pc, if that is in a function of its stack. */
uint32_t res_guide_nearness(ResGuide *guide, unsigned goal, uint64_t pc);
/* To the nearest goal from @pcs[0], whose return addresses follow it. */
uint32_t res_guide_distance(ResGuide *guide, const uint64_t *pcs, size_t count);
/* Whether @other leads to an intermediate goal that @taken misses. */
bool res_guide_favours(ResGuide *guide, uint64_t taken, uint64_t other);

typedef struct {
    uint64_t address;
    unsigned size;
    bool is_constant;
    uint64_t value;
} ResGlobalStore;

/* False unless @instruction stores to a fixed address. */
bool res_find_global_store(const ResInstruction *instruction, ResGlobalStore *store);
