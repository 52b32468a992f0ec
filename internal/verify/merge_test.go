package verify

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle"
)

// These tests give the check what the real merge makes. Each states the rules
// on its own, and a false alarm is as bad as a hole.

var keyTypes = []arrow.DataType{
	types.Int8, types.Int16, types.Int32, types.Int64, types.Uint8, types.Uint16, types.Uint32, types.Uint64,
	fixed.Float16, types.Float32, types.Float64, fixed.Boolean, arrow.Null,
	decimal(10, 2), decimal(38, 0), decimal(38, 30), decimal(5, -2), decimal(50, 1),
	fixed.Date32, fixed.Date64, fixed.Timestamp_s, fixed.Timestamp_us,
	&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Asia/Tokyo"},
	&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Nanosecond},
	fixed.Time32s, fixed.Time32ms, fixed.Time64us, fixed.Time64ns, fixed.Duration_s, fixed.Duration_ns,
	arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary,
	&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{ByteWidth: 8},
	dictionary, &arrow.DictionaryType{IndexType: types.Int32, ValueType: types.Int64},
}

// comparablePairs returns each left and right key type that the join compares.
func comparablePairs(t *testing.T) (pairs [][2]arrow.DataType) {
	schema := func(t arrow.DataType) *arrow.Schema {
		return arrow.NewSchema([]arrow.Field{{Name: "key", Type: t}}, nil)
	}
	join := columnar.Join{LeftOn: onKey, RightOn: onKey}
	for _, left := range keyTypes {
		for _, right := range keyTypes {
			if _, err := join.Schema(schema(left), schema(right)); err == nil {
				pairs = append(pairs, [2]arrow.DataType{left, right})
			}
		}
	}
	if len(pairs) < 400 {
		t.Fatalf("only %d pairs of key types compare", len(pairs))
	}
	return pairs
}

var edgeFloats = []float64{
	0, minusZero, 1, -1, 2.5, math.NaN(), otherNaN, math.Inf(1), math.Inf(-1), 0x1p63, -0x1p63, 0x1p64, -0x1p64, 1e10,
}

// randomKey returns a null, random bits, or a small or extreme value that other types have too.
func randomKey(random *rand.Rand, t arrow.DataType) cell {
	switch id := stored(t).ID(); {
	case id == arrow.NULL:
		return nil
	case id == arrow.BOOL || random.IntN(2) == 0:
		return randomCell(random, t)
	case id == arrow.FLOAT32 || id == arrow.FLOAT64:
		return encode(t, edgeFloats[random.IntN(len(edgeFloats))])
	case id == arrow.FIXED_SIZE_BINARY:
		return encode(t, "abcdefgh"[:width(t)])
	case isText(id):
		return encode(t, "abcdefghijklmnop"[:[]int{0, 3, 8, 16}[random.IntN(4)]])
	}
	return encode(t, random.IntN(5)-2)
}

// randomInput returns one side's table, with a key of each pair and a payload.
func randomInput(random *rand.Rand, side int, pairs [][2]arrow.DataType) (m model, keys []string) {
	m.fields = []arrow.Field{{Name: "payload", Type: types.Int64}}
	for k, pair := range pairs {
		keys = append(keys, fmt.Sprint(sideNames[side], k)) // two names, since not all values would widen
		m.fields = append(m.fields, arrow.Field{Name: keys[k], Type: pair[side], Nullable: true})
	}
	for i := range 60 {
		r := row{cells: []cell{encode(types.Int64, i)}}
		for _, pair := range pairs {
			r.cells = append(r.cells, randomKey(random, pair[side]))
		}
		m.rows = append(m.rows, r)
	}
	return m, keys
}

// A merger runs the real merge on a cluster.
type merger struct {
	*cluster
	shufflers []*shuffle.Shuffler
}

func newMerger(t *testing.T, kind memory.Kind, ranks int) *merger {
	m := &merger{cluster: newCluster(t, newPool(t, kind), ranks)}
	for rank := range ranks {
		engine, err := columnar.NewEngine(newPool(t, kind), 1)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { engine.Close() })
		m.shufflers = append(m.shufflers, shuffle.New(m.groups[rank], m.transports[rank], engine))
	}
	return m
}

// check merges two tables and returns the verdict. If the job has no RightOn,
// the check sees the left table alone, which is merged with itself.
func (m *merger) check(job Job, left, right model) error {
	options := shuffle.Options{Join: job.Join, ShuffleOnly: job.ShuffleOnly}
	tables := 2
	switch {
	case job.Join.RightOn == nil:
		tables, right, options.Join.RightOn = 1, left, job.Join.LeftOn
	case job.BroadcastLeft:
		options.Broadcast = shuffle.Left
	case job.BroadcastRight:
		options.Broadcast = shuffle.Right
	}
	return errors.Join(m.each(func(rank int) error {
		var inputs []*columnar.Table
		for _, input := range []model{left, right} {
			table := build(m.t, m.pool, input.fields, part(input.rows, rank, len(m.groups)))
			defer table.Release()
			inputs = append(inputs, table)
		}
		c, err := New(m.groups[rank], m.transports[rank], job, inputs[:tables]...)
		if err != nil {
			return err
		}
		defer c.Close()
		c.Spare(inputs...)
		result, err := m.shufflers[rank].Merge(inputs[0], inputs[1], options)
		if err != nil {
			return err
		}
		defer result.Release()
		received := []*columnar.Table{result.Left, result.Right}[:tables]
		return errors.Join(c.Received(received...), c.Output(result.Output...), c.Verify())
	})...)
}

func TestTheRealMergeIsAccepted(t *testing.T) { testTheRealMergeIsAccepted(t, memory.Host, 1) }

func TestTheRealMergeIsAcceptedOnAGPU(t *testing.T) {
	every := cudatest.Size(1, 23)
	if testing.Short() {
		every = 41
	}
	testTheRealMergeIsAccepted(t, memory.GPU, every)
}

// testTheRealMergeIsAccepted tries every nth of these cases: each pair of key
// types as the only key and as the first of several, and each type in a single table.
func testTheRealMergeIsAccepted(t *testing.T, kind memory.Kind, every int) {
	m, pairs := newMerger(t, kind, severalRanks()), comparablePairs(t)
	for seed := 0; seed < 2*len(pairs)+len(keyTypes); seed += every {
		random := rand.New(rand.NewPCG(uint64(seed), 6))
		keys, single := [][2]arrow.DataType{pairs[seed%len(pairs)]}, seed >= 2*len(pairs)
		if single {
			keys[0] = [2]arrow.DataType{keyTypes[seed-2*len(pairs)], keyTypes[seed-2*len(pairs)]}
		} else if seed >= len(pairs) {
			for range 1 + random.IntN(2) {
				keys = append(keys, pairs[random.IntN(len(pairs))])
			}
		}
		left, leftOn := randomInput(random, 0, keys)
		right, rightOn := randomInput(random, 1, keys)
		all := joins(leftOn, rightOn)
		job := Job{Join: all[random.IntN(len(all))], ShuffleOnly: single || random.IntN(4) > 0}
		if single {
			job.Join.RightOn = nil
		}
		if err := m.check(job, left, right); err != nil {
			t.Fatalf("seed %d, keys %v, %+v: %v", seed, keys, job, err)
		}
	}
}

func TestRealJoinsOnSharedKeysAreAccepted(t *testing.T) {
	inEachMemory(t, func(t *testing.T, pool *memory.Pool) {
		m, random := newMerger(t, pool.Kind(), 2), rand.New(rand.NewPCG(7, 7))
		for _, key := range keyCases {
			left := randomModel(random, 0, onKey, []keyCase{key}, payloadTypes[3:6], 30)
			right := randomModel(random, 1, onKey, []keyCase{key}, payloadTypes[3:6], 30)
			join := columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey, NullsEqual: random.IntN(2) == 0}
			if err := m.check(Job{Join: join}, left, right); err != nil {
				t.Fatalf("%v and %v: %v", key.left, key.right, err)
			}
		}
	})
}

func TestTheMergeAndTheCheckAllowTheSameBroadcasts(t *testing.T) {
	left, right := wideModels()
	for kind := range kinds {
		for side, job := range []Job{{BroadcastLeft: true}, {BroadcastRight: true}} {
			m := newMerger(t, memory.Host, 2) // a refusal aborts the group
			job.Join = columnar.Join{Kind: kind, LeftOn: onKey, RightOn: onKey}
			checked := m.check(job, left, right)
			options := shuffle.Options{Join: job.Join, Broadcast: []shuffle.Side{shuffle.Left, shuffle.Right}[side]}
			merged := m.each(func(rank int) error {
				empty := build(t, m.pool, left.fields, nil)
				_, err := m.shufflers[rank].Merge(empty, empty, options)
				return err
			})
			refused := checked != nil && strings.Contains(checked.Error(), "cannot check")
			if refused != (errors.Join(merged...) != nil) || checked != nil && !refused {
				t.Errorf("%s join, %s table: the check says %v, and the merge %v", kind, sideNames[side], checked,
					merged)
			}
		}
	}
}
