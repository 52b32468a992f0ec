#include "go_asm.h"
#include "textflag.h"

// The gathers below share these registers, and take four rows a turn.
#define DST DI
#define SRC SI
#define ROWS R8
#define COUNT R9
#define AHEAD R10
#define AHEAD_COUNT R11
#define NEAR R12
#define DONE CX

#define ARGUMENTS \
	MOVQ    dst+0(FP), DST                    \
	MOVQ    src+8(FP), SRC                    \
	MOVQ    rows_base+16(FP), ROWS            \
	MOVQ    rows_len+24(FP), COUNT            \
	MOVQ    ahead_base+40(FP), AHEAD          \
	MOVQ    ahead_len+48(FP), AHEAD_COUNT     \
	MOVQ    near+64(FP), NEAR                 \
	ADDQ    SRC, NEAR                         \
	ANDQ    $-4, AHEAD_COUNT                  \
	XORL    DONE, DONE

// FOUR loads four row numbers, and applies a step to each.
#define FOUR(list, step) \
	MOVL (list)(DONE*4), AX    \
	MOVL 4(list)(DONE*4), BX   \
	MOVL 8(list)(DONE*4), DX   \
	MOVL 12(list)(DONE*4), R13 \
	step(AX)                   \
	step(BX)                   \
	step(DX)                   \
	step(R13)

#define AS_IS(row)
#define DOUBLE(row) ADDQ row, row

// ROWS_AT starts a turn. It prefetches four rows of ahead while there are any, and
// loads the next four of rows. It prefetches near bytes past the first of those.
#define ROWS_AT(turn, load, scale, step) \
turn:                             \
	CMPQ       DONE, AHEAD_COUNT  \
	JGE        load               \
	FOUR(AHEAD, step)             \
	PREFETCHT0 (SRC)(AX*scale)    \
	PREFETCHT0 (SRC)(BX*scale)    \
	PREFETCHT0 (SRC)(DX*scale)    \
	PREFETCHT0 (SRC)(R13*scale)   \
load:                             \
	FOUR(ROWS, step)              \
	PREFETCHT0 (NEAR)(AX*scale)

#define REPEAT(turn, width) \
	ADDQ $(4*width), DST \
	ADDQ $4, DONE        \
	CMPQ DONE, COUNT     \
	JLT  turn

// func gatherVectors(dst, src *byte, rows, ahead []uint32, near, width int)
TEXT ·gatherVectors(SB), NOSPLIT, $0-80
	ARGUMENTS
	MOVQ width+72(FP), AX
	CMPQ AX, $8
	JEQ  turn8
	JGT  turn16
	CMPQ AX, $2
	JEQ  turn2
	JGT  turn4

	ROWS_AT(turn1, load1, 1, AS_IS)
	MOVBLZX (SRC)(AX*1), AX
	VMOVD   AX, X0
	VPINSRB $1, (SRC)(BX*1), X0, X0
	VPINSRB $2, (SRC)(DX*1), X0, X0
	VPINSRB $3, (SRC)(R13*1), X0, X0
	VMOVD   X0, (DST)
	REPEAT(turn1, 1)
	RET

	ROWS_AT(turn2, load2, 2, AS_IS)
	MOVWLZX (SRC)(AX*2), AX
	VMOVD   AX, X0
	VPINSRW $1, (SRC)(BX*2), X0, X0
	VPINSRW $2, (SRC)(DX*2), X0, X0
	VPINSRW $3, (SRC)(R13*2), X0, X0
	VMOVQ   X0, (DST)
	REPEAT(turn2, 2)
	RET

	ROWS_AT(turn4, load4, 4, AS_IS)
	MOVL (SRC)(AX*4), AX
	MOVL (SRC)(BX*4), BX
	MOVL (SRC)(DX*4), DX
	MOVL (SRC)(R13*4), R13
	MOVL AX, (DST)
	MOVL BX, 4(DST)
	MOVL DX, 8(DST)
	MOVL R13, 12(DST)
	REPEAT(turn4, 4)
	RET

	ROWS_AT(turn8, load8, 8, AS_IS)
	MOVQ (SRC)(AX*8), AX
	MOVQ (SRC)(BX*8), BX
	MOVQ (SRC)(DX*8), DX
	MOVQ (SRC)(R13*8), R13
	MOVQ AX, (DST)
	MOVQ BX, 8(DST)
	MOVQ DX, 16(DST)
	MOVQ R13, 24(DST)
	REPEAT(turn8, 8)
	RET

	ROWS_AT(turn16, load16, 8, DOUBLE)
	VMOVDQU (SRC)(AX*8), X0
	VMOVDQU (SRC)(BX*8), X1
	VMOVDQU (SRC)(DX*8), X2
	VMOVDQU (SRC)(R13*8), X3
	VMOVDQU X0, (DST)
	VMOVDQU X1, 16(DST)
	VMOVDQU X2, 32(DST)
	VMOVDQU X3, 48(DST)
	REPEAT(turn16, 16)
	RET

// func locateVectors(dst *extent, src *int64, rows, ahead []uint32, near int) int64
TEXT ·locateVectors(SB), NOSPLIT, $0-80
	ARGUMENTS
	VPXOR    Y4, Y4, Y4
	VPCMPEQQ Y5, Y5, Y5
	VPSRLQ   $48, Y5, Y5 // longString

	ROWS_AT(turn, load, 8, AS_IS)
	PREFETCHT0  const_nearBytes(ROWS)(DONE*4)
	VMOVDQU     (SRC)(AX*8), X0
	VMOVDQU     (SRC)(BX*8), X1
	VINSERTI128 $1, (SRC)(DX*8), Y0, Y0
	VINSERTI128 $1, (SRC)(R13*8), Y1, Y1
	VPUNPCKLQDQ Y1, Y0, Y2 // starts
	VPUNPCKHQDQ Y1, Y0, Y3
	VPSUBQ      Y2, Y3, Y3 // lengths
	VPADDQ      Y3, Y4, Y4
	VPCMPGTQ    Y5, Y3, Y0
	VPOR        Y0, Y3, Y3
	VPSLLQ      $16, Y2, Y2
	VPBLENDW    $0x11, Y3, Y2, Y2
	VMOVDQU     Y2, (DST)
	REPEAT(turn, 8)

	VEXTRACTI128 $1, Y4, X0
	VPADDQ       X0, X4, X4
	VPSRLDQ      $8, X4, X0
	VPADDQ       X0, X4, X4
	VMOVQ        X4, AX
	MOVQ         AX, ret+72(FP)
	VZEROUPPER
	RET

// func streamLines(dst, src *byte, n int)
TEXT ·streamLines(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX

line:
	PREFETCHT0 const_nearBytes(SI)
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	VMOVNTDQ   Y0, (DI)
	VMOVNTDQ   Y1, 32(DI)
	ADDQ       $64, SI
	ADDQ       $64, DI
	SUBQ       $64, CX
	JNE        line
	VZEROUPPER
	RET

// func consecutiveVectors(rows []uint32) bool
TEXT ·consecutiveVectors(SB), NOSPLIT, $0-25
	MOVQ     rows_base+0(FP), SI
	MOVQ     rows_len+8(FP), CX
	LEAQ     -36(SI)(CX*4), DX
	VPCMPEQD Y2, Y2, Y2
	VPXOR    Y3, Y3, Y3

eight:
	CMPQ    SI, DX
	CMOVQHI DX, SI // the last turn overlaps the one before
	VMOVDQU (SI), Y0
	VPSUBD  4(SI), Y0, Y0
	VPXOR   Y2, Y0, Y0
	VPOR    Y0, Y3, Y3
	LEAQ    32(SI), SI
	JCS     eight
	VPTEST  Y3, Y3
	SETEQ   ret+24(FP)
	VZEROUPPER
	RET
