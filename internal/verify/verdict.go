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

// A tally is what an iteration left on one rank.
type tally struct {
	Received [2]tableSum
	Output   sum
	Passed   []passage `json:",omitempty"`
	// Malformed describes the first table that could not be summed.
	Malformed string `json:",omitempty"`
}

// judge compares the ranks' tallies with what is expected. It names the
// earliest phase that went wrong.
func (c *Checker) judge(ranks []tally) error {
	var output sum
	for _, rank := range ranks {
		if rank.Malformed != "" {
			return mismatch("%s", rank.Malformed)
		}
		output.add(rank.Output)
	}
	want := c.afterFilter(ranks)
	// A lost or damaged row also upsets its rank's sum, and must not be called misplaced.
	for _, judge := range []func(int, []tally, *expectation) error{c.judgeDelivery, c.judgePlacement} {
		for side := range c.layout.inputs {
			if err := judge(side, ranks, &want); err != nil {
				return err
			}
		}
	}
	return compare("the join produced", output, want.Output)
}

// judgeDelivery requires that a table's rows are all there, and unchanged.
func (c *Checker) judgeDelivery(side int, ranks []tally, e *expectation) error {
	name, want := c.tableName(side), e.Input[side]
	if c.job.route(side) == broadcast {
		for number, rank := range ranks {
			if got := rank.Received[side].All; got != want {
				return compare(fmt.Sprintf("the broadcast of the %s gave rank %d", name, number), got, want)
			}
		}
		return nil
	}
	var all sum
	for _, rank := range ranks {
		all.add(rank.Received[side].All)
	}
	return compare("the exchange of the "+name+" delivered", all, want)
}

// judgePlacement requires that each rank holds its own rows of a table. It
// names the first that does not.
func (c *Checker) judgePlacement(side int, ranks []tally, e *expectation) error {
	for number, want := range e.ByRank[side] {
		received := ranks[number].Received[side]
		got := received.All.minus(received.Free)
		if got == want {
			continue
		}
		held := fmt.Sprintf("rank %d holds %s rows of the %s after the exchange",
			number, humanize.Comma(got.Rows), c.tableName(side))
		if received.Free.Rows > 0 {
			held += ", not counting those with a null key"
		}
		if got.Rows != want.Rows {
			return mismatch("%s, and %s belong there", held, humanize.Comma(want.Rows))
		}
		return mismatch("%s, but not the ones that belong there: checksum %016x, not %016x", held, got.Hash, want.Hash)
	}
	return nil
}

func (c *Checker) tableName(side int) string { return tableName(side, len(c.layout.inputs)) }

// tableName returns what messages call one of a job's tables, after "the".
func tableName(side, tables int) string {
	if tables == 1 {
		return "table"
	}
	return sideNames[side] + " table"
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
