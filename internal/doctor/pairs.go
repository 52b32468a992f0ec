package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/nvml"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

const pairsSubject = "peer access"

// examinePairs sends bytes both ways between every two GPUs, in one job with a rank on each.
func (e examiner) examinePairs(ctx context.Context, gpus []cuda.Info) []finding {
	switch len(gpus) {
	case 0:
		return nil
	case 1:
		return []finding{{
			status:  absent,
			subject: pairsSubject,
			detail:  "there is one GPU to use, so its workers copy inside the card",
		}}
	}
	paths, err := e.launch(ctx, trial{Transport: transport.IPC, GPUs: gpus, Workers: len(gpus)})
	if err != nil {
		const fix = "turn off PCIe ACS and the IOMMU, and look for Xid errors in dmesg, or use --transport tcp"
		return []finding{{status: failed, subject: pairsSubject, detail: err.Error(), fix: e.fix(fix)}}
	}
	return describePairs(gpus, paths, interconnect)
}

// describePairs makes one finding of all pairs that took the same way. paths is by rank and peer.
func describePairs(gpus []cuda.Info, paths [][]transport.Path, wiring func(a, b cuda.Info) string) []finding {
	type way struct {
		transport.Path
		wiring string
	}
	var ways []way
	pairs := map[way][]string{}
	for a := range gpus {
		for b := a + 1; b < len(gpus); b++ {
			w := way{paths[a][b], wiring(gpus[a], gpus[b])}
			if pairs[w] == nil {
				ways = append(ways, w)
			}
			pairs[w] = append(pairs[w], fmt.Sprintf("%d-%d", gpus[a].Index, gpus[b].Index))
		}
	}
	var findings []finding
	for _, w := range ways {
		f := finding{status: fine, subject: pairsSubject, detail: "verified both ways over " + string(w.Medium)}
		if w.wiring != "" && w.Medium == transport.PeerGPU {
			f.detail += " (" + w.wiring + ")"
		}
		if len(ways) == 1 {
			f.detail += fmt.Sprintf(", between every two of %d GPUs", len(gpus))
		} else {
			f.detail += ", between GPUs"
			for line := range slices.Chunk(pairs[w], 16) {
				f.detail += "\n" + strings.Join(line, " ")
			}
		}
		if w.Medium == transport.PinnedHost {
			cause, fix, _ := strings.Cut(w.Detail, "; ")
			f = f.with(warning, "that works, but is slower than CUDA IPC: "+cause, fix)
		}
		findings = append(findings, f)
	}
	return findings
}

func interconnect(a, b cuda.Info) string {
	first, firstErr := nvml.Open(a.UUID)
	second, secondErr := nvml.Open(b.UUID)
	if firstErr != nil || secondErr != nil {
		return ""
	}
	return first.Interconnect(second)
}
