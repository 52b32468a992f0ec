package shuffle

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
)

// mayLeaveInPlace reports whether a merge by so many ranks may join a table where it lies.
func (o *Options) mayLeaveInPlace(ranks int) bool {
	return o.InPlace && !o.ShuffleOnly && !o.dropsReceived() && !o.BloomFilter && (ranks == 1 || o.Broadcast != None)
}

// mustMove returns the indexes of the tables that go through the exchange, which are the
// same on all ranks. The join reads the others where they lie.
func (p *pipeline) mustMove(tables []*columnar.Table) ([]int, error) {
	all := make([]int, len(tables))
	for i := range all {
		all[i] = i
	}
	if p.consume == nil || !p.options.mayLeaveInPlace(p.group.Size()) {
		return all, nil
	}
	pair := [2]*columnar.Table(tables)
	if err := p.engine.Accept(pair); err != nil {
		return nil, err
	}
	if p.group.Size() == 1 {
		if inPlace, err := p.engine.JoinsInPlace(pair, p.options.Join); inPlace || err != nil {
			return nil, err
		}
		return all, nil
	}
	// Beside a broadcast, the other table stays if one of the two is small on every rank.
	copied := int(p.options.Broadcast - Left)
	small := p.engine.SmallRows()
	rows, err := exchange.AllGather(p.peers(), []int64{tables[copied].Rows, tables[1-copied].Rows, small})
	var allCopied, mostStaying int64
	for _, theirs := range rows {
		allCopied, mostStaying = allCopied+theirs[0], max(mostStaying, theirs[1])
		small = min(small, theirs[2]) // so that ranks with different engines agree
	}
	if min(allCopied, mostStaying) <= small {
		return []int{copied}, err
	}
	return all, err
}
