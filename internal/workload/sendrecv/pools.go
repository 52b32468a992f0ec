package sendrecv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// A rankPools is a rank's memory for a whole launch.
type rankPools struct {
	// sources and receives are one pool, except for the object type Device.
	sources, receives *memory.Pool
	payload           payload

	signals       memory.Buffer // the source that signals are cut from
	signalPayload payload
}

// newPools plans the memory of the largest size and reserves it. It is collective.
func newPools(r *harness.Rank, s *Spec) (*rankPools, error) {
	self, workers := r.Group.Rank(), r.Group.Size()
	largest := slices.MaxFunc(s.Sizes,
		func(a, b int64) int { return cmp.Compare(s.need(a, self, workers), s.need(b, self, workers)) })
	need := s.need(largest, self, workers)
	plan, err := r.Plan(harness.Need{Pool: need, Managed: s.Managed})
	if err != nil {
		return nil, err
	}
	if err := plan.Refusal(func(limit harness.Need) string { return s.advice(limit.Pool, workers) }); err != nil {
		return nil, err
	}

	kind := memory.GPU
	if s.Memory == Host {
		kind = memory.Host
	} else if s.Managed {
		kind = memory.Managed
	}
	st := &rankPools{signals: memory.Wrap(make([]byte, slackBytes)), signalPayload: &hostPayload{group: r.Group}}
	if s.Memory == Device {
		// The source is one driver allocation that peers may keep mapped.
		source := s.sourceBytes(largest, self, workers)
		st.sources, err = r.NewPoolWith(memory.Options{Kind: kind, InitialBytes: source, Disabled: r.Settings.NoPool})
		if err == nil {
			st.receives, err = r.NewPoolWith(memory.Options{Kind: kind, Disabled: true})
		}
	} else {
		st.sources, err = r.NewPool(kind, need)
		st.receives = st.sources
	}
	if err != nil {
		return nil, err
	}
	if st.payload = st.signalPayload; s.Memory != Host {
		if st.payload, err = newGPUPayload(st.receives); err != nil {
			return nil, err
		}
	}
	return st, st.signalPayload.fill(st.signals, wordAt(self, 0))
}

// advice names the largest size, a power of two, that fits in limit together
// with all smaller ones.
func (s *Spec) advice(limit int64, workers int) string {
	if s.Traffic != nil {
		return s.Traffic.advice(limit)
	}
	fits := int64(0)
	for size := int64(1); size <= MaxBytes/s.Buffers && s.need(size, 0, workers) <= limit; size *= 2 {
		fits = size
	}
	if fits == 0 {
		return ""
	}
	text := fmt.Sprintf("--n-bytes %s fits", harness.FlagBytes(fits))
	if s.Windowed() {
		text += ", and more with a smaller --max-outstanding"
	}
	return text
}

func (st *rankPools) all() []*memory.Pool {
	return slices.Compact([]*memory.Pool{st.sources, st.receives})
}
