/* What every generated program starts with. */
#include <alloca.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t Function(uint64_t a, uint64_t b, uint64_t *p);

/* Every width overlaps every other. */
union {
    uint64_t uint64_t[8];
    uint32_t uint32_t[16];
    uint16_t uint16_t[32];
    uint8_t uint8_t[64];
} cells;
uint64_t global, *alias = &global;
int channel[2];
jmp_buf *catcher;

/* The program crashes at the check that uses up the last of this. */
volatile int fuel;
volatile uint64_t zero;
