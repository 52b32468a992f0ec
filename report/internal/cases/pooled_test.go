package cases

import (
	"reflect"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func TestPooledPhasesOfARankLineUpWithTheIterations(t *testing.T) {
	wait := func(ns ...int64) []report.Phase { return []report.Phase{{Name: "wait", NS: ns}} }
	launch := func(phases []report.Phase) report.Run {
		return report.Run{WallNS: []int64{9}, Ranks: []report.Rank{{Phases: phases}}}
	}
	c := Case{Launches: []report.Run{launch(wait(1)), launch(wait(2))}}
	if got := c.Pooled().Ranks[0].Phases; !reflect.DeepEqual(got, wait(1, 2)) {
		t.Errorf("pooled %v", got)
	}
	if got := c.First().Ranks[0].Phases; !reflect.DeepEqual(got, wait(1)) {
		t.Errorf("pooling changed the first launch to %v", got)
	}
	c.Launches = append(c.Launches, launch(nil))
	if got := c.Pooled().Ranks[0].Phases; len(got) > 0 {
		t.Errorf("%v stands for three iterations", got)
	}
}
