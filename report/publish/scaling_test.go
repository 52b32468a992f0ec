package publish

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

type runEdit = func(*report.Run)

// timedMerge returns a merge of rows for each worker that takes ms, with a GPU for each worker.
func timedMerge(workers, rows int, ms int64, edits ...runEdit) report.Run {
	r := fixture.Merge(workers)
	r.Params["chunk-size"], r.InputBytes, r.WallNS = fmt.Sprint(rows), int64(32*rows*workers), []int64{ms * 1e6}
	for _, edit := range slices.Concat([]runEdit{onGPUs(workers)}, edits) {
		edit(&r)
	}
	if workers == 1 {
		r.Transport = "none"
	}
	return r
}

func onGPUs(n int) runEdit {
	return func(r *report.Run) {
		for i := range r.Ranks {
			r.Ranks[i].UUID = fmt.Sprint("GPU-", i%n)
		}
		for i, link := range r.Links {
			if r.Links[i].Medium = report.PeerGPU; link.From%n == link.To%n {
				r.Links[i].Medium = report.SameGPU
			}
		}
	}
}

func onCores(cores, threads int) runEdit {
	return func(r *report.Run) {
		r.Type, r.Links, r.Machines[0].Cores = "cpu", nil, cores
		for i := range r.Ranks {
			r.Ranks[i] = report.Rank{Rank: i, Host: "node0", Threads: threads}
		}
	}
}

func withParam(name, value string) runEdit { return func(r *report.Run) { r.Params[name] = value } }

func withVariable(name, value string) runEdit {
	return func(r *report.Run) { r.Environment = map[string]string{name: value} }
}

func overTransport(name string) runEdit { return func(r *report.Run) { r.Transport = name } }

func withTables(left, right string) runEdit {
	return func(r *report.Run) { r.Params = map[string]string{"left-chunk-size": left, "right-chunk-size": right} }
}

func fromFiles(r *report.Run) {
	r.Params, r.Rows = map[string]string{"left": "a.parquet", "right": "b.parquet"}, 7
	for i := range r.Ranks {
		r.Ranks[i].InputRows = 1200 / int64(r.Workers)
	}
}

func onTwoHosts(r *report.Run) {
	r.Machines = append(r.Machines, r.Machines[0])
	r.Machines[1].Host = "node1"
	for i := range r.Ranks {
		r.Ranks[i].Host = fmt.Sprint("node", i%2)
	}
}

func TestScalingHoldsEachFamilyToItsOwnIdeal(t *testing.T) {
	m, one, oneThread := timedMerge, onGPUs(1), withParam("threads", "1")
	q2 := withParam("dataset", "dbbench-q2")
	for name, test := range map[string]struct {
		runs []report.Run
		// want has each family's kind, and the efficiency at each number of workers.
		want, says string
	}{
		"strong": {
			[]report.Run{m(4, 100, 50), m(1, 400, 100), m(2, 200, 50)},
			"Strong 1:100 2:100 4:50", "50%. The ideal is a speed-up in proportion to the workers.",
		},
		"weak, from two workers": {
			[]report.Run{m(2, 100, 80), m(8, 100, 100)}, "Weak 2:100 8:80", "from 2 to 8 workers",
		},
		"both kinds": {
			[]report.Run{m(1, 400, 100), m(2, 200, 100), m(2, 400, 125)}, "Strong 1:100 2:50; Weak 1:100 2:80", "",
		},
		"strong on one GPU": {
			[]report.Run{m(1, 400, 100), m(4, 100, 200, one)}, "Strong 1:100 4:50", "share one GPU and take turns",
		},
		"weak on one GPU": {
			[]report.Run{m(1, 100, 100), m(4, 100, 500, one)}, "Weak 1:100 4:80", "The ideal is a speed-up of 1",
		},
		"more workers than GPUs": {
			[]report.Run{m(1, 400, 100), m(2, 200, 50), m(4, 100, 100, onGPUs(2))},
			"Strong 1:100 2:100 4:50", "4 run on 2 GPUs. The ideal is a speed-up in proportion to the GPUs",
		},
		"as many workers on one GPU and on several": {
			[]report.Run{m(1, 400, 100), m(4, 100, 200, one), m(4, 100, 25)},
			"Strong 1:100 4:50; Strong 1:100 4:100", "",
		},
		"as many workers on two GPUs and on four": {
			[]report.Run{m(1, 800, 100), m(8, 100, 100, onGPUs(2)), m(8, 100, 100, onGPUs(4))},
			"Strong 1:100 8:50; Strong 1:100 8:25", "",
		},
		"a crowded GPU does not lead to several": {
			[]report.Run{m(1, 800, 100), m(4, 200, 200, one), m(8, 100, 100, onGPUs(4))},
			"Strong 1:100 4:50; Strong 1:100 8:25", "",
		},
		"cores divided": {
			[]report.Run{m(1, 300, 100, onCores(16, 16)), m(3, 100, 125, onCores(16, 5))},
			"Strong 1:100 3:80", "the same 16 cores, so more workers add no hardware. The ideal",
		},
		"cores added, and then none left": {
			[]report.Run{
				m(1, 400, 100, onCores(2, 1), oneThread), m(2, 200, 50, onCores(2, 1), oneThread),
				m(4, 100, 100, onCores(2, 1), oneThread),
			},
			"Strong 1:100 2:100 4:50",
			"4 workers share 2 cores, against 1 core for 1. With 4 workers, threads outnumber",
		},
		"cores that GOMAXPROCS leaves idle": {
			[]report.Run{m(1, 400, 100, onCores(16, 1)), m(4, 100, 50, onCores(16, 1))},
			"Strong 1:100 4:50", "",
		},
		"a host added": {
			[]report.Run{m(1, 100, 90, onCores(8, 8)), m(2, 100, 100, onCores(8, 8), onTwoHosts)},
			"Weak 1:100 2:90", "90%. The ideal is a speed-up in proportion to the workers.",
		},
		"hardware not recorded": {
			[]report.Run{
				m(1, 200, 100, func(r *report.Run) { r.Ranks = nil }),
				m(2, 100, 100, func(r *report.Run) { r.Ranks = nil }),
			},
			"Strong 1:100 2:50", "do not say whether",
		},
		"one worker starts each transport": {
			[]report.Run{
				m(1, 200, 100), m(2, 100, 50), m(2, 100, 100, overTransport("ucx"), withParam("enable-am", "true")),
			},
			"Strong 1:100 2:100; Strong 1:100 2:50", "",
		},
		"one host starts several": {
			[]report.Run{m(2, 100, 80), m(4, 100, 100, overTransport("ipc+tcp"), onTwoHosts)}, "Weak 2:100 4:80", "",
		},
		"the faster baseline counts": {
			[]report.Run{m(1, 100, 200, withParam("seed", "")), m(1, 100, 50), m(2, 100, 100)}, "Weak 1:100 2:50", "",
		},
		"rows that do not divide": {
			[]report.Run{m(1, 100_000, 90), m(3, 33_333, 60)}, "Strong 1:100 3:50", "",
		},
		"unequal tables": {
			[]report.Run{
				m(1, 1, 100, withTables("20", "800")), m(2, 1, 100, withTables("10", "400")),
				m(2, 1, 125, withTables("20", "800")),
				m(4, 1, 10, withTables("200", "5")), m(4, 1, 10, withTables("20", "200")), // neither kind
			},
			"Strong 1:100 2:50; Weak 1:100 2:80", "",
		},
		"a dataset": {
			[]report.Run{m(1, 200, 100, q2), m(2, 100, 100, q2), m(4, 50, 10, withParam("dataset", "dbbench-q5"))},
			"Strong 1:100 2:50", "",
		},
		"files, which changed before the last run": {
			[]report.Run{
				m(1, 1, 100, fromFiles), m(2, 1, 100, fromFiles),
				m(4, 1, 1, fromFiles, func(r *report.Run) { r.Rows++ }),
			},
			"Strong 1:100 2:50", "",
		},
		"a scheduler's choice of GPUs": {
			[]report.Run{
				m(1, 100, 80, withVariable("CUDA_VISIBLE_DEVICES", "0")),
				m(2, 100, 100, withVariable("CUDA_VISIBLE_DEVICES", "0,1")),
			},
			"Weak 1:100 2:80", "",
		},
		"unlike runs": {
			[]report.Run{
				m(1, 100, 100), m(2, 100, 100, withParam("how", "left")), m(3, 100, 100, withVariable("GOGC", "off")),
				m(4, 100, 100, func(r *report.Run) { r.Versions["commit"] = "another" }),
				m(5, 100, 100, func(r *report.Run) { r.Ranks[0].Device = "Card 200" }),
				fixture.ByEngine("polars", m(6, 100, 100), 1), fixture.ByEngine("polars", m(7, 100, 100), 1),
			},
			"", "",
		},
		"unlike transports": {
			[]report.Run{
				m(2, 100, 100, withVariable("UCX_TLS", "tcp")), m(4, 100, 100), m(8, 100, 100, overTransport("tcp")),
			},
			"", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			merges, _ := cases.Group(test.runs)
			var got []string
			titles := map[string]bool{}
			for _, s := range scalings(merges) {
				if titles[s.title()] {
					t.Errorf("two families are called %q", s.title())
				}
				titles[s.title()] = true
				text := strings.Fields(s.kind.name)[0]
				for _, p := range s.points {
					text += fmt.Sprintf(" %d:%.0f", p.workers, 100*p.efficiency())
				}
				if got = append(got, text); !strings.Contains(s.sentence(), test.says) {
					t.Errorf("no %q in %q", test.says, s.sentence())
				}
			}
			if got := strings.Join(got, "; "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestASharedGPUIsNamedInThePictureAndBesideTheTable(t *testing.T) {
	const shared = "All workers share one GPU"
	runs := []report.Run{timedMerge(1, 400, 100), timedMerge(4, 100, 250, onGPUs(1))}
	var page strings.Builder
	if err := Markdown(&page, runs); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(page.String()), " ")
	if !strings.Contains(text, shared) || !strings.Contains(text, "| 0.400 | 1.00 | 40% |") {
		t.Errorf("without plots:\n%s", page.String())
	}
	dir := t.TempDir()
	if _, err := Folder(dir, runs); err != nil {
		t.Fatal(err)
	}
	picture, err := os.ReadFile(filepath.Join(dir, "plots", "scaling.svg"))
	for _, want := range []string{shared, "Strong scaling", ">40%<", ">ideal<"} {
		if !strings.Contains(string(picture), want) {
			t.Errorf("no %q in the picture: %v", want, err)
		}
	}
}
