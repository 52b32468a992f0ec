package shuffle

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
)

// A Load is one table of a merge, as the fullest rank sees it.
type Load struct {
	Schema *arrow.Schema
	// Rows and Bytes are the rank's input, the latter as Table.Bytes gives it.
	Rows, Bytes int64
	// ReceivedRows is the most rows that a rank holds after the exchange.
	ReceivedRows int64
}

// A Demand describes a merge well enough to plan its memory.
type Demand struct {
	Left, Right Load
	Ranks       int
	// OutputRows is the most rows that a rank outputs.
	OutputRows int64
	// Options are the merge's. Join, Broadcast and ShuffleOnly matter here.
	Options Options
}

// overhead covers alignment, descriptions of work, and small tables' chance.
const overhead = 1 << 20

// Need estimates, from above, the pool bytes that a rank needs for a merge in
// the engine's memory, its inputs included.
func (d Demand) Need() int64 {
	c := d.costs()
	return c.input + c.received + max(c.outgoing+c.scratch, c.join+c.output) + overhead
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
	c := d.costs()
	whole := max(d.Need()+c.input+c.output, 4*c.input+c.scratch) * 5 / 4
	const maxRounds = 1024
	if least := whole/maxRounds + 2*overhead; limit < least {
		return 0, 0, fmt.Errorf("a limit of %d bytes is too small to merge these tables even in rounds: allow at least %d", limit, least)
	}
	rounds = int(whole/(limit-overhead)) + 1
	return rounds, 2*c.input + c.result + int64(rounds)*overhead, nil
}

// costs are in bytes.
type costs struct {
	input, received   int64
	outgoing, scratch int64 // held only until the exchange ends
	join              int64 // held only while it runs
	output            int64 // the room that the join takes for it
	result            int64 // what it fills of that
}

func (d Demand) costs() (c costs) {
	join := d.Options.Join
	var outputRow float64
	for side, load := range [2]Load{d.Left, d.Right} {
		row, keys := load.rowBytes(), [2][]string{join.LeftOn, join.RightOn}[side]
		// Hashing leaves some ranks a little above their share.
		received := load.ReceivedRows + load.ReceivedRows/256
		c.input += int64(row * float64(load.Rows))
		c.received += int64(row * float64(received))
		if d.Ranks > 1 && d.Options.Broadcast == None {
			c.outgoing += int64(row * float64(load.Rows))
		}
		c.scratch += load.Rows * load.scratchBytes(keys)
		c.join += received * (load.scratchBytes(keys) + 4 + 1) // the index, and flags
		if side == 0 || join.Kind != columnar.Semi && join.Kind != columnar.Anti {
			outputRow += row
		}
		if side == 1 && len(keys) == 1 && load.plainKey(keys) && keys[0] == join.LeftOn[0] && outputRow > row {
			outputRow -= 8 // the two keys make one column
		}
	}
	if d.Options.ShuffleOnly {
		c.join = 0
		return c
	}
	room := max(d.Left.ReceivedRows, d.Right.ReceivedRows)
	if join.Kind == columnar.Inner {
		room = max(room, d.OutputRows)
	} else {
		room += d.OutputRows // rows without a partner get tables of their own
	}
	c.output, c.result = int64(outputRow*float64(room+room/256)), int64(outputRow*float64(d.OutputRows+d.OutputRows/256))
	return c
}

// rowBytes is a row's mean size in every form that it takes at once: bits also
// as bytes, and strings with both a length and an offset.
func (l Load) rowBytes() float64 {
	var fixed, extra float64
	for _, field := range l.Schema.Fields() {
		width, _ := columnar.Width(field.Type)
		fixed += float64(max(width, 0))
		if field.Nullable {
			extra += 1.125
		}
		switch width {
		case columnar.Bit:
			extra += 1.125
		case columnar.Variable:
			extra += 8
		}
	}
	return max(fixed, float64(l.Bytes)/float64(max(l.Rows, 1))) + extra
}

// scratchBytes is what a pass over a row takes besides: its key's word, and
// where each of its strings starts and goes.
func (l Load) scratchBytes(keys []string) (bytes int64) {
	if !l.plainKey(keys) {
		bytes = 8
	}
	for _, field := range l.Schema.Fields() {
		if width, _ := columnar.Width(field.Type); width == columnar.Variable {
			bytes += 16
		}
	}
	return bytes
}

func (l Load) plainKey(keys []string) bool {
	if len(keys) != 1 {
		return false
	}
	fields, ok := l.Schema.FieldsByName(keys[0])
	return ok && fields[0].Type.ID() == arrow.INT64 && !fields[0].Nullable
}
