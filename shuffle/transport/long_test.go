//go:build long

package transport

import "testing"

func TestMessagesPast32Bits(t *testing.T) {
	eachSubject(t, trial{Ranks: 2, Processes: true, Sources: []source{hostUnpooled}, Scenarios: []string{"past 32 bits"}}, mustPass)
}

func TestMessagesPast32BitsOnGPU(t *testing.T) {
	eachSubject(t, trial{Ranks: 2, Processes: true, GPU: true, Sources: []source{gpuPooled}, Scenarios: []string{"past 32 bits"}}, mustPass)
}
