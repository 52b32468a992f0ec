package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/escape"
)

// A Description says in words what a case measured. It holds only among the cases that were
// given to [Label] together.
type Description struct {
	// Words is short, and no other case has the same: "1K × 100M rows, all matching, 1 worker".
	Words string
	// SweepWords is Words less the message size: what the cases of one sweep share.
	SweepWords string
	// SharedWords is what Words leaves out because it is true of all cases of the benchmark,
	// as in "30% matching, on the GPU". A page says it once. It may be empty.
	SharedWords string
}

// A draft is the description of the cases of one sweep, or of one case that is in none.
type draft struct {
	cases   []*Case
	phrases []phrase
	shared  []string
}

// describe sets each case's Description. It needs their Labels.
//
// It starts from what a reader must always know, and adds more only to the drafts that still
// read the same, from the plainest kind of fact to the most obscure.
func describe(all []*Case) {
	drafts := newDrafts(all)
	for _, same := range GroupBy(drafts, func(d *draft) string { return d.cases[0].First().Benchmark }) {
		addHardware(same)
		moveShared(same)
	}
	for _, alike := range GroupBy(drafts, (*draft).words) {
		showDefaults(alike)
	}
	for _, kind := range []func(*Case) Facts{
		func(c *Case) Facts { return c.Setup },
		(*Case).conditions,
		func(c *Case) Facts { return Facts{"case": c.First().Case} },
		func(c *Case) Facts { return Facts{"command": escape.Shell(c.First().Command)} },
	} {
		for _, alike := range GroupBy(drafts, (*draft).words) {
			addFacts(alike, kind)
		}
	}
	taken := map[string]bool{}
	for _, d := range drafts {
		words := d.words()
		for n := 2; taken[words]; n++ {
			words = fmt.Sprintf("%s (%d)", d.words(), n)
		}
		taken[words] = true
		for _, c := range d.cases {
			c.Description = Description{Words: words, SweepWords: words, SharedWords: strings.Join(d.shared, ", ")}
			if size := messageSize(c.First()); size != "" {
				c.Words += ", " + size
			}
		}
	}
}

func newDrafts(all []*Case) (drafts []*draft) {
	seen := map[string]int{}
	sweep := func(c *Case) string {
		key := fmt.Sprintf("%q %s %s", WithoutSize(c), Facts(c.First().Params).Key(), Identity(c.First()).Key())
		size := key + messageSize(c.First())
		seen[size]++ // a sweep has each size once
		return fmt.Sprint(key, seen[size])
	}
	for _, same := range GroupBy(all, sweep) {
		drafts = append(drafts, &draft{cases: same, phrases: phrases(same[0].First())})
	}
	return drafts
}

func (d *draft) words() string {
	var texts []string
	for _, p := range d.phrases {
		if p.need != toTellApart {
			texts = append(texts, p.text)
		}
	}
	return strings.Join(texts, ", ")
}

// says returns the draft's text on a topic, or "".
func (d *draft) says(topic string) string {
	return at(d.phrases, slices.IndexFunc(d.phrases, func(p phrase) bool { return p.topic == topic })).text
}

func agree(drafts []*draft, p phrase) bool {
	return !slices.ContainsFunc(drafts, func(d *draft) bool { return d.says(p.topic) != p.text })
}

// addHardware says where each case ran, by model if there are several of its type, and what
// its user or a gate called it.
func addHardware(drafts []*draft) {
	model := func(d *draft) string { return cmp.Or(d.cases[0].Setup[GPUModel], d.cases[0].Setup[CPUModel]) }
	for _, same := range GroupBy(drafts, func(d *draft) string { return d.cases[0].First().Type }) {
		several := len(GroupBy(same, model)) > 1
		for _, d := range same {
			r := d.cases[0].First()
			add := func(topic, before, value string) {
				if value != "" {
					d.phrases = append(d.phrases, phrase{topic: topic, text: before + value})
				}
			}
			switch {
			case several && model(d) != "":
				add("hardware", "on ", model(d))
			case r.Params["object-type"] == "": // otherwise the kind of memory has said it
				add("hardware", "on the ", strings.ToUpper(r.Type))
			}
			add("label", "labelled ", r.Label)
			add("side", "side ", Identity(r)["side"])
		}
	}
}

// moveShared takes out of the drafts what they all say.
func moveShared(drafts []*draft) {
	var shared []string
	for _, p := range slices.Clone(drafts[0].phrases) {
		if p.need == unlessShared && agree(drafts, p) {
			shared = append(shared, p.text)
			for _, d := range drafts {
				d.phrases = slices.DeleteFunc(d.phrases, func(own phrase) bool { return own.topic == p.topic })
			}
		}
	}
	for _, d := range drafts {
		d.shared = shared
	}
}

// showDefaults brings out the unsaid phrases on which drafts differ.
func showDefaults(alike []*draft) {
	agreed := map[string]bool{} // by topic, since there can be thousands of drafts
	for _, d := range alike {
		for i, p := range d.phrases {
			if _, known := agreed[p.topic]; !known {
				agreed[p.topic] = agree(alike, p)
			}
			if p.need == toTellApart && !agreed[p.topic] {
				d.phrases[i].need = always
			}
		}
	}
}

// addFacts adds facts of one kind, in the order of their names, until the drafts differ. A
// fact that only follows from an earlier one, as threads do from cores, is so left out.
func addFacts(alike []*draft, kind func(*Case) Facts) {
	if len(alike) < 2 {
		return
	}
	facts := make([]Facts, len(alike))
	for i, d := range alike {
		facts[i] = kind(d.cases[0])
	}
	names := Varying(facts)
	if len(names) == 0 {
		return
	}
	name := names[0]
	for i, d := range alike {
		text := name + " " + cmp.Or(facts[i][name], "not set")
		d.phrases = append(d.phrases, phrase{topic: name, text: text, need: always})
	}
	for _, still := range GroupBy(alike, func(d *draft) string { return kind(d.cases[0])[name] }) {
		addFacts(still, kind)
	}
}
