package group

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// NoRank is the rank of a [Failure] that is not one rank's.
const NoRank Rank = -1

// A Failure says why a job ended, or why a process was not admitted to it.
type Failure struct {
	Rank   Rank
	Host   string
	Phase  string // the last that the coordinator heard of; "" if none
	Reason string

	status  int
	lost    bool
	settled bool
}

// Lost reports whether the rank's connection ended without a word, as it does
// when its process dies.
func (f *Failure) Lost() bool { return f.lost }

// Settled reports whether this is the outcome of the whole job, which every rank
// gets and [Coordinator.Wait] returns.
func (f *Failure) Settled() bool { return f.settled }

// Error names the rank, its host and its phase, and gives the reason.
func (f *Failure) Error() string {
	switch {
	case f.Rank == NoRank:
		return f.Reason
	case f.Phase == "":
		return fmt.Sprintf("rank %d on %s: %s", f.Rank, f.Host, f.Reason)
	}
	return fmt.Sprintf("rank %d on %s, phase %s: %s", f.Rank, f.Host, f.Phase, f.Reason)
}

// ExitStatus returns the status that a command should end with: that of the
// error given to Abort if it has a method of this name, and otherwise 4.
func (f *Failure) ExitStatus() int {
	if f.status == 0 {
		return exit.RunFailed
	}
	return f.status
}

// asFailure blames err on a rank, unless it is a Failure already.
func asFailure(err error, rank Rank, host, phase string) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Rank: rank, Host: host, Phase: phase, Reason: err.Error(), status: exit.Status(err)}
}

func (f *Failure) encode() []byte {
	return control.Encode(control.Failure{
		Rank: int(f.Rank), Host: f.Host, Phase: f.Phase, Reason: f.Reason,
		Status: f.ExitStatus(), Lost: f.lost, Settled: f.settled,
	})
}

func parseFailure(payload []byte) *Failure {
	f, err := control.ParseFailure(payload)
	if err != nil {
		return &Failure{Rank: NoRank, Reason: err.Error()}
	}
	return &Failure{
		Rank: max(Rank(f.Rank), NoRank), Host: f.Host, Phase: f.Phase,
		Reason: f.Reason, status: f.Status, lost: f.Lost, settled: f.Settled,
	}
}
