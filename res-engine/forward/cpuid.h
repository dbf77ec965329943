/* What the crashed machine answered to cpuid.  glibc keeps most of it, in struct cpu_features. */
#pragma once

#include "ir/code.h"

/* Where the symbols say that it is, or 0. */
uint64_t res_cpu_features_by_name(ResCode *code);

/* Where it is among @size bytes that a run on this machine's answers left at @address, or 0. */
uint64_t res_cpu_features_by_content(uint64_t address, const uint8_t *bytes, size_t size);

/* Takes a ResWorld, and answers as the crashed machine did, as far as the core shows. */
void res_world_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t answer[4]);
