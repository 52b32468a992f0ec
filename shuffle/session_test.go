package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// inSessions runs body in a session of each rank, and returns each one's error, or else that of its Close.
func inSessions(t *testing.T, kind memory.Kind, ranks int, body func(rank int, s *shuffle.Session) error) []error {
	groups, err := group.Local(ranks, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	errs := make([]error, ranks)
	var all sync.WaitGroup
	for rank, g := range groups {
		all.Go(func() {
			config := shuffle.Config{Group: g}
			if kind == memory.GPU {
				config.GPU = fmt.Sprint(cudatest.Index(rank))
			}
			s, err := shuffle.Open(t.Context(), config)
			if err == nil {
				err = errors.Join(body(rank, s), s.Close(t.Context()), s.Close(t.Context()))
			}
			errs[rank] = err
		})
	}
	all.Wait()
	return errs
}

func TestASessionMergesAndShufflesRecords(t *testing.T) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		table := func(rows int, distinct int64) arrow.Record {
			return keyed(column(arrow.BinaryTypes.String, rows, func(i int) (int64, bool) { return int64(i) % distinct, i%9 > 0 }))
		}
		left, right, join := table(600, 70), table(200, 150), on(columnar.Outer, "key").Join
		ranks := slices.Max(rankCounts(1, 3))
		merged, placed := make([][]string, ranks), newPlacement(1)
		errs := inSessions(t, kind, ranks, func(rank int, s *shuffle.Session) error {
			// The last rank has all the rows, in two records.
			share := func(whole arrow.Record) []arrow.Record {
				if rank < ranks-1 {
					return []arrow.Record{whole.NewSlice(0, 0)}
				}
				return []arrow.Record{whole.NewSlice(0, 13), whole.NewSlice(13, whole.NumRows())}
			}
			output, err := s.Merge(t.Context(), share(left), share(right), join)
			if err != nil {
				return err
			}
			shuffled, err := s.Shuffle(t.Context(), share(left), "key")
			for _, record := range output {
				merged[rank] = append(merged[rank], rowsOf(record)...)
			}
			for _, record := range shuffled {
				placed.add(rank, 0, record)
			}
			return err
		})
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		got, want := slices.Concat(merged...), referenceJoin(left, right, join)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("merged %d rows, which are not the reference's %d", len(got), len(want))
		}
		placed.require(t, left)
	})
}

func TestAnEmptyResultStillHasItsSchema(t *testing.T) {
	s, err := shuffle.Open(t.Context(), shuffle.Config{})
	if err != nil {
		t.Fatal(err)
	}
	table := []arrow.Record{keyed(fromJSON(numbers.Int64, "[1]"))}
	records, err := s.Merge(t.Context(), table, table, on(columnar.Anti, "key").Join)
	if err != nil || len(records) != 1 || records[0].NumRows() != 0 || records[0].NumCols() != table[0].NumCols() {
		t.Errorf("%v, %v", records, err)
	}
	if err := s.Close(t.Context()); err != nil {
		t.Error(err)
	}
	if _, err := s.Shuffle(t.Context(), table, "key"); !errors.Is(err, group.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAContextEndsTheWaitForARankThatNeverComes(t *testing.T) {
	table := []arrow.Record{keyed(fromJSON(numbers.Int64, "[1]"))}
	for name, call := range map[string]func(context.Context, *shuffle.Session) error{
		"Close": func(ctx context.Context, s *shuffle.Session) error { return s.Close(ctx) },
		"Shuffle": func(ctx context.Context, s *shuffle.Session) error {
			_, err := s.Shuffle(ctx, table, "key")
			return err
		},
	} {
		gaveUp := make(chan struct{})
		errs := inSessions(t, memory.Host, 2, func(rank int, s *shuffle.Session) error {
			if rank == 1 {
				<-gaveUp
				return nil
			}
			defer close(gaveUp)
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			return call(ctx, s)
		})
		if !errors.Is(errs[0], context.DeadlineExceeded) || errs[1] == nil {
			t.Errorf("%s: %v", name, errs)
		}
	}
}

func TestBadInputOnOneRankFailsAllWithItsCause(t *testing.T) {
	errs := inSessions(t, memory.Host, 2, func(rank int, s *shuffle.Session) error {
		_, err := s.Shuffle(t.Context(), []arrow.Record{keyed(fromJSON(numbers.Int64, "[1]"))}[:rank], "key")
		return err
	})
	for rank, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "give an empty record") {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
	if _, err := shuffle.Open(t.Context(), shuffle.Config{GPU: "999"}); err == nil || !strings.Contains(err.Error(), "Config.GPU") {
		t.Errorf("with no such GPU: %v", err)
	}
}
