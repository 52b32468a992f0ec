package cases

import (
	"maps"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report"
)

// Alternatives are two or more ways to run one merge, which differ only in their
// [ExchangeFlags]. The tables, workers, hosts, link, build and label are the same.
type Alternatives struct {
	// Tables names the tables, and Detail holds the other settings that a reader needs
	// to know these alternatives, or to tell them from others.
	Tables string
	Detail Facts
	// Example is a verified launch that stands for what they share.
	Example *report.Run
	// Cases has the fastest first, and may be empty.
	Cases []*Case
	// Failures holds a run for each way that failed. Its other launches are not among Cases.
	Failures []*report.Run
}

// FindAlternatives groups the native cases, in order of first appearance.
func FindAlternatives(all []*Case, failures []report.Run) (found []Alternatives) {
	merges := slices.DeleteFunc(slices.Clone(all), func(c *Case) bool {
		return !c.Native() || len(exchangeParams(c.First())) == 0
	})
	var labelled []Peers
	var shared []Facts
	for _, same := range GroupBy(merges, func(c *Case) string { return c.circumstances().Key() }) {
		groups := [][]*Case{same}
		if len(GroupBy(same, flagsOf)) < len(same) {
			// The suite varies something that results do not record, such as the interface.
			groups = GroupBy(same, func(c *Case) string { return stem(c.First()) })
		}
		for _, group := range groups {
			if a := newAlternatives(group, failures); len(a.Cases)+len(a.Failures) > 1 {
				found, labelled = append(found, a), append(labelled, Peers{Cases: group})
				shared = append(shared, group[0].circumstances())
			}
		}
	}
	labelPeers(labelled)
	for i := range found {
		found[i].Tables = labelled[i].Label
	}
	addDetail(found, shared)
	return found
}

func newAlternatives(group []*Case, failures []report.Run) Alternatives {
	a := Alternatives{Example: group[0].First()}
	seen := map[string]bool{}
	for i := range failures {
		if r := &failures[i]; !seen[FlagsName(r)] && failedAmong(r, group) {
			seen[FlagsName(r)], a.Failures = true, append(a.Failures, r)
		}
	}
	for _, same := range GroupBy(group, flagsOf) {
		if !seen[flagsOf(same[0])] {
			a.Cases = append(a.Cases, Join(same...))
		}
	}
	slices.SortStableFunc(a.Cases, byTime)
	return a
}

// Plain returns the case that has none of the flags, or nil.
func (a Alternatives) Plain() *Case {
	return at(a.Cases, slices.IndexFunc(a.Cases, func(c *Case) bool { return flagsOf(c) == PlainName }))
}

// PlainName is the [FlagsName] of a run with no flags.
const PlainName = "plain"

// FlagsName names a run among its alternatives, as in "--batches 4 --compress".
func FlagsName(r *report.Run) string {
	if flags := ExchangeFlags(r); len(flags) > 0 {
		return strings.Join(flags, " ")
	}
	return PlainName
}

func flagsOf(c *Case) string { return FlagsName(c.First()) }

// circumstances returns what alternatives share. It asks more than a gate does of its two
// sides: hosts of one kind can have different networks, and a build can change the winner.
func (c *Case) circumstances() Facts {
	r, around := c.First(), c.surroundings()
	f := withoutExchangeFlags(r, c.conditions())
	maps.Copy(f, processors(r))
	var hosts []report.Machine
	for _, launch := range c.Launches {
		hosts = append(hosts, launch.Machines...)
	}
	f["hosts"] = set(hosts, func(m report.Machine) string { return m.Host })
	for _, name := range []string{interconnect, "commit", "shufflebench"} {
		f[name] = around[name]
	}
	return f
}

// failedAmong reports whether a failed run would have been one of a group's launches. A
// failure from before the group's sitting may be long mended.
func failedAmong(failure *report.Run, group []*Case) bool {
	_, command := splitCommand(failure)
	params := withoutExchangeFlags(failure, failure.Params).Key()
	var recent, alike bool
	for _, c := range group {
		r := c.First()
		if r.Benchmark != failure.Benchmark || Identity(r).Key() != Identity(failure).Key() {
			continue
		}
		recent = recent || failure.Started.IsZero() || r.Started.Sub(failure.Started) <= longestPause
		_, own := splitCommand(r)
		switch {
		case params != "":
			alike = alike || params == withoutExchangeFlags(r, r.Params).Key() &&
				failure.Workers == r.Workers && failure.Type == r.Type && failure.Transport == r.Transport
		case stem(r) != "" && stem(r) == stem(failure):
			alike = true
		default: // each way may be a [[case]] with a name of its own
			alike = alike || len(own) > 0 && slices.Equal(own, command) && within(failure.Environment, r.Environment)
		}
	}
	return recent && alike
}

func within(some, all map[string]string) bool {
	for name, value := range some {
		if all[name] != value {
			return false
		}
	}
	return true
}

// addDetail gives each group its method and label, and then what tells it from groups with the
// same tables, workers and link.
func addDetail(all []Alternatives, shared []Facts) {
	indexes := make([]int, len(all))
	for i := range all {
		r := all[i].Example
		indexes[i], all[i].Detail = i, withoutExchangeFlags(r, Method(r))
		maps.Copy(all[i].Detail, Identity(r))
	}
	key := func(i int) string {
		r := all[i].Example
		said := Facts{
			"tables": all[i].Tables, "type": r.Type, "workers": count(int64(r.Workers)),
			"transport": r.Transport, "medium": r.MediaLabel(),
		}
		return said.Key() + all[i].Detail.Key()
	}
	for _, kind := range []func(int) Facts{
		func(i int) Facts { return shared[i] },
		func(i int) Facts { return Facts{"case": stem(all[i].Example)} },
	} {
		for _, namesakes := range GroupBy(indexes, key) {
			facts := make([]Facts, len(namesakes))
			for j, i := range namesakes {
				facts[j] = kind(i)
			}
			for _, name := range Varying(facts) {
				for j, i := range namesakes {
					all[i].Detail[name] = facts[j][name]
				}
			}
		}
	}
}
