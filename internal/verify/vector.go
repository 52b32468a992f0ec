package verify

// The loops over 64-bit values, where the check spends its time on the host.
// Each gives the whole vectors to assembly, if the processor can run it, and
// does the rest in Go.

// vectorRows is how many rows the assembly takes in a step: one cache line of values.
const vectorRows = 8

// inVectors returns how many of n rows the assembly takes.
func inVectors(n int) int {
	if !vectors {
		return 0
	}
	return n &^ (vectorRows - 1)
}

// noSeed has mixWords go on from the states as they are.
const noSeed = 0

// mixWords mixes each word into its state, which starts from seed if there is
// one. If poison is not 0, it overwrites each byte of words once it is read.
func mixWords(states, words []uint64, seed uint64, poison byte) {
	words = words[:len(states)]
	done, pattern := inVectors(len(states)), uint64(poison)*0x0101010101010101
	if done > 0 {
		mixVectors(states[:done], words, seed, pattern)
	}
	for i := done; i < len(states); i++ {
		state := seed
		if seed == noSeed {
			state = states[i]
		}
		states[i] = mix(state, words[i])
		if poison != 0 {
			words[i] = pattern
		}
	}
}

// sumOdd adds up hashes, each made odd.
func sumOdd(hashes []uint64) (total uint64) {
	done := inVectors(len(hashes))
	if done > 0 {
		total = sumOddVectors(hashes[:done])
	}
	for _, hash := range hashes[done:] {
		total += hash | 1
	}
	return total
}
