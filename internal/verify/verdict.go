package verify

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// A MismatchError says how a merge's result is wrong.
type MismatchError struct {
	Reason string
}

func (e *MismatchError) Error() string { return "wrong result: " + e.Reason }

// ExitStatus returns the status of a command that ends with this error.
func (e *MismatchError) ExitStatus() int { return exit.WrongResult }

func mismatch(format string, args ...any) error {
	return &MismatchError{fmt.Sprintf(format, args...)}
}

// A sum stands for a set of rows.
type sum struct {
	Rows int64  // stops at math.MaxInt64
	Hash uint64 // the sum of the rows' hashes
}

func (s *sum) add(other sum) {
	s.Rows += min(other.Rows, math.MaxInt64-s.Rows)
	s.Hash += other.Hash
}

func (s sum) minus(part sum) sum { return sum{s.Rows - part.Rows, s.Hash - part.Hash} }

// times returns the sum over every pair of a row of s and a row of other.
func (s sum) times(other sum) sum {
	if s.Rows > 1 && other.Rows > math.MaxInt64/s.Rows {
		return sum{math.MaxInt64, s.Hash * other.Hash}
	}
	return sum{s.Rows * other.Rows, s.Hash * other.Hash}
}

// A tally is what an iteration left on one rank, or on all of them.
type tally struct {
	Received [2]sum
	Output   sum
	// Keys counts the distinct keys on each rank. Over all ranks it equals the
	// input's only if no key is on two of them.
	Keys int64
	// Malformed describes the first table that could not be summed.
	Malformed string `json:",omitempty"`
}

// judge compares the ranks' tallies with the expected one. It names the
// earliest phase that went wrong.
func (c *Checker) judge(ranks []tally) error {
	var all tally
	for _, rank := range ranks {
		if rank.Malformed != "" {
			return mismatch("%s", rank.Malformed)
		}
		all.Received[leftSide].add(rank.Received[leftSide])
		all.Received[rightSide].add(rank.Received[rightSide])
		all.Output.add(rank.Output)
		all.Keys += rank.Keys
	}
	for side, broadcast := range [2]bool{c.job.BroadcastLeft, c.job.BroadcastRight} {
		if !broadcast {
			what := fmt.Sprintf("the exchange of the %s table delivered", sideNames[side])
			if err := compare(what, all.Received[side], c.expected.Received[side]); err != nil {
				return err
			}
			continue
		}
		for number, rank := range ranks {
			what := fmt.Sprintf("the broadcast of the %s table gave rank %d", sideNames[side], number)
			if err := compare(what, rank.Received[side], c.expected.Received[side]); err != nil {
				return err
			}
		}
	}
	if c.keysMustMeet() && all.Keys != c.expected.Keys {
		return mismatch("the exchange kept equal keys apart: the input has %s distinct keys, and the ranks hold %s between them",
			humanize.Comma(c.expected.Keys), humanize.Comma(all.Keys))
	}
	return compare("the join produced", all.Output, c.expected.Output)
}

func compare(what string, got, want sum) error {
	switch {
	case got.Rows != want.Rows:
		return mismatch("%s %s rows, not %s", what, humanize.Comma(got.Rows), humanize.Comma(want.Rows))
	case got.Hash != want.Hash:
		return mismatch("%s the right number of rows (%s) with wrong contents: checksum %016x, not %016x",
			what, humanize.Comma(got.Rows), got.Hash, want.Hash)
	}
	return nil
}
