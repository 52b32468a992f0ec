// Package benchmarks is the table of what differs between the benchmarks.
//
// Result files, reports and suites ask for a benchmark's traits and never compare
// its name. So a new benchmark is one entry here, and needs code elsewhere only
// if it counts its work in a new [Unit].
package benchmarks

import (
	"slices"
	"strconv"
	"strings"
)

// A Unit is what a benchmark counts its work in. It decides which fields of a
// run are filled, and so how the run is printed and published.
type Unit int

const (
	// Rows of tables: a run has a row count, an input size and phases, and its
	// bandwidth is what the ranks sent over the time of the exchange.
	Rows Unit = iota
	// Messages of one size: a run has a pattern, a size and a message count, and
	// its bandwidth is their bytes over the time of the whole iteration.
	Messages
)

// A Benchmark is the traits of one benchmark.
type Benchmark struct {
	// Name is its name in result files and suites.
	Name string
	// Title heads its section of a published report.
	Title string
	// GoName follows "Benchmark" in the Go benchmark format.
	GoName string

	// Counts is the unit of its work.
	Counts Unit
	// SweepFlag takes a list of sizes, for each of which one launch gives a run.
	// It is empty where a launch gives one run. Flags are named without dashes.
	SweepFlag string
	// ConcurrentPairs says that all pairs of ranks are timed while they send at once,
	// each its own amount. A pair's time then depends on the other pairs too.
	ConcurrentPairs bool
	// DefaultWorkers is the number of workers when no flag gives one. It is 0 where
	// the benchmark chooses by the machine, so that a launcher must be told.
	DefaultWorkers int64

	// LabelParams are the settings that a case's label shows even when all cases agree on them.
	LabelParams []string
	// MethodParams are the settings that say who does the work and how, and change neither
	// the input nor the answer. Cases that differ only in these are compared across engines.
	MethodParams []string
	// ExchangeParams are those of the MethodParams that hide or shrink the exchange. A run
	// records one only when it is on. Reports rank the cases that differ only in these.
	ExchangeParams []string
	// TableFlags are the flags whose value is the path of a table, or of another input.
	TableFlags []string
	// Axes are the keys that a suite's case may vary, in the order that they take in
	// its name. Each sets the flag of that name, unless package suite gives it a
	// meaning of its own. Any other flag is an axis through the case's flags table.
	Axes []string
}

// All lists the benchmarks in the order in which reports show them.
var All = []Benchmark{
	{
		Name: "merge", Title: "Merge", GoName: "Merge",
		Counts:          Rows,
		ConcurrentPairs: true,
		LabelParams: []string{
			"dataset", "chunk-size", "left-chunk-size", "right-chunk-size", "left", "right", "shuffle-only", "engine",
			"batches", "bloom-filter", "compress",
		},
		MethodParams: []string{
			"engine", "engine-command", "engine-option", "scheduler-address", "threads",
			"broadcast-join", "device-memory-limit", "disable-rmm-pool", "net-devices", "enable-am", "error-handling",
			"batches", "bloom-filter", "compress",
		},
		ExchangeParams: []string{"batches", "bloom-filter", "compress"},
		TableFlags:     []string{"left", "right", "output"},
		Axes: []string{
			"type", "transport", "workers", "rows", "total-rows",
			"dataset", "keys", "how", "encoding", "no-header", "null-values", "quoting", "engine",
			"batches", "bloom-filter", "compress",
		},
	},
	{
		Name: "sendrecv", Title: "Send/recv", GoName: "SendRecv",
		Counts:         Messages,
		SweepFlag:      "n-bytes",
		DefaultWorkers: 2,
		LabelParams:    []string{"object-type", "traffic"},
		TableFlags:     []string{"traffic"},
		Axes:           []string{"pattern", "object-type", "transport", "workers"},
	},
}

// Named returns the benchmark of that name. An unknown one has only its name.
func Named(name string) Benchmark {
	for _, b := range All {
		if b.Name == name {
			return b
		}
	}
	return Benchmark{Name: name, Title: name, GoName: name}
}

// Known reports whether name is in the table.
func Known(name string) bool {
	return slices.ContainsFunc(All, func(b Benchmark) bool { return b.Name == name })
}

// Program returns the name of the command that runs the benchmark.
func (b Benchmark) Program() string { return b.Name + "-bench" }

// Sweeps reports whether one launch gives a run for each of several sizes.
func (b Benchmark) Sweeps() bool { return b.SweepFlag != "" }

// Choices lists the names for an error message: "merge" or "sendrecv".
func Choices() string {
	return list(All, "or", func(b Benchmark) string { return strconv.Quote(b.Name) })
}

// Programs lists the commands for a message: merge-bench and sendrecv-bench.
func Programs() string { return list(All, "and", Benchmark.Program) }

// Having lists, for a message, the names of the benchmarks that have a trait.
func Having(trait func(Benchmark) bool) string {
	some := slices.DeleteFunc(slices.Clone(All), func(b Benchmark) bool { return !trait(b) })
	return list(some, "and", func(b Benchmark) string { return b.Name })
}

// list gives "a, b and c".
func list(some []Benchmark, conjunction string, word func(Benchmark) string) string {
	var words []string
	for _, b := range some {
		words = append(words, word(b))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
