/* Bytes to a decoded instruction, by Zydis. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef ZydisDecodedOperand Operand;

typedef struct {
    ZydisDecodedInstruction instruction;
    /* In Intel's order, the hidden ones last.  An EVEX write mask is not among them. */
    Operand operands[ZYDIS_MAX_OPERAND_COUNT];
    unsigned visible_count, count;
} Decoded;

bool res_x86_decode(const uint8_t *bytes, size_t size, Decoded *decoded);
