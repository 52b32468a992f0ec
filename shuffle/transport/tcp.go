package transport

import (
	"errors"
	"io"
	"net"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

// tcp keeps one connection for each pair and drives them all from the calling
// thread with non-blocking calls, so its threads do not grow with the group.
type tcp struct {
	*setup
	pacer   pacer
	staging *staging // nil for host buffers only

	links  []*tcpLink // by peer; nil where there is none
	active []*tcpLink // those with work left in this batch
	polls  []unix.PollFd
}

type tcpLink struct {
	peer    group.Rank
	fd      int
	out, in tcpStream
}

func (l *tcpLink) busy() bool { return l.out.busy() || l.in.busy() }

func openTCP(s *setup, peers []group.Rank) (Transport, error) {
	address := net.JoinHostPort(s.group.Member(s.group.Rank()).Address, "0")
	sockets, failed, err := connect(s, "tcp", address, peers)
	if err != nil {
		return nil, err
	}
	t := &tcp{setup: s, pacer: s.newPacer(), links: make([]*tcpLink, s.group.Size())}
	for peer, fd := range sockets { // Go has already turned Nagle's algorithm off
		t.links[peer] = &tcpLink{peer: peer, fd: fd, in: tcpStream{inbound: true}}
	}
	if s.device != nil && len(sockets) > 0 {
		if t.staging, err = newStaging(s, t.links); err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return t, failed.orNil()
}

func (t *tcp) Path(peer group.Rank) Path {
	path := Path{Transport: TCP, Medium: Network}
	if t.sameMachine(t.group.Rank(), peer) {
		path.Medium = Loopback
	}
	if t.staging != nil {
		path.Detail = "staged in pinned host memory"
	}
	return path
}

func (t *tcp) Exchange(sends, receives []Message) error {
	t.active = t.active[:0]
	for i := range sends {
		t.activate(sends[i].Peer).out.add(&sends[i])
	}
	for i := range receives {
		t.activate(receives[i].Peer).in.add(&receives[i])
	}
	t.pacer.progressed()
	for len(t.active) > 0 {
		moved, err := t.pass()
		if err == nil && moved {
			t.pacer.progressed()
		} else if err == nil && t.pacer.shouldSleep() {
			err = t.sleep()
		}
		if err != nil {
			// The caller is about to get its buffers back.
			_ = t.staging.drain()
			return err
		}
	}
	return nil
}

func (t *tcp) activate(peer group.Rank) *tcpLink {
	l := t.links[peer]
	if !l.busy() {
		t.active = append(t.active, l)
	}
	return l
}

// pass gives each direction of each active link one system call.
func (t *tcp) pass() (moved bool, err error) {
	for _, l := range t.active {
		for _, stream := range [2]*tcpStream{&l.out, &l.in} {
			if !stream.busy() {
				continue
			}
			n, err := t.move(l, stream)
			if err != nil {
				return false, err
			}
			moved = moved || n > 0
		}
	}
	if moved {
		t.active = slices.DeleteFunc(t.active, func(l *tcpLink) bool { return !l.busy() })
	}
	return moved, nil
}

func (t *tcp) move(l *tcpLink, stream *tcpStream) (int, error) {
	vectors, err := stream.window()
	if err != nil {
		return 0, err
	}
	call := uintptr(unix.SYS_WRITEV)
	if stream.inbound {
		call = unix.SYS_READV
	}
	n, _, errno := unix.Syscall(call, uintptr(l.fd), uintptr(unsafe.Pointer(&vectors[0])), uintptr(len(vectors)))
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return 0, nil
	case errno != 0:
		return 0, lost(t.group, l.peer, errno)
	case n == 0:
		return 0, lost(t.group, l.peer, io.ErrUnexpectedEOF)
	}
	if err := stream.advance(int(n)); err != nil {
		return 0, receiveError(t.group, l.peer, err)
	}
	return int(n), nil
}

func (t *tcp) sleep() error {
	if err := t.group.Err(); err != nil {
		return err
	}
	t.polls = t.polls[:0]
	for _, l := range t.active {
		poll := unix.PollFd{Fd: int32(l.fd)}
		if l.out.busy() {
			poll.Events |= unix.POLLOUT
		}
		if l.in.busy() {
			poll.Events |= unix.POLLIN
		}
		t.polls = append(t.polls, poll)
	}
	if _, err := unix.Poll(t.polls, int(maxSleep.Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	return nil
}

func (t *tcp) Close() error {
	var err error
	for _, l := range t.links {
		if l != nil {
			err = errors.Join(err, unix.Close(l.fd))
		}
	}
	return errors.Join(err, t.staging.close())
}
