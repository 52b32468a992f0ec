package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/merge"
)

const about = `
Times a distributed merge. Each worker process partitions two tables by key, exchanges the pieces
with all the others and joins what it receives, on a GPU if there is one. Every iteration's answer
is checked.

  merge-bench --chunks-per-dev 4 --chunk-size 1e7 --json result.json
  merge-bench --left orders/ --right customers.csv --on customer_id --how left

Exit status: 0 done, 2 bad flags or input, 3 wrong result, 4 run failed, 130 interrupted.`

// defaultBudget ends the timed iterations early when --iter is not given.
const defaultBudget = 10 * time.Second

// options is the command line: the workers' spec, and the flags that finish turns
// into the rest of it.
type options struct {
	merge.Spec
	pair        files.Pair
	on          []string
	shuffleJoin bool
}

// define defines merge-bench's own flags.
func (o *options) define(b *cli.Benchmark) {
	b.PlacementFlags(&o.Placement)
	b.Between(&o.Threads, "threads", "", 1, 1024, "`N` threads for each host worker (default: the allowed CPUs, shared out)")
	b.Alias("threads-per-worker", "threads")

	g := &o.Generated
	*g = generate.Spec{Rows: 1_000_000, Match: 0.3, Keys: "dense", PayloadColumns: 1, Seed: 42}
	b.Section("Generated tables")
	b.Count(&g.Rows, "chunk-size", "c", 0, "`N` rows for each worker in each table")
	b.Fraction(&g.Match, "frac-match", "", "`FRACTION` of the right rows that match a left row")
	cli.Value(b.Flags, &g.Keys, "keys", "", "dense", "`SHAPE` of the keys: dense, sparse, string, zipf:S or duplicates:K", generate.ParseShape)
	b.Between(&g.PayloadColumns, "payload-columns", "", 0, 1000, "`N` int64 columns beside the key")
	b.Fraction(&g.NullFraction, "null-fraction", "", "`FRACTION` of both tables' keys that are null")
	cli.Value(b.Flags, &g.Seed, "seed", "", "42", "`N` that fixes the random choices", func(text string) (uint64, error) {
		seed, err := cli.ParseCount(text)
		return uint64(seed), err
	})

	b.Section("Tables from files")
	b.Text(&o.pair.Left, "left", "", "`PATH` of the left table: a Parquet, Arrow or CSV file, a folder or a glob")
	b.Text(&o.pair.Right, "right", "", "`PATH` of the right table")
	b.List(&o.on, "on", "", "comma-separated key `COLUMNS` of both tables")
	b.List(&o.pair.LeftOn, "left-on", "", "key `COLUMNS` of the left table")
	b.List(&o.pair.RightOn, "right-on", "", "key `COLUMNS` of the right table")
	b.List(&o.pair.Columns, "columns", "", "the only other `COLUMNS` to read (default: all)")
	defineDialect(b, &o.pair.Dialect)

	b.Section("Merge")
	cli.Value(b.Flags, &o.Join.Kind, "how", "", "inner", "`KIND` of join: inner, left, right, outer, semi or anti", func(text string) (columnar.Kind, error) {
		return columnar.ParseKind(strings.ToLower(text))
	})
	b.Switch(&o.Join.NullsEqual, "nulls-equal", "", "let a null key match a null key")
	b.Switch(&o.ShuffleOnly, "shuffle-only", "", "stop after the exchange")
	b.Switch(&o.Broadcast, "broadcast-join", "", "copy one table to every worker and leave the other where it is")
	b.Switch(&o.shuffleJoin, "shuffle-join", "", "shuffle both tables, as is the default, even with --broadcast-join")
	b.Text(&o.Output, "output", "", "write the result's rows to `DIR` as Parquet, outside the timing")
	b.Size(&o.DeviceLimit, "device-memory-limit", "", "`SIZE` of GPU memory for each worker, past which it spills to pinned host memory")
	b.Switch(&o.DryRun, "dry-run", "", "print the memory plan and stop")

	o.Stop.Iterations, o.Warmups = 100, 5
	b.Section("Iterations")
	b.Count(&o.Stop.Iterations, "iter", "", 1, "`N` timed iterations; without this flag they end early after 10 s")
	b.Alias("runs", "iter")
	b.Count(&o.Warmups, "warmup-iter", "", 0, "`N` untimed iterations before them")
	b.Alias("warmup-runs", "warmup-iter")
	b.Switch(&b.Print.Iterations, "verbose", "v", "add a row for each iteration to the report")
}

var dialectFlags = []string{"encoding", "no-header", "null-values", "quoting"}

func defineDialect(b *cli.Benchmark, d *files.Dialect) {
	b.Section("Text files")
	b.Text(&d.Encoding, "encoding", "", "`NAME` of the character set, such as windows-1251, of files that are not UTF-8 and have no byte order mark")
	b.Switch(&d.NoHeader, "no-header", "", "read the first row as data, and name the columns column_1, column_2 and so on")
	cli.Value(b.Flags, &d.NullValues, "null-values", "", "",
		`comma-separated `+"`LIST`"+` of the only words that are null; '' for none (default: NA, N/A, #N/A, NULL, \N, and among numbers also NaN and the like)`,
		func(text string) ([]string, error) {
			words := append([]string{}, d.NullValues...) // not nil, even with no word
			for word := range strings.SplitSeq(text, ",") {
				if word = strings.TrimSpace(word); word != "" {
					words = append(words, word)
				}
			}
			return words, nil
		})
	d.Quoting = "double"
	b.Choice(&d.Quoting, "quoting", "", "`STYLE` of a quote inside a quoted value: double, backslash, or none if no value is quoted", "double", "backslash", "none")
	b.Newer(dialectFlags...)
}

// finish completes the spec from the parsed flags, and refuses those that
// contradict each other.
func (o *options) finish(b *cli.Benchmark) error {
	o.Settings = b.Settings
	b.Paths.ReadTable("--left", o.pair.Left)
	b.Paths.ReadTable("--right", o.pair.Right)
	b.Paths.WriteOutput(o.Output)
	o.Broadcast = o.Broadcast && !o.shuffleJoin
	if !b.Changed("iter") {
		o.Stop.Budget = defaultBudget
	}
	switch {
	case o.Broadcast && o.Join.Kind == columnar.Outer:
		return exit.Errorf(exit.BadInput, "--broadcast-join cannot do --how outer: every worker would keep the copied table's unmatched rows; drop --broadcast-join")
	case o.ShuffleOnly && o.Output != "":
		return exit.Errorf(exit.BadInput, "--shuffle-only makes no result for --output to write; drop one of them")
	case o.DeviceLimit > 0 && o.Settings.InitialPool > o.DeviceLimit:
		return exit.Errorf(exit.BadInput, "--rmm-init-pool-size (%s) is more than --device-memory-limit (%s)",
			harness.FormatBytes(o.Settings.InitialPool), harness.FormatBytes(o.DeviceLimit))
	}
	if b.FirstGiven("left", "right") != "" {
		return exit.Wrap(exit.BadInput, o.finishFiles(b))
	}
	if name := b.FirstGiven("on", "left-on", "right-on", "columns"); name != "" {
		return exit.Errorf(exit.BadInput, "--%s names columns of files, so it needs --left and --right", name)
	}
	if name := b.FirstGiven(dialectFlags...); name != "" {
		return exit.Errorf(exit.BadInput, "--%s says how to read text files, so it needs --left and --right", name)
	}
	o.Join.LeftOn, o.Join.RightOn = []string{"key"}, []string{"key"}
	return nil
}

func (o *options) finishFiles(b *cli.Benchmark) error {
	p := &o.pair
	if name := b.FirstGiven("chunk-size", "frac-match", "keys", "payload-columns", "null-fraction"); name != "" {
		return errors.New("--" + name + " shapes generated tables, so it cannot go with --left and --right")
	}
	switch {
	case p.Left == "" || p.Right == "":
		return errors.New("give both --left and --right; the same path twice merges a table with itself")
	case o.on != nil && (p.LeftOn != nil || p.RightOn != nil):
		return errors.New("give either --on, or --left-on and --right-on")
	case o.on != nil:
		p.LeftOn, p.RightOn = o.on, slices.Clone(o.on)
	case p.LeftOn == nil && p.RightOn == nil:
		return errors.New("name the key columns with --on, or with --left-on and --right-on")
	case len(p.LeftOn) != len(p.RightOn):
		return errors.New("--left-on and --right-on must name the same number of columns")
	}
	o.Files, o.Join.LeftOn, o.Join.RightOn = p, p.LeftOn, p.RightOn
	return nil
}
