#include "go_asm.h"
#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x     \
	VPBROADCASTD x, y

// func splitVectors(places []uint32, entries *uint32, nodeMask, first uint32)
TEXT ·splitVectors(SB), NOSPLIT, $0-40
	MOVQ      places_base+0(FP), SI
	MOVQ      places_len+8(FP), DX
	MOVQ      entries+24(FP), DI
	SPLAT(nodeMask+32(FP), X2, Y2)
	SPLAT(first+36(FP), X3, Y3)
	SPLAT($(const_tags-1), X4, Y4)
	SPLAT($0x80000000, X5, Y5)
	SPLAT($8, X6, Y6)
	MOVQ      $0x0706050403020100, AX
	VMOVQ     AX, X0
	VPMOVZXBD X0, Y0
	VPADDD    Y0, Y3, Y3
	XORL      CX, CX

eight:
	VMOVDQU (SI)(CX*4), Y0
	VPAND   Y4, Y0, Y1
	VPSRLD  $const_tagBits, Y0, Y0
	VMOVDQU Y0, (SI)(CX*4)
	VPSRLVD Y1, Y5, Y1
	VPANDN  Y1, Y2, Y1
	VPAND   Y2, Y3, Y3
	VPOR    Y3, Y1, Y1
	VMOVDQU Y1, (DI)(CX*4)
	VPADDD  Y6, Y3, Y3
	ADDQ    $8, CX
	CMPQ    CX, DX
	JLT     eight
	VZEROUPPER
	RET

// func linkVectors(heads *uint32, nodes []node, slots, entries *uint32, words *uint64, nodeMask, row uint32)
TEXT ·linkVectors(SB), NOSPLIT, $0-64
	MOVQ heads+0(FP), DI
	MOVQ nodes_base+8(FP), R8
	MOVQ nodes_len+16(FP), CX
	MOVQ slots+32(FP), SI
	MOVQ entries+40(FP), R9
	MOVQ words+48(FP), R10
	MOVL nodeMask+56(FP), R11
	MOVL row+60(FP), R12
	LEAQ (SI)(CX*4), SI
	LEAQ (R9)(CX*4), R9
	LEAQ (R10)(CX*8), R10
	NEGQ CX

node:
	MOVL  (SI)(CX*4), AX
	MOVL  (DI)(AX*4), BX
	MOVQ  (R10)(CX*8), DX
	MOVQ  DX, node_word(R8)
	MOVL  R12, node_row(R8)
	MOVL  BX, node_next(R8)
	ANDNL BX, R11, BX
	ORL   (R9)(CX*4), BX
	MOVL  BX, (DI)(AX*4)
	ADDQ  $node__size, R8
	INCL  R12
	INCQ  CX
	JNE   node
	RET

// func siftVectors(heads []uint32, entries *uint32, nodeMask uint32)
TEXT ·siftVectors(SB), NOSPLIT, $0-36
	MOVQ  heads_base+0(FP), SI
	MOVQ  heads_len+8(FP), DX
	MOVQ  entries+24(FP), DI
	SPLAT(nodeMask+32(FP), X2, Y2)
	XORL  CX, CX

eight:
	VMOVDQU  (SI)(CX*4), Y0
	VPANDN   (DI)(CX*4), Y0, Y1
	VPOR     Y2, Y1, Y1
	VPCMPEQD Y2, Y1, Y1
	VPAND    Y2, Y0, Y0
	VPAND    Y1, Y0, Y0
	VMOVDQU  Y0, (SI)(CX*4)
	ADDQ     $8, CX
	CMPQ     CX, DX
	JLT      eight
	VZEROUPPER
	RET
