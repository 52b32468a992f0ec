package cases

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
)

// Name returns the name that a suite gave a run's case, or else one made of
// its settings. A message size is added to either.
func Name(r *report.Run) string { return name(r, func(string) bool { return true }) }

func name(r *report.Run, shown func(param string) bool) string {
	parts := []string{r.Case}
	if r.Case == "" {
		parts = []string{r.Benchmark}
		if r.Pattern != "" {
			parts = append(parts, r.Pattern)
		}
		parts = append(parts, "type="+r.Type, "workers="+strconv.Itoa(r.Workers))
		if r.Transport != "" {
			parts = append(parts, "transport="+r.Transport)
		}
		for _, param := range sortedKeys(r.Params) {
			if shown(param) {
				parts = append(parts, param+"="+r.Params[param])
			}
		}
	}
	// A suite's failed launch stands for all its sizes.
	if benchmarks.Named(r.Benchmark).Sweeps() && (r.Case == "" || !r.Failed()) {
		parts = append(parts, "size="+exactSize(r.Bytes))
	}
	return strings.Join(parts, "/")
}

// WithoutSize returns a send/recv case's label less its size: what the cases
// of one sweep share.
func WithoutSize(c *Case) string {
	return strings.Replace(c.Label, "/size="+exactSize(c.First().Bytes), "", 1)
}

// exactSize writes a size as a flag would take it, with nothing rounded.
func exactSize(n int64) string {
	for _, unit := range []struct {
		name string
		size int64
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}} {
		if n > 0 && n%unit.size == 0 {
			return fmt.Sprintf("%d%s", n/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%dB", n)
}
