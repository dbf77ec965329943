/* Questions about long stretches of code, answered without lifting them. */
#pragma once

#include "corefile/reader.h"

/* A short jump goes at most this far from its first byte, either way. */
enum { RES_X86_SHORT_REACH = 130 };

typedef struct {
    uint64_t source; /* of the opcode, which prefixes may precede */
    uint64_t target;
} ResJump;

/* Each appends to @jumps whatever in @code looks like a direct jump or branch to somewhere in
 * @wanted.  None is missed, but some are bytes from the middle of other instructions.  The first
 * leaves out those that stay within @code. */
void res_x86_scan_long_jumps(ResReader code, ResRange wanted, GArray *jumps);
void res_x86_scan_short_jumps(ResReader code, ResRange wanted, GArray *jumps);

/* Decodes @code from its first byte on, and sets @starts[i] where an instruction starts at byte i.
 * False if some bytes are no instruction. */
bool res_x86_mark_starts(ResReader code, bool *starts);

/* If @code is a whole procedure linkage table, the size of each stub; else 0. */
unsigned res_x86_stub_size(ResReader code);
