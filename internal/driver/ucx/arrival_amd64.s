#include "go_asm.h"
#include "textflag.h"

GLOBL ·onArrival(SB), RODATA|NOPTR, $8
DATA ·onArrival(SB)/8, $arrive<>(SB)

// Called from C with DI queue, SI header, DX header length, CX descriptor, R8 length, R9 attributes.
TEXT arrive<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  receiveQueue_count(DI), AX
	CMPQ  DX, $8
	JNE   drop
	CMPQ  AX, $const_queueCapacity
	JAE   drop
	INCQ  receiveQueue_count(DI)
	IMULQ $arrival__size, AX
	LEAQ  receiveQueue_arrivals(DI)(AX*1), DI
	MOVQ  (SI), AX
	MOVQ  AX, arrival_tag(DI)
	MOVQ  CX, arrival_descriptor(DI)
	MOVQ  R8, arrival_length(DI)
	MOVQ  (R9), AX
	MOVQ  AX, arrival_attributes(DI)
	MOVL  $const_statusInProgress, AX
	RET

drop:
	MOVL $const_statusOK, AX
	RET
