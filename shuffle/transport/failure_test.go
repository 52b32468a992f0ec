package transport

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// waitOnRank1 has rank 0 wait for a message that rank 1 never sends, and
// returns rank 0's error.
func waitOnRank1(t *testing.T, name string, timeout time.Duration, instead func(*group.Group, Transport)) error {
	return inGoroutines(2, timeout, func(g *group.Group) error {
		tr, err := Open(g, Options{Name: name})
		if err != nil {
			return err
		}
		defer tr.Close()
		if g.Rank() == 1 {
			instead(g, tr)
			<-g.Done()
			return nil
		}
		err = tr.Exchange(nil, []Message{{Peer: 1, Buffer: memory.Wrap(make([]byte, 100))}})
		if again := tr.Exchange(nil, nil); again == nil {
			t.Errorf("%s worked again after %v", name, err)
		}
		return err
	})[0]
}

func TestAWaitEndsAndSaysWhy(t *testing.T) {
	for _, name := range []string{IPC, TCP} {
		for want, c := range map[string]struct {
			timeout time.Duration
			instead func(*group.Group, Transport)
		}{
			"lost its connection to rank 1": {testTimeout, func(_ *group.Group, tr Transport) { tr.Close() }},
			"no progress":                   {2 * time.Second, func(*group.Group, Transport) {}},
			"out of biscuits": {testTimeout, func(g *group.Group, tr Transport) {
				g.Abort(errors.New("out of biscuits"))
			}},
		} {
			t.Run(name+"/"+want, func(t *testing.T) {
				t.Parallel()
				if err := waitOnRank1(t, name, c.timeout, c.instead); !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}

func TestBadBatchesAreRefused(t *testing.T) {
	b := memory.Wrap(make([]byte, 4))
	for want, batch := range map[string][2][]Message{
		"names rank 7":           {{{Peer: 7, Buffer: b}}, nil},
		"names rank -1":          {nil, {{Peer: -1, Buffer: b}}},
		"do not pair up":         {{{Buffer: b}}, nil},
		"3 bytes came":           {{{Buffer: b.Slice(0, 3)}}, {{Buffer: b}}},
		"without Options.Device": {{{Buffer: memory.WrapDevice(nil, 256, 4)}}, {{Buffer: b}}},
	} {
		err := inGoroutines(1, testTimeout, func(g *group.Group) error {
			tr, err := Open(g, Options{})
			if err != nil {
				return err
			}
			defer tr.Close()
			return tr.Exchange(batch[0], batch[1])
		})[0]
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
