#include "textflag.h"

#define SEED Y10
#define PATTERN Y11
#define FIRST_LOW Y12
#define FIRST_HIGH Y13
#define SECOND_LOW Y14
#define SECOND_HIGH Y15

// HALVES puts the halves of a constant where VPMULUDQ reads them.
#define HALVES(constant, low, high) \
	MOVQ         constant, AX \
	VMOVQ        AX, X0       \
	VPBROADCASTQ X0, low      \
	VPSRLQ       $32, low, high

// XORSHIFT is x ^= x >> bits.
#define XORSHIFT(bits, x, a) \
	VPSRLQ bits, x, a \
	VPXOR  a, x, x

// MULTIPLY is x *= constant. AVX2 multiplies only 32-bit halves, and the product
// of the two high ones falls outside the word.
#define MULTIPLY(low, high, x, a, b) \
	VPSHUFD  $0xf5, x, a \
	VPMULUDQ high, x, b  \
	VPMULUDQ low, a, a   \
	VPMULUDQ low, x, x   \
	VPADDQ   b, a, a     \
	VPSLLQ   $32, a, a   \
	VPADDQ   a, x, x

// func mixVectors(states, words []uint64, seed, pattern uint64)
TEXT ·mixVectors(SB), NOSPLIT, $0-64
	MOVQ         states_base+0(FP), DI
	MOVQ         states_len+8(FP), CX
	MOVQ         words_base+24(FP), SI
	MOVQ         seed+48(FP), R8
	MOVQ         pattern+56(FP), R9
	VPBROADCASTQ seed+48(FP), SEED
	VPBROADCASTQ pattern+56(FP), PATTERN
	HALVES($0x62a9d9ed799705f5, FIRST_LOW, FIRST_HIGH)
	HALVES($0xcb24d0a5c88c35b3, SECOND_LOW, SECOND_HIGH)

line:
	// This line of the column's next block arrives while the other columns are hashed.
	PREFETCHT1 4096(SI)
	VMOVDQU    (SI), Y0
	VMOVDQU    32(SI), Y1
	TESTQ      R9, R9
	JZ         read
	VMOVDQU    PATTERN, (SI)
	VMOVDQU    PATTERN, 32(SI)

read:
	TESTQ R8, R8
	JZ    later
	VPXOR SEED, Y0, Y0
	VPXOR SEED, Y1, Y1
	JMP   mix

later:
	VPXOR (DI), Y0, Y0
	VPXOR 32(DI), Y1, Y1

mix:
	XORSHIFT($33, Y0, Y2)
	XORSHIFT($33, Y1, Y4)
	MULTIPLY(FIRST_LOW, FIRST_HIGH, Y0, Y2, Y3)
	MULTIPLY(FIRST_LOW, FIRST_HIGH, Y1, Y4, Y5)
	XORSHIFT($28, Y0, Y2)
	XORSHIFT($28, Y1, Y4)
	MULTIPLY(SECOND_LOW, SECOND_HIGH, Y0, Y2, Y3)
	MULTIPLY(SECOND_LOW, SECOND_HIGH, Y1, Y4, Y5)
	XORSHIFT($32, Y0, Y2)
	XORSHIFT($32, Y1, Y4)
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	SUBQ    $8, CX
	JNZ     line
	VZEROUPPER
	RET

// func sumOddVectors(hashes []uint64) uint64
TEXT ·sumOddVectors(SB), NOSPLIT, $0-32
	MOVQ     hashes_base+0(FP), SI
	MOVQ     hashes_len+8(FP), CX
	VPCMPEQQ Y4, Y4, Y4
	VPSRLQ   $63, Y4, Y4            // 1 in each word
	VPXOR    Y0, Y0, Y0
	VPXOR    Y1, Y1, Y1

line:
	VPOR   (SI), Y4, Y2
	VPOR   32(SI), Y4, Y3
	VPADDQ Y2, Y0, Y0
	VPADDQ Y3, Y1, Y1
	ADDQ   $64, SI
	SUBQ   $8, CX
	JNZ    line

	VPADDQ       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDQ       X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, ret+24(FP)
	VZEROUPPER
	RET
