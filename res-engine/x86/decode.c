#include "x86/decode.h"

#include "x86/x86.h"

#include <glib.h>
#include <string.h>

enum { MAX_TEXT_LENGTH = 256 };

/* With mod 0, a SIB base of 5 stands for a displacement alone.  Given an address-size prefix and
 * REX.B, Zydis 4 takes it for r13d and drops the displacement (its issue 592). */
static void drop_phantom_base(Decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    for (unsigned i = 0; i < instruction->operand_count && instruction->raw.modrm.mod == 0; i++) {
        ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM ||
            operand->mem.base != ZYDIS_REGISTER_R13D)
            continue;
        operand->mem.base = ZYDIS_REGISTER_NONE;
        operand->mem.disp.has_displacement = ZYAN_TRUE;
        operand->mem.disp.value = instruction->raw.disp.value;
    }
}

static bool decode_all_operands(const uint8_t *bytes, size_t size, Decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Linux never enables MPX, so its instructions are no-ops. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction,
                                           decoded->operands)))
        return false;
    drop_phantom_base(decoded);
    /* Zydis also accepts the encodings of Knights Corner, which is not x86-64. */
    return decoded->instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX &&
           decoded->instruction.meta.isa_ext != ZYDIS_ISA_EXT_KNC &&
           decoded->instruction.meta.isa_ext != ZYDIS_ISA_EXT_KNCV;
}

bool res_x86_decode(const uint8_t *bytes, size_t size, Decoded *decoded) {
    if (!decode_all_operands(bytes, size, decoded))
        return false;
    decoded->count = decoded->visible_count = 0;
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        if (decoded->operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        decoded->operands[decoded->count++] = decoded->operands[i];
        decoded->visible_count += i < decoded->instruction.operand_count_visible;
    }
    return true;
}

/* Zydis adds the size of a memory operand to the mnemonic.  For these, that makes up a name such as
 * vmovdqu8y, or seems to give the size of the destination. */
static void drop_misleading_suffix(const ZydisDecodedInstruction *instruction, char *text) {
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    char *start = strstr(text, name);
    if (!start || (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                   !g_str_has_suffix(name, "2si")))
        return;
    char *suffix = start + strlen(name);
    const char *rest = strchrnul(suffix, ' ');
    memmove(suffix, rest, strlen(rest) + 1);
}

char *res_x86_format(uint64_t address, const uint8_t *bytes, size_t size) {
    Decoded decoded;
    if (!decode_all_operands(bytes, size, &decoded))
        return NULL;

    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    static const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);

    char text[MAX_TEXT_LENGTH];
    ZyanStatus status = ZydisFormatterFormatInstruction(
        &formatter, &decoded.instruction, decoded.operands,
        decoded.instruction.operand_count_visible, text, sizeof text, address, NULL);
    if (!ZYAN_SUCCESS(status))
        return NULL;
    drop_misleading_suffix(&decoded.instruction, text);
    return g_strdup(text);
}
