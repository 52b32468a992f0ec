// Package external is the workload of merge-bench --engine: another program joins the tables,
// and one worker times and checks it. docs/reference/engines.md describes the protocol between them.
//
// The worker is a rank like any other, in a group of one. So the warm-up, the stopping rule, a
// gate's turns and the description of the machine are the harness's.
package external

import (
	"cmp"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// Native is the name of our own engine, which this package does not run.
const Native = "native"

// Spec is a job, as the coordinator hands it to the worker.
type Spec struct {
	Engine Engine
	// Scratch is an empty folder, which the coordinator removes.
	Scratch string

	Settings  harness.Settings
	Placement harness.Placement
	// Workers is the number of parts of each table: those that as many of our own workers would hold.
	Workers int
	// Threads is for each of the engine's processes; zero leaves it to the engine.
	Threads int

	// Files or Dataset names the input. When both are nil, Generated describes it.
	Files     *files.Pair
	Dataset   *dataset.Spec
	Generated generate.Spec
	Join      columnar.Join

	Warmups int64
	Stop    harness.StopRule
}

// Engine says which program joins.
type Engine struct {
	// Name is that of an adapter, which Python runs. Both are unused if there is a Command.
	Name, Python string
	Command      []string

	SchedulerAddress string
	Options          map[string]string
}

// Subject begins each error that is the engine's doing.
func (e Engine) Subject() string { return cmp.Or(e.Name, "the engine") }
