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

func TestLaunchesThatSentDifferentBytesPoolToTotalBytesOverTotalTime(t *testing.T) {
	launch := func(bytes int64, ns ...int64) report.Run {
		return report.Run{
			Benchmark: report.Merge, Verified: true, WallNS: ns,
			Ranks: []report.Rank{{SentBytes: bytes, ExchangeNS: ns, ExposedNS: ns}},
			Links: []report.Link{{To: 1, Bytes: bytes, NS: ns}},
		}
	}
	all, _ := Group([]report.Run{launch(1000, 1e9), launch(2000, 2e9, 2e9, 2e9)})
	if len(all) != 1 {
		t.Fatalf("%d cases", len(all))
	}
	pooled := all[0].Pooled()
	if pooled.Bandwidth() != 1000 || pooled.Links[0].Bandwidth() != 1000 {
		t.Errorf("%v B/s in all and %v on the link, want 1000", pooled.Bandwidth(), pooled.Links[0].Bandwidth())
	}
	if len(pooled.Links[0].NS) != 4 || len(pooled.Ranks[0].ExposedNS) != 4 || all[0].First().Ranks[0].SentBytes != 1000 {
		t.Errorf("pooled %+v from %+v", pooled, all[0].First())
	}
}
