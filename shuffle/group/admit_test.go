package group

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

var testSecret = []byte("sesame")

func listen(t *testing.T, o ListenOptions) *Coordinator {
	t.Helper()
	o.Address, o.Secret = loopback+":0", testSecret
	c, err := Listen(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.Abort(errors.New("the test is over"))
		_ = c.Wait()
	})
	return c
}

func joinAll(t *testing.T, c *Coordinator) []*Group {
	t.Helper()
	groups := make([]*Group, c.options.Size)
	var joining sync.WaitGroup
	for r := range groups {
		joining.Go(func() {
			var err error
			if groups[r], err = Join(t.Context(), JoinOptions{Address: c.Address(), Secret: testSecret, Rank: Rank(r)}); err != nil {
				t.Error(err)
				c.Abort(err)
			}
		})
	}
	if joining.Wait(); t.Failed() {
		t.FailNow()
	}
	return groups
}

func finish(t *testing.T, c *Coordinator, groups []*Group) {
	t.Helper()
	onEveryRank(t, groups, func(g *Group) error {
		_, err := g.Barrier()
		return errors.Join(err, g.Close())
	})
	if err := c.Wait(); err != nil {
		t.Error(err)
	}
}

func TestTheSpecGoesOutAndMessagesComeBackInOrder(t *testing.T) {
	received := make([][]byte, 3)
	c := listen(t, ListenOptions{Size: 3, Spec: []byte("spec"), Receive: func(from Rank, message []byte) {
		received[from] = append(received[from], message...)
	}})
	groups, large := joinAll(t, c), bytes.Repeat([]byte("samples "), 1<<18)
	onEveryRank(t, groups, func(g *Group) error {
		return errors.Join(g.Send(g.Spec()), g.Send(large), g.Send([]byte{byte(g.Rank())}))
	})
	finish(t, c, groups)
	for r, got := range received {
		if want := append(append([]byte("spec"), large...), byte(r)); !bytes.Equal(got, want) {
			t.Errorf("rank %d sent %d bytes, and %d others arrived", r, len(want), len(got))
		}
	}
	if a, b := groups[0], groups[1]; !bytes.Equal(a.Key("tcp"), b.Key("tcp")) || bytes.Equal(a.Key("tcp"), a.Key("ipc")) {
		t.Error("keys must agree between ranks and differ between purposes")
	}
}

func TestMisfitsAreRefusedAndTheJobGoesOn(t *testing.T) {
	refused := 0
	c := listen(t, ListenOptions{Size: 2, Settings: map[string]string{"version": "v2", "--iter": "5"}, Refused: func(error) { refused++ }})
	try := func(o JoinOptions, phrases ...string) {
		t.Helper()
		o.Address, o.Secret = c.Address(), testSecret
		_, err := Join(t.Context(), o)
		wantError(t, err, exit.BadInput, phrases...)
	}
	try(JoinOptions{Settings: map[string]string{"version": "v1"}}, "version", "v1", "v2")
	try(JoinOptions{Settings: map[string]string{"version": "v2", "--iter": "6"}}, "--iter", "6", "5")
	try(JoinOptions{Size: 1}, "size 1", "size 2")
	try(JoinOptions{Rank: 2}, "ranks 0 to 1")
	try(JoinOptions{Rank: -1}, "ranks 0 to 1")
	if _, err := Join(t.Context(), JoinOptions{Address: c.Address(), Secret: []byte("barley")}); !errors.Is(err, control.ErrSecret) {
		t.Errorf("with another secret: %v", err)
	}
	groups := joinAll(t, c)
	try(JoinOptions{Rank: 1}, "duplicate rank")
	finish(t, c, groups)
	if refused != 6 {
		t.Errorf("%d refusals were reported", refused)
	}
}

func TestStrayConnectionsNeitherStallNorEndTheJob(t *testing.T) {
	c := listen(t, ListenOptions{Size: 2, Timeout: time.Hour})
	stray := func(says []byte) {
		conn, err := net.Dial("tcp", c.Address())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_, _ = conn.Write(says)
	}
	for range spareHandshakes + 20 {
		stray(nil)
	}
	stray(bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 100))
	groups := joinAll(t, c)
	stray(control.AppendFrame(nil, control.KindFailure, bytes.Repeat([]byte{0xff}, 100)))
	finish(t, c, groups)
}

func TestRanksThatNeverJoinAreNamedToAll(t *testing.T) {
	t.Parallel()
	c := listen(t, ListenOptions{Size: 3, Patience: shortTimeout, Timeout: 4 * time.Second})
	_, err := Join(t.Context(), JoinOptions{Address: c.Address(), Secret: testSecret, Rank: 1})
	wantError(t, err, exit.RunFailed, "rank 0, rank 2 never joined")
	wantError(t, c.Wait(), exit.RunFailed, "rank 0, rank 2 never joined")
}

func TestJoinEndsWithItsContext(t *testing.T) {
	c := listen(t, ListenOptions{Size: 2})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Join(ctx, JoinOptions{Address: c.Address(), Secret: testSecret}); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestRanksGiveUpOnASilentCoordinator(t *testing.T) {
	t.Parallel()
	c := listen(t, ListenOptions{Size: 1, Timeout: shortTimeout})
	g := joinAll(t, c)[0]
	c.mu.Lock() // which stops its pings
	defer c.mu.Unlock()
	<-g.Done()
	wantError(t, g.Close(), exit.RunFailed, "heard nothing from the coordinator for 1s")
}

func TestWhoIsCrowded(t *testing.T) {
	on := func(kernel, cpus string, quota int) *peerConn {
		return newPeerConn(nil, control.Hello{Kernel: kernel, CPUs: cpus, Quota: quota})
	}
	for _, c := range []struct {
		name  string
		peers []*peerConn
		want  bool
	}{
		{"a core each", []*peerConn{on("a", "0", 1), on("a", "1", 1)}, false},
		{"the same core", []*peerConn{on("a", "0", 1), on("a", "0-1", 2)}, true},
		{"a host each", []*peerConn{on("a", "0", 1), on("b", "0", 1)}, false},
		{"a quota", []*peerConn{on("a", "0-63", 2), on("a", "0-63", 2), on("a", "0-63", 2)}, true},
	} {
		if got := (&Coordinator{peers: c.peers}).crowded(c.peers[0]); got != c.want {
			t.Errorf("%s: crowded is %v", c.name, got)
		}
	}
}

type connAt struct {
	net.Conn
	ip string
}

func (c connAt) LocalAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.ip)} }

func TestEveryRankGetsAnAddressThatItsPeersCanReach(t *testing.T) {
	at := func(machine, address, reached string, chosen bool) *peerConn {
		return newPeerConn(connAt{ip: reached}, control.Hello{Member: control.Member{Machine: machine, Address: address}, Chosen: chosen})
	}
	for _, c := range []struct {
		name  string
		peers []*peerConn
		want  []string
	}{
		{"one machine", []*peerConn{at("a", "10.0.0.1", "10.0.0.1", false), at("a", "10.0.0.9", "10.0.0.1", true)}, []string{loopback, "10.0.0.9"}},
		{"a bridge", []*peerConn{at("a", "172.17.0.1", "172.17.0.1", false), at("b", "10.0.0.2", "10.0.0.1", false)}, []string{"10.0.0.1", "10.0.0.2"}},
		{"two machines", []*peerConn{at("a", loopback, loopback, false), at("b", "10.0.0.2", "10.0.0.1", false)}, []string{"10.0.0.1", "10.0.0.2"}},
	} {
		for r, s := range c.peers {
			if got := (&Coordinator{peers: c.peers}).reachableAddress(s); got != c.want[r] {
				t.Errorf("%s: rank %d is at %s, want %s", c.name, r, got, c.want[r])
			}
		}
	}
}
