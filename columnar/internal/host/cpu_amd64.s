#include "go_asm.h"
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

#define SEED Y12
#define SCALE Y13
#define ODD_LOW Y14
#define ODD_HIGH Y15

// ROUND is one round of backend.Mix. AVX2 multiplies 32-bit halves, so a number
// is the low halves of two registers.
#define ROUND(low, high, spare) \
	VPXOR    high, low, low       \
	VPMULUDQ ODD_LOW, high, high  \
	VPMULUDQ ODD_HIGH, low, spare \
	VPMULUDQ ODD_LOW, low, low    \
	VPADDD   spare, high, high    \
	VPSRLQ   $32, low, spare      \
	VPADDD   spare, high, high

// HASH leaves four hashes in the high halves of high. The last step of
// backend.Mix changes only the low half, and is left out.
#define HASH(words, low, high, spare) \
	VPADDQ   words, SEED, low \
	VPSRLQ   $32, low, high   \
	ROUND(low, high, spare)   \
	ROUND(low, high, spare)   \
	VPMULUDQ SCALE, high, high

// func hashVectors(out []uint32, words []uint64, seed, n uint64)
TEXT ·hashVectors(SB), NOSPLIT, $0-64
	MOVQ         out_base+0(FP), DI
	MOVQ         words_base+24(FP), SI
	MOVQ         words_len+32(FP), CX
	VPBROADCASTQ seed+48(FP), SEED
	VPBROADCASTQ n+56(FP), SCALE
	MOVQ         $0xd6e8feb86659fd93, AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, ODD_LOW
	VPSRLQ       $32, ODD_LOW, ODD_HIGH

eight:
	PREFETCHT0 const_nearBytes(SI)
	HASH((SI), Y0, Y1, Y2)
	HASH(32(SI), Y3, Y4, Y5)
	VSHUFPS    $0xdd, Y4, Y1, Y0
	VPERMQ     $0xd8, Y0, Y0
	VMOVDQU    Y0, (DI)
	ADDQ       $64, SI
	ADDQ       $32, DI
	SUBQ       $8, CX
	JNE        eight
	VZEROUPPER
	RET

// WIDE_ROUND is one round of backend.Mix on eight words.
#define WIDE_ROUND(x, spare) \
	VPSRLQ  $32, x, spare \
	VPXORQ  spare, x, x   \
	VPMULLQ Z14, x, x

#define WIDE_HASH(words, x, spare) \
	VPADDQ   words, Z12, x \
	WIDE_ROUND(x, spare)   \
	WIDE_ROUND(x, spare)   \
	VPSRLQ   $32, x, x     \
	VPMULUDQ Z13, x, x

// func hashWideVectors(out []uint32, words []uint64, seed, n uint64)
TEXT ·hashWideVectors(SB), NOSPLIT, $0-64
	MOVQ         out_base+0(FP), DI
	MOVQ         words_base+24(FP), SI
	MOVQ         words_len+32(FP), CX
	VPBROADCASTQ seed+48(FP), Z12
	VPBROADCASTQ n+56(FP), Z13
	MOVQ         $0xd6e8feb86659fd93, AX
	VPBROADCASTQ AX, Z14
	MOVQ         $0x0f0d0b0907050301, AX
	VMOVQ        AX, X0
	MOVQ         $0x1f1d1b1917151311, AX
	VPINSRQ      $1, AX, X0, X0
	VPMOVZXBD    X0, Z11 // the high halves of two registers

sixteen:
	PREFETCHT0 const_nearBytes(SI)
	PREFETCHT0 (const_nearBytes+64)(SI)
	WIDE_HASH((SI), Z0, Z1)
	WIDE_HASH(64(SI), Z2, Z3)
	VPERMT2D   Z2, Z11, Z0
	VMOVDQU32  Z0, (DI)
	ADDQ       $128, SI
	ADDQ       $64, DI
	SUBQ       $16, CX
	JNE        sixteen
	VZEROUPPER
	RET

// COLLECT adds the row so many past row CX to its bucket's pair. put writes it at (DI)(AX*1).
#define COLLECT(row, put) \
	MOVL    (4*row)(SI)(CX*4), BX         \
	MOVL    (R8)(BX*4), AX                \
	put                                   \
	MOVL    BX, lineSwaps_full(R9)(DX*4)  \
	ADDL    $16, AX                       \
	SHLXL   R12, AX, R13                  \
	CMPL    R13, $1                       \ // carries if the pair is full
	CMOVLCS lineSwaps_spare(R9)(DX*4), AX \
	ADCQ    $0, DX                        \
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
