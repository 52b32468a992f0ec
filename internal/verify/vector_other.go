//go:build !amd64

package verify

// vectors is false: only amd64 has assembly, and the routines below are never called.
var vectors = false

func mixVectors(_, _ []uint64, _, _ uint64) { panic("verify: no vector routines") }

func sumOddVectors([]uint64) uint64 { panic("verify: no vector routines") }
