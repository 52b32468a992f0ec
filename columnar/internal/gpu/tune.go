package gpu

import (
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
	"time"
)

func knob(name string, value int) int {
	if v, err := strconv.Atoi(os.Getenv("TUNE_" + name)); err == nil {
		return v
	}
	return value
}

func readModule(name string) ([]byte, error) {
	if path := os.Getenv("TUNE_PTX_" + strings.ToUpper(name)); path != "" {
		return os.ReadFile(path)
	}
	return modules.ReadFile(name + ".ptx")
}

// Traced holds kernel times.
var Traced = map[string]time.Duration{}

// Tracing turns that on.
var Tracing = os.Getenv("TUNE_TRACE") != ""
var merges, counts int

func dump() {
	if !Tracing {
		return
	}
	var parts []string
	var sum time.Duration
	for k, d := range Traced {
		sum += d
		if ms := d.Seconds() * 1e3 / float64(merges); ms > 0.02 {
			parts = append(parts, fmt.Sprintf("%s=%.2f", k, ms))
		}
	}
	sort.Strings(parts)
	fmt.Fprintf(os.Stderr, "TRACE sum=%.2f %s\n", sum.Seconds()*1e3/float64(merges), strings.Join(parts, " "))
}

func trace(b *Backend, k kernel) func() {
	if !Tracing {
		return func() {}
	}
	if k.name == "count_rows" {
		counts++
		merges = counts / 2
	}
	start, _ := b.device.NewEvent()
	end, _ := b.device.NewEvent()
	_ = b.stream.Record(start)
	return func() {
		_ = b.stream.Record(end)
		_ = end.Sync()
		d, _ := end.Since(start)
		Traced[fmt.Sprint(k.name)] += d
	}
}
