#include "go_asm.h"
#include "textflag.h"

// COLLECT adds the row so many past row CX to its bucket's pair. put writes it at (DI)(AX*1).
// The spare has a load of its own: as an operand of the CMOV, it makes the loop several times
// as slow on AMD's Zen 4.
#define COLLECT(row, put) \
	MOVL    (4*row)(SI)(CX*4), BX          \
	MOVL    (R8)(BX*4), AX                 \
	put                                    \
	MOVL    lineSwaps_spare(R9)(DX*4), R15 \
	MOVL    BX, lineSwaps_full(R9)(DX*4)   \
	ADDL    $16, AX                        \
	SHLXL   R12, AX, R13                   \
	CMPL    R13, $1                        \ // carries if the pair is full
	CMOVLCS R15, AX                        \
	ADCQ    $0, DX                         \
	MOVL    AX, (R8)(BX*4)

#define LOW(x) VMOVDQU x, (DI)(AX*1)
#define HIGH(y) VEXTRACTI128 $1, y, (DI)(AX*1)

// func collectRows(lines *linePair, next *uint32, swaps *lineSwaps, buckets []uint32, first, second *uint64) int
TEXT ·collectRows(SB), NOSPLIT, $0-72
	MOVQ lines+0(FP), DI
	MOVQ next+8(FP), R8
	MOVQ swaps+16(FP), R9
	MOVQ buckets_base+24(FP), SI
	MOVQ buckets_len+32(FP), CX
	MOVQ first+48(FP), R10
	MOVQ second+56(FP), R11
	LEAQ (SI)(CX*4), SI
	LEAQ (R10)(CX*8), R10
	LEAQ (R11)(CX*8), R11
	NEGQ CX
	XORL DX, DX
	MOVL $(32-7), R12 // the shift that leaves an offset within a pair
	JMP  test

four:
	VMOVDQU     (R10)(CX*8), Y0
	VMOVDQU     (R11)(CX*8), Y1
	VPUNPCKLQDQ Y1, Y0, Y2
	VPUNPCKHQDQ Y1, Y0, Y3
	COLLECT(0, LOW(X2))
	COLLECT(1, LOW(X3))
	COLLECT(2, HIGH(Y2))
	COLLECT(3, HIGH(Y3))
	ADDQ        $4, CX

test:
	CMPQ  CX, $-4
	JLE   four
	TESTQ CX, CX
	JNE   one
	MOVQ  DX, ret+64(FP)
	VZEROUPPER
	RET

one:
	VMOVQ   (R10)(CX*8), X0
	VMOVHPS (R11)(CX*8), X0, X0
	COLLECT(0, LOW(X0))
	INCQ    CX
	JMP     test

// LOAD reads four rows of the line pair at AX, and leaves a column in each of two
// registers.
#define LOAD(from, first, second) \
	VMOVDQU     (from+0)(AX), X0          \
	VMOVDQU     (from+16)(AX), X1         \
	VINSERTI128 $1, (from+32)(AX), Y0, Y0 \
	VINSERTI128 $1, (from+48)(AX), Y1, Y1 \
	VPUNPCKLQDQ Y1, Y0, first             \
	VPUNPCKHQDQ Y1, Y0, second

// func writeLines(lines *linePair, cursors *lineCursor, swaps *lineSwaps, count int, ahead *uint64)
TEXT ·writeLines(SB), NOSPLIT, $0-40
	MOVQ lines+0(FP), DI
	MOVQ cursors+8(FP), R8
	MOVQ swaps+16(FP), R9
	MOVQ count+24(FP), R10
	MOVQ $-1, CX
	MOVQ ahead+32(FP), SI
	JMP  onward

line:
	PREFETCHT0 const_nearBytes(SI)
	ADDQ   $64, SI
	MOVL   lineSwaps_full(R9)(CX*4), BX
	IMUL3Q $lineCursor__size, BX, BX
	ADDQ   R8, BX
	MOVL   lineCursor_pair(BX), AX
	MOVL   lineSwaps_spare(R9)(CX*4), DX
	MOVL   DX, lineCursor_pair(BX)
	MOVL   AX, lineSwaps_spare(R9)(CX*4)
	ADDQ   DI, AX
	MOVQ   lineCursor_lines(BX), R12
	MOVQ   (lineCursor_lines+8)(BX), R13
	ADDQ   $64, lineCursor_lines(BX)
	ADDQ   $64, (lineCursor_lines+8)(BX)
	MOVL   lineCursor_skip(BX), DX
	TESTQ  DX, DX
	JNE    shared
	LOAD(0, Y2, Y4)
	LOAD(64, Y3, Y5)
	VMOVNTDQ Y2, (R12)
	VMOVNTDQ Y3, 32(R12)
	VMOVNTDQ Y4, (R13)
	VMOVNTDQ Y5, 32(R13)

onward:
	INCQ CX
	CMPQ CX, R10
	JLT  line
	VZEROUPPER
	RET

shared:
	VMOVDQU (AX)(DX*2), X0
	VMOVQ   X0, (R12)(DX*1)
	VMOVHPS X0, (R13)(DX*1)
	ADDQ    $8, DX
	CMPQ    DX, $64
	JNE     shared
	MOVL    $0, lineCursor_skip(BX)
	JMP     onward
