//go:build long

package clustertest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// BenchmarkOverlap throttles the link between two hosts until a merge's exchange takes as long as its
// join, and gives the share of the shorter of the two by which 8 batches shorten the merge. It takes
// four CPUs: with fewer, the kernel's work on the packets competes with the join.
func BenchmarkOverlap(b *testing.B) {
	for name, tables := range map[string]string{
		"default":   "--chunk-size 4e6",
		"all-match": "--chunk-size 4e6 --frac-match 1",
	} {
		b.Run(name, func(b *testing.B) {
			l := newLab(b, 2, "tc")
			merge := func(flags string) report.Run {
				server, _ := l.manual("merge-bench --threads 1 --transport tcp --iter 9 --warmup-iter 2 "+tables+flags, 1, l.hosts, nil)
				return server.result()
			}
			plain := merge("")
			megabits := float64(plain.Ranks[0].SentBytes) * 8 / 1e3 / phaseMS(plain, "join")
			for range 2 {
				for _, h := range l.hosts {
					h.shell(fmt.Sprintf("tc qdisc replace dev beth3 root tbf rate %.0fmbit burst 256kb latency 100ms", megabits))
				}
				plain = merge("")
				megabits *= phaseMS(plain, "exchange") / phaseMS(plain, "join")
			}

			var exchange, join, whole, batched []float64
			for range 5 {
				plain = merge("")
				exchange, join = append(exchange, phaseMS(plain, "exchange")), append(join, phaseMS(plain, "join"))
				whole, batched = append(whole, medianMS(plain.WallNS)), append(batched, medianMS(merge(" --batches 8").WallNS))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(exchange), "exchange-ms")
			b.ReportMetric(median(join), "join-ms")
			b.ReportMetric(median(whole), "plain-ms")
			b.ReportMetric(median(batched), "batched-ms")
			b.ReportMetric(100*(median(whole)-median(batched))/min(median(exchange), median(join)), "%-hidden")
		})
	}
}

func phaseMS(run report.Run, name string) float64 {
	return medianMS(run.Phases[slices.IndexFunc(run.Phases, func(p report.Phase) bool { return p.Name == name })].NS)
}
