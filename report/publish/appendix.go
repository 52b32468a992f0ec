package publish

import (
	"slices"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
)

// hardware lists each machine, GPU model, version and setting once.
func (d *document) hardware() {
	var fields []page.Field
	seen := map[page.Field]bool{}
	add := func(name, value string) {
		if f := (page.Field{Name: name, Value: value}); value != "" && !seen[f] {
			seen[f], fields = true, append(fields, f)
		}
	}
	for _, c := range d.latest {
		for _, r := range c.Launches {
			for _, m := range r.Machines {
				add("Machine", m.String())
			}
		}
		add("GPU", c.Setup[cases.GPUModel])
	}
	for _, c := range d.latest {
		for _, r := range c.Launches {
			for _, settings := range []cases.Facts{{"label": r.Label}, r.Versions, steering.Public(r.Environment)} {
				for _, name := range settings.Names() {
					add(name, settings[name])
				}
			}
		}
	}
	if len(fields) > 0 {
		d.Heading(2, "Hardware and software")
		d.Fields(fields...)
	}
}

func (d *document) commands() {
	var commands [][]string
	for _, c := range d.latest {
		commands = append(commands, c.First().Repeat())
	}
	for _, r := range d.failures {
		commands = append(commands, r.Repeat())
	}
	var distinct [][]string
	for _, same := range cases.GroupBy(commands, escape.Shell) {
		if len(same[0]) > 0 {
			distinct = append(distinct, same[0])
		}
	}
	if len(distinct) > 0 {
		d.Heading(2, "Commands")
		d.Commands(distinct...)
	}
}

func (d *document) formulas() {
	d.Heading(2, "Formulas")
	rows := [][]any{
		{"time of an iteration",
			"from a common release until the result is in memory and GPU work has finished; " +
				"the largest over the ranks"},
		{"time of a case", "the median of each launch's iterations, then the median of the launches"},
		{"throughput", "decoded input bytes of all ranks ÷ iteration time"},
		{"merge bandwidth",
			"bytes sent to other ranks ÷ exchange time of the slowest rank; bytes that stay local do not count"},
		{"latency", "half the round trip for ping-pong; for the other patterns, " +
			"the time until a whole batch has arrived"},
		{"send/recv bandwidth", "message size × messages ÷ time; for ping-pong, 2 × size ÷ round trip"},
		{"rates", "total bytes ÷ total time over all iterations, never a mean of rates; a GiB is 2³⁰ bytes"},
		{"percentiles", "nearest rank, so each is a measured value"},
		{"p99 of a case", "over the iterations of all its launches together"},
		{"limited by", "the phase with the largest share of the median iteration"},
		{"of ceiling", "speed ÷ that of a plain copy in the same launch: of the exchange against a copy of the " +
			"bytes sent, of a spill against a copy to the GPU, " +
			"and otherwise of the iteration against a copy of the input"},
		{"peak memory", "the most that each worker's pool had in use at once, summed over the workers"},
	}
	if slices.ContainsFunc(d.latest, func(c *cases.Case) bool { return !c.Native() }) {
		rows = append(rows, [][]any{
			{"time of another engine", "only what that engine does to join tables that it already holds; " +
				"ours includes partition and exchange"},
			{"peak memory of another engine", "the most host memory that its processes held in a join"},
			{"ratio of engines", "time of a case ÷ time of the fastest native case on the same tables, hardware " +
				"and type; without one, of the fastest native case on the other type, or else of the fastest case"},
		}...)
	}
	if slices.ContainsFunc(d.latest, func(c *cases.Case) bool { return len(cases.ExchangeFlags(c.First())) > 0 }) {
		rows = append(rows, [][]any{
			{"bytes sent", "those that travelled: after compression, and with a Bloom filter's own"},
			{"exchange time", "all the time that the transport was busy; bandwidth is taken over it"},
			{"exchange not hidden", "the part of it in which a rank did nothing else; the largest over the ranks"},
		}...)
	}
	d.Table([]string{"figure", "definition"}, rows)
}
