package verify

import "golang.org/x/sys/cpu"

// vectors is whether the routines below may be called. They take a positive
// multiple of vectorRows.
var vectors = cpu.X86.HasAVX2

// mixVectors is mixWords, with the poison in every byte of pattern.
//
//go:noescape
func mixVectors(states, words []uint64, seed, pattern uint64)

// sumOddVectors is sumOdd.
//
//go:noescape
func sumOddVectors(hashes []uint64) uint64
