package group

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/control"
)

// shareSegment gives the ranks a segment if they are all on one machine.
// Rank 0 makes it in an unnamed file, and hands the descriptor to whoever
// proves the job's key on an abstract socket: nothing can be left behind, and
// neither the size of /dev/shm nor PID namespaces matter. If any rank cannot
// map it, all of them keep relaying through the coordinator.
func (g *Group) shareSegment() error {
	elsewhere := func(m control.Member) bool { return m.Machine != g.Member(0).Machine }
	if slices.ContainsFunc(g.welcome.Members, elsewhere) {
		return nil
	}
	defer g.Enter(g.Enter(rendezvous))
	fd, address := -1, ""
	if g.rank == 0 {
		if offer, err := g.offerSegment(); err == nil {
			defer offer.withdraw()
			fd, address = offer.fd, offer.listener.Addr().String()
		}
	}
	addresses, err := g.AllGather([]byte(address))
	if err != nil || len(addresses[0]) == 0 {
		return err
	}
	if g.rank != 0 {
		if fd, err = g.fetchSegment(string(addresses[0])); err == nil {
			defer unix.Close(fd)
		}
	}
	var mapped []byte
	shared, err := mapSegment(fd, g.Size())
	if err == nil {
		mapped = []byte{1}
	}
	votes, err := g.AllGather(mapped)
	if err == nil && !slices.ContainsFunc(votes, func(vote []byte) bool { return len(vote) == 0 }) {
		g.segment = shared
	} else if shared != nil {
		shared.unmap()
	}
	return err
}

type segmentOffer struct {
	fd       int
	listener net.Listener
	cancel   context.CancelFunc
	serving  sync.WaitGroup
}

func (g *Group) offerSegment() (*segmentOffer, error) {
	fd, err := unix.MemfdCreate("shufflebench-group", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	offer := &segmentOffer{fd: fd}
	// Reserving the pages now turns a later SIGBUS into an error.
	if err = unix.Fallocate(fd, 0, 0, int64(segmentBytes(g.Size()))); err == nil {
		offer.listener, err = net.Listen("unix", abstractAddress())
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	offer.cancel = cancel
	offer.serving.Go(func() {
		for {
			conn, err := offer.listener.Accept()
			if err != nil {
				offer.listener.Close() // so that no rank waits in its queue
				return
			}
			offer.serving.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				if control.Challenge(conn, g.Key("segment")) == nil {
					_, _, _ = conn.(*net.UnixConn).WriteMsgUnix([]byte{0}, unix.UnixRights(fd), nil)
				}
			})
		}
	})
	return offer, nil
}

func (o *segmentOffer) withdraw() {
	o.cancel()
	o.listener.Close()
	o.serving.Wait()
	unix.Close(o.fd)
}

// fetchSegment returns the segment's descriptor, or -1 and an error.
func (g *Group) fetchSegment(address string) (int, error) {
	if control.Network(address) != "unix" {
		return -1, errors.New("the segment is not offered on a Unix socket")
	}
	ctx, cancel := context.WithTimeout(context.Background(), g.Timeout())
	defer cancel()
	conn, err := control.Dial(ctx, address, g.Key("segment"))
	if err != nil {
		return -1, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(g.Timeout()))
	rights := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return -1, err
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.New("rank 0 sent no descriptor")
}

// abstractAddress returns a name for a socket that no other job will use, and
// that vanishes with its process.
func abstractAddress() string { return "@shufflebench-" + rand.Text() }
