/* Where well-known functions of the C library put what they read or work out for their caller. */
#pragma once

#include "models/library.h"

/* For @bytes: the argument after @count has the size of one element. */
enum { RES_BYTES_FOLLOW_COUNT = 0 };

/* At each argument from @first to @last, @bytes for each that argument @count says. */
typedef struct {
    const char *names; /* with spaces between them */
    int first, last;
    uint8_t bytes;
    int8_t count; /* or RES_NO_ARGUMENT, for one */
} ResCallOutputs;

/* NULL if it is not listed.  @name may be NULL. */
const ResCallOutputs *res_call_outputs(const char *name);
