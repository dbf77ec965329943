/* Whether a core is the hardware's fault. */
#pragma once

#include "analysis/report.h"
#include "search/search.h"

typedef enum { RES_VERDICT_HARDWARE, RES_VERDICT_CONSISTENT, RES_VERDICT_INCONCLUSIVE } ResVerdict;

typedef enum {
    /* Signs of hardware */
    RES_FINDING_MACHINE_CHECK,
    RES_FINDING_FILE,     /* code or read-only data differs from its file */
    RES_FINDING_FAULT,    /* the instruction could not have raised it */
    RES_FINDING_RESULT,   /* miscomputed, or a copy that does not agree */
    RES_FINDING_REGISTER, /* changed while it held a value */
    RES_FINDING_MEMORY,   /* the same */
    RES_FINDING_VALUE,    /* the failing value, which was spoilt at some earlier time */
    /* What backs a verdict, or stands in its way */
    RES_FINDING_NO_PATH,
    RES_FINDING_WITNESS,
    RES_FINDING_PATH,
    RES_FINDING_DOUBT,
} ResFindingKind;

typedef struct {
    ResFindingKind kind;
    char *what;                /* a sentence without its full stop, safe for a terminal */
    uint64_t pc, address;      /* 0 where they do not apply */
    const char *register_name; /* or NULL */
    uint64_t expected, found;  /* equal where they do not apply */
} ResFinding;

typedef struct {
    ResVerdict verdict;
    ResGrade grade;    /* unless it is inconclusive */
    GArray *evidence;  /* of ResFinding */
    bool is_cut_short; /* it is inconclusive for want of time */
} ResScreening;

/* Of @limits, only the seconds, .from_start and the progress callback count. */
ResScreening res_screen(ResCode *code, const ResSearchLimits *limits);
void res_screening_deinit(ResScreening *screening);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResScreening, res_screening_deinit)

const char *res_verdict_name(ResVerdict verdict);
void res_report_screening(const ResReport *report, ResCore *core, const ResScreening *screening);
