package ucx

import (
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

func TestEachSlabIsRegisteredOnceAndDroppedAfterItIsFreed(t *testing.T) {
	w := newWorker(t, Config{})
	for range 5 {
		s, err := slab.New(slab.Host, nil, 8192, true)
		if err != nil {
			t.Fatal(err)
		}
		whole := w.register(&Operation{Address: s.Address(), Length: 8192})
		part := w.register(&Operation{Address: s.Address() + 100, Length: 1})
		beyond := w.register(&Operation{Address: s.Address() + 100, Length: 8192})
		if whole == 0 || part != whole || beyond != 0 || len(w.registrations) != 1 {
			t.Errorf("handles %#x, %#x and %#x, with %d held", whole, part, beyond, len(w.registrations))
		}
		if err := s.Free(); err != nil {
			t.Fatal(err)
		}
	}
}
