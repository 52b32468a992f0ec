package suite

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// A Side is one set of benchmark programs, how to start them, and what they have measured.
type Side struct {
	// Folder holds the benchmarks' programs.
	Folder string
	// Env and Args are added to those of every case.
	Env   map[string]string
	Args  []string
	Label string
	Runs  []report.Run
}

// A Step is one finished launch.
type Step struct {
	Case Case
	Side *Side
	// Runs is what the launch added to the side's runs.
	Runs []report.Run
	// Done and Total count launches. Total falls when a case fails.
	Done, Total int
	// Left estimates the time that the remaining launches will take.
	Left time.Duration
}

// A job is one case on one side.
type job struct {
	c          Case
	side       *Side
	done, left int
	spent      time.Duration
}

// Run launches every case on every side, and calls after when each launch has
// ended. A case that fails is recorded and not launched again on that side.
// Run stops early with after's error or ctx's. Launches keep their files in
// scratch, which every host of a launcher must see.
//
// Each round launches every case once, in a new order, so that a slow spell of
// the machine is spread over the cases and none always follows the same other.
// The sides of a case run back to back, and take turns to go first.
func (s *Suite) Run(ctx context.Context, sides []*Side, scratch string, after func(Step) error) error {
	groups := make([][]*job, len(s.Cases))
	for i, c := range s.Cases {
		for _, side := range sides {
			groups[i] = append(groups[i], &job{c: c, side: side, left: s.Launches})
		}
	}
	jobs := slices.Concat(groups...)
	for range s.Launches {
		for _, j := range slices.Concat(groups...) {
			if j.left == 0 {
				continue
			}
			started := time.Now()
			runs := s.whole(ctx, j.c, j.side, scratch, nil)
			if len(runs) == 0 {
				return ctx.Err()
			}
			j.side.Runs = append(j.side.Runs, runs...)
			j.done, j.left, j.spent = j.done+1, j.left-1, j.spent+time.Since(started)
			if firstFailure(runs) != nil {
				j.left = 0
			}
			step := progress(jobs)
			step.Case, step.Side, step.Runs = j.c, j.side, runs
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
