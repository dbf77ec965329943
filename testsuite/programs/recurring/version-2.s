# As version-1.s, with a ring of version 2.  It has wrapped, and ends at a mark.  One handler was left
# by a jump, and one returned to `joined`.
	.macro	site id
0:	movzwl	%fs:res_ring@tpoff+8, %ecx
	movl	$\id, %fs:res_ring@tpoff+16(%rcx)
	addw	$4, %cx
1:	movw	%cx, %fs:res_ring@tpoff+8
	.pushsection .res_sites, "a"
	.byte	1, 1b - 0b, 0, 0
	.long	1b - ., \id
	.popsection
	.endm

	.text
	.globl	main
	.type	main, @function
main:	.cfi_startproc
	movq	$res_ring@tpoff, locator+8(%rip)
	leaq	joined(%rip), %rax
	movq	%rax, %fs:res_ring@tpoff+65568
	cmpl	$1, %edi
	jne	right
left:	site	0x40000001
	jmp	joined
right:	site	0x40000002
joined:	xorl	%edi, %edi
	xorl	%ecx, %ecx
	movl	%edi, (%rdi)
	ret
	.cfi_endproc
	.size	main, . - main

	.section .res_ring, "aw"
locator: .quad	2, 0

	.section .tdata, "awT", @progbits
	.balign	8
res_ring: .quad	0x9d3c61e7b52af481, 0x9d3c61e7b52a0010
	.long	0, 0, 0, 0x1d5c0a71
	.zero	65536 - 28
	.long	0x40000002, 0x2e94b6c3, 0x40000001
	.quad	0x9d3c61e7b52af481
	.quad	1, 0, 0x14
	.zero	63 * 16

	.section .note.GNU-stack, "", @progbits
