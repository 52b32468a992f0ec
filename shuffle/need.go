package shuffle

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Load is one table of a merge, as the fullest rank sees it.
type Load struct {
	Schema *arrow.Schema
	// Rows and Bytes are the rank's input, the latter as Table.Bytes gives it.
	Rows, Bytes int64
	// ReceivedRows is the most rows that a rank holds after the exchange.
	ReceivedRows int64
	// ReceivedBytes is their size. Zero takes them to be like the rank's input.
	ReceivedBytes int64
}

// A Demand describes a merge well enough to plan its memory. For the shuffle of one
// table, leave Right zero, and set Options.ShuffleOnly and the keys in Options.Join.LeftOn.
type Demand struct {
	Left, Right Load
	Ranks       int
	// OutputRows is the most rows that a rank outputs.
	OutputRows int64
	// OutputTextBytes is the length of their strings. Zero takes each output row to have
	// those of a mean row of each table, which is far too much if long ones are rare.
	OutputTextBytes int64
	// Options are the merge's. Join, Broadcast, ShuffleOnly, InPlace, Batches, Compress and
	// BloomFilter matter here.
	Options Options
	// OnGPU says that the engine is a GPU's, which joins larger tables in place than the
	// host's. It matters only with Options.InPlace.
	OnGPU bool
}

// overhead covers alignment, descriptions of work, and small tables' chance.
const overhead = 1 << 20

// Need estimates, from above, the pool bytes that a rank needs for a merge in
// the engine's memory, its inputs included.
func (d Demand) Need() int64 {
	return saturate(d.costs().peak(d.Options.batches()) + overhead)
}

// Rounds plans a merge whose pool may hold no more than limit bytes. It gives
// Options.Rounds, which is 0 if the merge fits as it is, and the bytes that
// Options.Spill needs, inputs included.
func (d Demand) Rounds(limit int64) (rounds int, hostBytes int64, err error) {
	if d.Need() <= limit {
		return 0, 0, nil
	}
	// Beside one round, the next one's input and the last one's output are in the
	// pool; the split into rounds holds two chunks coming and two going. A quarter
	// more allows for the gaps between them.
	d.Options.InPlace = false
	c := d.costs()
	all := saturate(max(float64(d.Need())+c.input+c.output, 4*c.input+c.scratch) * 5 / 4)
	const maxRounds = 1024
	if least := all/maxRounds + 2*overhead; limit < least {
		return 0, 0, fmt.Errorf("a limit of %d bytes is too small to merge these tables even in rounds: "+
			"allow at least %d", limit, least)
	}
	rounds = int(all/(limit-overhead)) + 1
	return rounds, saturate(2*c.input + c.result + float64(rounds)*overhead), nil
}
