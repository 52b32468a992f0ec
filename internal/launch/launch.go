// Package launch starts a job's worker processes, watches them and tears them
// down: on one machine, under mpirun, srun or torchrun, by hand on each node,
// or over ssh. It knows no workload.
//
// A worker is this same program, started again with an assignment in its
// environment. [Worker], the first call in main, notices that and takes over.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// SecretVariable names the environment variable that may hold a job's secret.
const SecretVariable = "SHUFFLEBENCH_SECRET"

// A Job is one launch of a workload.
type Job struct {
	Workers int           // in a local job; any other has Cluster.Workers
	Spec    []byte        // the coordinator's goes to every worker
	Timeout time.Duration // longest wait with no progress; 0 means a minute

	// Receive gets what workers send, in the coordinator, one call at a time.
	Receive func(from group.Rank, message []byte)

	Stdout io.Writer // for the output of the role Hosts; nil discards it
	Stderr io.Writer // for notices and all that workers print; nil means os.Stderr

	Cluster Cluster
}

// Role is the part that one process plays in a job.
type Role uint8

// The roles.
const (
	Local    Role = iota // coordinates, and starts every worker
	Server               // only coordinates
	Node                 // starts some of the workers of a Server
	Launched             // is one rank under a launcher; rank 0 also coordinates
	Hosts                // starts a Server and Nodes over ssh
)

// Cluster places a process in a job. The zero value is a local job.
type Cluster struct {
	Role    Role
	Workers int // in the whole job

	FirstRank, PerNode int      // a Node starts PerNode ranks, from FirstRank on
	Launcher           Launcher // for Launched

	// The coordinator is found through ServerFile or at one of Addresses,
	// each a host:port.
	ServerFile string
	Addresses  []string

	// Listen is the coordinator's host or host:port; in a local job, the
	// address that workers use. Interface chooses it, and the workers' own
	// addresses, by name.
	Listen    string
	Interface string

	// Settings must agree with the coordinator's.
	Settings map[string]string

	// Devices is handed to this process's workers as [Place.Devices].
	Devices []string

	// For Hosts: the first coordinates, and each other one is a Node. All of
	// them get Arguments, and the first also ServerArguments.
	Hosts                      []string
	Arguments, ServerArguments []string
	PrintOnly                  bool
	// GPUs, if set, has the result of [CountGPUs]: each Node then runs a worker
	// on each of its GPUs, or one if it has none.
	GPUs []int
}

// Local reports whether the job is a plain one on this machine.
func (c Cluster) Local() bool { return c.Role == Local }

// Reports tells whether this process is the job's coordinator: the one whose
// Spec counts, and which receives the workers' messages.
func (c Cluster) Reports() bool {
	return c.Role == Local || c.Role == Server || c.Role == Launched && c.Launcher.Rank == 0
}

// Run plays this process's part in a job, and returns when no process that it
// started is left. Its error carries the exit status of the cause.
//
// Under a launcher, every rank but 0 turns into its worker, so that Run
// returns there only if it cannot find the coordinator.
func Run(ctx context.Context, job Job) error {
	if !workerCalled.Load() {
		return errors.New("launch.Worker must be the first call in main or TestMain")
	}
	job.Timeout = cmp.Or(job.Timeout, group.DefaultTimeout)
	job.Stderr = shareWriter(job.Stderr)
	play := runNode
	switch c := job.Cluster; {
	case c.Role == Local:
		play = runLocal
	case c.Role == Hosts:
		play = runHosts
	case c.Reports():
		play = runServer
	}
	err := play(ctx, job)
	if err != nil && ctx.Err() != nil && exit.Status(err) != exit.Interrupted {
		// When a rank dies, a launcher signals the rest. The death is the news.
		return exit.Errorf(exit.Interrupted, "%w; then interrupted", err)
	}
	return err
}

func notice(w io.Writer, format string, args ...any) {
	fmt.Fprintf(w, "%s: %s\n", filepath.Base(os.Args[0]), escape.Text(fmt.Sprintf(format, args...)))
}

// shareWriter makes w safe for several goroutines.
func shareWriter(w io.Writer) io.Writer {
	if w == nil {
		return os.Stderr
	}
	if _, isFile := w.(*os.File); isFile {
		return w
	}
	return &lockedWriter{to: w}
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
