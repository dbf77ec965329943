/* Calls through a stub that, like libffi's, moves its return address into its caller's frame. */
#include <alloca.h>

void call_moved(void *top, void (*function)(void));
__asm__(".globl call_moved\n"
        ".type call_moved, @function\n"
        "call_moved: .cfi_startproc\n"
        "    mov (%rsp), %r10\n"
        "    mov %rbp, (%rdi)\n"
        "    mov %r10, 8(%rdi)\n"
        "    mov %rdi, %rbp\n"
        "    .cfi_def_cfa %rbp, 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    lea -64(%rdi), %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_moved, . - call_moved");

static int *volatile target;
static volatile int size = 256;

static void use(void) {
#ifndef RETURNS
    *target = 1;
#endif
}

int main(void) {
    char *room = alloca(size);
    target = 0; /* before */
    call_moved(room + 128, use);
    return *target;
}
