/* Lock fingerprints: where a thread took the locks that it holds, if libres-locks.so was loaded. */
#pragma once

#include "corefile/state.h"
#include "crumbs/format.h"

typedef struct {
    ResHeldImage image;
    ResRegisters registers; /* as on return from the locking function */
} ResFingerprint;

/* False unless the thread noted that it took @lock, and the note is intact. */
bool res_fingerprint_find(const ResCore *core, const ResThread *thread, uint64_t lock,
                          ResFingerprint *fingerprint);
/* The thread at that time, with as much of its stack as was kept.  It points to @fingerprint. */
ResState res_fingerprint_state(ResCore *core, ResFingerprint *fingerprint);

/* Whether @module is the library that takes them, whose functions stand in for the C library's. */
bool res_module_takes_fingerprints(const ResModule *module);
