/* Why the process failed, or where any value came from, in the program's own names. */
#pragma once

#include "analysis/report.h"

/* The failure, its cause, the chain of links between them, and what outside input had to do with
 * it. */
void res_report_why(const ResReport *report, ResSuffix *suffix);
/* The same, as a new JSON object. */
json_t *res_why_json(ResSuffix *suffix);
/* The lines for the failure and its cause only.  Never JSON. */
void res_report_cause(const ResReport *report, ResSuffix *suffix);

/* A value at some position. */
typedef struct {
    const char *name; /* what the user called it */
    ResPosition position;
    int lwp;         /* the thread that is selected */
    ResRange memory; /* empty for a register */
    uint64_t mask;   /* for a bit-field, its bits in that memory; else 0 */
    bool is_signed;  /* of a bit-field */
    ResRegister slot;
    unsigned size;  /* of the register's low part, in bytes */
    unsigned frame; /* the register is as this frame has it, counting from the innermost */
} ResWhyValue;

/* Fails if the history does not reach the frame. */
bool res_report_why_value(const ResReport *report, ResSuffix *suffix, const ResWhyValue *value,
                          GError **error);

/* The positions that `failure` and `cause` name.  False if the history holds none. */
bool res_why_failure_position(ResSuffix *suffix, ResPosition *position);
bool res_why_cause_position(ResSuffix *suffix, ResPosition *position);

/* Whether the cause is more than a guess.  Adds the address of each link to @leads, the failure's
 * first. */
bool res_why_reaches_cause(ResSuffix *suffix, GArray *leads);
