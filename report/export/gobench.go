package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// GoBenchmark writes the Go benchmark format, for benchstat: one line for each
// verified launch, with its median time, its rates and its peak memory.
//
// It writes no configuration lines, because benchstat splits its table wherever
// one differs between two files, as a commit or a date always would.
func GoBenchmark(w io.Writer, runs []report.Run) error {
	out := bufio.NewWriter(w)
	all, _ := cases.Group(runs)
	for _, c := range cases.Variants(all) {
		prefix := "Benchmark" + benchmarks.Named(c.First().Benchmark).GoName + "/"
		name := c.ID
		if c.First().Case == "" {
			name = strings.TrimPrefix(name, c.First().Benchmark+"/")
		}
		for _, r := range c.Launches {
			fmt.Fprintf(out, "%s%s %d %.1f ns/op", prefix, identifier(name), len(r.WallNS), cases.Time(&r))
			if rate := cmp.Or(r.Throughput(), r.Bandwidth()); rate > 0 {
				fmt.Fprintf(out, " %.0f B/s", rate)
			}
			if peak := r.PeakBytes(); peak > 0 {
				fmt.Fprintf(out, " %d peak-B", peak)
			}
			if engines := cases.EngineMemory(&r); engines > 0 {
				fmt.Fprintf(out, " %.0f engine-B", engines)
			}
			// A unit of its own keeps benchstat from holding it against a pool's peak.
			if processes := cases.ProcessMemory(&r); processes > 0 {
				fmt.Fprintf(out, " %.0f process-peak-B", processes)
			}
			fmt.Fprintln(out)
		}
	}
	return out.Flush()
}
