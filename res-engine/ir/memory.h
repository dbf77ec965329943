/* Memory in which every bit is known or unknown: a copy-on-write overlay on a core.
 *
 * Constant memory always reads as the core's.  Ranges may span the whole address space at a cost
 * that follows the pages touched so far. */
#pragma once

#include "corefile/core.h"

typedef struct ResMemory ResMemory;

/* Starts out equal to @core.  Addresses in @shared, which may be NULL, always read as unknown.
 * Both must outlive the result and its forks. */
ResMemory *res_memory_new(const ResCore *core, const ResRanges *shared);
ResMemory *res_memory_fork(ResMemory *memory);
void res_memory_free(ResMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResMemory, res_memory_free)

/* @size is 1 to 8 bytes. */
ResBits res_memory_load(ResMemory *memory, uint64_t address, unsigned size);
void res_memory_store(ResMemory *memory, uint64_t address, unsigned size, ResBits bits);

void res_memory_forget(ResMemory *memory, ResRange range);
/* Makes @range equal to the core again. */
void res_memory_restore(ResMemory *memory, ResRange range);

void res_memory_zero(ResMemory *memory, ResRange range);

/* From now on writes to constant memory count, as they do while a process is being loaded. */
void res_memory_unpin(ResMemory *memory);

typedef struct {
    ResRanges readable, writable;
} ResPermissions;

/* In place of the core's.  Call it again whenever they change. */
void res_memory_set_permissions(ResMemory *memory, const ResPermissions *permissions);

/* Any number of bytes, each with the mask of its known bits.  Without masks, a write makes all
 * known. */
void res_memory_read(ResMemory *memory, uint64_t address, size_t size, uint8_t *value,
                     uint8_t *known);
void res_memory_write(ResMemory *memory, uint64_t address, size_t size, const uint8_t *value,
                      const uint8_t *known);

/* Whether the core's mappings allow the access. */
bool res_memory_permits(const ResMemory *memory, ResRange range, bool writes);
/* Finds the lowest @address at which a known bit differs from the core's. */
bool res_memory_contradicts_core(const ResMemory *memory, uint64_t *address);
