package verify

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

var shapes = []generate.Shape{"dense", "sparse", "string", "zipf:1", "zipf:3", "duplicates:7", "duplicates:1000"}

func generatedModels(t *testing.T, spec generate.Spec) (left, right model) {
	pool := newPool(t, memory.Host)
	left.fields, right.fields = spec.Schema().Fields(), spec.Schema().Fields()
	for rank := range spec.Workers {
		l, r, err := spec.Tables(pool, rank)
		if err != nil {
			t.Fatal(err)
		}
		left.rows, right.rows = append(left.rows, readGenerated(l)...), append(right.rows, readGenerated(r)...)
	}
	return left, right
}

func TestTheRuleAgreesWithANaiveJoin(t *testing.T) {
	pool := newPool(t, memory.Host)
	for _, workers := range []int{1, 3} {
		c := newCluster(t, pool, workers)
		for i, shape := range shapes {
			for j, nulls := range []float64{0, 0.4, 1} {
				spec := generate.Spec{Rows: 50, Workers: workers, Match: 0.6, Seed: uint64(i), Keys: shape,
					PayloadColumns: (i + j) % 3, NullFraction: nulls}
				if nulls == 1 {
					spec.Rows = int64(i)
				}
				left, right := generatedModels(t, spec)
				for _, join := range joins(onKey, onKey) {
					c.mustStart(Job{Join: join, Generated: &spec}, left, right).accepts(fmt.Sprintf("%+v", spec))
				}
			}
		}
	}
}

func TestTheRuleOfUnequalTablesAgreesWithANaiveJoin(t *testing.T) {
	pool := newPool(t, memory.Host)
	random := rand.New(rand.NewPCG(1, 2))
	for _, workers := range []int{1, 3} {
		c := newCluster(t, pool, workers)
		for _, shape := range shapes {
			for _, rows := range [][2]int64{{1, 30}, {9, 40}, {40, 2}, {0, 5}, {5, 0}} {
				spec := generate.Spec{Rows: rows[0], RightRows: &rows[1], Workers: workers, Keys: shape,
					Match: float64(1+random.IntN(3)) / 3, Seed: random.Uint64(),
					PayloadColumns: random.IntN(3), NullFraction: float64(random.IntN(3)) / 3}
				left, right := generatedModels(t, spec)
				for _, join := range joins(onKey, onKey) {
					job := Job{Join: join, Generated: &spec}
					c.mustStart(job, left, right).accepts(fmt.Sprintf("%d: %+v", rows, spec))
				}
			}
		}
	}
}

func TestTablesThatBreakTheRuleAreCaught(t *testing.T) {
	spec := generate.Spec{Rows: 100, Workers: 2, Match: 0.3, PayloadColumns: 1}
	left, right := generatedModels(t, spec)
	spec.Seed++
	job := Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}, Generated: &spec}
	tr := newCluster(t, newPool(t, memory.Host), 2).mustStart(job, left, right)
	tr.rejects("another seed's tables", tr.correct(), "wrong contents")
}

// expectations returns what a job on generated tables must produce.
func (c *cluster) expectations(spec generate.Spec, job Job) expectation {
	c.t.Helper()
	var expected expectation
	err := errors.Join(c.each(func(rank int) error {
		left, right, err := spec.Tables(c.pool, rank)
		if err != nil {
			return err
		}
		defer left.Release()
		defer right.Release()
		checker, err := New(c.groups[rank], c.transports[rank], job, left, right)
		if err != nil {
			return err
		}
		if rank == 0 {
			expected = checker.expected
		}
		return checker.Close()
	})...)
	if err != nil {
		c.t.Fatal(err)
	}
	return expected
}

// The size takes the aggregate through several rounds, threads and buckets.
func TestTheRuleAgreesWithTheAggregate(t *testing.T) {
	c := newCluster(t, newPool(t, memory.Host), 2)
	spec := generate.Spec{Rows: roundRows + 1001, Workers: 2, Match: 0.5, Keys: "zipf:1", PayloadColumns: 1,
		NullFraction: 0.1}
	job := Job{Join: columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey, NullsEqual: true}, Threads: 3}
	aggregated := c.expectations(spec, job)
	job.Generated = &spec
	if ruled := c.expectations(spec, job); ruled.Output != aggregated.Output || ruled.Output.Rows < math.MaxUint32 {
		t.Errorf("the rule gives %+v and the aggregate %+v", ruled.Output, aggregated.Output)
	}
}

func TestGPUAndPinnedTablesGiveTheHostsSums(t *testing.T) {
	ranks := severalRanks()
	var clusters []*cluster
	for _, kind := range []memory.Kind{memory.Host, memory.GPU, memory.Pinned} {
		clusters = append(clusters, newCluster(t, newPool(t, kind), ranks))
	}
	for _, shape := range []generate.Shape{"sparse", "string"} {
		rows := cudatest.Size[int64](1_000_003, 10_003)
		spec := generate.Spec{Rows: rows, Workers: ranks, Match: 0.3, Keys: shape, PayloadColumns: 2, NullFraction: 0.2}
		for _, nullsEqual := range []bool{false, true} {
			join := columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey, NullsEqual: nullsEqual}
			job := Job{Join: join, Generated: &spec, Threads: 4}
			want := clusters[0].expectations(spec, job)
			for _, c := range clusters[1:] {
				if got := c.expectations(spec, job); !reflect.DeepEqual(got, want) {
					t.Errorf("%s, %+v: %s memory gives %+v, and the host's %+v", shape, join, c.pool.Kind(), got, want)
				}
			}
		}
	}
}

func TestRowCountsSaturate(t *testing.T) {
	total := sum{Rows: 1 << 40}.times(sum{Rows: 1 << 40})
	if total.add(sum{Rows: 5}); total.Rows != math.MaxInt64 {
		t.Errorf("got %d rows", total.Rows)
	}
}

// BenchmarkCheck times each part of the check on one thread, per row of one side.
func BenchmarkCheck(b *testing.B) {
	for _, kind := range []memory.Kind{memory.Host, memory.GPU} {
		for _, shape := range []generate.Shape{"dense", "string", "zipf:1"} {
			b.Run(fmt.Sprint(kind, "/", shape), func(b *testing.B) {
				benchmarkCheck(b, newCluster(b, newPool(b, kind), 1), shape)
			})
		}
	}
}

func benchmarkCheck(b *testing.B, c *cluster, shape generate.Shape) {
	spec := generate.Spec{Rows: 8_000_000, Workers: 1, Match: 0.3, Keys: shape, PayloadColumns: 1}
	left, right, err := spec.Tables(c.pool, 0)
	if err != nil {
		b.Fatal(err)
	}
	var checker *Checker
	prepare := func(generated *generate.Spec) (err error) {
		if checker != nil {
			checker.Close()
		}
		job := Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}, Generated: generated}
		checker, err = New(c.groups[0], nil, job, left, right)
		return err
	}
	if err := prepare(&spec); err != nil {
		b.Fatal(err)
	}
	defer func() { checker.Close() }()
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"rule", func() error { return prepare(&spec) }},
		{"aggregate", func() error { return prepare(nil) }},
		{"placement", func() error {
			input, _ := rowsOf(left, left.Schema().Fields())
			_, err := checker.sumByRank(input.whole(), checker.layout.keyRules(0))
			return err
		}},
		{"received", func() error { return checker.Received(left, right) }}, // last: it poisons the input
	} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				if err := step.run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(spec.Rows), "ns/row")
		})
	}
}
