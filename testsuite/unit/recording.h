/* A long suffix with every grade and with summaries, made by running a program to its core. */
#pragma once

#include "suffix/suffix.h"
#include "testsuite/unit/fake_core.h"

/* Words of the program: it rarely touches the first, often the second, and never the third. */
enum { RARE_WORD = FAKE_DATA, BUSY_WORD = FAKE_DATA + 8, IDLE_WORD = FAKE_DATA + 16 };
/* It also writes all over this table. */
enum { TABLE = FAKE_DATA + 0xe00, TABLE_SIZE = 0x400 };

typedef struct {
    ResCore *core;
    ResCode *code;
    ResSuffix *suffix; /* not yet checked */
    GArray *pcs;       /* of uint64_t, by position */
    size_t code_size;
} Recording;

/* A round of the program's loop is about a dozen steps.  Facts follow each step that a layer does
 * not run, and forget all that it may have changed; elsewhere they only add to what is known. */
Recording recording_new(uint64_t rounds);
void recording_deinit(Recording *recording);
