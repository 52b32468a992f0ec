package shuffle

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// consumeBatch unpacks what arrived of the tables that moved, and hands all to the consumer. It
// leaves them, and the output, in the result, and no work queued.
func (p *pipeline) consumeBatch(in *inTransit, batch int) (err error) {
	defer p.clock.enter(nextPhase)
	if p.compresses() {
		p.enter(decompressPhase)
		if err := in.wire.Decompress(batch); err != nil {
			return err
		}
	}
	if p.consume == nil {
		p.enter(unpackPhase)
	} else {
		p.enter(joinPhase)
	}
	partitions := make([][][]packed.RowRange, len(in.inputs))
	for i, input := range in.inputs {
		table := &columnar.Table{Rows: input.Rows, Columns: slices.Clone(input.Columns)} // which owns no buffer
		if at := slices.Index(in.moved, i); at >= 0 {
			var rows *packed.Table
			rows, partitions[i] = in.tables[at].Finish(batch)
			if table, err = p.engine.Unpack(rows); err != nil {
				return err
			}
		}
		p.result.Received = append(p.result.Received, table)
	}
	if p.consume == nil {
		return p.engine.Sync()
	}
	output, err := p.consume(p.result.Received, partitions)
	p.result.Output = append(p.result.Output, output...)
	return err
}

// join is a merge's consumer.
func (p *pipeline) join(tables []*columnar.Table, partitions [][][]packed.RowRange) ([]*columnar.Table, error) {
	o := packed.JoinOptions{Partitioned: func() {
		p.clock.phase = partitionPhase // which is what the time so far went to
		p.clock.enter(joinPhase)
	}}
	if len(p.unusedRoom) > 0 {
		o.UnusedRoom = slices.Min(p.unusedRoom)
	}
	output, strategy, err := p.engine.Join(
		[2]*columnar.Table(tables), [2][][]packed.RowRange(partitions), p.options.Join, o)
	p.result.Method, p.result.Build = strategy.Method.String(), Left+Side(strategy.Build)
	p.unusedRoom = append(p.unusedRoom, strategy.UnusedRoom)
	return output, err
}

// dropsReceived reports whether the received rows make way for others before the call ends.
func (o *Options) dropsReceived() bool { return o.Rounds != 0 || o.batches() > 1 }

// dropReceived shows the rows of a round or a batch to the caller, and frees them.
func (p *pipeline) dropReceived() (err error) {
	received := p.result.Received
	p.result.Received = nil
	defer release(received...)
	if inspect := p.options.Inspect; inspect != nil {
		p.enter(joinPhase)
		err = inspect(received[0], received[1])
		p.clock.enter(nextPhase)
	}
	if err == nil && p.options.AfterRound != nil {
		err = p.untimed(func() error { return p.options.AfterRound(received) })
	}
	return err
}
