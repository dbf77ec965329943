/* The program's variables at one moment, and its own names for memory.
 *
 *     g_autoptr(ResScope) scope = res_scope_new(&state);
 *     g_auto(ResName) name = {0};
 *     if (res_scope_name(scope, res_range(address, 8), &name))
 *         printf("%s, in %s\n", name.text, name.object);    // order->items[3].price, in *order
 *
 * Names come from debug information; failing that, from ELF symbols.  They are safe to print.  A
 * name rests on the registers and pointers of the state, so its grade is that of the state. */
#pragma once

#include "corefile/functions.h"
#include "corefile/state.h"

typedef struct ResScope ResScope;

/* Copies @state, and reads through it only when asked something. */
ResScope *res_scope_new(const ResState *state);
void res_scope_free(ResScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResScope, res_scope_free)

/* Names */

typedef enum {
    RES_STORAGE_GLOBAL,  /* also static and thread-local */
    RES_STORAGE_LOCAL,   /* in a live frame */
    RES_STORAGE_POINTEE, /* one object that a pointer leads to; more of them may follow it */
    /* A pointer leads to the start of what looks like a block from glibc's malloc.  The extent is
     * what the block's header says, which may be up to 23 bytes more than was asked for. */
    RES_STORAGE_HEAP,
} ResStorage;

typedef struct {
    char *text;          /* "order->items[3].price", "line[0..7]", or "table+0x10" without a type */
    ResRange range;      /* the bytes that it stands for */
    const ResType *type; /* of those, or of each element of a slice; NULL if there is none */

    char *object;    /* the whole variable or pointee that holds them: "*order", "line" */
    ResRange extent; /* of that */
    ResStorage storage;
    const ResFunction *function; /* whose local variable the name begins with, or NULL */
} ResName;

void res_name_deinit(ResName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResName, res_name_deinit)

/* Names the member that holds the first byte of @range, or the elements of an array that @range
 * covers from there.  The rest of @range, if any, begins at name->range.end.  Pointers are followed
 * a few links deep, from the variables of the innermost frames first and from globals last. */
bool res_scope_name(ResScope *scope, ResRange range, ResName *name);
/* The same, for globals and locals only.  It never searches, and so is always quick. */
bool res_scope_name_variable(ResScope *scope, ResRange range, ResName *name);

/* Frames, counted from the innermost.  Inlined functions do not have their own. */

typedef struct {
    uint64_t pc;  /* in a caller, an address inside its call */
    uint64_t cfa; /* just above its return address */
} ResScopeFrame;

bool res_scope_frame(ResScope *scope, size_t index, ResScopeFrame *frame);
/* The one whose part of the stack holds @address; for the innermost, that includes the red zone. */
bool res_scope_frame_holding(ResScope *scope, uint64_t address, ResScopeFrame *frame);

/* Variables */

typedef enum {
    RES_LOCATION_NONE,    /* optimised out, or split into pieces */
    RES_LOCATION_UNKNOWN, /* the state does not show where it is, or what it is computed from */
    RES_LOCATION_MEMORY,
    RES_LOCATION_REGISTER,
    RES_LOCATION_COMPUTED,
} ResLocationKind;

typedef struct {
    ResLocationKind kind;
    uint64_t where; /* an address, or a ResRegister */
    ResBits bits;   /* its value, if that takes at most 8 bytes */
} ResLocation;

/* The local variables in scope at @pc, innermost first, ended by NULL.  They belong to the core. */
const ResVariable *const *res_core_locals_at(ResCore *core, uint64_t pc);
/* Where @variable, a local of frame @index, is. */
ResLocation res_scope_locate(ResScope *scope, size_t index, const ResVariable *variable);
/* The innermost variable that is in register @slot, or NULL. */
const ResVariable *res_scope_variable_in(ResScope *scope, ResRegister slot);
