package export_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestCSVEndsWithTheSavingsAndTellsZeroFromNotMeasured(t *testing.T) {
	plain := fixture.Merge(2)
	zeros := fixture.Batched(fixture.Filtered(plain))
	for i := range zeros.Ranks {
		zeros.Ranks[i].ExposedNS, zeros.Ranks[i].FilteredRows = make([]int64, len(plain.WallNS)), 0
	}
	var out strings.Builder
	if err := export.CSV(&out, []report.Run{
		plain, fixture.Batched(fixture.Compressed(fixture.Filtered(plain))), zeros,
		fixture.ByEngine("polars", plain, 2), fixture.PingPong(8),
	}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	first := slices.Index(rows[0], "process_peak_bytes") + 1
	for i, want := range []string{
		"batches,bloom_filter,compress,filter_p50_ns,compress_p50_ns,decompress_p50_ns,exposed_p50_ns," +
			"sent_bytes,uncompressed_bytes,filter_bytes,filtered_rows",
		",,,,,,,134217728,,,",
		"4,true,true,714000,408000,306000,510000,17301504,69206016,2097152,8388608",
		"4,true,,714000,,,0,69206016,,2097152,0",
		",,,,,,,,,,",
		",,,,,,,,,,",
	} {
		if got := strings.Join(rows[i][first:first+11], ","); got != want {
			t.Errorf("row %d ends in %s, want %s", i, got, want)
		}
	}
}
