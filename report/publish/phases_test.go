package publish_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestTheChartStacksOnlyTheExchangeThatWasNotHidden(t *testing.T) {
	run := fixture.Batched(fixture.Merge(2))
	for i := range run.Ranks {
		run.Ranks[i].ExposedNS = fixture.Ramp(20, 1.5e6)
	}
	dir := t.TempDir()
	expect(t, flat(folder(t, dir, []report.Run{run})),
		"| exchange | not hidden | join |", "| 2.04 ms | 1.53 ms | 4.59 ms |", "4 batches", "exchange not hidden |")
	picture := read(t, filepath.Join(dir, "plots/phases.svg"))
	if expect(t, picture, ">1.53 ms<", ">exchange not hidden<"); strings.Contains(picture, "2.04 ms") {
		t.Error("the busy time is stacked")
	}
}

func TestEveryPhaseHasAColourOfItsOwn(t *testing.T) {
	spilling := fixture.Merge(2)
	spilling.Phases = append(spilling.Phases, report.Phase{Name: "spill", NS: fixture.Ramp(20, 5e6)})
	filtered, packed := fixture.Filtered(fixture.Merge(2)), fixture.Compressed(fixture.Merge(2))
	dir := t.TempDir()
	text := folder(t, dir, []report.Run{spilling, fixture.Shuffle(2), filtered, packed})
	expect(t, flat(text), "| filter | partition | compress | wait | exchange | decompress | join | spill | unpack |")
	picture := read(t, filepath.Join(dir, "plots/phases.svg"))
	colours := map[string]bool{}
	for _, fill := range regexp.MustCompile(`<path [^>]*fill:(#\w+)`).FindAllStringSubmatch(picture, -1) {
		colours[fill[1]] = true
	}
	if expect(t, picture, ">filter<", ">decompress<", ">spill<", ">unpack<"); len(colours) != 9 {
		t.Errorf("nine phases have the colours %v", colours)
	}
}
