/* Chooses what to show of a tree in a number of rows: most detail nearest to one position. */
#pragma once

#include "analysis/source.h"
#include "analysis/tree/tree.h"

typedef struct {
    ResNode node;
    unsigned depth;
    bool is_open;     /* the rows below show what is in it */
    bool is_folded;   /* more rows could */
    bool lacks_start; /* it is open, but its first rows are left out */
    uint32_t round;   /* that an open loop shows; 0 for the test before the first */
} ResOutlineRow;

typedef struct {
    ResPosition focus;
    uint64_t rows;
    uint64_t newer_rows; /* how many of them may come after the focus */
} ResOutlineLimits;

/* The rows, oldest first.  @oldest is set to the step that they account for all steps since. */
GArray *res_outline(const ResTree *tree, ResSources *sources, ResOutlineLimits limits,
                    ResPosition *oldest);
