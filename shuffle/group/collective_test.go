package group

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

// newGroups returns ranks that use shared memory or, as between machines, the
// coordinator's relay.
func newGroups(t testing.TB, size int, timeout time.Duration, relay bool) []*Group {
	t.Helper()
	groups, err := Local(size, timeout)
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range groups {
		t.Cleanup(func() { g.Close() })
		if g.segment == nil {
			t.Fatal("ranks of one process share no segment")
		}
		if relay {
			g.segment.unmap()
			g.segment = nil
		}
	}
	return groups
}

func onBothPaths(t *testing.T, test func(t *testing.T, relay bool)) {
	t.Run("shared memory", func(t *testing.T) { test(t, false) })
	t.Run("relay", func(t *testing.T) { test(t, true) })
}

func onEveryRank(t testing.TB, groups []*Group, body func(g *Group) error) {
	t.Helper()
	var ranks sync.WaitGroup
	for _, g := range groups {
		ranks.Go(func() {
			if err := body(g); err != nil {
				g.Abort(err)
				t.Errorf("rank %d: %v", g.Rank(), err)
			}
		})
	}
	ranks.Wait()
}

func TestAllGatherReturnsEveryRanksBytes(t *testing.T) {
	seed := rand.Uint64()
	round := len(slot{}.data)
	sizes := []int{0, 1, 8, 1000, round - 1, round, round + 1, 3*round + 5}
	part := func(step int, r Rank) []byte {
		random := rand.New(rand.NewPCG(seed, uint64(step)<<16|uint64(r)))
		b := make([]byte, sizes[random.IntN(len(sizes))])
		for i := 0; i < len(b); i += 7 {
			b[i] = byte(random.Uint32())
		}
		return b
	}
	onBothPaths(t, func(t *testing.T, relay bool) {
		for _, size := range []int{1, 2, 3, 8} {
			onEveryRank(t, newGroups(t, size, time.Minute, relay), func(g *Group) error {
				for step := range 20 {
					parts, err := g.AllGather(part(step, g.Rank()))
					if err == nil && step%3 == 0 {
						_, err = g.Barrier()
					}
					if err != nil {
						return err
					}
					for r := range size {
						if !bytes.Equal(parts[r], part(step, Rank(r))) {
							return fmt.Errorf("seed %d, step %d: wrong bytes from rank %d of %d", seed, step, r, size)
						}
					}
				}
				return g.Close()
			})
		}
	})
}

func TestNobodyLeavesTheBarrierBeforeALateRank(t *testing.T) {
	onBothPaths(t, func(t *testing.T, relay bool) {
		var arrival time.Time
		releases, wakes := make([]time.Time, 4), make([]time.Time, 4)
		onEveryRank(t, newGroups(t, 4, time.Minute, relay), func(g *Group) (err error) {
			if g.Rank() == 2 {
				time.Sleep(500 * time.Millisecond)
				arrival = time.Now()
			}
			releases[g.Rank()], err = g.Barrier()
			wakes[g.Rank()] = time.Now()
			return err
		})
		const conversionError = 100 * time.Microsecond
		for r, release := range releases {
			if wakes[r].Before(arrival) || release.Before(arrival.Add(-conversionError)) || release.After(wakes[r]) {
				t.Errorf("rank %d was released %v and woke %v after the late rank arrived", r, release.Sub(arrival), wakes[r].Sub(arrival))
			}
			if skew := release.Sub(releases[2]).Abs(); !relay && skew > conversionError {
				t.Errorf("rank %d's release is %v from the last rank's", r, skew)
			}
		}
	})
}

func TestTheTimedCallsDoNotAllocate(t *testing.T) {
	const runs = 200
	onEveryRank(t, newGroups(t, 2, time.Minute, false), func(g *Group) (err error) {
		step := func() {
			g.Enter("exchange")
			g.Progress()
			_, err = g.Barrier()
			g.Enter("join")
		}
		if g.Rank() == 1 {
			for range runs + 1 {
				step()
			}
		} else if n := testing.AllocsPerRun(runs, step); n != 0 {
			return fmt.Errorf("%v allocations a step", n)
		}
		return err
	})
}

func BenchmarkAllGather(b *testing.B) {
	for _, relay := range []bool{false, true} {
		for _, size := range []int{2, 8, 64} {
			b.Run(fmt.Sprintf("relay=%v/ranks=%d", relay, size), func(b *testing.B) {
				groups := newGroups(b, size, time.Minute, relay)
				b.ResetTimer()
				onEveryRank(b, groups, func(g *Group) (err error) {
					counts := make([]byte, 8*size)
					for i := 0; i < b.N && err == nil; i++ {
						_, err = g.AllGather(counts)
					}
					return err
				})
			})
		}
	}
}
