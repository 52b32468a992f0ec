package transport

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// withDialHook opens a transport on every rank, calling hook before each dial,
// and runs body on it. A hook's error fails that dial.
func withDialHook(size int, name string, hook func(from, to group.Rank, network, address string) error, body func(*rig) error) []error {
	return inGoroutines(size, testTimeout, func(g *group.Group) error {
		s, err := newSetup(g, Options{Name: name})
		if err != nil {
			return err
		}
		dial := s.dial
		s.dial = func(peer group.Rank, network, address string, timeout time.Duration) (net.Conn, error) {
			if err := hook(g.Rank(), peer, network, address); err != nil {
				return nil, err
			}
			return dial(peer, network, address, timeout)
		}
		r := &rig{Group: g, source: goMemory, pools: map[source]*memory.Pool{}}
		if r.transport, err = open(s); err != nil {
			// Let every rank reach its own decision before the first aborts.
			_, _ = g.Barrier()
			return err
		}
		return errors.Join(body(r), r.transport.Close())
	})
}

func severIPCBetween0And2(from, to group.Rank, network, _ string) error {
	if network == "unix" && from == 0 && to == 2 {
		return errors.New("severed")
	}
	return nil
}

func TestAutoRecordsWhyOnePairTookTheSlowerPath(t *testing.T) {
	errs := withDialHook(4, Auto, severIPCBetween0And2, func(r *rig) error {
		for peer := range group.Rank(r.Size()) {
			want := Path{Transport: IPC, Medium: HostMemory, Reason: "same host", Detail: "shared memory"}
			if min(peer, r.Rank()) == 0 && max(peer, r.Rank()) == 2 {
				want = Path{Transport: TCP, Medium: Loopback, Reason: "same host; ipc failed: severed"}
			}
			if got := r.transport.Path(peer); peer != r.Rank() && got != want {
				return fmt.Errorf("rank %d's path to %d is %+v, want %+v", r.Rank(), peer, got, want)
			}
		}
		return errors.Join(allToAll(r), randomBatches(r))
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Rank 0's ipc message to 1 is not received until 2 has sent to 1, and 2 does
// that only after its tcp message to 0 has gone, and the other way round.
func TestTwoTransportsInOneBatchDoNotWaitForEachOther(t *testing.T) {
	const large = 32 << 20 // more than a socket holds
	errs := withDialHook(3, Auto, severIPCBetween0And2, func(r *rig) error {
		for _, order := range [][2]group.Rank{{2, 1}, {1, 2}} {
			early, late := order[0], order[1]
			first, relay, second := letter{from: early, to: 0, bytes: large}, letter{from: early, to: late, bytes: 1}, letter{from: 0, to: late, bytes: large}
			nothing := letter{from: group.NoRank, to: group.NoRank}
			batches := map[group.Rank][][]letter{
				0:     {{first, second}},
				early: {{first}, {relay}},
				late:  {{relay}, {nothing, second}},
			}
			for _, batch := range batches[r.Rank()] {
				if err := r.deliver(1, batch...); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestANamedTransportFailsOnEveryRankIfOnePairFails(t *testing.T) {
	for rank, err := range withDialHook(4, IPC, severIPCBetween0And2, func(*rig) error { return nil }) {
		if text := fmt.Sprint(err); !strings.Contains(text, "ipc cannot connect rank 0") || !strings.Contains(text, "rank 2") || !strings.Contains(text, "severed") {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
}

func TestStrangersNeitherJoinNorStall(t *testing.T) {
	for _, name := range []string{IPC, TCP} {
		var visits atomic.Int32
		visit := func(_, _ group.Rank, network, address string) error {
			visits.Add(1)
			for i := range maxHandshakes + 20 {
				conn, err := net.Dial(network, address)
				if err != nil {
					return err
				}
				t.Cleanup(func() { conn.Close() })
				switch i { // the others stay silent
				case 0:
					_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\n\r\n"+strings.Repeat("\xff", 1000))
				case 1:
					conn.Close()
				case 2:
					if greet(conn, []byte("another job's key"), 0) == nil {
						return errors.New("a stranger was admitted as rank 0")
					}
				}
			}
			return nil
		}
		if err := errors.Join(withDialHook(2, name, visit, allToAll)...); err != nil || visits.Load() != 1 {
			t.Errorf("%s: %d visits, error %v", name, visits.Load(), err)
		}
	}
}

func TestALocalJobListensOnlyLocallyAndOnlyWhileConnecting(t *testing.T) {
	for _, name := range []string{IPC, TCP} {
		var dialed atomic.Pointer[[2]string]
		note := func(_, _ group.Rank, network, address string) error {
			dialed.Store(&[2]string{network, address})
			if host, _, _ := net.SplitHostPort(address); network != "unix" && !net.ParseIP(host).IsLoopback() {
				return fmt.Errorf("listening on %s", address)
			}
			return nil
		}
		errs := withDialHook(2, name, note, func(*rig) error {
			// A port may have a new owner by now; a random socket name has none.
			if d := dialed.Load(); d[0] == "unix" {
				if conn, err := net.Dial(d[0], d[1]); err == nil {
					conn.Close()
					return errors.New("still listening after Open")
				}
			}
			return nil
		})
		if err := errors.Join(errs...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOpenRefusesBadNames(t *testing.T) {
	for want, names := range map[string][]string{
		`unknown transport "pigeon"`:           {"pigeon", "pigeon"},
		`"ipc" and rank 1 for "tcp": give all`: {IPC, TCP},
	} {
		err := errors.Join(inGoroutines(2, testTimeout, func(g *group.Group) error {
			_, err := Open(g, Options{Name: names[g.Rank()]})
			return err
		})...)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSixtyFourRanksConnectAndExchange(t *testing.T) {
	for _, name := range []string{IPC, TCP} {
		tr := trial{Subject: name, Ranks: 64, Sources: []source{goMemory}, Scenarios: []string{"all to all"}}
		mustPass(t, tr)
	}
}

func TestARanksBuffersGrowAtMostLinearly(t *testing.T) {
	for peers := 1; peers <= 1024; peers++ {
		mailbox := int64(peers) * ringBytes(slotBytesFor(int64(peers)))
		staging := int64(peers) * 2 * slotsPerStream * fragmentBytes(peers)
		if mailbox > slotBudget+int64(peers)*64<<10 || staging > max(stagingBytes, int64(peers)*256<<10) {
			t.Fatalf("%d peers take %d bytes of rings and %d of staging", peers, mailbox, staging)
		}
	}
}
