package shuffle

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// costs are in bytes. As floats, those of an absurd job do not overflow.
type costs struct {
	input, received   float64
	outgoing, scratch float64 // held only until the exchange ends
	frames            float64 // likewise
	passed, filter    float64 // the rows that pass a Bloom filter, and what else it takes meanwhile
	join              float64 // held only while it runs
	output            float64 // the room that the join takes for it
	result            float64 // what it fills of that
}

// saturate converts to an integer, and stops at the largest.
func saturate(bytes float64) int64 {
	if bytes >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(bytes)
}

// spare allows for hashing, which leaves some ranks a little above their share.
const spare = 1 + 1.0/256

// Bytes for each row of a join's input.
const (
	flagBytes  = 1
	indexBytes = 4 // of a partitioned join
	// tableBytes is for each build row of an unpartitioned join, and listBytes more if it
	// outputs the pairs of repeated keys. A small table takes up to tableSlack more in all.
	tableBytes, listBytes, tableSlack = 28, 16, 2 << 20
)

// gaps allows for the room between partitions that a lone rank's join makes for itself.
const gaps = 0.1

// smallSide returns the side with fewer rows to join, and their number.
func (d Demand) smallSide() (side int, rows int64) {
	if d.Right.ReceivedRows < d.Left.ReceivedRows {
		return joinkind.Right, d.Right.ReceivedRows
	}
	return joinkind.Left, d.Left.ReceivedRows
}

// staysInPlace reports whether the merge is sure to be unpartitioned, with no copy of a table
// that keeps its rank.
func (d Demand) staysInPlace() bool {
	_, rows := d.smallSide()
	return d.Options.mayLeaveInPlace(d.Ranks) && rows <= packed.SmallRows(d.OnGPU)
}

// isExchanged reports whether a side may go through the exchange, which copies it.
func (d Demand) isExchanged(side int) bool {
	return !d.staysInPlace() || d.Ranks > 1 && d.Options.Broadcast == Left+Side(side)
}

// costs follows the merge's steps, and adds up what each holds.
func (d Demand) costs() (c costs) {
	tables := d.tables()
	for _, t := range tables {
		c.addExchange(d, t)
	}
	if d.Options.Compress && d.Ranks > 1 { // a frame may be nearly as large as its run
		c.frames = c.input + c.received*min(2/float64(d.Options.batches()), 1)
		c.frames *= spare * float64(d.Ranks-1) / float64(d.Ranks)
	}
	if d.Options.ShuffleOnly {
		return c
	}
	for _, t := range tables {
		c.addJoin(d, t)
	}
	c.addOutput(d, tables)
	return c
}

// A plannedTable is a Load with its place in the merge.
type plannedTable struct {
	Load
	side      int
	keys      []string
	received  float64 // rows, with room to spare
	row, text float64 // of a received row, as [Load.rowBytes] gives them
}

// tables returns those that have a schema, the left one first.
func (d Demand) tables() (tables []plannedTable) {
	keys := [2][]string{d.Options.Join.LeftOn, d.Options.Join.RightOn}
	for side, load := range [2]Load{d.Left, d.Right} {
		if load.Schema == nil {
			continue
		}
		t := plannedTable{Load: load, side: side, keys: keys[side], received: float64(load.ReceivedRows) * spare}
		t.row, t.text = load.rowBytes(load.Rows, load.Bytes)
		if load.ReceivedBytes > 0 {
			t.row, t.text = load.rowBytes(load.ReceivedRows, load.ReceivedBytes)
		}
		tables = append(tables, t)
	}
	return tables
}

// addExchange adds what a table takes until it has arrived.
func (c *costs) addExchange(d Demand, t plannedTable) {
	rows := float64(t.Rows)
	row, text := t.rowBytes(t.Rows, t.Bytes)
	input := (row + text) * rows
	c.input += input
	if d.Options.BloomFilter {
		c.filter += rows * float64(t.scratchBytes(t.keys)+flagBytes)
		if t.side == joinkind.Of(d.Options.Join.Kind).Filtered([2]int64{d.Left.Rows, d.Right.Rows}) {
			c.passed = input
		} else { // its own bits, and those that it collects
			c.filter += 2 * rows * float64(d.Ranks) * exchange.MostFilterBits / 8
		}
	}
	if d.Ranks > 1 && d.Options.Broadcast == None {
		c.outgoing += input
	}
	if d.isExchanged(t.side) {
		c.received += (t.row + t.text) * t.received
		c.scratch += rows * float64(t.scratchBytes(t.keys))
	}
}

// addJoin adds what the join keeps about a table's rows.
func (c *costs) addJoin(d Demand, t plannedTable) {
	small, _ := d.smallSide()
	switch words := float64(t.wordBytes(t.keys)); {
	case d.staysInPlace() && t.side == small: // the build side of an unpartitioned join
		c.join += t.received*(words+tableBytes+listBytes+flagBytes) + tableSlack
	case d.staysInPlace(): // its probe side
		c.join += t.received * flagBytes
	case d.Ranks == 1 && d.Options.mayLeaveInPlace(d.Ranks): // a join that may partition by itself
		c.join += t.received * (words + gaps*(t.row+words))
		fallthrough
	default:
		c.join += t.received * float64(t.scratchBytes(t.keys)+indexBytes+flagBytes)
	}
}

// addOutput adds the join's output.
func (c *costs) addOutput(d Demand, tables []plannedTable) {
	join, keeps := d.Options.Join, joinkind.Of(d.Options.Join.Kind)
	var outputRow, outputRowText, rowNumbers float64
	for _, t := range tables {
		if t.side == joinkind.Left || keeps.Pairs {
			outputRow, outputRowText = outputRow+t.row, outputRowText+t.text
			if t.stringColumns() > 0 || t.Schema.NumFields() > 3 { // gathered after the join
				rowNumbers += 4
			}
		}
		if t.side == joinkind.Right && t.plainKey(t.keys) && slices.Equal(t.keys, join.LeftOn) && outputRow > t.row {
			outputRow -= 8 // the two keys make one column
		}
	}
	rows, room := float64(d.OutputRows), d.pairRoom()
	switch {
	case !keeps.Pairs:
		room = rows
		if !d.staysInPlace() { // very frequent keys call for the unpartitioned join
			_, smallRows := d.smallSide()
			c.join += tableBytes * float64(smallRows)
		}
	case keeps.KeepsAlone(joinkind.Left) || keeps.KeepsAlone(joinkind.Right):
		room += rows // rows without a partner get tables of their own
	default:
		room = max(room, rows)
	}
	// The join makes room for text only once it knows how much.
	text := cmp.Or(float64(d.OutputTextBytes), outputRowText*rows)
	c.output, c.result = ((outputRow+rowNumbers)*room+text)*spare, (outputRow*rows+text)*spare
}

// peak is the most that is held at once.
func (c costs) peak(batches int) float64 {
	filtering, exchanging := c.passed+c.filter, max(c.passed+c.scratch, c.frames)
	if batches == 1 {
		return c.input + max(filtering, c.received+max(c.outgoing+exchanging, c.join+c.output))
	}
	// All rows wait where they were scattered, beside two windows and the output. What a rank receives
	// above its input may be one key's, and so lie in one batch. A join gives up most of the room
	// that earlier ones left unused.
	n, skew := float64(batches), max(c.received-c.input*spare, 0)
	windows := min(c.received, 2*(c.received/n+skew))
	joining := min(c.join, c.join*(1/n+skew/max(c.received, 1))) + c.result + (c.output-c.result)*(1/n+0.25)
	return c.input + max(filtering, c.input+windows+max(exchanging, c.frames+joining))
}

// pairRoom is the rows of output that the join makes room for before it has counted them.
func (d Demand) pairRoom() float64 {
	side, small := d.smallSide()
	large, rows := float64(max(d.Left.ReceivedRows, d.Right.ReceivedRows)), float64(d.OutputRows)
	// The join takes a sample only on a rank that has this many rows, and joins unpartitioned.
	sampled := packed.SampledFrom(small, d.isExchanged(1-side))
	if large < sampled || !d.staysInPlace() && small > packed.TinyRows {
		return large
	}
	// The sample may be high by chance, and gets the same margin again.
	each := large / packed.SampleRows
	return max(sampled, packed.AllowForChance(packed.AllowForChance(rows/each))*each)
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
func (l Load) scratchBytes(keys []string) int64 { return l.wordBytes(keys) + 16*l.stringColumns() }

func (l Load) wordBytes(keys []string) int64 {
	if l.plainKey(keys) {
		return 0
	}
	return 8
}

func (l Load) plainKey(keys []string) bool {
	if len(keys) != 1 {
		return false
	}
	fields, ok := l.Schema.FieldsByName(keys[0])
	return ok && fields[0].Type.ID() == arrow.INT64 && !fields[0].Nullable
}
