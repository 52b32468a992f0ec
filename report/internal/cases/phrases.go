package cases

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A phrase says one thing about a run, as in "left join".
type phrase struct {
	// topic is equal for phrases that answer the same question.
	topic, text string
	need        need
}

// A need says when a phrase is part of a case's description.
type need int

const (
	unlessShared need = iota // by all cases of the benchmark
	always
	toTellApart // from a case that would read the same; this is for defaults
)

// phrases words all that a run was asked to do, except its message size and its hardware.
func phrases(r *report.Run) []phrase {
	var all []phrase
	params := settings(r)
	switch b := benchmarks.Named(r.Benchmark); {
	case !benchmarks.Known(r.Benchmark):
		all = []phrase{{topic: "work", text: r.Benchmark, need: always}}
	case b.Counts == benchmarks.Messages:
		all = []phrase{{topic: "work", text: messages(r, params), need: always}}
	default:
		text := tables(r, params)
		if params.take("shuffle-only") == "true" {
			text = "shuffle only of " + text
			delete(params, "how") // nothing is joined
		}
		if r.Params["dataset"] != "" {
			delete(params, "how") // the dataset fixes it
		}
		all = []phrase{{topic: "work", text: text, need: always}}
	}
	for _, w := range wordings {
		if value := params.take(w.param); value != "" {
			p := phrase{topic: w.param, text: w.words(value)}
			if value == w.usual {
				p.need = toTellApart
			} else if w.param == "engine" {
				p.need = always // or the figures would pass for ours
			}
			all = append(all, p)
		}
	}
	for _, name := range params.Names() {
		if params[name] != "" {
			all = append(all, phrase{topic: name, text: flag(name, params[name])})
		}
	}
	workers := phrase{topic: "workers", text: Workers(r)}
	if r.Engine != nil {
		workers.need = toTellApart
	}
	return append(all, workers)
}

// settings returns a copy of a run's params, from which to take those that have been worded.
func settings(r *report.Run) Facts {
	params := Facts{}
	maps.Copy(params, r.Params)
	return params
}

func (f Facts) take(name string) string {
	defer delete(f, name)
	return f[name]
}

// flag writes a setting as a command would have it.
func flag(name, value string) string {
	if value == "true" {
		return "--" + name
	}
	return "--" + name + " " + value
}

// Workers words what a run had to work with, as in "4 workers on 2 GPUs over ipc". Another
// engine's workers are only the parts of its tables.
func Workers(r *report.Run) string {
	if r.Engine != nil {
		return "tables in " + units.Plural(r.Workers, "part")
	}
	text := units.Plural(r.Workers, "worker")
	if r.Workers == 1 {
		return text
	}
	gpus, hosts := map[string]bool{}, map[string]bool{}
	for _, k := range r.Ranks {
		gpus[k.UUID], hosts[k.Host] = true, true
	}
	place := " on "
	if r.Type == "gpu" && len(gpus) > 0 && !gpus[""] {
		text, place = text+place+units.Plural(len(gpus), "GPU"), " in "
	}
	if len(hosts) > 1 {
		text += place + units.Plural(len(hosts), "host")
	}
	if r.Transport != "" {
		text += " over " + r.Transport
	}
	return text
}

// tables words a run's tables with their rows over all workers, as in "1K × 100M rows".
// It takes the settings that it words out of params.
func tables(r *report.Run, params Facts) string {
	rows := func(each string) string {
		if n, err := strconv.ParseInt(each, 10, 64); err == nil {
			return units.Short(n * int64(r.Workers))
		}
		return strconv.Itoa(r.Workers) + " times " + each
	}
	if left := params.take("left"); left != "" {
		if right := params.take("right"); right != "" {
			return left + " with " + right
		}
		return left
	}
	both := params.take("chunk-size")
	if name := params.take("dataset"); name != "" {
		if number, ok := strings.CutPrefix(name, "dbbench-q"); ok {
			name = "db-benchmark join " + number
		} else if name == "orders-lineitem" {
			name = "orders with line items"
		}
		return name + ", " + rows(both) + " rows"
	}
	left, right := cmp.Or(params.take("left-chunk-size"), both), cmp.Or(params.take("right-chunk-size"), both)
	switch {
	case left == "" || right == "":
		return "tables in " + units.Plural(r.Workers, "part")
	case right == "0" && r.Params["shuffle-only"] == "true":
		return rows(left) + " rows"
	}
	return rows(left) + " × " + rows(right) + " rows"
}

// messages words what a send/recv run sent, as in "ping-pong of GPU memory". It takes the
// settings that it words out of params.
func messages(r *report.Run, params Facts) string {
	pattern := cmp.Or(r.Pattern, "pingpong")
	text := cmp.Or(map[string]string{
		"pingpong": "ping-pong", "stream": "one-way stream", "bidirectional": "two-way stream",
		"alltoall": "all-to-all", "matrix": "pair-by-pair stream",
	}[pattern], pattern)
	if memory := map[string]string{
		"host": "host memory", "pool": "GPU memory", "device": "unpooled GPU memory",
	}[params["object-type"]]; memory != "" {
		text += " of " + memory
		delete(params, "object-type")
	}
	if digest := params.take("traffic"); digest != "" {
		text += ", uneven traffic " + digest
	}
	return text
}

// messageSize words the size of a sweep's run with nothing rounded. It is empty for other runs.
func messageSize(r *report.Run) string {
	if !benchmarks.Named(r.Benchmark).Sweeps() {
		return ""
	}
	size := units.ExactSize(r.Bytes).String() + " messages"
	if r.Params["traffic"] != "" {
		size += " on average"
	}
	return size
}
