package verify

import (
	"errors"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// contents returns a copy of each buffer of some tables.
func contents(t *testing.T, tables ...*columnar.Table) (all [][]byte) {
	t.Helper()
	for _, buffer := range buffersOf(tables) {
		data := make([]byte, buffer.Len())
		if err := memory.Copy(memory.Wrap(data), buffer); err != nil {
			t.Fatal(err)
		}
		all = append(all, data)
	}
	return all
}

// requirePoisoned requires that every buffer is filled with a poison byte of its own.
func requirePoisoned(t *testing.T, name string, tables ...*columnar.Table) {
	t.Helper()
	used := map[byte]bool{}
	for i, data := range contents(t, tables...) {
		if data[0] < 0x80 || slices.Min(data) != slices.Max(data) || used[data[0]] {
			t.Errorf("%s: buffer %d has bytes from %#x to %#x, after %v", name, i, slices.Min(data), slices.Max(data),
				used)
		}
		used[data[0]] = true
	}
}

// semiJoin returns the checker of one rank for a join whose output has the input's columns.
func semiJoin(t *testing.T, pool *memory.Pool, left, right *columnar.Table) *Checker {
	t.Helper()
	job := Job{Join: columnar.Join{Kind: columnar.Semi, LeftOn: onKey, RightOn: onKey}, Threads: 2}
	c, err := New(newCluster(t, pool, 1).groups[0], nil, job, left, right)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func TestEveryByteIsPoisoned(t *testing.T) { testEveryByteIsPoisoned(t, newPool(t, memory.Host)) }

func TestEveryByteIsPoisonedOnAGPU(t *testing.T) {
	testEveryByteIsPoisoned(t, newPool(t, memory.GPU))
	testEveryByteIsPoisoned(t, newPool(t, memory.Pinned))
}

func testEveryByteIsPoisoned(t *testing.T, pool *memory.Pool) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, spec := range []generate.Spec{
		{Rows: threadRows + blockRows + 3, Workers: 1, PayloadColumns: 2},
		{Rows: 77, Workers: 1, PayloadColumns: 1, Keys: "string", NullFraction: 0.3},
	} {
		fresh := func() []*columnar.Table {
			left, right, err := spec.Tables(pool, 0)
			must(err)
			t.Cleanup(left.Release)
			t.Cleanup(right.Release)
			return []*columnar.Table{left, right}
		}
		received, output, kept := fresh(), fresh(), fresh()
		c := semiJoin(t, pool, received[0], received[1])
		must(c.Received(received...))
		must(c.Verify()) // poisoning has not got ahead of hashing

		output[0].Rows -= 9                     // its buffers reach past its rows
		output[1].Columns[0].Field.Name = "odd" // and this one cannot be summed
		must(c.Output(output...))
		requirePoisoned(t, "received and output", slices.Concat(received, output)...)

		before := contents(t, kept...)
		must(c.KeptOutput(kept...))
		if !slices.EqualFunc(contents(t, kept...), before, slices.Equal) {
			t.Error("a kept output was changed")
		}
		must(c.Poison(append(kept, nil)...))
		requirePoisoned(t, "kept output", kept...)
	}
}

func TestTheInputIsSpared(t *testing.T) {
	pool := newPool(t, memory.Host)
	input, other, err := generate.Spec{Rows: 100, Workers: 1, PayloadColumns: 1}.Tables(pool, 0)
	if err != nil {
		t.Fatal(err)
	}
	c, before := semiJoin(t, pool, input, other), contents(t, input)
	c.Spare(nil, input)
	other.Rows, other.Columns[0].Values = 2, input.Columns[0].Values.Slice(8, 16)
	if err := c.Received(input, other); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(contents(t, input), before, slices.Equal) {
		t.Error("the input was changed")
	}
	requirePoisoned(t, "the other payload", &columnar.Table{Columns: other.Columns[1:]})
}

func TestTablesThatShareMemoryAreSummedBeforeItIsPoisoned(t *testing.T) {
	pool := newPool(t, memory.Host)
	table, _, err := generate.Spec{Rows: 100, Workers: 1, PayloadColumns: 1}.Tables(pool, 0)
	if err != nil {
		t.Fatal(err)
	}
	c, before := semiJoin(t, pool, table, table), contents(t, table)
	if err := errors.Join(c.KeptOutput(table), c.Received(table, table), c.Verify()); err != nil {
		t.Error(err)
	}
	if slices.EqualFunc(contents(t, table), before, slices.Equal) {
		t.Error("the table was not poisoned")
	}
}
