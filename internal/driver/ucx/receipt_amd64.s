#include "go_asm.h"
#include "textflag.h"

GLOBL ·onReceived(SB), RODATA|NOPTR, $8
DATA ·onReceived(SB)/8, $received<>(SB)

// Called from C with DI request, SI status, DX info, CX receipt.
TEXT received<>(SB), NOSPLIT|NOFRAME, $0
	MOVB  SI, receipt_status(CX)
	TESTQ DX, DX                     // UCX promises no info after a failure
	JZ    free
	MOVQ  receiveInfo_length(DX), AX
	MOVQ  AX, receipt_length(CX)

free:
	MOVQ receipt_free(CX), AX
	JMP  AX                   // with the request still in DI
