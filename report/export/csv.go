package export

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// A column is one field of the CSV file. A figure is empty for a failed run.
type column struct {
	name   string
	text   func(*report.Run) string
	figure func(*report.Run) string
}

// A new column goes last, so that readers which count columns keep working.
var columns = []column{
	{name: "case", text: cases.Name},
	{name: "benchmark", text: func(r *report.Run) string { return r.Benchmark }},
	{name: "type", text: func(r *report.Run) string { return r.Type }},
	{name: "transport", text: func(r *report.Run) string { return r.Transport }},
	{name: "medium", text: (*report.Run).Media},
	{name: "workers", text: func(r *report.Run) string { return positive(float64(r.Workers)) }},
	{name: "verified", text: func(r *report.Run) string { return strconv.FormatBool(!r.Failed()) }},
	{name: "rows", figure: only(benchmarks.Rows, func(r *report.Run) int64 { return r.Rows })},
	{name: "bytes", figure: only(benchmarks.Messages, func(r *report.Run) int64 { return r.Bytes })},
	{name: "iterations", figure: func(r *report.Run) string { return strconv.Itoa(len(r.WallNS)) }},
	{name: "min_ns", figure: percentile(0)},
	{name: "p50_ns", figure: percentile(50)},
	{name: "p90_ns", figure: percentile(90)},
	{name: "p99_ns", figure: percentile(99)},
	{name: "max_ns", figure: percentile(100)},
	{name: "partition_p50_ns", figure: number(cases.Phase("partition"))},
	{name: "wait_p50_ns", figure: number(cases.Phase("wait"))},
	{name: "exchange_p50_ns", figure: number(cases.Phase("exchange"))},
	{name: "join_p50_ns", figure: number(cases.Phase("join"))},
	{name: "spill_p50_ns", figure: number(cases.Phase("spill"))},
	{name: "throughput_bytes_per_s", figure: number((*report.Run).Throughput)},
	{name: "bandwidth_bytes_per_s", figure: number((*report.Run).Bandwidth)},
	{name: "peak_bytes", figure: number(cases.PoolMemory)},
	{name: "commit", text: func(r *report.Run) string { return r.Versions["commit"] }},
	{name: "started", text: started},
	{name: "error", text: (*report.Run).Failure},
	{name: "command", text: func(r *report.Run) string { return escape.Shell(r.Command) }},
	{name: "label", text: func(r *report.Run) string { return r.Label }},
	{name: "repeat", text: func(r *report.Run) string { return escape.Shell(r.Repeat()) }},
	{name: "engine_bytes", figure: number(cases.EngineMemory)},
	{name: "unpack_p50_ns", figure: number(cases.Phase("unpack"))},
	{name: "engine", text: func(r *report.Run) string { return r.Params["engine"] }},
	{name: "process_peak_bytes", figure: number(cases.ProcessMemory)},
	{name: "batches", text: func(r *report.Run) string { return r.Params["batches"] }},
	{name: "bloom_filter", text: func(r *report.Run) string { return r.Params["bloom-filter"] }},
	{name: "compress", text: func(r *report.Run) string { return r.Params["compress"] }},
	{name: "filter_p50_ns", figure: number(cases.Phase("filter"))},
	{name: "compress_p50_ns", figure: number(cases.Phase("compress"))},
	{name: "decompress_p50_ns", figure: number(cases.Phase("decompress"))},
	{name: "exposed_p50_ns", figure: where(cases.Overlaps, cases.Exposed(cases.Exchange))},
	{name: "sent_bytes", figure: where(exchangesRows, cases.SentBytes)},
	{name: "uncompressed_bytes", figure: number(cases.Total(func(k report.Rank) int64 { return k.UncompressedBytes }))},
	{name: "filter_bytes", figure: number(filterBytes)},
	{name: "filtered_rows", figure: where(filtered, cases.Total(func(k report.Rank) int64 { return k.FilteredRows }))},
}

var filterBytes = cases.Total(func(k report.Rank) int64 { return k.FilterBytes })

func filtered(r *report.Run) bool { return filterBytes(r) > 0 }

// exchangesRows is false for another engine, which does not tell what it sends.
func exchangesRows(r *report.Run) bool {
	return benchmarks.Named(r.Benchmark).Counts == benchmarks.Rows && r.Engine == nil && len(r.Ranks) > 0
}

// formula matches where a spreadsheet would start one: at the head of a cell,
// or after a semicolon, at which many locales split the line.
var formula = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@])`)

// CSV writes a header and one row for each run. Text that a spreadsheet would
// take for a formula gets an apostrophe in front.
func CSV(w io.Writer, runs []report.Run) error {
	rows := make([][]string, 1+len(runs))
	for _, c := range columns {
		rows[0] = append(rows[0], c.name)
		for i := range runs {
			var cell string
			if c.text != nil {
				cell = formula.ReplaceAllString(escape.Line(c.text(&runs[i])), "$1'$2")
			} else if !runs[i].Failed() {
				cell = c.figure(&runs[i])
			}
			rows[1+i] = append(rows[1+i], cell)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// only fills a column for the benchmarks that count their work in unit.
func only(unit benchmarks.Unit, count func(*report.Run) int64) func(*report.Run) string {
	return func(r *report.Run) string {
		if benchmarks.Named(r.Benchmark).Counts != unit {
			return ""
		}
		return strconv.FormatInt(count(r), 10)
	}
}

func percentile(p float64) func(*report.Run) string {
	return number(func(r *report.Run) float64 { return r.Percentile(p) })
}

func number(figure func(*report.Run) float64) func(*report.Run) string {
	return func(r *report.Run) string { return positive(figure(r)) }
}

// where fills a column in which 0 is a measurement, for the runs that measured it.
func where(measured func(*report.Run) bool, figure func(*report.Run) float64) func(*report.Run) string {
	return func(r *report.Run) string {
		if !measured(r) {
			return ""
		}
		return strconv.FormatFloat(figure(r), 'f', -1, 64)
	}
}

// positive leaves a cell empty for 0, which means that nothing was measured.
func positive(v float64) string {
	if v > 0 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return ""
}

func started(r *report.Run) string {
	if r.Started.IsZero() {
		return ""
	}
	return r.Started.UTC().Format(time.RFC3339)
}
