package verify

import (
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

func TestTheOutputsTextIsCountedAsThePlainJoinGivesIt(t *testing.T) {
	left, right := wideModels()
	c := newCluster(t, newPool(t, memory.Host), 3)
	for _, join := range joins(onKey, onKey) {
		tr := c.mustStart(Job{Join: join}, left, right)
		var want int64
		for _, r := range naiveJoin(join, left, right) {
			for i, cell := range r.cells {
				if width, _ := columnar.Width(tr.fields[2][i].Type); width == columnar.Variable {
					want += int64(len(cell))
				}
			}
		}
		// The model hides a few bytes under each null.
		if got := tr.checkers[0].TextBytes(); got < want || got > want+want/20 || want == 0 {
			t.Errorf("%+v: %d bytes of text, want %d", join, got, want)
		}
	}
}
