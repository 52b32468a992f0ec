#include "go_asm.h"
#include "textflag.h"

GLOBL ·onArrival(SB), RODATA|NOPTR, $8
DATA ·onArrival(SB)/8, $arrive<>(SB)

// Called from C with R0 queue, R1 header, R2 header length, R3 descriptor, R4 length, R5 attributes.
// Constants go through R10: the assembler's own scratch register is one that C expects kept.
TEXT arrive<>(SB), NOSPLIT|NOFRAME, $0
	MOVD receiveQueue_count(R0), R9
	CMP  $8, R2
	BNE  drop
	MOVD $const_queueCapacity, R10
	CMP  R10, R9
	BHS  drop
	ADD  $1, R9, R10
	MOVD R10, receiveQueue_count(R0)
	MOVD $arrival__size, R10
	MUL  R10, R9
	ADD  R9, R0
	MOVD (R1), R9
	MOVD R9, (receiveQueue_arrivals+arrival_tag)(R0)
	MOVD R3, (receiveQueue_arrivals+arrival_descriptor)(R0)
	MOVD R4, (receiveQueue_arrivals+arrival_length)(R0)
	MOVD (R5), R9
	MOVD R9, (receiveQueue_arrivals+arrival_attributes)(R0)
	MOVD $const_statusInProgress, R0
	RET

drop:
	MOVD $const_statusOK, R0
	RET
