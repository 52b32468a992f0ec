package group

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/control"
)

const (
	loopback   = "127.0.0.1"
	rendezvous = "rendezvous" // the phase of a rank inside Join
)

// JoinOptions say which job a process joins, and as whom.
type JoinOptions struct {
	Address string // the coordinator's
	Secret  []byte
	Rank    Rank
	Size    int // the number of ranks that this process expects; 0 for any

	// Timeout is the longest wait for a word from the coordinator until all
	// ranks have joined. From then on the coordinator's timeout holds.
	Timeout time.Duration

	// Advertise is the IP address that other ranks should dial. If empty,
	// it is the address from which this rank reaches the coordinator.
	Advertise string

	// Settings are refused unless each equals the coordinator's of that name.
	Settings map[string]string
}

// Join connects to a coordinator, and returns when all ranks have. The context
// covers only that wait.
func Join(ctx context.Context, o JoinOptions) (*Group, error) {
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	dialing, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	conn, err := control.Dial(dialing, o.Address, o.Secret)
	if err != nil {
		return nil, fmt.Errorf("rank %d cannot join the job at %s: %w", o.Rank, o.Address, err)
	}
	g := &Group{rank: o.Rank, secret: o.Secret, link: newLink(conn), done: make(chan struct{})}
	idle := new(string)
	g.phase.Store(idle)
	g.phases.Store(&[]*string{idle})

	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if g.welcome, err = awaitWelcome(g.link, o); err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	go g.read()
	go g.heartbeat()
	if err := g.shareSegment(); err != nil {
		g.Abort(err)
		return nil, cmp.Or(g.Close(), err)
	}
	return g, nil
}

func awaitWelcome(l *link, o JoinOptions) (control.Welcome, error) {
	_, err := l.conn.Write(control.AppendFrame(nil, control.KindHello, control.Encode(introduce(l.conn, o))))
	for err == nil {
		_ = l.conn.SetReadDeadline(time.Now().Add(o.Timeout))
		var kind control.Kind
		var payload []byte
		kind, payload, err = l.frames.Next()
		switch {
		case err != nil:
		case kind == control.KindFailure:
			return control.Welcome{}, parseFailure(payload)
		case kind == control.KindWelcome:
			_ = l.conn.SetReadDeadline(time.Time{})
			return control.ParseWelcome(payload, int(o.Rank))
		}
	}
	return control.Welcome{}, fmt.Errorf("rank %d lost the coordinator before the job began: %w", o.Rank, err)
}

func introduce(conn net.Conn, o JoinOptions) control.Hello {
	host := hostname()
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	kernel := cmp.Or(strings.TrimSpace(string(bootID)), host)
	network, _ := os.Readlink("/proc/self/ns/net")
	clock, _ := os.Readlink("/proc/self/ns/time")
	return control.Hello{
		Member: control.Member{
			Host: host, Machine: kernel + network + clock,
			Address: cmp.Or(o.Advertise, localIP(conn)), PID: os.Getpid(),
		},
		Rank: int(o.Rank), Size: o.Size, Chosen: o.Advertise != "",
		Kernel: kernel, CPUs: affinity.Format(affinity.Allowed()), Quota: runtime.GOMAXPROCS(0), Settings: o.Settings,
	}
}

func localIP(conn net.Conn) string {
	if address, ok := conn.LocalAddr().(*net.TCPAddr); ok {
		return address.AddrPort().Addr().Unmap().String()
	}
	return loopback
}

func hostname() string {
	host, _ := os.Hostname()
	return cmp.Or(host, "localhost")
}
