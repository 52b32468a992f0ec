package transport

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	// maxHandshakes is how many silent connections a rank holds, beyond one for
	// each rank of the group, before it drops the oldest.
	maxHandshakes = 128

	// maxConnectTime bounds a dial and its greeting, so that Auto has time left
	// to try another transport.
	maxConnectTime = 20 * time.Second
)

// A listenerInfo is where a rank listens during one call of connect. The nonce
// makes a greeting worthless at any other listener.
type listenerInfo struct {
	Address string // empty if the rank is not listening
	Nonce   string
}

// A mesh makes one authenticated stream connection for each pair. The lower
// rank dials. Ranks listen only until the mesh stands.
type mesh struct {
	*setup
	network   string
	peers     []group.Rank
	listeners []listenerInfo

	mu          sync.Mutex
	conns       map[group.Rank]net.Conn
	handshaking []net.Conn // accepted and not yet greeted, oldest first
}

// connect returns a non-blocking socket, which the caller owns, for each peer
// that it reached, and the cause for each that it did not. It is collective.
func connect(s *setup, network, address string, peers []group.Rank) (map[group.Rank]int, pairErrors, error) {
	m := &mesh{setup: s, network: network, peers: peers, conns: map[group.Rank]net.Conn{}}
	mine := listenerInfo{Nonce: rand.Text()}
	var listener net.Listener
	var listenErr error
	if slices.ContainsFunc(peers, func(peer group.Rank) bool { return peer < s.group.Rank() }) {
		if listener, listenErr = net.Listen(network, address); listenErr == nil {
			defer listener.Close()
			mine.Address = listener.Addr().String()
		}
	}
	var err error
	if m.listeners, err = collective.AllGather(s.group, mine); err != nil {
		return nil, nil, err
	}

	var accepting sync.WaitGroup
	if mine.Address != "" {
		accepting.Go(func() { m.accept(listener) })
	}
	failed := m.dialAll()
	// A dial ends after the other side has kept the connection, so past this
	// barrier nothing of ours is still on its way.
	_, err = s.group.Barrier()
	if mine.Address != "" {
		listener.Close()
	}
	accepting.Wait()

	sockets := map[group.Rank]int{}
	for _, peer := range peers {
		conn := m.conns[peer]
		switch {
		case conn != nil && err == nil:
			if fd, err := detach(conn); err != nil {
				failed[peer] = err
			} else {
				sockets[peer] = fd
			}
		case conn != nil:
			conn.Close()
		case peer < s.group.Rank():
			failed[peer] = cmp.Or(listenErr, errors.New("no connection came"))
		}
	}
	return sockets, failed, err
}

// key returns the secret that the given rank's listener asks for.
func (m *mesh) key(listener group.Rank) []byte {
	return m.group.Key("transport " + m.listeners[listener].Nonce)
}

func (m *mesh) dialAll() pairErrors {
	failed := pairErrors{}
	var dialing sync.WaitGroup
	for _, peer := range m.peers {
		if peer < m.group.Rank() {
			continue
		}
		dialing.Go(func() {
			conn, err := m.call(peer)
			m.group.Progress()
			m.mu.Lock()
			defer m.mu.Unlock()
			if err != nil {
				failed[peer] = err
			} else {
				m.conns[peer] = conn
			}
		})
	}
	dialing.Wait()
	return failed
}

func (m *mesh) call(peer group.Rank) (net.Conn, error) {
	self, listener := m.group.Rank(), m.listeners[peer]
	if listener.Address == "" {
		return nil, fmt.Errorf("rank %d could not open a %s socket to listen on", peer, m.network)
	}
	limit := min(m.group.Timeout()/2, maxConnectTime)
	deadline := time.Now().Add(limit)
	conn, err := m.dial(peer, m.network, listener.Address, limit)
	if err != nil {
		return nil, err
	}
	if err = conn.SetDeadline(deadline); err == nil {
		err = greet(conn, m.key(peer), self)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("greeting rank %d at %s: %w", peer, listener.Address, err)
	}
	return conn, nil
}

// accept admits peers until the listener is closed. Each connection is read on
// a goroutine of its own, so that a silent one holds up nobody.
func (m *mesh) accept(listener net.Listener) {
	var greeters sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, perhaps
			continue
		}
		m.mu.Lock()
		if len(m.handshaking) >= m.group.Size()+maxHandshakes {
			m.handshaking[0].Close()
			m.handshaking = m.handshaking[1:]
		}
		m.handshaking = append(m.handshaking, conn)
		m.mu.Unlock()
		greeters.Go(func() { m.admit(conn) })
	}
	m.mu.Lock()
	for _, conn := range m.handshaking {
		conn.Close()
	}
	m.handshaking = nil
	m.mu.Unlock()
	greeters.Wait()
}

func (m *mesh) admit(conn net.Conn) {
	self := m.group.Rank()
	from, err := hearGreeting(conn, m.key(self))

	m.mu.Lock()
	defer m.mu.Unlock()
	at := slices.Index(m.handshaking, conn)
	if at < 0 {
		return // dropped, and closed, meanwhile
	}
	m.handshaking = slices.Delete(m.handshaking, at, at+1)
	if err == nil && from < self && slices.Contains(m.peers, from) && m.conns[from] == nil {
		if _, err := conn.Write([]byte{1}); err == nil {
			m.conns[from] = conn
			return
		}
	}
	conn.Close()
}

// greet is the dialer's side of the greeting: both sides prove the key, the
// dialer gives its rank, and one byte tells it that the connection was kept.
// Every part has a fixed size, so a stranger cannot make a rank allocate.
func greet(conn io.ReadWriter, key []byte, self group.Rank) error {
	if err := control.Answer(conn, key); err != nil {
		return err
	}
	if err := binary.Write(conn, binary.LittleEndian, uint32(self)); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, 1))
	return err
}

// hearGreeting is the listener's side, up to the last byte.
func hearGreeting(conn io.ReadWriter, key []byte) (group.Rank, error) {
	if err := control.Challenge(conn, key); err != nil {
		return group.NoRank, err
	}
	var from uint32
	err := binary.Read(conn, binary.LittleEndian, &from)
	return group.Rank(from), err
}

// detach takes a socket away from Go's poller, whose wake-ups would cost more
// than a small message does. It closes conn.
func detach(conn net.Conn) (int, error) {
	defer conn.Close()
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return -1, fmt.Errorf("a %T has no descriptor", conn)
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, err
	}
	fd := -1
	controlErr := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, cmp.Or(controlErr, err)
}
