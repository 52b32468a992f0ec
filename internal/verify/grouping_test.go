package verify

import (
	"math/rand/v2"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

func TestKeysThatCollideInTheTableStayApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces, byKey := make([][]record, 5), map[fingerprint]*keyGroup{}
	for i := range 40 * bucketRows {
		// Eight keys share their second word, and with it their bucket and their first slot.
		key := fingerprint{random.Uint64N(8), mix(1, random.Uint64N(8000))}
		r := record{key: key, factor: random.Uint64(), lone: random.Uint64(), text: 3, rows: 1, side: random.Uint32N(2)}
		if pieces[i%5] = append(pieces[i%5], r); byKey[key] == nil {
			byKey[key] = &keyGroup{}
		}
		byKey[key].addRecord(&r)
	}
	var want matches
	for _, k := range byKey {
		want.addGroup(k)
	}
	c := newCluster(t, newPool(t, memory.Host), 1)
	a := aggregation{group: c.groups[0], threads: 3, groupers: make([]grouper, 3)}
	if got := a.groupRecords(pieces); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if err := a.memory.Free(); err != nil {
		t.Error(err)
	}
}
