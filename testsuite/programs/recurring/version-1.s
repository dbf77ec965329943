# Breadcrumbs of version 1, runtime and all.  Only the ring tells which way a forgotten branch went.
	.macro	site id
0:	movzwl	%fs:res_ring@tpoff+8, %ecx
	movl	$\id, %fs:res_ring@tpoff+16(%rcx)
	addw	$4, %cx
1:	movw	%cx, %fs:res_ring@tpoff+8
	.pushsection .res_sites, "a"
	.byte	VERSION, 1b - 0b, 0, 0
	.long	1b - ., \id
	.popsection
	.endm

	.text
	.globl	main
	.type	main, @function
main:	.cfi_startproc
	movq	$res_ring@tpoff, locator+8(%rip)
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
locator: .quad	VERSION, 0

	.section .tdata, "awT", @progbits
	.balign	8
res_ring: .quad	0x9d3c61e7b52af481, 0x9d3c61e7b52a0000
	.zero	65536
	.quad	0x9d3c61e7b52af481

	.section .note.GNU-stack, "", @progbits
