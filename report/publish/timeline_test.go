package publish_test

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// withTimeline gives every rank the same spans, in an iteration that is the fixture's median.
func withTimeline(run report.Run, spans ...[3]int64) report.Run {
	run.Timeline = &report.Timeline{Iteration: 1}
	for range run.Workers {
		run.Timeline.Spans = append(run.Timeline.Spans, spans)
	}
	return run
}

// timelineOf publishes a run, and returns the words of all pages and the timeline, if there is one.
func timelineOf(t *testing.T, run report.Run) (words, picture string) {
	t.Helper()
	dir := t.TempDir()
	folder(t, dir, []report.Run{run})
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if filepath.Ext(name) == ".md" {
			words += strings.Join(strings.Fields(read(t, filepath.Join(dir, name))), " ")
		} else if filepath.Base(name) == "timeline.svg" {
			picture = read(t, filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return words, picture
}

func TestATimelineSaysWhichIterationItShows(t *testing.T) {
	partition, exchange, join := [3]int64{0, 0, 3e6}, [3]int64{2, 3e6, 2e6}, [3]int64{3, 4e6, 6e6}
	run := withTimeline(fixture.Batched(fixture.Merge(3)), partition, exchange, join)
	words, picture := timelineOf(t, run)
	for _, want := range []string{"the median iteration, which took 10.2 ms", "the thin rows", "timeline.svg"} {
		if !strings.Contains(words, want) {
			t.Errorf("%q is missing from %s", want, words)
		}
	}
	for _, label := range []string{"rank 0", "rank 2", "partition", "exchange", "join"} {
		if !strings.Contains(picture, ">"+label+"<") {
			t.Errorf("the picture has no %s", label)
		}
	}

	// The last colour of a picture is that of the legend's last phase.
	lastColour := regexp.MustCompile(`(?s).*<path [^>]*fill:(#\w+)`)
	run = withTimeline(fixture.Merge(100), join)
	run.Timeline.Iteration, run.Timeline.Truncated = 0, true
	words, alone := timelineOf(t, run)
	if a, b := lastColour.FindStringSubmatch(picture)[1], lastColour.FindStringSubmatch(alone)[1]; a != b {
		t.Errorf("the join is %s in one timeline and %s in another", a, b)
	}
	if !strings.Contains(words, "near the median") || !strings.Contains(words, "stop early") ||
		strings.Contains(words, "thin rows") {
		t.Error(words)
	}
}

func TestOnlyATimelineThatFitsItsRunIsDrawn(t *testing.T) {
	late := withTimeline(fixture.Merge(2))
	late.Timeline.Iteration = len(late.WallNS)
	for _, run := range []report.Run{fixture.Merge(2), late, withTimeline(fixture.Merge(2), [3]int64{4, 0, 1})} {
		if words, picture := timelineOf(t, run); picture != "" || strings.Contains(words, "The timeline") {
			t.Errorf("%+v was drawn", run.Timeline)
		}
	}
	for _, span := range [][3]int64{{0, 0, 0}, {0, math.MaxInt64, math.MaxInt64}} {
		if _, picture := timelineOf(t, withTimeline(fixture.Merge(2), span)); !strings.Contains(picture, ">rank 1<") {
			t.Errorf("%v was not drawn", span)
		}
	}
}
