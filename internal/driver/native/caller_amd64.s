#include "go_asm.h"
#include "textflag.h"

GLOBL ·trampoline(SB), RODATA|NOPTR, $8
DATA ·trampoline(SB)/8, $call<>(SB)

// Called as C, on the thread's own stack, with a *Caller in DI. The frame holds
// the seventh argument and that pointer. With the BP that the assembler pushes,
// it leaves the stack aligned to 16 bytes.
TEXT call<>(SB), NOSPLIT, $16
	MOVQ DI, R11
	MOVQ DI, 8(SP)
	MOVQ (Caller_arguments+48)(R11), AX
	MOVQ AX, 0(SP)
	MOVQ (Caller_arguments+0)(R11), DI
	MOVQ (Caller_arguments+8)(R11), SI
	MOVQ (Caller_arguments+16)(R11), DX
	MOVQ (Caller_arguments+24)(R11), CX
	MOVQ (Caller_arguments+32)(R11), R8
	MOVQ (Caller_arguments+40)(R11), R9
	MOVQ Caller_function(R11), R10
	XORL AX, AX                         // a variadic function gets no floats
	CALL R10
	MOVQ 8(SP), R11
	MOVQ AX, Caller_result(R11)
	RET
