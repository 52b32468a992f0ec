package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A kind is what links must share to be compared or added up.
type kind struct {
	betweenHosts bool
	transport    string
	medium       string // with the interconnect
}

// kinds splits the run's links by kind, in order of first appearance.
func (r *Run) kinds() (order []kind, links map[kind][]Link) {
	links = map[kind][]Link{}
	for _, l := range r.Links {
		k := kind{betweenHosts: r.betweenHosts(l), transport: l.Transport, medium: l.mediumLabel()}
		if links[k] == nil {
			order = append(order, k)
		}
		links[k] = append(links[k], l)
	}
	return order, links
}

// paths prints each kind of link and why it was chosen. Given the exchange's
// times, it adds the traffic. All kinds share that time, so their rates add up
// to the run's bandwidth.
func (p *printer) paths(r *Run, exchangeNS []int64) {
	order, links := r.kinds()
	var rows [][]any
	var notes []page.Field
	for _, k := range order {
		where := "within a host"
		if k.betweenHosts {
			where = "between hosts"
		}
		var sent, rate units.Quantity
		if len(exchangeNS) > 0 {
			var bytes int64
			for _, l := range links[k] {
				bytes += l.Bytes
			}
			sent, rate = units.Size(bytes), units.BytesPerSecond(sample.Rate(float64(bytes), exchangeNS))
		}
		rows = append(rows, []any{where, k.transport, k.medium, units.Count(len(links[k])), sent, rate})
		why := distinct(links[k], func(l Link) string { return list(l.Reason, l.Detail) })
		if shown := 3; len(why) > shown {
			why = append(why[:shown], fmt.Sprintf("%d more in the result file", len(why)-shown))
		}
		notes = append(notes, page.Field{
			Name: "Path", Value: prefixed(k.transport+" "+where+": ", strings.Join(why, "; ")),
		})
	}
	if slices.ContainsFunc(r.Links, Link.inferred) {
		const meaning = "the transport does not tell which way it took, and may have gone through host memory"
		notes = append(notes, page.Field{Name: "Inferred", Value: meaning})
	}
	p.Table([]string{"traffic", "transport", "medium", "pairs", "sent", "over exchange time"}, rows)
	p.Fields(notes...)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
