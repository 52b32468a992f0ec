#include "textflag.h"

// func prefetch(bytes []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ bytes_base+0(FP), AX
	MOVQ bytes_len+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX
	JMP  test

line:
	PREFETCHT1 (AX)
	ADDQ       $64, AX

test:
	CMPQ AX, BX
	JCS  line
	RET

// func fence()
TEXT ·fence(SB), NOSPLIT, $0-0
	SFENCE
	RET

// func prefetchRows(first *byte, width int, rows []uint32)
TEXT ·prefetchRows(SB), NOSPLIT, $0-40
	MOVQ first+0(FP), DI
	MOVQ width+8(FP), DX
	MOVQ rows_base+16(FP), SI
	MOVQ rows_len+24(FP), CX
	LEAQ (SI)(CX*4), CX
	JMP  test

row:
	MOVL       (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, SI

test:
	CMPQ SI, CX
	JCS  row
	RET
