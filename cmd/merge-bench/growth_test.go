package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/internal/race"
)

// keyed returns a record of keys and, unless text is nil, of a text for each.
func keyed(rows int, key func(row int) int64, text func(row int) string) arrow.Record {
	fields := []arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}
	if text != nil {
		fields = append(fields, arrow.Field{Name: "text", Type: arrow.BinaryTypes.String})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for row := range rows {
		if b.Field(0).(*array.Int64Builder).Append(key(row)); text != nil {
			b.Field(1).(*array.StringBuilder).Append(text(row))
		}
	}
	return b.NewRecord()
}

func counting(row int) int64 { return int64(row) }

// tookAtMost bounds the resident memory of the job's largest process. The race detector
// takes several times as much.
func (p *process) tookAtMost(bytes int64) {
	p.t.Helper()
	if race.Enabled {
		bytes *= 8
	}
	// The kernel counts what this test held when it started the process.
	var self syscall.Rusage
	noError(p.t, syscall.Getrusage(syscall.RUSAGE_SELF, &self))
	if peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; peak<<10 > bytes && peak > self.Maxrss {
		p.t.Errorf("%v took %d MB", p.Args[1:], peak>>10)
	}
}

func TestRareLongStringsDoNotInflateThePlan(t *testing.T) {
	long := strings.Repeat("x", 20_000)
	ids := writeParts(t, t.TempDir(), keyed(2_000_000, counting, nil))
	texts := writeParts(t, t.TempDir(), keyed(1000, counting, func(int) string { return long }))
	longFirst := writeParts(t, t.TempDir(), keyed(1000, counting, func(int) string { return long }),
		keyed(500_000, func(row int) int64 { return int64(1000 + row) }, func(int) string { return "a" }))
	for left, rows := range map[string]int64{texts: 1000, longFirst: 501_000} {
		p := command(t, onHost+"--num-workers 2 --on k --left "+left+" --right "+ids+brief)
		run := p.result()
		for _, rank := range run.Ranks {
			if rank.PoolBytes > 2*rank.PeakBytes || rank.PoolBytes > 250e6 {
				t.Errorf("a pool of %d bytes for a peak of %d", rank.PoolBytes, rank.PeakBytes)
			}
		}
		if p.tookAtMost(450e6); run.Rows != rows {
			t.Errorf("%d rows, want %d", run.Rows, rows)
		}
	}
}

func TestLongStringsThatMatchOftenAreInThePlan(t *testing.T) {
	left := writeParts(t, t.TempDir(), keyed(100_000, counting, func(row int) string { return strings.Repeat("x", max(1-row, 0)<<24) }))
	right := writeParts(t, t.TempDir(), keyed(1_000_000, func(int) int64 { return 0 }, nil))
	refusal(t, onHost+"--num-workers 2 --on k --left "+left+" --right "+right, "1,000,000 rows", "15.3 TiB in all")
}

func TestATinyFileOfHugeContentIsRefusedInLittleMemory(t *testing.T) {
	// With 20 of them a side, the tables fit no machine.
	dir := t.TempDir()
	for i := range 20 {
		noError(t, os.Symlink(testdata(t, "samples", "100_gigabytes.parquet"), filepath.Join(dir, fmt.Sprint(i))))
	}
	command(t, onHost+"--dry-run --on k --left "+dir+" --right "+dir).ends(4, "5.72 TiB needed", "only to read the input").tookAtMost(150e6)
}

func TestEqualKeysAreCountedInLittleMemoryAndTheFiguresAddUp(t *testing.T) {
	table := writeParts(t, t.TempDir(), keyed(5_000_000, func(int) int64 { return 7 }, nil))
	p := command(t, onHost+"--num-workers 2 --dry-run --on k --left "+table+" --right "+table).ends(4, "25,000,000,000,000 rows")
	p.tookAtMost(250e6)
	if message := p.stderr.String(); findSize(t, `([\d.]+ \w+) needed`, message) < findSize(t, `([\d.]+ \w+) in all`, message) {
		t.Errorf("the part exceeds the total: %s", message)
	}
}

func TestPeakMemoryCountsTheHostEnginesTables(t *testing.T) {
	// All rows fall in one partition, whose table takes about 24 bytes for each. A semi
	// join builds on the right however its keys repeat.
	const rows = 200_000
	equal := writeParts(t, t.TempDir(), keyed(rows, func(int) int64 { return 1 }, nil))
	distinct := writeParts(t, t.TempDir(), keyed(rows, counting, nil))
	run := merged(t, onHost+"--num-workers 2 --threads 1 --how semi --on k --left "+distinct+" --right "+equal)
	if engine := max(run.Ranks[0].EngineBytes, run.Ranks[1].EngineBytes); engine < 16*rows || engine > 48*rows {
		t.Errorf("the engine took %d bytes", engine)
	}
	contains(t, command(t, onHost+"-c 1000 --iter 1").ends(0).stdout.String(), "in the engines' tables")
}

// BenchmarkColumns runs whole jobs of 100 rows. Ten times the columns should take about
// ten times as long, in all and in an iteration.
func BenchmarkColumns(b *testing.B) {
	for _, columns := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(columns), func(b *testing.B) {
			header := "k"
			for i := range columns {
				header += fmt.Sprint(",c", i)
			}
			text := []string{header}
			for row := range 100 {
				text = append(text, fmt.Sprint(row, strings.Repeat(",1", columns)))
			}
			path := filepath.Join(b.TempDir(), "wide.csv")
			if err := os.WriteFile(path, []byte(strings.Join(text, "\n")), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				run, err := inProcess(strings.Fields(onHost + "--num-workers 2 --warmup-iter 1 --iter 10 --on k --left " + path + " --right " + path))
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(run.Percentile(50), "ns/iteration")
			}
		})
	}
}
