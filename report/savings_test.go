package report_test

import (
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestAMergeWithAllSavingsMatchesItsGoldenFiles(t *testing.T) {
	run := fixture.Batched(fixture.Compressed(fixture.Filtered(fixture.Merge(2))))
	fixture.Golden(t, "savings.txt", printed(t, report.PrintOptions{Iterations: true}, run))
	fixture.Golden(t, "savings.md", printed(t, report.PrintOptions{Markdown: true}, run))
}

func TestEachSavingIsWordedOnlyWhereItApplies(t *testing.T) {
	plain, alone := fixture.Merge(2), fixture.Merge(1)
	alone.Params["batches"], alone.Params["bloom-filter"], alone.Params["compress"] = "4", "true", "true"
	runs := map[string]report.Run{
		"plain": plain, "one worker": alone,
		"batched": fixture.Batched(plain), "filtered": fixture.Filtered(plain), "compressed": fixture.Compressed(plain),
	}
	for owner, parts := range map[string][]string{
		"batched":    {"busy for 2.04 ms; 510 µs was not hidden", "do not add up", "exchange busy"},
		"filtered":   {"dropped 8,388,608 of 16,777,216 input rows (50%)", "itself is 2 MiB", "dropped rows"},
		"compressed": {"128 MiB before, 32 MiB sent (25% of the size)", "uncompressed"},
	} {
		for name, run := range runs {
			for _, part := range parts {
				if got := strings.Contains(words(t, run), part); got != (name == owner) {
					t.Errorf("%s: having %q is %v", name, part, got)
				}
			}
		}
	}
}

func TestBandwidthIsBytesThatTravelledOverBusyTime(t *testing.T) {
	plain := fixture.Merge(2)
	run := fixture.Batched(fixture.Compressed(plain))
	if got, want := run.Bandwidth(), plain.Bandwidth()/4; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheTimeNotHiddenIsTheWorstRanks(t *testing.T) {
	run := fixture.Batched(fixture.Merge(2))
	run.Ranks[0].ExposedNS = make([]int64, len(run.WallNS))
	expect(t, words(t, run), "510 µs was not hidden")
	run.Ranks[1].ExposedNS = run.Ranks[0].ExposedNS
	expect(t, words(t, run), "0 ns was not hidden")
}

func TestSavingsThatSavedNothingSaySo(t *testing.T) {
	run := fixture.Compressed(fixture.Filtered(fixture.Merge(2)))
	for i, k := range run.Ranks {
		run.Ranks[i].FilteredRows, run.Ranks[i].SentBytes = 0, k.UncompressedBytes*102/100
	}
	expect(t, words(t, run), "dropped 0 of", "(102% of the size)")
}
