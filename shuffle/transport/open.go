package transport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// An opener connects this rank to peers, which never include the rank itself.
// If a is among b's peers, b is among a's.
//
// It is collective: every rank calls it, even with no peers, and it makes the
// same calls on the group on every rank, whatever fails. If only some peers
// cannot be reached it may return a transport together with pairErrors; any
// other error rules out all of this rank's peers.
type opener func(s *setup, peers []group.Rank) (Transport, error)

var openers = map[string]opener{
	IPC: openIPC,
	TCP: openTCP,
	UCX: openUCX,
}

// NCCL opens another transport itself, which an initialiser may not refer to.
func init() { openers[NCCL] = openNCCL }

// pairErrors holds, for each peer that could not be reached, the cause.
type pairErrors map[group.Rank]error

func (e pairErrors) Error() string {
	return fmt.Sprintf("no path to ranks %v", slices.Sorted(maps.Keys(e)))
}

// orNil returns e as an error, or nil if it is empty.
func (e pairErrors) orNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// Open connects this rank to all the others. Every rank of the group must call
// it, and they all succeed or all fail.
//
// A named transport is used for every pair, or Open fails. Auto tries IPC
// within a machine, UCX between machines, and TCP for the pairs that are left,
// and records its reasons in each pair's [Path].
func Open(g *group.Group, o Options) (Transport, error) {
	if o.Name == "" {
		o.Name = Auto
	}
	defer g.Enter(g.Enter("connect"))
	s, err := newSetup(g, o)
	if err != nil {
		return nil, err
	}
	return open(s)
}

func open(s *setup) (Transport, error) {
	name := s.options.Name
	for rank, other := range s.rankInfos {
		if first := s.rankInfos[0].Transport; other.Transport != first {
			return nil, fmt.Errorf("rank 0 asks for transport %q and rank %d for %q: give all ranks the same",
				first, rank, other.Transport)
		}
	}
	if name != Auto && openers[name] == nil {
		return nil, fmt.Errorf("unknown transport %q: choose %s or one of %s",
			name, Auto, strings.Join(slices.Sorted(maps.Keys(openers)), ", "))
	}
	c := &chooser{setup: s, router: newRouter(s), failures: make([][]string, s.group.Size())}
	for a := range group.Rank(s.group.Size()) {
		for b := range a {
			c.waiting = append(c.waiting, pair{b, a})
		}
	}
	if err := c.choose(name); err != nil {
		return nil, errors.Join(err, c.router.Close())
	}
	return c.router, nil
}

type pair struct{ low, high group.Rank }

// A chooser gives each pair a transport. Every rank follows every pair, so
// that they all take the same steps and reach the same decision.
type chooser struct {
	*setup
	router   *router
	waiting  []pair     // pairs with no transport yet
	failures [][]string // by peer: what was tried for it, and how that failed
}

func (c *chooser) choose(name string) error {
	anyPair := func(pair) bool { return true }
	if name != Auto {
		return c.try(name, anyPair, true)
	}
	within := func(p pair) bool { return c.sameMachine(p.low, p.high) }
	if err := c.try(IPC, within, false); err != nil {
		return err
	}
	if err := c.try(UCX, func(p pair) bool { return !within(p) }, false); err != nil {
		return err
	}
	return c.try(TCP, anyPair, true)
}

// An openResult is one rank's account of opening a transport.
type openResult struct {
	All   string                // why it reached nobody
	Peers map[group.Rank]string // or why it did not reach these
}

// try opens a transport for the waiting pairs that it suits. If it is their
// last chance, a pair that fails is an error.
func (c *chooser) try(name string, suits func(pair) bool, lastChance bool) error {
	// A named transport is opened even for a single rank, so that a missing
	// library is reported whatever the size of the job.
	named := c.options.Name == name
	if openers[name] == nil || !named && !slices.ContainsFunc(c.waiting, suits) {
		return nil
	}
	var peers []group.Rank
	for _, p := range c.waiting {
		if peer, mine := c.other(p); mine && suits(p) {
			peers = append(peers, peer)
		}
	}
	opened, openErr := openers[name](c.setup, peers)
	mine := openResult{Peers: map[group.Rank]string{}}
	if some, ok := errors.AsType[pairErrors](openErr); ok {
		for peer, cause := range some {
			mine.Peers[peer] = cause.Error()
		}
	} else if openErr != nil {
		mine.All = openErr.Error()
	}
	if mine.All == "" {
		c.router.adopt(opened)
	}
	results, err := collective.AllGather(c.group, mine)
	if err != nil {
		return err
	}
	if lastChance && mine.All != "" {
		return fmt.Errorf("transport %s: %w", name, openErr)
	}
	for rank, v := range results {
		if lastChance && v.All != "" {
			return fmt.Errorf("transport %s: %s: %s", name, describe(c.group, group.Rank(rank)), v.All)
		}
	}
	return c.routePairs(name, suits, results, lastChance)
}

// routePairs routes the pairs that both ranks reached, and leaves the rest waiting.
func (c *chooser) routePairs(name string, suits func(pair) bool, results []openResult, lastChance bool) error {
	var left []pair
	for _, p := range c.waiting {
		if !suits(p) {
			left = append(left, p)
			continue
		}
		low, high := results[p.low], results[p.high]
		cause := cmp.Or(low.All, high.All, low.Peers[p.high], high.Peers[p.low])
		peer, mine := c.other(p)
		switch {
		case cause != "" && lastChance:
			return fmt.Errorf("transport %s cannot connect %s and %s: %s",
				name, describe(c.group, p.low), describe(c.group, p.high), cause)
		case cause != "":
			left = append(left, p)
			if mine {
				c.failures[peer] = append(c.failures[peer], name+" failed: "+cause)
			}
		case mine:
			c.router.route(peer, c.reason(peer))
		}
	}
	c.waiting = left
	return nil
}

// other returns this rank's peer in p, if this rank is in p.
func (c *chooser) other(p pair) (peer group.Rank, mine bool) {
	if c.group.Rank() == p.low {
		return p.high, true
	}
	return p.low, c.group.Rank() == p.high
}

func (c *chooser) reason(peer group.Rank) string {
	if c.options.Name != Auto {
		return ""
	}
	place := "different hosts"
	if c.sameMachine(c.group.Rank(), peer) {
		place = "same host"
	}
	return strings.Join(append([]string{place}, c.failures[peer]...), "; ")
}
