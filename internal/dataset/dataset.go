// Package dataset makes the named pairs of tables that merge-bench --dataset joins.
//
// Every value is a pure function of the seed, the size of the large table and the
// row's number. So the tables are the same for any number of workers, any thread can
// make any row, and a job's size is known before a row is made.
package dataset

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
)

// Names lists the datasets.
var Names = []string{"dbbench-q1", "dbbench-q2", "dbbench-q3", "dbbench-q4", "dbbench-q5", "orders-lineitem"}

// A Spec chooses a dataset and its size.
type Spec struct {
	Name    string
	Rows    int64 // of the large table, for each worker; 0 or more
	Workers int   // 1 or more
	Seed    uint64
}

// A Dataset is two tables and the join between them.
type Dataset struct {
	Join columnar.Join
	// Tables holds the left one and the right one.
	Tables [2]Table
	// OutputRows is the exact size of the join, and OutputKeys counts its distinct keys.
	OutputRows, OutputKeys int64
}

// New describes a dataset. It makes no rows.
func New(s Spec) (*Dataset, error) {
	if s.Workers < 1 {
		return nil, fmt.Errorf("%d workers: need at least 1", s.Workers)
	}
	if err := datagen.CheckRows(s.Rows, s.Workers); err != nil {
		return nil, err
	}
	rows, seeds := s.Rows*int64(s.Workers), &seeds{root: datagen.Scatter(s.Seed)}
	if q, ok := questions[s.Name]; ok {
		return q.dataset(rows, seeds), nil
	}
	if s.Name == "orders-lineitem" {
		return ordersLineitem(rows, seeds), nil
	}
	return nil, fmt.Errorf("unknown dataset %q: use %s", s.Name, strings.Join(Names, ", "))
}

// seeds hands each random choice of a dataset a stream of its own.
type seeds struct{ root, taken uint64 }

func (s *seeds) next() uint64 {
	s.taken++
	return datagen.Random(s.root, s.taken)
}

// uniform returns a new function that gives each row a random number from low to high, both included.
func (s *seeds) uniform(low, high int64) func(row int64) int64 {
	seed := s.next()
	return func(row int64) int64 {
		return low + int64(datagen.Scale(datagen.Random(seed, uint64(row)), uint64(high-low+1)))
	}
}

// shuffle returns a new function that maps the numbers below size one to one onto themselves.
func (s *seeds) shuffle(size int64) func(int64) int64 {
	seed, order := s.next(), datagen.NewPermutation(size)
	return func(x int64) int64 { return int64(order.Forward(uint64(x), seed)) }
}
