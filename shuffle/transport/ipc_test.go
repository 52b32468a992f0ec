package transport

import (
	"errors"
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Rank 0 copies from two peers, one after the other. The later message waited
// for the earlier, and that time is not its link's.
func TestAHostMessageDoesNotCountTheCopiesOfOtherPeers(t *testing.T) {
	options := func(group.Rank) Options { return Options{Name: IPC} }
	errs := withTransport(3, testTimeout, options, func(r *rig) error {
		defer r.release()
		var buffers [2]memory.Buffer
		for i := range buffers {
			var err error
			if buffers[i], err = r.allocate(hostPooled, 1<<20); err != nil {
				return err
			}
		}
		if r.Rank() > 0 {
			return r.transport.Exchange([]Message{{Peer: 0, Buffer: buffers[0]}}, nil)
		}
		got := []Message{{Peer: 1, Buffer: buffers[0]}, {Peer: 2, Buffer: buffers[1]}}
		if err := r.transport.Exchange(nil, got); err != nil {
			return err
		}
		earlier, later := got[0], got[1]
		if later.Done.Before(earlier.Done) {
			earlier, later = later, earlier
		}
		if earlier.Paused != 0 || later.Paused <= 0 {
			return fmt.Errorf("the earlier message stood still for %v and the later for %v",
				earlier.Paused, later.Paused)
		}
		return nil
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
