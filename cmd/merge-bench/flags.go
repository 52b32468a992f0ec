package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/external"
	"github.com/shufflebench/shufflebench/internal/workload/merge"
	"github.com/shufflebench/shufflebench/report"
)

const about = `
Times a distributed merge. Each worker process partitions two tables by key, exchanges the pieces
with all the others and joins what it receives, on a GPU if there is one. Every iteration's answer
is checked.

  merge-bench --chunks-per-dev 4 --chunk-size 1e7 --json result.json
  merge-bench --dataset dbbench-q2 --chunk-size 5e6
  merge-bench --left orders/ --right customers.csv --on customer_id --how left
  merge-bench --left orders/ --on customer_id --shuffle-only
  merge-bench --engine polars --dataset orders-lineitem

Exit status: 0 done, 2 bad flags or input, 3 wrong result, 4 run failed, 130 interrupted.`

// defaultBudget ends the timed iterations early when --iter is not given.
const defaultBudget = 10 * time.Second

// options is the command line: the workers' spec, and the flags that finish turns
// into the rest of it.
type options struct {
	merge.Spec
	engine      external.Engine
	pair        files.Pair
	on          []string
	dataset     string
	sizes       sizeFlags
	shuffleJoin bool
}

// define defines merge-bench's own flags.
func (o *options) define(b *cli.Benchmark) {
	b.PlacementFlags(&o.Placement)
	b.Between(&o.Threads, "threads", "", 1, 1024,
		"`N` threads for each host worker (default: the allowed CPUs, shared out)").
		When(func(r *report.Run) bool { return o.Threads > 0 && (r.Type == harness.CPU || !o.isNative()) })
	b.Alias("threads-per-worker", "threads")

	o.defineGenerated(b)
	o.defineDataset(b)

	b.Section("Tables from files")
	b.Text(&o.pair.Left, "left", "", "`PATH` of the left table: a Parquet, Arrow or CSV file, a folder or a glob")
	b.Text(&o.pair.Right, "right", "", "`PATH` of the right table")
	b.List(&o.on, "on", "", "comma-separated key `COLUMNS` of both tables").NoParam()
	b.List(&o.pair.LeftOn, "left-on", "", "key `COLUMNS` of the left table")
	b.List(&o.pair.RightOn, "right-on", "", "key `COLUMNS` of the right table")
	b.List(&o.pair.Columns, "columns", "", "the only other `COLUMNS` to read (default: all)")
	defineDialect(b, &o.pair.Dialect)

	b.Section("Merge")
	cli.Value(b.Flags, &o.Join.Kind, "how", "", "inner", "`KIND` of join: inner, left, right, outer, semi or anti",
		func(text string) (columnar.Kind, error) {
			return columnar.ParseKind(strings.ToLower(text))
		}).When(func(*report.Run) bool { return !o.OneTable() })
	b.Switch(&o.Join.NullsEqual, "nulls-equal", "", "let a null key match a null key")
	b.Switch(&o.ShuffleOnly, "shuffle-only", "",
		"stop after the exchange; --left alone, or --right-chunk-size 0, shuffles one table")
	b.Switch(&o.Broadcast, "broadcast-join", "", "copy one table to every worker and leave the other where it is")
	b.Switch(&o.shuffleJoin, "shuffle-join", "",
		"shuffle both tables, as is the default, even with --broadcast-join").NoParam()
	b.Text(&o.Output, "output", "", "write the result's rows to `DIR` as Parquet, outside the timing").NoParam()
	b.Size(&o.DeviceLimit, "device-memory-limit", "",
		"`SIZE` of GPU memory for each worker, past which it spills to pinned host memory").
		When(func(r *report.Run) bool { return o.DeviceLimit > 0 && r.Type == harness.GPU })
	b.Switch(&o.DryRun, "dry-run", "", "print the memory plan and stop").NoParam()

	o.defineWire(b)
	o.defineEngine(b)

	o.Stop.Iterations, o.Warmups = 100, 5
	b.Section("Iterations")
	b.Count(&o.Stop.Iterations, "iter", "", 1,
		"`N` timed iterations; without this flag they end early after 10 s").NoParam()
	b.Alias("runs", "iter")
	b.Count(&o.Warmups, "warmup-iter", "", 0, "`N` untimed iterations before them").NoParam()
	b.Alias("warmup-runs", "warmup-iter")
	b.Switch(&b.Print.Iterations, "verbose", "v", "add a row for each iteration to the report").NoParam()
}

var (
	columnFlags  = []string{"on", "left-on", "right-on", "columns"}
	dialectFlags = []string{"encoding", "no-header", "null-values", "quoting"}
)

func defineDialect(b *cli.Benchmark, d *files.Dialect) {
	b.Section("Text files")
	b.Text(&d.Encoding, "encoding", "",
		"`NAME` of the character set, such as windows-1251, of files that are not UTF-8 and have no byte order mark").
		As(func() string { return strings.ToLower(d.Encoding) })
	b.Switch(&d.NoHeader, "no-header", "",
		"read the first row as data, and name the columns column_1, column_2 and so on")
	cli.Value(b.Flags, &d.NullValues, "null-values", "", "",
		"comma-separated `LIST` of the only words that are null; '' for none "+
			`(default: NA, N/A, #N/A, NULL, \N, and among numbers also NaN and the like)`,
		func(text string) ([]string, error) {
			words := append([]string{}, d.NullValues...) // not nil, even with no word
			for word := range strings.SplitSeq(text, ",") {
				if word = strings.TrimSpace(word); word != "" {
					words = append(words, word)
				}
			}
			return words, nil
		}).
		As(func() string { return cmp.Or(strings.Join(d.NullValues, ","), "''") }).
		When(func(*report.Run) bool { return d.NullValues != nil })
	d.Quoting = "double"
	b.Choice(&d.Quoting, "quoting", "",
		"`STYLE` of a quote inside a quoted value: double, backslash, or none if no value is quoted",
		"double", "backslash", "none")
	b.Newer(dialectFlags...)
}
