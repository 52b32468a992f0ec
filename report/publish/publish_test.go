package publish_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
	"github.com/shufflebench/shufflebench/report/publish"
)

// history returns launches of a merge for each day, 20% slower from day step on.
func history(label string, days, step int) (runs []report.Run) {
	random := fixture.Random(1)
	for day := range days {
		run, factor := fixture.Merge(2), 1.0
		run.Case, run.Started = label, fixture.Start.Add(time.Duration(day)*24*time.Hour)
		run.Versions = map[string]string{"commit": fmt.Sprintf("c%06d", day)}
		if day >= step {
			factor = 1.2
		}
		runs = append(runs, fixture.Launches(random, run, 5, factor, 0.02)...)
	}
	return runs
}

// everything returns runs that call for every kind of plot, with label wherever
// a user's text can stand.
func everything(label string) []report.Run {
	runs := history(label, 20, 12)
	larger := fixture.Merge(4)
	larger.InputBytes *= 3
	for i, run := range []report.Run{fixture.Merge(1), fixture.Merge(4), larger, fixture.Matrix(4), fixture.PingPong(0), fixture.PingPong(8), fixture.PingPong(1 << 12), fixture.PingPong(1 << 24), fixture.MergeAcross(report.PeerGPU, 3)} {
		run.Case, run.Command, run.Warnings = fmt.Sprint(label, " ", min(i, 4)), []string{"bench", label}, []string{label}
		run.Environment, run.Machines[0].Host = map[string]string{label: label}, label
		runs = append(runs, fixture.Launches(fixture.Random(i), run, 3, 1, 0.02)...)
	}
	return append(runs, report.Run{Benchmark: report.Merge, Case: label + " failed", Error: label})
}

// folder writes a report, and returns its first page followed by each page that it links to.
func folder(t *testing.T, dir string, runs []report.Run) string {
	t.Helper()
	path, err := publish.Folder(dir, runs)
	if err != nil {
		t.Fatal(err)
	}
	text := read(t, path)
	for _, link := range regexp.MustCompile(`\]\((details/[^)]+)\)`).FindAllStringSubmatch(text, -1) {
		text += read(t, filepath.Join(dir, link[1]))
	}
	return text
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func plots(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, "plots"))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestEveryKindOfPlotIsDrawnLinkedAndWellFormed(t *testing.T) {
	dir := t.TempDir()
	text := folder(t, dir, append(everything(fixture.Hostile), engines(fixture.Hostile)...))
	const kinds = "phases scaling scaling-size merge-distribution merge-pairs engines " +
		"bandwidth latency latency-distribution pairs trend"
	for _, kind := range strings.Fields(kinds) {
		if !regexp.MustCompile(`\]\((\.\./)?plots/` + kind + `\.svg\)`).MatchString(text) {
			t.Errorf("no link to the %s plot", kind)
		}
		picture := read(t, filepath.Join(dir, "plots", kind+".svg"))
		if strings.Contains(picture, "NaN") || strings.Contains(picture, "Inf") {
			t.Errorf("%s has a coordinate that is no number", kind)
		}
		for decoder := xml.NewDecoder(strings.NewReader(picture)); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			if start, ok := token.(xml.StartElement); err != nil || ok && !slices.Contains([]string{"svg", "g", "path", "text"}, start.Name.Local) {
				t.Fatalf("%s: %v, %v", kind, token, err)
			}
		}
	}
}

func TestAMergeWithinOneCardHasNoPlotOfPairs(t *testing.T) {
	for want, run := range map[bool]report.Run{false: fixture.Merge(4), true: fixture.MergeAcross(report.PeerGPU, 4)} {
		if got := strings.Contains(folder(t, t.TempDir(), []report.Run{run}), "merge-pairs.svg"); got != want {
			t.Errorf("%s: plotted is %v, want %v", run.Media(), got, want)
		}
	}
}

func TestLabelsChangeNoMarkup(t *testing.T) {
	elements := func(label string) []string {
		var out bytes.Buffer
		github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		text := folder(t, t.TempDir(), append(everything(label), engines(label)...))
		if err := github.Convert([]byte(text), &out); err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`</?\w+`).FindAllString(out.String(), -1)
	}
	if plain, hostile := elements("plain"), elements(fixture.Hostile); !slices.Equal(plain, hostile) {
		t.Errorf("%d elements with plain labels, %d with hostile ones", len(plain), len(hostile))
	}
}

func TestSummaryMatchesItsGoldenFile(t *testing.T) {
	var out strings.Builder
	if err := publish.Summary(&out, everything("nightly"), true); err != nil {
		t.Fatal(err)
	}
	fixture.Golden(t, "summary.md", out.String())
}

func TestHistoryShowsItsStepAndOnlyTheLatestInTheSummary(t *testing.T) {
	dir, runs := t.TempDir(), history("nightly", 20, 12)
	slices.Reverse(runs)
	text := strings.Join(strings.Fields(folder(t, dir, runs)), " ")
	for _, want := range []string{`\| \[nightly\]\S+ \| 5 \| 12\.\d ms`, `2026-01-13 c000011 \| 2026-01-14 c000012 \| 10\.\d ms \| 12\.\d ms \| \+(19|20)\.\d%`} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	if !strings.Contains(read(t, filepath.Join(dir, "plots/trend.svg")), "% at 2026-01-14 c000012") {
		t.Error("the plot does not mark the step")
	}
	if text := folder(t, dir, history("nightly", 20, 20)); !strings.Contains(text, "with a step in it: 0") {
		t.Errorf("a level history:\n%s", text)
	}
}

func TestRunsWithOnlyTheRequiredFieldsAreReported(t *testing.T) {
	text := folder(t, t.TempDir(), []report.Run{
		{Benchmark: report.Merge, Type: "cpu", Transport: "ipc", Workers: 4, Verified: true, Rows: 12000, WallNS: []int64{1830112, 1790345}},
		{Benchmark: report.SendRecv, Type: "cpu", Transport: "tcp", Workers: 2, Verified: true, Bytes: 1, WallNS: []int64{1}},
		{Benchmark: report.SendRecv, Type: "cpu", Transport: "tcp", Workers: 2, Verified: true, Bytes: 2, WallNS: []int64{2}},
	})
	if !strings.Contains(text, "1.79 ms") || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
		t.Error(text)
	}
}

func TestFolderTouchesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	folder(t, dir, everything("a"))
	if err := os.WriteFile(filepath.Join(dir, "plots/mine.svg"), []byte("<svg/>"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "details/mine.md"), []byte("my notes"), 0o644); err != nil {
		t.Fatal(err)
	}
	folder(t, dir, []report.Run{fixture.Merge(1)})
	if pages, _ := filepath.Glob(filepath.Join(dir, "details/*")); len(pages) != 4 { // merge, setup, the case, mine
		t.Errorf("the pages are %v", pages)
	}
	read(t, filepath.Join(dir, "details/mine.md"))
	if got, want := plots(dir), []string{"merge-distribution.svg", "mine.svg", "phases.svg"}; !slices.Equal(got, want) {
		t.Errorf("plots are %v, want %v", got, want)
	}
	path := filepath.Join(dir, "report.md")
	if err := os.WriteFile(path, []byte("my notes"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := publish.Folder(dir, everything("a")); err == nil || !strings.Contains(err.Error(), path) || read(t, path) != "my notes" {
		t.Errorf("got %v", err)
	}
}

// BenchmarkTenThousandRuns reads a result file and writes its report.
func BenchmarkTenThousandRuns(b *testing.B) {
	for _, cases := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprint("cases=", cases), func(b *testing.B) {
			runs := history("", 2000, 700)
			for i := range runs {
				runs[i].Case, runs[i].WallNS = fmt.Sprint("case ", i%cases), slices.Repeat(runs[i].WallNS, 5)
				for j, phase := range runs[i].Phases {
					runs[i].Phases[j].NS = slices.Repeat(phase.NS, 5)
				}
			}
			path := filepath.Join(b.TempDir(), "runs.json")
			err := report.Write(path, runs)
			for err == nil && b.Loop() {
				if runs, err = report.Read(path); err == nil {
					_, err = publish.Folder(b.TempDir(), runs)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
