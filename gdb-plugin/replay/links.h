/* Where return addresses and frame pointers are saved.  Without them gdb cannot do bt, next or
 * finish, so they are shown whatever their grade. */
#pragma once

#include "entries.h"
#include "suffix/cursor.h"

typedef struct {
    uint64_t slot;
    ResBits word;
} Link;

/* Replaces @links, an array of Link, with those at the position of @guessed. */
void links_find(GArray *links, ResCore *core, ResCursor *guessed, const Entries *entries);
/* The one that holds @address, or NULL. */
const Link *links_at(const GArray *links, uint64_t address);
