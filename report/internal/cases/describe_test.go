package cases_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// mergeWith returns a GPU merge whose params are the given name=value pairs.
func mergeWith(workers int, params string) report.Run {
	r := fixture.Merge(workers)
	r.Params = map[string]string{}
	for param := range strings.FieldsSeq(params) {
		name, value, _ := strings.Cut(param, "=")
		r.Params[name] = value
	}
	if name := r.Params["engine"]; name != "" {
		r.Engine = &report.Engine{Name: name}
	}
	return r
}

func described(runs ...report.Run) []*cases.Case {
	all, _ := cases.Group(runs)
	return cases.Variants(all)
}

func expectWords(t *testing.T, all []*cases.Case, shared string, want ...string) {
	t.Helper()
	var got []string
	for _, c := range all {
		if got = append(got, c.Words); c.SharedWords != shared {
			t.Errorf("%s shares %q, want %q", c.Words, c.SharedWords, shared)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestMergesAreDescribedInWords(t *testing.T) {
	const usual = "frac-match=0.3 keys=dense how=inner seed=42 null-fraction=0 payload-columns=1 "
	expectWords(t, described(
		mergeWith(4, usual+"chunk-size=25000000"),
		mergeWith(1, usual+"left-chunk-size=1000 right-chunk-size=12500000 frac-match=1"),
		mergeWith(1, usual+"chunk-size=1000001 keys=zipf:1 how=left batches=4 compress=true new-flag=7"),
		mergeWith(2, "dataset=dbbench-q3 chunk-size=5000000 how=left engine=polars"),
		mergeWith(1, "left-chunk-size=2000000000 right-chunk-size=0 shuffle-only=true"),
		mergeWith(1, "left=a.parquet right=b.parquet device-memory-limit=1073741824"),
	), "on the GPU",
		"100M × 100M rows, 30% matching, 4 workers on 1 GPU over ipc",
		"1K × 12.5M rows, all matching, 1 worker",
		"1,000,001 × 1,000,001 rows, 30% matching, Zipf keys (exponent 1), left join, 4 batches, compressed, "+
			"--new-flag 7, 1 worker",
		"db-benchmark join 3, 10M rows, by Polars",
		"shuffle only of 2B rows, 1 worker",
		"a.parquet with b.parquet, at most 1 GiB of GPU memory a worker, 1 worker")
}

func TestWhatAllShareIsSaidOnce(t *testing.T) {
	expectWords(t, described(mergeWith(1, "chunk-size=10 frac-match=0.07"), mergeWith(1, "chunk-size=20 frac-match=0.07")),
		"7% matching, 1 worker, on the GPU", "10 × 10 rows", "20 × 20 rows")
}

func TestCasesThatWouldReadTheSameSayHowTheyDiffer(t *testing.T) {
	expectWords(t, described(mergeWith(1, "chunk-size=20 engine=duckdb"), mergeWith(2, "chunk-size=10 engine=duckdb")),
		"on the GPU", "20 × 20 rows, by DuckDB, tables in 1 part", "20 × 20 rows, by DuckDB, tables in 2 parts")

	old, recent := mergeWith(1, "chunk-size=10"), mergeWith(1, "chunk-size=10")
	old.Versions, recent.Versions = map[string]string{"ucx": "1.17"}, map[string]string{"ucx": "1.18"}
	expectWords(t, described(old, recent), "1 worker, on the GPU", "10 × 10 rows, ucx 1.17", "10 × 10 rows, ucx 1.18")
}

func TestASweepSharesItsWords(t *testing.T) {
	var runs []report.Run
	for _, size := range []int64{8, 10_000_000, 1 << 30} {
		r := mergeWith(2, "object-type=pool n-buffers=1 reuse-alloc=true")
		r.Benchmark, r.Bytes = report.SendRecv, size
		runs = append(runs, r)
	}
	const sweep = "ping-pong of GPU memory"
	all := described(runs...)
	expectWords(t, all, "buffers reused, 2 workers on 1 GPU over ipc",
		sweep+", 8 B messages", sweep+", 10,000,000 B messages", sweep+", 1 GiB messages")
	for _, c := range all {
		if c.SweepWords != sweep {
			t.Errorf("got %q, want %q", c.SweepWords, sweep)
		}
	}
}

func TestNoTwoCasesReadTheSame(t *testing.T) {
	edits := []func(*report.Run){
		func(r *report.Run) { r.Label = "x" },
		func(r *report.Run) { r.Case = "named" },
		func(r *report.Run) { r.Rows++ },
		func(r *report.Run) { r.Bytes += 8 },
		func(r *report.Run) { r.Type = "cpu" },
		func(r *report.Run) { r.Transport = "tcp" },
		func(r *report.Run) { r.Benchmark = report.SendRecv },
		func(r *report.Run) { r.Ranks[0].Device = "Card 200" },
		func(r *report.Run) { r.Versions = map[string]string{"ucx": "9"} },
		func(r *report.Run) { r.Environment = map[string]string{"UCX_TLS": "tcp"} },
		func(r *report.Run) { r.Params["seed"] = "42" },
		func(r *report.Run) { r.Params["compress"] = "true" },
		func(r *report.Run) { maps.Copy(r.Params, map[string]string{"left": "a", "right": "b, compressed"}) },
		func(r *report.Run) { maps.Copy(r.Params, map[string]string{"left": "a", "right": "b"}) },
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		runs := make([]report.Run, 20)
		for i := range runs {
			runs[i] = mergeWith(1+random.IntN(2), "chunk-size=10")
			for range random.IntN(4) {
				edits[random.IntN(len(edits))](&runs[i])
			}
		}
		seen := map[string]string{}
		for _, c := range described(runs...) {
			// A number in parentheses would tell them apart, but not tell the reader why.
			if other, ok := seen[c.Words]; ok || strings.Contains(c.Words, "(2)") {
				t.Errorf("seed %d: %s and %s are both %q", seed, other, c.ID, c.Words)
			}
			seen[c.Words] = c.ID
		}
	}
}
