package publish_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// firstPage returns report.md alone.
func firstPage(t *testing.T, runs []report.Run) string {
	t.Helper()
	dir := t.TempDir()
	folder(t, dir, runs)
	return read(t, filepath.Join(dir, "report.md"))
}

func findingNames(page string) (names []string) {
	for _, match := range regexp.MustCompile(`(?m)^- \*\*(.*?):\*\*`).FindAllStringSubmatch(page, -1) {
		names = append(names, match[1])
	}
	return names
}

// launchesWith returns three launches of a merge between four GPUs, the first few of them changed.
func launchesWith(changed int, change func(*report.Run)) (runs []report.Run) {
	for i := range 3 {
		run := fixture.MergeAcross(report.PeerGPU, 4)
		for rank := range run.Ranks {
			run.Ranks[rank].UUID, run.Ranks[rank].Phases = fmt.Sprint("GPU-", rank), slices.Clone(run.Phases)
		}
		if i < changed {
			change(&run)
		}
		runs = append(runs, run)
	}
	return runs
}

func slowJoin(r *report.Run) { r.Ranks[2].Phases[3].NS = fixture.Ramp(20, 9_000_000) }

func TestTheFirstFindingIsWhatWentWrong(t *testing.T) {
	const limit = "Limited by the join"
	for want, runs := range map[string][]report.Run{
		limit:       launchesWith(1, slowJoin), // one launch in three is bad luck
		"Slow rank": launchesWith(2, slowJoin),
		"Slow link": launchesWith(3, func(r *report.Run) { r.Links[4].NS = fixture.Ramp(20, 6_000_000) }),
		"Skew":      launchesWith(3, func(r *report.Run) { r.Ranks[1].ReceivedRows *= 2 }),
		"Disturbed GPU": launchesWith(1, func(r *report.Run) {
			r.GPUs, r.Warnings = []report.GPU{{UUID: "GPU-1"}}, []string{"GPU-1 was throttled"}
		}),
		"Busy machine":     launchesWith(3, func(r *report.Run) { r.Machines[0].WatchedNS, r.Machines[0].BusyNS = 1e9, 4e8 }),
		"Noisy launches":   launchesWith(1, func(r *report.Run) { r.WallNS = fixture.Ramp(20, 14_000_000) }),
		"Noisy iterations": launchesWith(2, func(r *report.Run) { copy(r.WallNS[5:], fixture.Ramp(4, 20_000_000)) }),
		"Limit broken":     launchesWith(3, func(r *report.Run) { r.Limits.MaxNS = 1000 }),
		"Latest":           history("nightly", 5, 4),
	} {
		page := firstPage(t, runs)
		if got := findingNames(page); !slices.Equal(got, slices.Compact([]string{want, limit})) {
			t.Errorf("want %s first, and no invented finding, in:\n%s", want, page)
		}
	}
}

func TestHealthyMachinesDoNotOutvoteAFaultyOne(t *testing.T) {
	runs := launchesWith(1, func(r *report.Run) {
		slowJoin(r)
		r.Machines[0].Host = "node7"
	})
	if page := firstPage(t, runs); !regexp.MustCompile(`Slow rank:\*\* Rank 2 .* on node7\.`).MatchString(page) {
		t.Error(page)
	}
}

func TestTheFirstPageStaysShortAndLosesNothing(t *testing.T) {
	const many = 130
	runs := slices.Concat(everything("a"), engines("b"))
	for i := range many {
		merge, messages := launchesWith(3, slowJoin)[0], fixture.PingPong(8)
		merge.Case, merge.Warnings = fmt.Sprint("m", i), []string{fmt.Sprint("warning ", i)}
		merge.Params["seed"], merge.Machines[0].Host, messages.Case = fmt.Sprint(i), fmt.Sprint("n", i), fmt.Sprint("s", i)
		runs = append(runs, merge, messages, report.Run{Benchmark: report.Merge, Case: "f", Error: fmt.Sprint("error ", i)})
	}
	dir := t.TempDir()
	all := folder(t, dir, runs)
	if lines := strings.Count(read(t, filepath.Join(dir, "report.md")), "\n"); lines > 150 {
		t.Errorf("the first page has %d lines", lines)
	}
	for i := range many {
		for _, want := range []string{"| [m%d]", "| [s%d]", "warning %d.", "error %d\n", "on n%d."} {
			if !strings.Contains(all, fmt.Sprintf(want, i)) {
				t.Fatalf("no page has %q", fmt.Sprintf(want, i))
			}
		}
	}
}

func TestEveryLinkLeadsToAFileAndEveryFileIsLinked(t *testing.T) {
	dir := t.TempDir()
	folder(t, dir, slices.Concat(everything("../"+fixture.Hostile), everything("ü"), engines("/")))
	files, _ := fs.Glob(os.DirFS(dir), "*/*")
	files, linked := append(files, "report.md"), map[string]bool{}
	for _, name := range files {
		if filepath.Ext(name) != ".md" {
			continue
		}
		for _, link := range regexp.MustCompile(`[^\\]\]\(([^)]+)\)`).FindAllStringSubmatch(read(t, filepath.Join(dir, name)), -1) {
			if !strings.HasPrefix(link[1], "http") { // the hostile label, inside a block of commands
				linked[filepath.Join(filepath.Dir(name), link[1])] = true
			}
		}
	}
	if got := slices.Sorted(maps.Keys(linked)); !slices.Equal(got, slices.Sorted(slices.Values(files))) {
		t.Errorf("the links lead to %v, and the files are %v", got, files)
	}
}
