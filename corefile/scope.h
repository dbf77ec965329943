/* The inside of a ResScope.  For the files of this folder only. */
#pragma once

#include "corefile/unwind.h"
#include "corefile/variables.h"

/* A variable, or what a pointer in another object leads to. */
typedef struct ResObject {
    ResRange extent;
    ResStorage storage;
    const ResType *type;            /* of each element, where a heap block holds several; or NULL */
    const ResVariable *variable;    /* at the start of the way to it */
    const struct ResObject *holder; /* the object with the pointer; NULL for a variable */
    uint64_t pointer_address;       /* in the holder */
    bool by_reference;
    unsigned links; /* how many pointers lead from the variable to it */
} ResObject;

typedef struct {
    ResFrame registers;
    ResScopeFrame public; /* the CFA is 0 if it is unknown */
} ResLiveFrame;

struct ResScope {
    ResState state;
    GArray *frames; /* of ResLiveFrame, as far as they have been needed */
    bool has_all_frames;
    struct ResPointees *pointees; /* NULL until first used */
};

/* NULL past the last one that can be found.  Valid until the next call. */
const ResLiveFrame *res_scope_live_frame(ResScope *scope, size_t index);

/* The pointee that holds @address, or NULL. */
const ResObject *res_scope_pointee_at(ResScope *scope, uint64_t address);
void res_pointees_free(struct ResPointees *pointees);

/* Fills @name for the first piece of @range, which starts in @object. */
void res_object_name(const ResObject *object, ResRange range, ResName *name);
/* The same for an object that has only a name, which this takes. */
void res_untyped_name(char *object, ResRange extent, ResRange range, ResName *name);
