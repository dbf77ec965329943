/* The instructions of a core, each lifted once.  They live as long as the ResCode. */
#pragma once

#include "corefile/core.h"
#include "ir/ir.h"

/* Returns a g_malloc'ed instruction, or NULL if the bytes are none. */
typedef ResInstruction *ResLifter(uint64_t address, const uint8_t *bytes, size_t size);

typedef struct ResCode ResCode;

/* @core must outlive the result. */
ResCode *res_code_new(ResCore *core, ResLifter *lift);
void res_code_free(ResCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCode, res_code_free)

ResCore *res_code_core(const ResCode *code);
/* NULL where memory is missing or not executable, or holds no instruction. */
const ResInstruction *res_code_at(ResCode *code, uint64_t address);
