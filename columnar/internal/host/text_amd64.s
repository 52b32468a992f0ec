#include "go_asm.h"
#include "textflag.h"

// In copyTextVectors, R8 has the R9 extents, of which CX are done and the first R10 prefetch a
// later one. The source is at SI, and no move starts past its byte R11. DX is the offset in the
// destination at DI, and no string ends past offset R13.

// STRINGS is the loop of copyTextVectors, in which move copies width bytes. It stops at a
// string that would take it past the limit of the source or of the destination.
#define STRINGS(turn, load, long, moved, width, move) \
turn:                                   \
	CMPQ       CX, R10                  \
	JGE        load                     \
	MOVQ       (8*const_rowsAhead)(R8)(CX*8), AX \
	SHRQ       $16, AX                  \
	PREFETCHT0 (SI)(AX*1)               \
	PREFETCHT0 (width-1)(SI)(AX*1)      \
load:                                   \
	PREFETCHT0 const_nearBytes(R8)(CX*8) \
	MOVQ       (R8)(CX*8), AX           \
	MOVWQZX    AX, BX                   \
	SHRQ       $16, AX                  \
	PREFETCHT0 (R12)(AX*1)              \
	LEAQ       (DX)(BX*1), R14          \
	CMPQ       R14, R13                 \
	JGT        stop                     \
	CMPQ       BX, $width               \
	JHI        long                     \
	CMPQ       AX, R11                  \
	JGT        stop                     \
	move                                \
moved:                                  \
	MOVQ       R14, DX                  \
	MOVQ       R14, (R8)(CX*8)          \
	INCQ       CX                       \
	CMPQ       CX, R9                   \
	JLT        turn                     \
	JMP        stop                     \
long:                                   \
	ADDQ       AX, BX                   \
	CMPQ       BX, R11                  \
	JGT        stop                     \
	move                                \
	ADDQ       $width, AX               \
	ADDQ       $width, DX               \
	SUBQ       AX, BX                   \
	JGT        long                     \
	JMP        moved

#define MOVE16 \
	VMOVDQU (SI)(AX*1), X0 \
	VMOVDQU X0, (DI)(DX*1)

#define SHORT(at) \
	MOVQ    at(R8)(CX*8), AX \
	MOVWQZX AX, BX           \
	SHRQ    $16, AX          \
	MOVE16                   \
	ADDQ    BX, DX           \
	MOVQ    DX, at(R8)(CX*8)

#define MOVE64 \
	VMOVDQU (SI)(AX*1), Y0   \
	VMOVDQU 32(SI)(AX*1), Y1 \
	VMOVDQU Y0, (DI)(DX*1)   \
	VMOVDQU Y1, 32(DI)(DX*1)

// func copyTextVectors(dst, src []byte, strings []extent, at int64, ahead, near int, short bool) int
TEXT ·copyTextVectors(SB), NOSPLIT, $0-112
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), R13
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), R11
	MOVQ    strings_base+48(FP), R8
	MOVQ    strings_len+56(FP), R9
	MOVQ    at+72(FP), DX
	MOVQ    ahead+80(FP), R10
	SUBQ    DX, DI // so that an offset indexes it
	LEAQ    -const_textSlack(R13)(DX*1), R13
	SUBQ    $const_textSlack, R11
	MOVQ    near+88(FP), R12
	ADDQ    SI, R12
	XORL    CX, CX
	CMPB    short+96(FP), $0
	JEQ     turn64
	CMPQ    R10, $0
	JGT     turn16
	TESTQ   R11, R11
	JLT     stop

	// While four strings are all short and within the limits, one test does for them all.
	VMOVQ        R11, X3
	VPBROADCASTQ X3, Y3
	MOVL         $16, AX
	VMOVQ        AX, X4
	VPBROADCASTQ X4, Y4
	VPCMPEQQ     Y5, Y5, Y5
	VPSRLQ       $48, Y5, Y5

four:
	LEAQ       4(CX), AX
	CMPQ       AX, R9
	JGE        turn16
	LEAQ       (4*16)(DX), AX
	CMPQ       AX, R13
	JGT        turn16
	VMOVDQU    (R8)(CX*8), Y1
	VPSRLQ     $16, Y1, Y2
	VPAND      Y5, Y1, Y1
	VPCMPGTQ   Y3, Y2, Y2
	VPCMPGTQ   Y4, Y1, Y1
	VPOR       Y1, Y2, Y2
	VMOVMSKPD  Y2, AX
	TESTL      AX, AX
	JNE        turn16
	PREFETCHT0 const_nearBytes(R8)(CX*8)
	SHORT(0)
	SHORT(8)
	SHORT(16)
	SHORT(24)
	PREFETCHT0 (R12)(AX*1)
	ADDQ       $4, CX
	JMP        four

	STRINGS(turn16, load16, long16, moved16, 16, MOVE16)
	STRINGS(turn64, load64, long64, moved64, 64, MOVE64)

stop:
	MOVQ CX, ret+104(FP)
	VZEROUPPER
	RET
