package export

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// An entry is one metric in github-action-benchmark's custom format. The action
// applies one direction to a whole file, hence the two functions below.
type entry struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	Value float64 `json:"value"`
	Range string  `json:"range,omitempty"`
	Extra string  `json:"extra"`
}

// SmallerIsBetter writes each case's time and peak memory for
// github-action-benchmark's tool "customSmallerIsBetter".
func SmallerIsBetter(w io.Writer, runs []report.Run) error {
	return action(w, runs, func(c *cases.Case) []entry {
		times := c.Each(cases.Time)
		return []entry{
			{
				Name: "time", Unit: "ns", Value: times.Median(),
				Range: fmt.Sprintf("%.0f to %.0f", times[0], times[len(times)-1]),
			},
			{Name: "peak memory", Unit: "bytes", Value: c.Each(cases.PoolMemory).Median()},
			{Name: "engine memory", Unit: "bytes", Value: c.Each(cases.EngineMemory).Median()},
			{Name: "process peak memory", Unit: "bytes", Value: c.Each(cases.ProcessMemory).Median()},
		}
	})
}

// BiggerIsBetter writes each case's throughput and bandwidth for
// github-action-benchmark's tool "customBiggerIsBetter".
func BiggerIsBetter(w io.Writer, runs []report.Run) error {
	return action(w, runs, func(c *cases.Case) []entry {
		pooled := c.Pooled()
		return []entry{
			{Name: "throughput", Unit: "bytes/s", Value: pooled.Throughput()},
			{Name: "bandwidth", Unit: "bytes/s", Value: pooled.Bandwidth()},
		}
	})
}

// action writes the latest results only, since the action keeps its own history.
func action(w io.Writer, runs []report.Run, metrics func(*cases.Case) []entry) error {
	all, _ := cases.Group(runs)
	entries := []entry{}
	for _, c := range cases.Latest(cases.Lines(all)) {
		for _, e := range metrics(c) {
			if e.Value > 0 {
				e.Name, e.Extra = identifier(c.ID)+" "+e.Name, units.Plural(len(c.Launches), "launch")
				entries = append(entries, e)
			}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(entries)
}
