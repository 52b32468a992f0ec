package transport

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A mailboxOffer is the first record on a link's socket. The descriptor of the
// sender's mailbox comes with it.
type mailboxOffer struct {
	Rings int64       // in the mailbox
	Ring  int64       // the one that the reader is to write to
	Probe slab.Handle // GPU memory for the reader to try; zero without CUDA IPC
}

func openIPC(s *setup, peers []group.Rank) (Transport, error) {
	failed := pairErrors{}
	var near []group.Rank
	for _, peer := range peers {
		switch {
		case !s.sameMachine(s.group.Rank(), peer):
			failed[peer] = errors.New(
				"they are on different hosts or in different network namespaces; use auto, tcp or ucx")
		case (s.device == nil) != (s.rankInfos[peer].GPU == ""):
			failed[peer] = errors.New("only one of them has a GPU; use auto or tcp")
		default:
			near = append(near, peer)
		}
	}
	sockets, unreached, err := connect(s, "unix", "@shufflebench-"+rand.Text(), near)
	if err != nil {
		return nil, err
	}
	maps.Copy(failed, unreached)

	t := &ipc{
		setup: s, pacer: s.newPacer(), copier: copier{threads: s.options.Threads},
		peers: len(sockets), links: make([]*ipcLink, s.group.Size()),
	}
	for peer, socket := range sockets {
		t.links[peer] = &ipcLink{peer: peer, socket: socket}
	}
	probe, err := t.invite()
	mine := map[group.Rank]string{}
	if err != nil {
		err = errors.Join(err, t.Close()) // which tells the peers
	} else {
		t.acceptAll(probe, mine, failed)
	}
	// Past this gather no peer reads the probe.
	obstacles, gatherErr := collective.AllGather(s.group, mine)
	if probe != nil {
		gatherErr = errors.Join(gatherErr, probe.Free())
	}
	if err != nil {
		return nil, err
	}
	if gatherErr != nil {
		return nil, errors.Join(gatherErr, t.Close())
	}
	if t.device != nil {
		t.prepareLinks(obstacles, failed)
	}
	return t, failed.orNil()
}

// invite makes this rank's mailbox and offers it to every peer. It returns the
// GPU memory that it offered for a trial, if any, even with an error.
func (t *ipc) invite() (probe *slab.Slab, err error) {
	if t.peers == 0 {
		return nil, nil
	}
	offered := mailboxOffer{Rings: int64(t.peers)}
	if t.device != nil {
		if t.stream, err = t.device.NewStream(); err != nil {
			return nil, err
		}
		if probe, offered.Probe, err = t.newProbe(); err != nil {
			return probe, err
		}
	}
	var file int
	if t.mailbox, file, err = newMailbox(offered.Rings); err != nil {
		return probe, err
	}
	defer closeFile(file)
	for _, l := range t.links {
		if l == nil {
			continue
		}
		l.in = receiver{ring: t.mailbox.ring(offered.Ring), mappings: map[uint64]mapping{}}
		// A peer that has given up is found out when its own offer is read.
		if err := writeRecord(l.socket, &offered, file); err != nil && !errors.Is(err, unix.EPIPE) {
			return probe, fmt.Errorf("passing shared memory to rank %d: %w", l.peer, err)
		}
		offered.Ring++
	}
	return probe, nil
}

// acceptAll completes the links, and adds those that it cannot to failed. With a
// GPU it tries each peer's probe, and adds what is in the way to obstacles.
func (t *ipc) acceptAll(probe *slab.Slab, obstacles map[group.Rank]string, failed pairErrors) {
	for _, l := range t.links {
		if l == nil {
			continue
		}
		var offered mailboxOffer
		if err := t.accept(l, &offered); err != nil {
			failed[l.peer] = err
		} else if probe != nil {
			// Peers read only the start of this rank's probe, so the rest is scratch.
			if obstacle := t.tryCUDAIPC(l.peer, offered.Probe, probe.Address()+probeBytes); obstacle != "" {
				obstacles[l.peer] = obstacle
			}
		}
		t.group.Progress()
	}
}

func (t *ipc) accept(l *ipcLink, offered *mailboxOffer) error {
	file, err := readRecord(l.socket, offered)
	for ; errors.Is(err, unix.EAGAIN) && t.group.Err() == nil; file, err = readRecord(l.socket, offered) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(l.socket), Events: unix.POLLIN}}, int(maxSleep.Milliseconds()))
	}
	if err != nil {
		return fmt.Errorf("receiving shared memory from rank %d: %w", l.peer, err)
	}
	defer closeFile(file)
	if l.mailbox, err = mapMailbox(file, offered.Rings); err != nil {
		return fmt.Errorf("mapping the shared memory of rank %d: %w", l.peer, err)
	}
	if offered.Ring < 0 || offered.Ring >= offered.Rings {
		return fmt.Errorf("rank %d offered ring %d of %d", l.peer, offered.Ring, offered.Rings)
	}
	l.out = sender{ring: l.mailbox.ring(offered.Ring), exported: map[uint64]*slab.Slab{}}
	return nil
}
