/* For each byte of some memory, who wrote it last. */
#pragma once

#include "corefile/ranges.h"

#define RES_NO_MOVE UINT32_MAX

typedef GHashTable ResWriters;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResWriters, g_hash_table_unref)

ResWriters *res_writers_new(void);
/* Later writers have higher numbers. */
void res_writers_note(ResWriters *writers, ResRange range, uint32_t writer);
/* The latest to write any of @range, or RES_NO_MOVE. */
uint32_t res_writers_find(ResWriters *writers, ResRange range);
