#include "textflag.h"

// func publish(word *atomic.Uint32, value uint32)
TEXT ·publish(SB), NOSPLIT, $0-12
	MOVQ word+0(FP), AX
	MOVL value+8(FP), BX
	MOVL BX, (AX)
	LOCK
	ORL  $0, value+8(FP)
	RET
