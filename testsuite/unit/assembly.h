/* Machine code for tests, written as text.  It is data here, and runs only on a ResMachine. */
#pragma once

#include <stdint.h>

/* Defines the bytes from @name up to @name_end.  @text may refer to the areas of a fake core. */
#define ASSEMBLY(name, text)                                                                       \
    extern const uint8_t name[], name##_end[];                                                     \
    __asm__(".pushsection .rodata\n"                                                               \
            ".set RODATA, 0x408000; .set DATA, 0x40c000\n" #name ":\n" text "\n" #name "_end:\n"   \
            ".popsection")

#define ASSEMBLY_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)(name)))
