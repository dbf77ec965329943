/* What a call tree needs to know about each address, looked up once. */
#pragma once

#include "corefile/functions.h"
#include "ir/code.h"

typedef struct {
    uint64_t pc;
    const ResInstruction *instruction; /* or NULL */
    ResLine line;                      /* the file is NULL if there is none */
    const ResFunction *function;       /* the innermost, or NULL */
    const ResFunction *outermost;      /* the one that is not inlined, or NULL */
    uint64_t start;                    /* of the function, or of its cold part; or 0 */
    const char *import;                /* in a PLT stub, the name that it calls; else NULL */
    bool is_entry, is_loader, is_runtime;
    bool is_library; /* the runtime, a system header's function, or code without lines in a program
                        that has them */
    bool is_loop_head; /* for the caller to set: some jump goes back to it */
} ResSite;

typedef struct ResSites ResSites;

ResSites *res_sites_new(ResCode *code);
void res_sites_free(ResSites *sites);
ResSite *res_sites_at(ResSites *sites, uint64_t pc);

static inline bool res_same_line(const ResLine *a, const ResLine *b) {
    return a->line == b->line && (a->file == b->file || g_strcmp0(a->file, b->file) == 0);
}

/* Whether they are in one function, as far as can be told. */
static inline bool res_sites_share_function(const ResSite *a, const ResSite *b) {
    return a->outermost || b->outermost ? a->outermost == b->outermost : a->start == b->start;
}
