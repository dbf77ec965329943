/* The fuzz targets: one for each parser of untrusted bytes.
 *
 * A target fails by crashing, leaking or hanging.  libFuzzer drives them in a long run, and
 * test-fuzz in a short one. */
#pragma once

#include "testsuite/unit/fake_core.h"

typedef struct {
    const char *name;
    /* Called once.  Adds well-formed inputs to @seeds, as GBytes. */
    void (*prepare)(GPtrArray *seeds);
    /* True if the input was accepted, as each seed must be. */
    bool (*run)(const uint8_t *bytes, size_t size);
} FuzzTarget;

extern const FuzzTarget fuzz_notes, fuzz_frames, fuzz_suffix, fuzz_packets, fuzz_apport,
    fuzz_compressed, fuzz_crumbs, fuzz_plan;
/* Ended by NULL. */
extern const FuzzTarget *const fuzz_targets[];

/* Prepares @target, and returns its seeds.  From then on the engine can open no file but those
 * given to fuzz_offer, whatever path an input names. */
GPtrArray *fuzz_prepare(const FuzzTarget *target);
/* Makes a copy of @bytes the content of @path.  It is on the heap, where ASan sees an overread. */
void fuzz_offer(const char *path, const void *bytes, size_t size);

#define FUZZ_PROGRAM "/program"
#define FUZZ_CORE "/core"
/* Offers the two files of @fake. */
void fuzz_offer_fake(FakeCore fake);
GBytes *fuzz_offered(const char *path);

/* Asks @core what the search and the reports ask first. */
void fuzz_explore(ResCore *core);
