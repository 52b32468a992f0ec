//go:build long

package clustertest

import (
	"fmt"
	"slices"
	"testing"
)

// BenchmarkLinkModel holds the model of docs/reference/clusters.md against merges over
// links of a known speed, one worker to a host.
func BenchmarkLinkModel(b *testing.B) {
	const rows = 1_000_000
	const payloadShare = 1448.0 / 1514 // of an Ethernet frame, under TCP with timestamps
	for _, workers := range []int{2, 3, 4} {
		for _, megabits := range []int{250, 1000} {
			b.Run(fmt.Sprintf("workers=%d/link=%dMbit", workers, megabits), func(b *testing.B) {
				l := newLab(b, workers, "tc")
				merge := fmt.Sprint("merge-bench --threads 1 --iter 7 --warmup-iter 2 --chunk-size ", rows)
				local := l.hosts[0].start(merge, "--json - --transport ipc --num-workers", workers).result()
				for _, h := range l.hosts {
					h.shell(fmt.Sprintf("tc qdisc add dev beth3 root tbf rate %dmbit burst 256kb latency 100ms", megabits))
				}
				server, _ := l.manual(merge+" --transport tcp", 1, l.hosts, nil)
				measured := server.result()

				work := phaseMS(local, "partition") + phaseMS(local, "join")
				leaving := 32 * rows * float64(workers-1) / float64(workers)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(work, "work-ms")
				b.ReportMetric(work+leaving*8/(float64(megabits)*1e3*payloadShare), "model-ms")
				b.ReportMetric(medianMS(measured.WallNS), "measured-ms")
			})
		}
	}
}

func median[T int64 | float64](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func medianMS(samples []int64) float64 { return float64(median(samples)) / 1e6 }
