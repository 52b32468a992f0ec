package verify

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
)

// agreesWithPlanner requires that the check expects the columns that the join
// plans, and reports whether the join is possible.
func agreesWithPlanner(t *testing.T, join columnar.Join, left, right []arrow.Field) bool {
	t.Helper()
	planned, err := join.Schema(arrow.NewSchema(left, nil), arrow.NewSchema(right, nil))
	if err != nil {
		return false
	}
	inputs := []*columnar.Table{{}, {}}
	for side, fields := range [][]arrow.Field{left, right} {
		for _, field := range fields {
			inputs[side].Columns = append(inputs[side].Columns, columnar.Column{Field: field})
		}
	}
	l, err := newLayout(Job{Join: join}, inputs)
	same := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if err != nil || !slices.EqualFunc(l.output, planned.Fields(), same) {
		t.Errorf("%+v of %v and %v: got %v, %v; want %v", join, left, right, l.output, err, planned.Fields())
	}
	return true
}

func TestSharedKeysHaveThePlannersType(t *testing.T) {
	for _, pair := range comparablePairs(t) {
		left, right := []arrow.Field{{Name: "key", Type: pair[0]}}, []arrow.Field{{Name: "key", Type: pair[1]}}
		for _, join := range joins(onKey, onKey) {
			agreesWithPlanner(t, join, left, right)
		}
	}
}

func TestColumnsHaveThePlannersNames(t *testing.T) {
	names := []string{"a", "b", "c", "a_x", "a_y", "a_x_x", "a_y_y", "a_x_y"}
	possible := 0
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 5))
		var fields [2][]arrow.Field
		var on [2][]string
		keys := 1 + random.IntN(2)
		for side := range fields {
			for range 1 + random.IntN(5) {
				name, width := names[random.IntN(len(names))], random.IntN(2)
				fields[side] = append(fields[side], arrow.Field{Name: name, Type: keyTypes[width]})
			}
			for range keys {
				on[side] = append(on[side], fields[side][random.IntN(len(fields[side]))].Name)
			}
		}
		all := joins(on[0], on[1])
		if agreesWithPlanner(t, all[random.IntN(len(all))], fields[0], fields[1]) {
			possible++
		}
	}
	if possible < 300 {
		t.Errorf("only %d of the joins were possible", possible)
	}
}
