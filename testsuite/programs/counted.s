# Has a label on each instruction, so that a recording of it can be checked by name.
        .globl main
main:   lea -64(%rsp), %rdi
count:  mov $32, %ecx
fill:   rep stosb
number: mov $39, %eax           # getpid
enter:  syscall
again:  mov $39, %eax
last:   xor %edi, %edi
fault:  mov (%rdi), %eax
        .section .note.GNU-stack, "", @progbits
