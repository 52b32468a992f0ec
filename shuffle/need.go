package shuffle

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/joinkind"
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
	// Options are the merge's. Join, Broadcast and ShuffleOnly matter here.
	Options Options
}

// overhead covers alignment, descriptions of work, and small tables' chance.
const overhead = 1 << 20

// Need estimates, from above, the pool bytes that a rank needs for a merge in
// the engine's memory, its inputs included.
func (d Demand) Need() int64 {
	c := d.costs()
	return whole(c.input + c.received + max(c.outgoing+c.scratch, c.join+c.output) + overhead)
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
	all := whole(max(float64(d.Need())+c.input+c.output, 4*c.input+c.scratch) * 5 / 4)
	const maxRounds = 1024
	if least := all/maxRounds + 2*overhead; limit < least {
		return 0, 0, fmt.Errorf("a limit of %d bytes is too small to merge these tables even in rounds: "+
			"allow at least %d", limit, least)
	}
	rounds = int(all/(limit-overhead)) + 1
	return rounds, whole(2*c.input + c.result + float64(rounds)*overhead), nil
}

// costs are in bytes. As floats, those of an absurd job do not overflow.
type costs struct {
	input, received   float64
	outgoing, scratch float64 // held only until the exchange ends
	join              float64 // held only while it runs
	output            float64 // the room that the join takes for it
	result            float64 // what it fills of that
}

// whole stops at the largest int64.
func whole(bytes float64) int64 {
	if bytes >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(bytes)
}

// spare allows for hashing, which leaves some ranks a little above their share.
const spare = 1 + 1.0/256

func (d Demand) costs() (c costs) {
	join, keeps := d.Options.Join, joinkind.Of(d.Options.Join.Kind)
	var outputRow, outputRowText float64
	for side, load := range [2]Load{d.Left, d.Right} {
		if load.Schema == nil {
			continue
		}
		keys := [2][]string{join.LeftOn, join.RightOn}[side]
		rows, received := float64(load.Rows), float64(load.ReceivedRows)*spare
		row, text := load.rowBytes(load.Rows, load.Bytes)
		c.input += (row + text) * rows
		if d.Ranks > 1 && d.Options.Broadcast == None {
			c.outgoing += (row + text) * rows
		}
		if load.ReceivedBytes > 0 {
			row, text = load.rowBytes(load.ReceivedRows, load.ReceivedBytes)
		}
		c.received += (row + text) * received
		c.scratch += rows * float64(load.scratchBytes(keys))
		c.join += received * float64(load.scratchBytes(keys)+4+1) // the index, and flags
		if side == joinkind.Left || keeps.Pairs {
			outputRow, outputRowText = outputRow+row, outputRowText+text
		}
		if side == joinkind.Right && len(keys) == 1 && load.plainKey(keys) && keys[0] == join.LeftOn[0] && outputRow > row {
			outputRow -= 8 // the two keys make one column
		}
	}
	if d.Options.ShuffleOnly {
		c.join = 0
		return c
	}
	rows, room := float64(d.OutputRows), float64(max(d.Left.ReceivedRows, d.Right.ReceivedRows))
	if !keeps.KeepsAlone(joinkind.Left) && !keeps.KeepsAlone(joinkind.Right) {
		room = max(room, rows)
	} else {
		room += rows // rows without a partner get tables of their own
	}
	if d.OutputTextBytes == 0 {
		c.output, c.result = (outputRow+outputRowText)*room*spare, (outputRow+outputRowText)*rows*spare
		return c
	}
	// The join makes room for text only once it knows how much, and until then notes
	// where each string starts.
	text := float64(d.OutputTextBytes)
	starts := 8 * float64(d.Left.stringColumns()+d.Right.stringColumns())
	c.output, c.result = ((outputRow+starts)*room+text)*spare, (outputRow*rows+text)*spare
	return c
}

// rowBytes divides the mean size of rows that take that many bytes into text and the rest.
// The rest is in every form that it takes at once: bits also as bytes, and strings with
// both a length and an offset.
func (l Load) rowBytes(rows, bytes int64) (rest, text float64) {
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
			fixed, extra = fixed+4, extra+8
		}
	}
	return fixed + extra, max(float64(bytes)/float64(max(rows, 1))-fixed, 0)
}

func (l Load) stringColumns() (n int64) {
	for _, field := range l.Schema.Fields() {
		if width, _ := columnar.Width(field.Type); width == columnar.Variable {
			n++
		}
	}
	return n
}

// scratchBytes is what a pass over a row takes besides: its key's word, and
// where each of its strings starts and goes.
func (l Load) scratchBytes(keys []string) (bytes int64) {
	if !l.plainKey(keys) {
		bytes = 8
	}
	return bytes + 16*l.stringColumns()
}

func (l Load) plainKey(keys []string) bool {
	if len(keys) != 1 {
		return false
	}
	fields, ok := l.Schema.FieldsByName(keys[0])
	return ok && fields[0].Type.ID() == arrow.INT64 && !fields[0].Nullable
}
