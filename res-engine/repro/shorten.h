/* Takes out of an input what it can do without. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* Whether @bytes will do.  It takes what that cost off the budget. */
    bool (*suffices)(void *context, GBytes *bytes, int64_t *budget);
    void *context;
    int64_t budget; /* nothing more is tried once it is negative */
} ResShortener;

/* The last bytes that sufficed, or else @bytes.  The caller frees them. */
GBytes *res_shorten(GBytes *bytes, ResShortener shortener);
