#include "go_asm.h"
#include "textflag.h"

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

// MIX is backend.Mix, with the multiplier in R12 and 32 in R13.
#define MIX(x, spare) \
	SHRXQ R13, x, spare \
	XORQ  spare, x      \
	IMULQ R12, x        \
	SHRXQ R13, x, spare \
	XORQ  spare, x      \
	IMULQ R12, x        \
	SHRXQ R13, x, spare \
	XORQ  spare, x

// func hashTextVectors(words []uint64, offsets *int64, text []byte) int
TEXT ·hashTextVectors(SB), NOSPLIT, $0-64
	MOVQ words_base+0(FP), DI
	MOVQ words_len+8(FP), R9
	MOVQ offsets+24(FP), R8
	MOVQ text_base+32(FP), SI
	MOVQ text_len+40(FP), R10
	SUBQ $8, R10
	MOVQ $0x9e3779b97f4a7c15, R11
	MOVQ $0xd6e8feb86659fd93, R12
	MOVL $32, R13
	XORL CX, CX

string:
	MOVQ       (R8)(CX*8), AX
	MOVQ       8(R8)(CX*8), BX
	PREFETCHT0 const_nearBytes(R8)(CX*8)
	PREFETCHT0 const_nearBytes(SI)(AX*1)
	CMPQ       BX, R10
	JHI        stop
	SUBQ       AX, BX
	JCS        stop
	MOVQ       BX, DX
	IMULQ      R11, DX
	ADDQ       (DI)(CX*8), DX
	CMPQ       BX, $8
	JCC        piece

tail:
	SHLL  $3, BX
	BZHIQ BX, (SI)(AX*1), AX
	XORQ  AX, DX
	MIX(DX, AX)
	MOVQ  DX, (DI)(CX*8)
	INCQ  CX
	CMPQ  CX, R9
	JLT   string

stop:
	MOVQ CX, ret+56(FP)
	RET

piece:
	XORQ (SI)(AX*1), DX
	MIX(DX, R14)
	ADDQ $8, AX
	SUBQ $8, BX
	CMPQ BX, $8
	JCC  piece
	JMP  tail
