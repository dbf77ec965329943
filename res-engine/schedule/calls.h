/* The calls of one thread to the library's functions for threads. */
#pragma once

#include "models/sync.h"
#include "snapshot/vector.h"
#include "suffix/suffix.h"

typedef struct {
    ResSyncRole role;
    uint64_t object; /* 0 if it is not known, or the call did nothing */
    ResPosition call;
    ResPosition end; /* the step that returns; 0 if none has */
    bool guessed;    /* that it was made, or with that object; the way through it does not count */
    ResRange first;  /* the object at its first argument; empty if that is not known */
} ResSyncCall;

typedef RES_VECTOR(ResSyncCall) ResSyncCalls;

/* Appends those among the newest steps of @suffix, which has one thread; newest first. */
void res_sync_calls_find(ResSuffix *suffix, ResSyncCalls *calls);
