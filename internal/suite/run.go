package suite

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// A Build is one set of benchmark programs, and what it has measured.
type Build struct {
	// Folder holds merge-bench and sendrecv-bench.
	Folder string
	Runs   []report.Run
}

// A Step is one finished launch.
type Step struct {
	Case  Case
	Build *Build
	// Runs is what the launch added to the build's runs.
	Runs []report.Run
	// Done and Total count launches. Total falls when a case fails.
	Done, Total int
	// Left estimates the time that the remaining launches will take.
	Left time.Duration
}

// A job is one case on one build.
type job struct {
	c          Case
	build      *Build
	done, left int
	spent      time.Duration
}

// Run launches every case on every build, and calls after when each launch has
// ended. A case that fails is recorded and not launched again on that build.
// Run stops early with after's error or ctx's. Launches keep their files in
// scratch, which every host of a launcher must see.
//
// Each round launches every case once, in a new order, so that a slow spell of
// the machine is spread over the cases and none always follows the same other.
// The builds of a case run back to back, and take turns to go first.
func (s *Suite) Run(ctx context.Context, builds []*Build, scratch string, after func(Step) error) error {
	groups := make([][]*job, len(s.Cases))
	for i, c := range s.Cases {
		for _, build := range builds {
			groups[i] = append(groups[i], &job{c: c, build: build, left: s.Launches})
		}
	}
	jobs := slices.Concat(groups...)
	for range s.Launches {
		for _, j := range slices.Concat(groups...) {
			if j.left == 0 {
				continue
			}
			started := time.Now()
			runs := s.launch(ctx, j.c, filepath.Join(j.build.Folder, j.c.Program()), scratch)
			if len(runs) == 0 {
				return ctx.Err()
			}
			j.build.Runs = append(j.build.Runs, runs...)
			j.done, j.left, j.spent = j.done+1, j.left-1, j.spent+time.Since(started)
			if slices.ContainsFunc(runs, func(r report.Run) bool { return r.Failed() }) {
				j.left = 0
			}
			step := progress(jobs)
			step.Case, step.Build, step.Runs = j.c, j.build, runs
			if err := after(step); err != nil {
				return err
			}
		}
		// The first round keeps the file's order, which the reports then follow.
		rand.Shuffle(len(groups), func(a, b int) { groups[a], groups[b] = groups[b], groups[a] })
		for _, group := range groups {
			slices.Reverse(group)
		}
	}
	return nil
}

// progress expects each job to keep its own pace, and one that has not run yet
// to keep that of the others.
func progress(jobs []*job) (step Step) {
	var spent time.Duration
	unknown := 0
	for _, j := range jobs {
		step.Done, step.Total, spent = step.Done+j.done, step.Total+j.done+j.left, spent+j.spent
		if j.done == 0 {
			unknown += j.left
		} else {
			step.Left += j.spent / time.Duration(j.done) * time.Duration(j.left)
		}
	}
	step.Left += spent / time.Duration(step.Done) * time.Duration(unknown)
	return step
}
