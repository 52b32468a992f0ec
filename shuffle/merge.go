package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A merge is one call of Shuffler.Merge.
type merge struct {
	*Shuffler
	options Options
	result  *Result
	// billed is the moment up to which time has been given to a phase. Every
	// moment goes to exactly one, so the phases add up to the whole.
	billed time.Time
}

func (m *merge) bill(phase *time.Duration, until time.Time) {
	if until.After(m.billed) {
		*phase += until.Sub(m.billed)
		m.billed = until
	}
}

// inMemory merges tables that are in the engine's memory, into the result.
func (m *merge) inMemory(left, right *columnar.Table) error {
	l, r, err := m.partition(left, right)
	if err != nil {
		return err
	}
	if err = m.exchange(l, r); err == nil {
		err = m.join(l, r)
	}
	if err != nil {
		l.Release()
		r.Release()
	}
	return err
}

func (m *merge) partition(left, right *columnar.Table) (l, r *columnar.Partitioned, err error) {
	m.group.Enter("partition")
	routing := columnar.Routing{Rank: int(m.group.Rank()), Ranks: m.group.Size(), Turn: m.merges, AllGather: m.allGather}
	if routing.Left, routing.Right, err = m.options.spreads(); err != nil {
		return nil, nil, err
	}
	l, r, err = m.engine.Partition(left, right, m.options.Join, routing)
	m.bill(&m.result.Partition, time.Now())
	return l, r, err
}

// allGather shares counts in the middle of the partition, which is waiting.
func (m *merge) allGather(mine []byte) ([][]byte, error) {
	m.bill(&m.result.Partition, time.Now())
	all, err := m.group.AllGather(mine)
	m.bill(&m.result.Wait, time.Now())
	return all, err
}

// exchange starts from a barrier, so that a late rank is not billed as transfer.
func (m *merge) exchange(parts ...*columnar.Partitioned) error {
	links := m.result.Links
	if len(links) == 0 {
		return nil
	}
	var sends, receives []transport.Message
	var linkOf []*Link // by receive
	for i := range links {
		// Each rank starts with the next, so that not all turn to the same one.
		link := &links[(int(m.group.Rank())+i)%len(links)]
		for _, part := range parts {
			for _, buffer := range part.Outgoing(int(link.Peer)) {
				sends = append(sends, transport.Message{Peer: link.Peer, Buffer: buffer})
				link.Sent += buffer.Len()
			}
			for _, buffer := range part.Incoming(int(link.Peer)) {
				receives, linkOf = append(receives, transport.Message{Peer: link.Peer, Buffer: buffer}), append(linkOf, link)
				link.Received += buffer.Len()
			}
		}
	}
	m.bill(&m.result.Partition, time.Now())

	m.group.Enter("wait")
	release, err := m.group.Barrier()
	if err != nil {
		return err
	}
	m.bill(&m.result.Wait, release)

	m.group.Enter("exchange")
	start := m.billed
	if err := m.transport.Exchange(sends, receives); err != nil {
		return err
	}
	m.bill(&m.result.Exchange, time.Now())
	var longest time.Duration
	for i, receive := range receives {
		if !receive.Done.IsZero() {
			longest = max(longest, receive.Done.Sub(start)-receive.Paused)
		}
		if i+1 == len(receives) || linkOf[i+1] != linkOf[i] {
			linkOf[i].Elapsed += longest
			longest = 0
		}
	}
	return nil
}

func (m *merge) join(l, r *columnar.Partitioned) (err error) {
	m.group.Enter("join")
	if m.result.Left, err = l.Table(); err != nil {
		return err
	}
	if m.result.Right, err = r.Table(); err != nil {
		return err
	}
	if !m.options.ShuffleOnly {
		m.result.Output, err = m.engine.Join(l, r, m.options.Join)
	}
	m.bill(&m.result.Join, time.Now())
	return err
}
