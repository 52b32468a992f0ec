#include "go_asm.h"
#include "textflag.h"

#define USED (bucket_tail+4*const_bucketKeys)

// SLOT leaves in slot the first slot of the bucket at b that has the word, or bucketKeys.
// Two overlapping comparisons of four words cover the five.
#define SLOT(word, b, slot, spare) \
	VPBROADCASTQ word, Y0                   \
	VPCMPEQQ     (b), Y0, Y1                \
	VPCMPEQQ     8(b), Y0, Y2               \
	VMOVMSKPD    Y1, slot                   \
	VMOVMSKPD    Y2, spare                  \
	LEAL         32(spare)(spare*1), spare  \
	ORL          spare, slot                \
	TZCNTL       slot, slot

// func lookUpVectors(buckets *bucket, places, ahead []uint32, words *uint64, found, rest *uint32) int
TEXT ·lookUpVectors(SB), NOSPLIT, $0-88
	MOVQ buckets+0(FP), DI
	MOVQ places_base+8(FP), SI
	MOVQ places_len+16(FP), R8
	MOVQ ahead_base+32(FP), R9
	MOVQ ahead_len+40(FP), R10
	MOVQ words+56(FP), R11
	MOVQ found+64(FP), R12
	XORL R13, R13
	XORL CX, CX

word:
	CMPQ       CX, R10
	JGE        search
	MOVL       (R9)(CX*4), AX
	SHLQ       $6, AX
	PREFETCHT0 (DI)(AX*1)

search:
	MOVL (SI)(CX*4), AX
	SHLQ $6, AX
	ADDQ DI, AX
	SLOT((R11)(CX*8), AX, BX, DX)
	MOVL bucket_tail(AX)(BX*4), DX
	MOVL DX, (R12)(CX*4)
	CMPL DX, $const_overflowed
	JEQ  overflowed

onward:
	INCQ CX
	CMPQ CX, R8
	JLT  word
	MOVQ R13, ret+80(FP)
	VZEROUPPER
	RET

overflowed:
	PREFETCHT0 bucket__size(AX)
	MOVQ       rest+72(FP), AX
	MOVL       CX, (AX)(R13*4)
	INCQ       R13
	JMP        onward

// func insertVectors(buckets *bucket, places, ahead []uint32, words *uint64, picks *uint32, from uint32) int
TEXT ·insertVectors(SB), NOSPLIT, $0-88
	MOVQ buckets+0(FP), DI
	MOVQ places_base+8(FP), SI
	MOVQ ahead_base+32(FP), R9
	MOVQ words+56(FP), R11
	MOVQ picks+64(FP), R12
	MOVL from+72(FP), R10
	XORL R13, R13
	XORL CX, CX

word:
	CMPQ       CX, ahead_len+40(FP)
	JGE        search
	MOVL       (R9)(CX*4), AX
	SHLQ       $6, AX
	PREFETCHT0 (DI)(AX*1)

search:
	MOVL  (SI)(CX*4), AX
	SHLQ  $6, AX
	ADDQ  DI, AX
	MOVL  (R12)(CX*4), R8
	SLOT((R11)(R8*8), AX, BX, DX)
	MOVL  USED(AX), DX
	CMPL  DX, $const_bucketKeys
	JCC   full
	CMPL  BX, DX
	JCS   keep
	VMOVQ X0, bucket_words(AX)(DX*8)
	LEAL  const_firstKey(R8)(R10*1), R8
	MOVL  R8, bucket_tail(AX)(DX*4)
	INCL  DX
	MOVL  DX, USED(AX)

onward:
	INCQ CX
	CMPQ CX, places_len+16(FP)
	JLT  word
	MOVQ R13, ret+80(FP)
	VZEROUPPER
	RET

full:
	PREFETCHT0 bucket__size(AX)

keep:
	MOVL R8, (R12)(R13*4)
	MOVL bucket_tail(AX)(BX*4), BX
	MOVL BX, (SI)(R13*4)
	INCQ R13
	JMP  onward

// func pickVectors(picked, indexes *uint32, values []uint32, low, span, from uint32, lanes *[256][8]uint8) int
TEXT ·pickVectors(SB), NOSPLIT, $0-72
	MOVQ         picked+0(FP), DI
	MOVQ         indexes+8(FP), R8
	MOVQ         values_base+16(FP), SI
	MOVQ         values_len+24(FP), CX
	MOVL         low+40(FP), AX
	VMOVD        AX, X4
	VPBROADCASTD X4, Y4
	MOVL         span+44(FP), AX
	DECL         AX
	VMOVD        AX, X5
	VPBROADCASTD X5, Y5
	MOVL         from+48(FP), AX
	VMOVD        AX, X6
	VPBROADCASTD X6, Y6
	MOVL         $8, AX
	VMOVD        AX, X7
	VPBROADCASTD X7, Y7
	MOVQ         lanes+56(FP), R9
	XORL         DX, DX

eight:
	VMOVDQU   (SI), Y0
	VPSUBD    Y4, Y0, Y0
	VPMINUD   Y5, Y0, Y1
	VPCMPEQD  Y0, Y1, Y1
	VMOVMSKPS Y1, AX
	VPMOVZXBD (R9)(AX*8), Y1
	VPERMD    Y0, Y1, Y0
	VPADDD    Y6, Y1, Y1
	VMOVDQU   Y0, (DI)(DX*4)
	VMOVDQU   Y1, (R8)(DX*4)
	POPCNTL   AX, AX
	ADDQ      AX, DX
	VPADDD    Y7, Y6, Y6
	ADDQ      $32, SI
	SUBQ      $8, CX
	JNE       eight
	MOVQ      DX, ret+64(FP)
	VZEROUPPER
	RET
